"""Samples in Prometheus's text format or in OpenMetrics."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from monitor.outputs.prometheus.catalog import CATALOG
from monitor.outputs.prometheus.series import Sample


class SampleCollector(Collector):
    def __init__(self, samples: Iterable[Sample]) -> None:
        # Only a multiclass model's samples have a value for `class`, which comes last.
        self._families = {
            metric.name: (CounterMetricFamily if metric.kind == "counter" else GaugeMetricFamily)(
                metric.name, metric.help, labels=metric.labels
            )
            for metric in CATALOG
        }
        for metric, labels, value in samples:
            # An absent number is left out: NaN would poison sums, and 0 would page someone.
            if value is not None:
                self._families[metric.name].add_metric(labels, value)

    def collect(self) -> Iterable[Metric]:
        return [family for family in self._families.values() if family.samples]


def expose(samples: Iterable[Sample], accept: str = "") -> tuple[bytes, str]:
    """The body and its content type, in the format that an Accept header asks for."""
    registry = CollectorRegistry()
    registry.register(SampleCollector(samples))
    ProcessCollector(registry=registry)
    encode, content_type = choose_encoder(accept)
    return encode(registry), content_type
