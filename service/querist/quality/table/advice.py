"""Whether the table is finished, and what is left to do."""

import math

from querist.quality.table.accuracy import table_accuracy
from querist.quality.table.finish import Finishing
from querist.schemas.quality import Advice, FinishProgress, Missing

NEARLY_ALL = 0.8  # of the rows that can be asked


def finish_progress(finishing: Finishing) -> FinishProgress:
    remaining, total = finishing.remaining, max(int(finishing.table.lines.sum()), 1)
    done = finishing.done
    return FinishProgress(
        phase="done" if done else "checking" if finishing.tally else "learning",
        guaranteed=1 - finishing.errors / total,
        remaining=None if math.isinf(remaining) else max(round(remaining), 0 if done else 1),
    )


def finish_advice(finishing: Finishing, progress: FinishProgress, missing: list[Missing]) -> Advice:
    """`missing` is whatever else must change before a stop."""
    target, askable = finishing.target, int(finishing.askable.sum())
    goal = f"{100 * target.accuracy:g}% right, with {100 * target.confidence:g}% confidence"
    if finishing.too_noisy:
        missing = [Missing(kind="noise", message=_too_noisy(finishing)), *missing]
    elif progress.remaining is None:
        message = (
            f"{finishing.open:,} rows were skipped or are tied, and may be wrong. "
            f"The target allows {finishing.allowed:,}. Label or settle some of them, or delete them."
        )
        missing = [Missing(kind="skipped", message=message), *missing]
    elif progress.remaining:
        left = f"Some {_rounded(progress.remaining):,} labels" if progress.remaining > 1 else "One label"
        message = f"{left} to go until the table is {goal}."
        if progress.phase == "learning" and progress.remaining > NEARLY_ALL * askable:
            message += " That is nearly every row, unless the model improves. A lower target needs fewer."
        missing = [Missing(kind="target", message=message), *missing]
    said = " ".join(each.message for each in missing)
    table = finishing.table
    trusted = table.state.label_log.team.size > 1 and not table.noise
    met = f"The table is at least {goal}{', if its annotators are right' * trusted}."
    return Advice(advised=not missing, reason=said or met, missing=missing)


def _too_noisy(finishing: Finishing) -> str:
    table = finishing.table
    message = (
        f"Up to {finishing.slips:,} of people's labels may be wrong, and more labels would add to them. "
        f"The target allows {finishing.allowed:,} wrong rows in all. "
        "Ask for more second opinions, or settle the labels in Review. The setting is `check_share`."
    )
    if (seen := table_accuracy(table)) and seen.low < finishing.target.accuracy:
        message += f" Or lower the target: the table is now {seen.low:.0%} to {seen.high:.0%} right."
    return message


def _rounded(count: int) -> int:
    """To two figures."""
    return round(count, 2 - len(str(count)))
