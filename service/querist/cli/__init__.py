"""The `querist` command. Its modules import little but click until a command runs, so help is instant."""

from typing import Any

import click

from querist import errors
from querist.cli import (
    access,
    annotators,
    backups,
    duplicates,
    export,
    groups,
    label_studio,
    labelling,
    llm,
    models,
    predict,
    quality,
    sample,
    search,
    serve,
    sessions,
    simulate,
)
from querist.cli.output import one_line
from querist.errors import QueristError

_EXIT_CODES = {
    3: (errors.Malformed, errors.TooLarge, errors.Unsupported, errors.Invalid),
    4: (errors.NotFound,),
    5: (errors.Conflict,),
    6: (errors.Unauthorized, errors.Forbidden),
    7: (errors.TooMany, errors.Unavailable),
}


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with errors.needs(errors.FULL_INSTALL):
                return super().invoke(ctx)
        except QueristError as error:
            click.echo(f"Error: {one_line(str(error))}", err=True)
            ctx.exit(next((code for code, kinds in _EXIT_CODES.items() if isinstance(error, kinds)), 1))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="querist")
def main() -> None:
    """Active learning for text: label the documents that teach a model most.

    Start with `querist serve`. The other commands find the service at QUERIST_URL, and its key in
    QUERIST_API_KEY or, on the same machine, in its data folder.

    \b
    Exit codes: 0 done, 1 failed, 2 wrong usage, 3 bad input, 4 not found,
    5 conflict, 6 key refused, 7 service unavailable.
    """


for command in (
    serve.serve,
    serve.api,
    serve.worker,
    sample.sample,
    sessions.create,
    sessions.import_file,
    sessions.list_sessions,
    sessions.status,
    sessions.update,
    sessions.delete,
    labelling.label,
    annotators.annotators,
    annotators.decide,
    annotators.events,
    search.search,
    groups.groups,
    duplicates.duplicates,
    predict.predict,
    predict.drift,
    models.models,
    export.export,
    quality.quality,
    quality.review,
    quality.prisma,
    label_studio.label_studio,
    llm.endpoints,
    llm.llm,
    access.keys,
    access.link,
    access.access,
    access.invitations,
    backups.backup,
    backups.restore,
    simulate.simulate,
):
    main.add_command(command)
