"""Labelling in bulk: a copy of the model reads terms alone, and passes doubtful texts to the encoders."""
