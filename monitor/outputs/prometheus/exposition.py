"""Samples in Prometheus's text format or in OpenMetrics.

prometheus-client takes 10 µs to write a sample, which is seconds for many models. So it writes only
the process's own metrics, and the tests hold these lines to its parsers and to Prometheus.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.exposition import choose_encoder

from monitor.config.values import spell_threshold
from monitor.models.snapshot.types import ModelView, Snapshot
from monitor.outputs.prometheus.catalog import CATALOG, Metric
from monitor.outputs.prometheus.series import Sample, model_samples, own_samples
from monitor.outputs.prometheus.series_limit import Group, importance, within_limit

ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
# No label's value can hold a lone surrogate, so one marks the model's place in a line.
_MODEL = "\ud800"
# Enough to share numpy's cost for each call, and few enough that no post waits long.
_MODELS_AT_A_TIME = 12


class Exposition:
    """One scrape's body. Its models may be added a few at a time."""

    def __init__(self) -> None:
        self._groups = defaultdict[Group, list[tuple[Metric, str]]](list)
        self._waiting: list[ModelView] = []

    def add_models(self, snapshot: Snapshot) -> None:
        self._waiting += snapshot.models
        if len(self._waiting) >= _MODELS_AT_A_TIME:
            self._write_waiting()

    def body(
        self, snapshot: Snapshot, health: Iterable[Sample] = (), accept: str = ""
    ) -> tuple[bytes, str]:
        """With its content type, in the format that an Accept header asks for."""
        self._write_waiting()
        encode, content_type = choose_encoder(accept)
        kept, dropped = within_limit(self._groups, snapshot.limits.series)
        families = {metric: list[str]() for metric in CATALOG}
        for metric, line in kept:
            families[metric].append(line)
        for metric, labels, value in chain(own_samples(snapshot, dropped), health):
            if value is not None:
                families[metric].append(f"{_series(metric, labels)}{float(value)!r}\n")
        text = []
        for metric, lines in families.items():
            name, meaning = metric.name, metric.help
            if "openmetrics" in content_type:
                name, meaning = name.removesuffix("_total"), meaning.translate(ESCAPES)
            if lines:
                text += [f"# HELP {name} {meaning}\n# TYPE {name} {metric.kind}\n", *lines]
        ProcessCollector(registry=(registry := CollectorRegistry()))
        # Last, since OpenMetrics ends with a mark.
        return "".join(text).encode() + encode(registry), content_type

    def _write_waiting(self) -> None:
        models, self._waiting = self._waiting, []
        for model, samples in model_samples(models):
            (name, class_name), groups = model.key, self._groups
            spelled = name.translate(ESCAPES)
            operating = spell_threshold(model.settings.operating_threshold)
            for metric, labels, value in samples:
                # An absent number is left out: NaN would poison sums, and 0 would page someone.
                if value is not None:
                    rank, start, end = _template(metric, labels, class_name, value != 0, operating)
                    groups[rank, name].append((metric, f"{start}{spelled}{end}{float(value)!r}\n"))


@lru_cache(maxsize=1 << 15)
def _template(
    metric: Metric, labels: tuple[str, ...], class_name: str, is_set: bool, operating: str
) -> tuple[int, str, str]:
    """A sample's importance, and its line on either side of the model's name."""
    whole = (_MODEL, *labels, class_name) if class_name else (_MODEL, *labels)
    start, _, end = _series(metric, whole).partition(_MODEL)
    return importance(metric, labels, is_set, operating), start, end


def _series(metric: Metric, labels: tuple[str, ...]) -> str:
    pairs = sorted(zip(metric.labels, labels, strict=False))
    listed = ",".join([f'{name}="{value.translate(ESCAPES)}"' for name, value in pairs])
    return f"{metric.name}{{{listed}}} " if pairs else f"{metric.name} "
