"""The finding for labels that meet no prediction. It is the monitor's own, and no one model's."""

from monitor.models.labels.unmatched import Cause
from monitor.models.snapshot.types import Snapshot
from monitor.report.concerns import UNMATCHED
from monitor.report.schema import Finding

_CAUSES = {
    Cause.NO_PREDICTIONS: "no prediction has come lately, so check the job that sends them",
    Cause.OTHER_MODEL: "they name a model that has made none, so check their `model` field",
    Cause.OTHER_IDS: (
        "check that fields.id and label_fields.id name the same id, spelled alike. If they do, "
        "the labels are for predictions that were never sent"
    ),
    Cause.EARLIER_PREDICTIONS: (
        "they are likely for predictions from before the monitor began, so load those with `send`"
    ),
    Cause.EXPIRED_PREDICTIONS: "their predictions have likely expired, so lengthen labels.horizon",
}


def unmatched_findings(snapshot: Snapshot) -> list[Finding]:
    if not (found := snapshot.unmatched) or not found.is_most:
        return []
    text = f"{found.share:.0%} of the latest labels match no prediction; {_CAUSES[found.cause]}."
    return [Finding(UNMATCHED.kind, UNMATCHED.severity, text, UNMATCHED.alert)]
