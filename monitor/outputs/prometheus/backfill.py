"""Past snapshots as OpenMetrics: each family's samples together, and each series in time order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, repeat

import numpy as np
from msgspec import json

from monitor.clock import SECOND
from monitor.config.values import spell_threshold
from monitor.domain.arrays import Array
from monitor.errors import ConfigError
from monitor.models.snapshot.types import ModelView, Snapshot
from monitor.outputs.prometheus import catalog as m
from monitor.outputs.prometheus.exposition import ESCAPES
from monitor.outputs.prometheus.rules import recorded as r
from monitor.outputs.prometheus.rules.promql import MONITOR_LABELS
from monitor.outputs.prometheus.series import Sample, model_samples
from monitor.outputs.prometheus.series_limit import Group, importance, within_limit
from monitor.report.baseline import baseline_report
from monitor.report.schema import ReadyBaseline
from monitor.report.tables import whole_if_possible

# Some 7 GB of text. Every value is held until the end, so this also bounds the memory.
MOST_SAMPLES = 50_000_000

_LIVE_ONLY = (m.SETTLED, m.LABEL_DELAY, m.PREDICTIONS, m.ARMED, m.STALLED, m.OUTRUN)
_WANTED = {each.name for each in m.CATALOG if each.name.startswith("classifier_")} - {
    each.name for each in _LIVE_ONLY
}
# The files hold every replica's rows, so a rule's total over replicas is the gauge itself.
_RECORDED_AS = {
    m.ALARM: r.ALARM,
    m.SEGMENT_ALARM: r.SEGMENT_ALARM,
    m.PRECISION_ALARM: r.PRECISION_ALARM,
    m.DROP_LEVEL: r.DROP_LEVEL,
    m.DROP_START: r.DROP_START,
    m.DROP_MOSTLY_IN: r.DROP_MOSTLY_IN,
    m.DROP_RELEASE: r.DROP_RELEASE,
    m.OPERATING_THRESHOLD: r.OPERATING_THRESHOLD,
    m.CONFUSION: r.CONFUSION,
    m.RECALL: r.RECALL,
    m.PRECISION: r.PRECISION,
    m.SPECIFICITY: r.SPECIFICITY,
    m.RECALL_BOUND: r.RECALL_BOUND,
    m.PRECISION_BOUND: r.PRECISION_BOUND,
    m.SEGMENT_RECALL: r.SEGMENT_RECALL,
    m.SEGMENT_PRECISION: r.SEGMENT_PRECISION,
    m.BASELINE_CONFUSION: r.BASELINE_CONFUSION,
    m.PPV_DRIFT: r.PPV_DRIFT,
    m.PPV_DRIFT_PART: r.PPV_DRIFT_PART,
    m.AMOUNT_RECALL: r.AMOUNT_RECALL,
    m.AMOUNT_PRECISION: r.AMOUNT_PRECISION,
    m.PAIRED_CONFUSION: r.PAIRED_CONFUSION,
    m.RECALL_DIFFERENCE: r.RECALL_DIFFERENCE,
    m.PRECISION_DIFFERENCE: r.PRECISION_DIFFERENCE,
    m.CLASS_MATRIX: r.CLASS_MATRIX,
}


def _only_recorded(name: str, labels: str, help: str) -> m.Metric:
    return m.Metric(name, ("model", *labels.split(), "class"), help, "gauge")


_MAIN_WINDOW = _only_recorded(r.MAIN_WINDOW, "window", "Always 1. Names the middle window.")
_FLOOR = _only_recorded(r.FLOOR, "", "The setting alerts.recall_floor.")
_BASELINE_RECALL = _only_recorded(r.BASELINE_RECALL, "threshold", "The baseline's recall.")
_BASELINE_PRECISION = _only_recorded(r.BASELINE_PRECISION, "threshold", "The baseline's precision.")


class Backfill:
    """Takes a snapshot for each of `times`, in any order, or the backfills of runs of them."""

    def __init__(self, times: range) -> None:
        self._times = times
        self._families = defaultdict[m.Metric, dict[tuple[str, ...], Array]](dict)
        self._series = 0
        self.passed_series_limit = False

    def add(self, snapshots: Sequence[Snapshot]) -> None:
        active = [[each for each in own.models if each.active] for own in snapshots]
        models = model_samples(list(chain.from_iterable(active)))
        for snapshot, own in zip(snapshots, active, strict=True):
            position = self._times.index(snapshot.now)
            found = self._samples(islice(models, len(own)), snapshot.limits.series)
            for metric, labels, value in found:
                self._values(metric, labels)[position] = value

    def include(self, part: "Backfill") -> None:
        start = self._times.index(part._times[0])
        for metric, family in part._families.items():
            for labels, values in family.items():
                self._values(metric, labels)[start : start + len(values)] = values
        self.passed_series_limit |= part.passed_series_limit

    def text(self, target: Mapping[str, str]) -> Iterator[str]:
        """`target` holds the labels that a scrape would add. Rules keep only some of them."""
        kept = {name: value for name, value in target.items() if name in MONITOR_LABELS}
        stamps = np.array([f" {time // SECOND}\n" for time in self._times], object)
        for metric, family in self._families.items():
            for name in filter(None, (metric.name, _RECORDED_AS.get(metric))):
                yield f"# HELP {name} {metric.help.translate(ESCAPES)}\n# TYPE {name} gauge\n"
                added = target if name in _WANTED else kept
                for labels, values in family.items():
                    pairs = (*zip(metric.labels, labels, strict=False), *added.items())
                    yield _lines(name, pairs, values, stamps)
        yield "# EOF\n"

    def _samples(
        self, models: Iterable[tuple[ModelView, Iterable[Sample]]], limit: int
    ) -> Iterator[Sample]:
        groups = defaultdict[Group, list[Sample]](list)
        for model, samples in models:
            (name, class_name), settings = model.key, model.settings
            operating, last = (
                spell_threshold(settings.operating_threshold),
                (class_name,) if class_name else (),
            )
            for metric, labels, value in samples:
                if value is not None:
                    group = importance(metric, labels, value != 0, operating), name
                    groups[group].append((metric, (name, *labels, *last), value))
            for metric, labels, value in _recorded(model):
                if value is not None:
                    yield metric, (name, *labels, *last), value
        kept, dropped = within_limit(groups, limit)
        self.passed_series_limit |= bool(dropped)
        yield from (each for each in kept if each[0].name in _WANTED)

    def _values(self, metric: m.Metric, labels: tuple[str, ...]) -> Array:
        family = self._families[metric]
        if (values := family.get(labels)) is None:
            values = family[labels] = self._new_series(metric)
        return values

    def _new_series(self, metric: m.Metric) -> Array:
        self._series += 1 + (metric in _RECORDED_AS)
        if self._series * len(self._times) > MOST_SAMPLES:
            raise ConfigError(
                f"{len(self._times):,} steps would come to over {MOST_SAMPLES:,} samples; do a "
                "part at a time with --start and --end, or configure fewer thresholds or windows"
            )
        return np.full(len(self._times), np.nan)


def _recorded(model: ModelView) -> Iterator[Sample]:
    yield _MAIN_WINDOW, (model.settings.main_window,), 1
    yield _FLOOR, (), model.settings.alerts.recall_floor
    if isinstance(baseline := baseline_report(model), ReadyBaseline):
        for point in baseline.thresholds:
            yield _BASELINE_RECALL, (spell_threshold(point.threshold),), point.recall
            yield _BASELINE_PRECISION, (spell_threshold(point.threshold),), point.precision


def _lines(name: str, labels: tuple[tuple[str, str], ...], values: Array, stamps: Array) -> str:
    spelled = ",".join(f'{key}="{value.translate(ESCAPES)}"' for key, value in labels)
    present = ~np.isnan(values)
    # JSON's numbers are OpenMetrics's too, and msgspec writes them many times sooner than repr.
    numbers = json.encode(whole_if_possible(values[present]))[1:-1].decode().split(",")
    return "".join(
        chain.from_iterable(zip(repeat(f"{name}{{{spelled}}} "), numbers, stamps[present]))
    )
