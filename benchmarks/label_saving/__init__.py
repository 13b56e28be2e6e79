"""Parts of the label-saving benchmark."""
