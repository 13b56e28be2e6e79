"""What a simulation measured, and the figures that follow from it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes

from querist.features.arrays import Floats
from querist.lab import plots, statistics
from querist.lab.corpus import Corpus
from querist.lab.entries import RANDOM, Entry
from querist.lab.protocol import Protocol, Trial
from querist.lab.report import chart, write_report
from querist.lab.statistics import Estimate, Friedman
from querist.lab.trial import Outcome, Scores, measured_at

MEASURES = {"accuracy": "Accuracy", "macro_f1": "Macro F1", "micro_f1": "Micro F1"}


@dataclass(frozen=True)
class Run:
    """The scores of one entry over all trials."""

    entry: Entry
    scores: Scores  # (trials, points), but "f1" is (trials, points, classes)
    full: Scores  # the same with one point: the whole pool labelled
    stops: list[int | None]  # of each session: the labels at which stopping was first advised


@dataclass(frozen=True)
class Results:
    protocol: Protocol
    classes: list[str]
    multi_label: bool
    trials: int
    pool: int  # documents in the first trial
    test: int
    labels: list[int]  # at each point
    runs: dict[str, Run]

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        entries: Mapping[str, Entry],
        protocol: Protocol,
        trials: Sequence[Trial],
        outcomes: Sequence[Mapping[str, Outcome]],
    ) -> Self:
        def stack(each: list[Scores]) -> Scores:
            return {measure: np.array([scores[measure] for scores in each]) for measure in each[0]}

        runs = {
            name: Run(
                entry,
                stack([trial[name].scores for trial in outcomes]),
                stack([trial[name].full for trial in outcomes]),
                [stop for trial in outcomes for stop in trial[name].stops],
            )
            for name, entry in entries.items()
        }
        sizes = len(trials), len(trials[0].pool), len(trials[0].test)
        return cls(protocol, corpus.classes, corpus.multi_label, *sizes, measured_at(corpus, protocol), runs)

    @property
    def measure(self) -> str:
        """The measure that is tested for significance: macro F1 where most answers are "no"."""
        return "macro_f1" if self.multi_label or self.protocol.one_against_rest else "accuracy"

    def curves(self, name: str, measure: str | None = None) -> Floats:
        return self.runs[name].scores[measure or self.measure]

    def full(self, name: str, measure: str | None = None) -> Floats:
        return self.runs[name].full[measure or self.measure]

    def baseline(self, name: str) -> str:
        """The name of the random-sampling run with the same learner and features."""
        model = self.runs[name].entry.model
        return next(
            n for n, run in self.runs.items() if (run.entry.strategy, run.entry.model) == (RANDOM, model)
        )

    def deficiency(self, name: str, measure: str | None = None) -> Estimate:
        arrays = (
            self.curves(name, measure),
            self.curves(self.baseline(name), measure),
            self.full(name, measure),
        )
        return statistics.jackknife(
            lambda kept: statistics.deficiency(*(a[kept] for a in arrays)), self.trials
        )

    def labels_to_full(self, name: str, measure: str | None = None) -> int | None:
        return statistics.labels_to_reach(
            self.labels, self.curves(name, measure), self.full(name, measure).mean()
        )

    def labels_saved(self, name: str) -> int | None:
        """How many labels sooner than random sampling it reaches the latter's last score, if it does."""
        random = self.curves(self.baseline(name))
        ours, theirs = (
            statistics.labels_to_reach(self.labels, curves, random[:, -1].mean())
            for curves in (self.curves(name), random)
        )
        return theirs - ours if ours and theirs else None

    def friedman(self) -> Friedman | None:
        """The Friedman test on the area under each curve in each trial."""
        areas = np.column_stack([self.curves(name).mean(axis=1) for name in self.runs])
        return statistics.friedman(-areas) if min(areas.shape) > 1 else None

    def summary(self) -> dict[str, Any]:
        """What `results.json` holds. Curves are means over the trials."""
        sizes = {"trials": self.trials, "pool": self.pool, "test": self.test}
        test = self.friedman()
        return {
            "protocol": self.protocol.model_dump(),
            "classes": self.classes,
            **sizes,
            "measure": self.measure,
            "strategies": {name: self._summarise(name) for name in self.runs},
            "friedman": test and test._asdict(),
        }

    def _summarise(self, name: str) -> dict[str, Any]:
        run, baseline = self.runs[name], self.baseline(name)
        value, margin = (None if np.isnan(number) else number for number in self.deficiency(name))
        pair = self.curves(name), self.curves(baseline)
        return {
            "labels": self.labels,
            **{measure: run.scores[measure].mean(axis=0).tolist() for measure in (*MEASURES, "cem")},
            "deficiency": value,
            "deficiency_margin": margin,
            "baseline": baseline,
            "learner": run.entry.learner.model_dump(),
            "features": run.entry.features.model_dump(),
            "full_pool": {measure: float(run.full[measure].mean()) for measure in MEASURES},
            "labels_to_full_pool": self.labels_to_full(name),
            "labels_saved": self.labels_saved(name),
            "p_values": statistics.p_values(*pair).tolist() if self.trials > 1 else None,
            "median_confidence": statistics.median_confidence(*pair) if self.trials > 1 else None,
            "stop_advised_at": run.stops,
            "by_trial": self.curves(name).tolist(),
        }

    def save(self, folder: str | os.PathLike[str], title: str = "Simulation") -> None:
        """Writes `results.json` and `report.html`."""
        names = list(self.runs)
        paired = self.trials > 1 and len(names) > 1
        others = [measure for measure in MEASURES if measure != self.measure]
        if self.measure == "accuracy":  # with one class a document, micro F1 is the accuracy
            others.remove("micro_f1")
        write_report(
            folder,
            self.summary(),
            "comparison.html",
            title=title,
            results=self,
            measure=MEASURES[self.measure],
            rows=[self._row(name) for name in sorted(names, key=lambda name: -self.curves(name).mean())],
            several_models=len({run.entry.model for run in self.runs.values()}) > 1,
            curves=self._curve_chart(self.measure),
            other_curves={MEASURES[measure]: self._curve_chart(measure) for measure in others},
            p_values=paired and self._p_value_chart(),
            confidence=paired and {name: self._confidence_levels(name) for name in names},
            friedman=self.friedman(),
        )

    def _confidence_levels(self, name: str) -> list[float]:
        return [statistics.median_confidence(self.curves(name), self.curves(other)) for other in self.runs]

    def _row(self, name: str) -> dict[str, Any]:
        run, last = self.runs[name], self.curves(name)[:, -1]
        stops = [stop for stop in run.stops if stop]
        return {
            "name": name,
            "entry": run.entry,
            "is_baseline": self.baseline(name) == name,
            "last": f"{statistics.Estimate(last.mean(), float(statistics.margin(last))):.3f}",
            "full": f"{self.full(name).mean():.3f}",
            "deficiency": f"{self.deficiency(name):.2f}",
            "saved": self.labels_saved(name),
            "to_full": self.labels_to_full(name),
            "stop": f"{np.median(stops):.0f} ({len(stops)} of {len(run.stops)})" if stops else "not yet",
        }

    def _curve_chart(self, measure: str) -> str:
        def draw(axes: Axes) -> None:
            curves = {name: self.curves(name, measure) for name in self.runs}
            full = {name: self.full(name, measure).mean() for name in map(self.baseline, self.runs)}
            plots.learning_curves(axes, self.labels, curves, full)
            axes.set_ylabel(MEASURES[measure])

        return chart(draw, 4.2)

    def _p_value_chart(self) -> str:
        against = {name: self.baseline(name) for name in self.runs}
        p_values = {
            name: None if name == baseline else statistics.p_values(self.curves(name), self.curves(baseline))
            for name, baseline in against.items()
        }
        return chart(lambda axes: plots.p_value_plot(axes, self.labels, p_values), 2.8)
