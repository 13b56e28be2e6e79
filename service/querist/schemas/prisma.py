"""The report of a search: the counts of a PRISMA flow diagram, and its methods."""

from pydantic import Field

from querist.schemas.base import Reply


class Tally(Reply):
    name: str
    records: int


class Flow(Reply):
    """What became of the records. Identified = duplicates + without text + unread + excluded + included."""

    identified: int
    files: list[Tally] = Field(description="The identified records, by the file that they came in")
    duplicates: int
    without_text: int
    unread: int = Field(description="Without a label from people")
    screened: int
    excluded: int
    reasons: list[Tally] = Field(description="The excluded records by reason, commonest first")
    included: int


class Prisma(Flow):
    methods: str = Field(description="A paragraph for the methods section")
