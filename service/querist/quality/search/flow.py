"""What became of a search's records, as PRISMA 2020 counts it (Page and others, 2021)."""

from collections import Counter
from collections.abc import Iterable, Mapping

from querist.schemas.prisma import Flow, Tally
from querist.sessions.settings import SessionSettings, fold
from querist.sessions.votes import HUMAN, Verdict, Votes, Weights

NO_FILE, NO_REASON = "Sent without a file", "No reason given"


def flow(
    settings: SessionSettings,
    votes: Iterable[Votes],
    weights: Weights | None,
    by_file: Mapping[str, int],
    duplicates: int,
    without_text: int,
) -> Flow:
    """`votes` are those of the pool's documents."""
    included, reasons, spellings = 0, Counter[str](), dict[str, str]()
    for each in votes:
        verdict = each.verdict(settings.multi_label, weights)
        if not verdict or verdict.origin not in HUMAN:
            continue
        if settings.sought in verdict.classes:
            included += 1
        else:
            reason = _reason(settings, each, verdict)
            reasons[spellings.setdefault(fold(reason), reason)] += 1
    identified, excluded = sum(by_file.values()), reasons.total()
    listed = sorted(reasons.items(), key=lambda each: (each[0] == NO_REASON, -each[1], each[0]))
    return Flow(
        identified=identified,
        files=[Tally(name=name or NO_FILE, records=count) for name, count in by_file.items()],
        duplicates=duplicates,
        without_text=without_text,
        unread=identified - duplicates - without_text - included - excluded,
        screened=included + excluded,
        excluded=excluded,
        reasons=[Tally(name=name, records=count) for name, count in listed if reasons.keys() != {NO_REASON}],
        included=included,
    )


def _reason(settings: SessionSettings, votes: Votes, verdict: Verdict) -> str:
    """The note of whoever decided, or else of the last person who excluded it, or else its classes."""
    names = [name for name, vote in votes.people.items() if settings.sought not in vote]
    for name in reversed([*names, votes.final.annotator] if votes.final else names):
        if note := " ".join(votes.notes.get(name, "").split()):
            return note
    classes = [settings.class_names[position] for position in verdict.classes]
    return ", ".join(classes) if classes and len(settings.classes) > 2 else NO_REASON
