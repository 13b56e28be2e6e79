"""The learning curve: quality figures at checkpoints of the label log."""

from bisect import bisect_left
from typing import Any

from querist.schemas.quality import Quality


def checkpoints(steps: list[int], seq: int) -> list[int]:
    """The first step at or past every tenth event, and later past every 10% more."""
    found, mark = [], 10
    while (index := bisect_left(steps, mark)) < len(steps) and steps[index] <= seq:
        found.append(steps[index])
        while mark <= found[-1]:
            mark += max(10, mark // 10)
    return found


def point_of(quality: Quality) -> dict[str, Any]:
    figures = quality.model_dump(include={"labels", "accuracy", "cem", "stability", "find"})
    return figures | {"test_accuracy": quality.test and quality.test.accuracy}


def by_labels(curve: dict[int, dict[str, Any]], seq: int) -> list[dict[str, Any]]:
    """The latest point for each count of labels, up to the count at `seq`."""
    latest = {point["labels"]: point for at, point in sorted(curve.items()) if at <= seq}
    return [point for labels, point in sorted(latest.items()) if 0 < labels <= curve[seq]["labels"]]
