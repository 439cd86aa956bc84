"""Each model in a line, at a small part of the cost of its report."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from monitor.domain.ratios import Ratios
from monitor.engine.shards import Shards
from monitor.report.comparison import compare
from monitor.report.findings import findings_of, in_order
from monitor.report.multiclass import mean_of
from monitor.report.schema import Comparison, EarlyRecall, Finding, Ratio, Subject
from monitor.report.scores import early_recall
from monitor.report.tables import ratio
from monitor.report.unmatched import unmatched_findings
from monitor.report.unmeasured import unmeasured
from monitor.report.versions import withdrawals
from monitor.report.window import versus_of


class Status(Struct):
    name: str
    findings: list[Finding]
    # In the main window. Of a multiclass model, the macro average.
    recall: Ratio
    has_labels: bool
    # The findings that cannot be tested now, and why.
    unmeasured: dict[Subject, str] = {}
    # The model that it is compared with and, unless it is multiclass, the result.
    versus: str | None = None
    comparison: Comparison | None = None
    # Of a two-class model.
    early_recall: EarlyRecall | None = None
    # The findings that last ended because a version stopped serving, and that version.
    withdrawn: dict[Subject, str] = {}


def own_status(shards: Shards, sources: Status) -> Status:
    """The monitor's own findings: its sources', and then that of unmatched labels."""
    unmatched = unmatched_findings(shards.snapshot_for_findings(""))
    return replace(sources, findings=sources.findings + unmatched)


def statuses(shards: Shards) -> Iterator[Status]:
    """A model at a time, so that the engine can do other work in between."""
    for name in shards.model_names():
        if views := shards.snapshot_for_findings(name).models:
            mains = [each.watched[each.settings.main_window] for each in views]
            versus = versus_of(views[0])
            recalls = [Ratios(each.counts.operating_cells, each.withheld).recall for each in mains]
            yield Status(
                name,
                in_order(finding for each in views for finding in findings_of(each)),
                mean_of(list(map(ratio, recalls))),
                any(each.latest_label is not None for each in views),
                {subject: why for each in views for subject, why in unmeasured(each).items()},
                versus,
                compare(views[0], mains[0], versus)
                if versus and not views[0].key.class_name
                else None,
                None if views[0].key.class_name else early_recall(views[0]),
                {subject: name for each in views for subject, name in withdrawals(each).items()},
            )
