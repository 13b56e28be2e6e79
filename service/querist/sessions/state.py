"""A session in memory: what strategies and quality figures are computed from."""

from dataclasses import dataclass, field
from typing import Any

from querist.features.table import FeatureTable
from querist.sessions.history import Fit, History
from querist.sessions.label_log import LabelLog
from querist.sessions.settings import SessionSettings


@dataclass
class SessionState:
    settings: SessionSettings
    label_log: LabelLog
    table: FeatureTable  # in a large pool, rows may still be missing from it
    history: History
    size: int  # pool rows so far, deleted ones included
    # In a search: the rows that were served and have no answer, each with the log's length at that time.
    unanswered: dict[int, int] = field(default_factory=dict, kw_only=True)
    # The rows that have several lines in the table, since a file repeats them, each with their number.
    line_counts: dict[int, int] = field(default_factory=dict, kw_only=True)
    # The classes that were added after some answers, each with the log's length at that time.
    added_at: dict[int, int] = field(default_factory=dict, kw_only=True)
    cache: dict[str, Any] = field(default_factory=dict, kw_only=True)  # may only save time

    @property
    def fit(self) -> Fit:
        """The model of every label so far."""
        return self.history.at(len(self.label_log))
