"""What an open page asks for: a line for every model, and the report of one."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import asdict

from monitor.config.schema import DEFAULT_MODEL, Config
from monitor.domain.model_key import ModelKey
from monitor.engine.shards import Shards
from monitor.models.windows.segments import sum_segments
from monitor.outputs.page.steps import Steps, steps_of
from monitor.report.build import build_report
from monitor.report.concerns import CONCERNS
from monitor.report.overview import Status, statuses
from monitor.report.schema import MulticlassReport
from monitor.server.shared import Shared
from monitor.server.writer import Writer

# Of the classes that are not chosen, the page shows only these.
_OF_EVERY_CLASS = ("findings", "recall", "precision", "f1", "roc_auc", "average_precision")


class PageData:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._shards, self._shared = writer, writer.shards, Shared()

    async def statuses(self) -> list[Status]:
        return await self._shared.get(
            "statuses", lambda: self._writer.read_in_turns(statuses(self._shards))
        )

    async def view(self, query: Mapping[str, str], threshold: float | None) -> dict[str, Any]:
        """A model, class or window that is not there gives way to the most pressing one."""
        everyone = sorted(await self.statuses(), key=_urgency)
        about = await self._shared.get("about", partial(self._writer.run, _about, self._shards))
        found = about | {
            "models": list(map(_line, everyone)),
            "has_labels": any(each.has_labels for each in everyone),
        }
        for name in filter(None, (query.get("model"), *(each.name for each in everyone))):
            asked = name, query.get("class"), query.get("window"), threshold
            work = partial(self._writer.read, _model, self._shards, *asked)
            if model := await self._shared.get(("model", *asked), work):
                return found | {"name": name, "model": model}
        return found

    async def steps(self, key: ModelKey, window: str, threshold: float) -> Steps:
        async def scan() -> Steps:
            parts = self._shards.segment_steps(key, window, [threshold])
            return steps_of(key, [threshold], sum_segments(await self._writer.read_in_turns(parts)))

        return await self._shared.get(("steps", key, window, threshold), scan)


def _urgency(status: Status) -> tuple[int, bool]:
    """Of equals, one that is compared with another comes first."""
    place = list(CONCERNS).index(status.findings[0].kind) if status.findings else len(CONCERNS)
    return place, not status.versus


def _line(status: Status) -> dict[str, Any]:
    leading = [
        {"kind": f.kind, "severity": f.severity, "text": f.text} for f in status.findings[:1]
    ]
    paired = {"versus": status.versus, "comparison": status.comparison} if status.versus else {}
    early = {"early_recall": status.early_recall} if status.recall is None else {}
    return {"name": status.name, "recall": status.recall, "findings": leading} | paired | early


def _about(shards: Shards) -> dict[str, Any]:
    snapshot = shards.snapshot_for_findings("")
    report = build_report(snapshot)
    return {
        "rejected": report.rejected,
        "findings": report.findings,
        "sample": shards.config.sample,
        "rejections": shards.rejections.newest_first(),
        "partitions": snapshot.partitions if shards.config.kafka else None,
        "settings": _settings(shards.config),
    }


def _settings(config: Config) -> dict[str, Any]:
    """Enough to write an event that the monitor would take."""
    own = config.model(DEFAULT_MODEL)
    return {
        "timezone": config.timezone,
        "renamed": bool(config.fields.given or config.label_fields.given),
        "predicted": bool(config.fields.predicted),
        "positive": config.labels.positive[0],
        "threshold": own.operating_threshold,
        **{key: getattr(own, key) for key in ("classes", "score_range", "positive_scores")},
    }


def _model(
    shards: Shards, name: str, class_name: str | None, window: str | None, threshold: float | None
) -> msgspec.Raw | None:
    window = window if window in list(map(str, shards.config.model(name).windows)) else None
    snapshot = shards.snapshot_with_history(window, name)
    report = build_report(snapshot, curve_at=[] if threshold is None else [threshold])
    if not isinstance(model := report.models.get(name), MulticlassReport):
        return msgspec.Raw(msgspec.json.encode(model)) if model else None
    chosen = class_name if class_name in model.classes else model.worst_class
    classes = {
        each: own if each == chosen else {key: getattr(own, key) for key in _OF_EVERY_CLASS}
        for each, own in model.classes.items()
    }
    return msgspec.Raw(msgspec.json.encode(asdict(model) | {"classes": classes}))
