"""A paragraph for a review's methods section: how the records were ranked, screened and left unread."""

import math
from collections.abc import Mapping, Sequence
from importlib.metadata import version

from querist.schemas.prisma import Flow
from querist.schemas.quality import Quality
from querist.sessions.settings import Choice, Find
from querist.sessions.votes import Votes
from querist.strategies.find import FIND

TEST = "the hypergeometric test of Callaghan and Müller-Hansen (2020), at a stricter level for repeated tests"
CURVE = f"{TEST}, or, where that gave a higher bound, a curve fitted to the rate of inclusions"


def methods_text(
    find: Find,
    flow: Flow,
    votes: Sequence[Votes],
    quality: Quality,
    methods: Mapping[str, Choice],
    encoders: Sequence[str],
) -> str:
    """`methods` are the session's strategy, learner and features."""
    sentences = (
        _records(flow),
        _ranking(methods, encoders),
        _screening(flow, votes),
        _stop(find, flow, quality),
    )
    return " ".join(sentences)


def _records(flow: Flow) -> str:
    removed = _counted(flow.duplicates, "duplicate")
    if flow.without_text:
        removed += f" and {_counted(flow.without_text, 'record')} without text"
    left = flow.screened + flow.unread
    return f"We identified {_counted(flow.identified, 'record')} and removed {removed}, which left {left:,}."


def _ranking(methods: Mapping[str, Choice], encoders: Sequence[str]) -> str:
    strategy, learner, features = (methods[kind].name for kind in ("strategy", "learner", "features"))
    model = "class-balanced ridge regression" if learner == FIND else f'the learner "{learner}"'
    inputs = "tf-idf weights of words and word pairs" if features == FIND else f'the features "{features}"'
    if encoders:
        inputs += f" and sentence embeddings ({', '.join(encoders)})"
    order = f'Records were shown in the order of the strategy "{strategy}".'
    if strategy == FIND:
        order = "The likeliest records were shown first, mixed with some that were unlike any read before."
    return (
        f"They were ranked by active learning in Querist {version('querist')}, with {model} on {inputs}, "
        f"refitted as decisions were made. {order}"
    )


def _screening(flow: Flow, votes: Sequence[Votes]) -> str:
    deciders = [{*each.people, *([each.final.annotator] if each.final else [])} for each in votes]
    people, twice = len(set().union(*deciders)), sum(len(each.people) > 1 for each in votes)
    imported = sum(bool(each.verified and not names) for each, names in zip(votes, deciders, strict=True))
    text = f"Of the {_counted(flow.screened, 'record')} screened, we included {flow.included:,}"
    text += f" and excluded {flow.excluded:,}."
    if people:
        text += f" They were read by {_counted(people, 'screener')}"
        text += f", and at least two judged {_counted(twice, 'record')}." if twice else "."
    return text + (f" The decisions on {_counted(imported, 'record')} were imported." if imported else "")


def _stop(find: Find, flow: Flow, quality: Quality) -> str:
    rule = (
        f"The stopping rule was a recall of {100 * find.recall:.6g}% with {100 * find.confidence:.6g}% "
        f"confidence, by {TEST if find.bound == 'test' else CURVE}."
    )
    search = quality.find
    if not search or (search.found, search.read, search.unread) != (
        flow.included,
        flow.screened,
        flow.unread,
    ):
        return f"{rule} It had not been checked against the latest decisions."
    unread = f"{_counted(flow.unread, 'record')} unread"
    recall = search.recall
    bound = (
        f"; the lower bound on recall was {math.floor(1000 * recall.low + 1e-9) / 10:g}%" if recall else ""
    )
    return f"{rule} It {'was' if quality.stop.advised else 'had not been'} met with {unread}{bound}."


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
