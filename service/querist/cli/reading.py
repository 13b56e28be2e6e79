"""The options of commands that read a file. `client.calls.base.FileOptions` has their names."""

import click

from querist.cli.options import together

file_options = together(
    click.option(
        "--text-column", metavar="NAME", multiple=True, help="The column of texts; repeat it to join several."
    ),
    click.option("--id-column", metavar="NAME", help="The column of ids; - for none."),
    click.option(
        "--sheet", metavar="NAME", multiple=True, help="The workbook's sheet; repeat it for several."
    ),
    click.option(
        "--header/--no-header", default=None, help="Whether a table has one. Without, columns go by number."
    ),
    click.option(
        "--encoding", metavar="NAME", help="The file's encoding, such as cp1250. [default: detected]"
    ),
)
label_options = together(
    click.option(
        "--label-column",
        metavar="NAME",
        multiple=True,
        help="The column of labels; - for none. Repeat it if each class has a column.",
    ),
    click.option(
        "--map-label",
        "label_map",
        nargs=2,
        metavar="LABEL CLASS",
        multiple=True,
        callback=lambda _context, _option, pairs: {label: name or None for label, name in pairs} or None,
        help="Read a label of the file as this class, or as no label if CLASS is empty.",
    ),
    click.option("--ignore-labels", is_flag=True, help="Leave the file's labels out."),
    click.option(
        "--labels",
        type=click.Choice(["verified", "weak"]),
        help="People gave the labels, so they count as evidence; or a rule or a model did. "
        "[default: they only train]",
    ),
    click.option(
        "--confidence-column", metavar="NAME", help="How sure a rule or model was of each label, from 0 to 1."
    ),
    click.option("--source", metavar="NAME", help="The rule or model behind weak labels."),
)
