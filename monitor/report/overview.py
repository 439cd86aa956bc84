"""Each model in a line, at a small part of the cost of its report."""

from collections.abc import Iterator

from msgspec import Struct

from monitor.domain.ratios import Ratios
from monitor.engine.shards import Shards
from monitor.report.findings import findings_of, in_order
from monitor.report.multiclass import mean_of
from monitor.report.schema import Finding, Ratio
from monitor.report.tables import ratio


class Status(Struct):
    name: str
    findings: list[Finding]
    # In the main window. Of a multiclass model, the macro average.
    recall: Ratio
    has_labels: bool


def statuses(shards: Shards) -> Iterator[Status]:
    """A model at a time, so that the engine can do other work in between."""
    for name in shards.model_names():
        if views := shards.snapshot_for_findings(name).models:
            mains = (each.watched[each.settings.main_window] for each in views)
            recalls = [Ratios(each.counts.operating_cells, each.withheld).recall for each in mains]
            yield Status(
                name,
                in_order(finding for each in views for finding in findings_of(each)),
                mean_of(list(map(ratio, recalls))),
                any(each.latest_label is not None for each in views),
            )
