"""The page as one HTML document, so that it needs no other path and can be saved as it is."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files

import msgspec

from monitor.domain.model_key import ModelKey
from monitor.models.snapshot.cases import Case
from monitor.outputs.page.origin import Origin
from monitor.outputs.page.steps import Steps
from monitor.report.schema import Report

IDS_SAVED = 100

_DOCUMENT = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>threshold-monitor</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<div id="page"><noscript>This page needs JavaScript.</noscript></div>
<script id="embedded" type="application/json">{embedded}</script>
<script type="module">{script}</script>
</body>
</html>
"""


@cache
def live_page() -> tuple[str, dict[str, str]]:
    """The document, and the headers to send with it."""
    html, policy = _document(None, connect="'self'")
    return html, {
        "Content-Security-Policy": f"{policy}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-cache",
    }


def offline_page(
    report: Report,
    misses: list[Case],
    timezone: str,
    steps: Sequence[Steps] = (),
    origin: Origin | None = None,
    ids: int = IDS_SAVED,
) -> str:
    """The file gets passed around, so it holds only so many `ids` for each model or class."""
    by_class: dict[ModelKey, list[Case]] = defaultdict(list)
    alarms = {key: each.alarm for key, each in report.each_class()}
    for miss in sorted(misses, key=lambda each: each.time.rstrip("Z"), reverse=True):
        alarm = alarms.get(key := ModelKey(miss.model, miss.class_name))
        # Beside a segment's alarm, the page shows that value's misses.
        is_narrowed = alarm and alarm.kind == "segment_recall"
        if not (alarm and is_narrowed) or miss.segments.get(alarm.segment or "") == alarm.value:
            by_class[key].append(miss)
    shown = [miss for each in by_class.values() for miss in each[:ids]]
    saved = {
        "report": report,
        "misses": shown,
        "steps": steps,
        "origin": origin,
        "settings": {"timezone": timezone},
    }
    return _document(saved, connect="'none'")[0]


def _document(saved: object, connect: str) -> tuple[str, str]:
    folder = files("monitor.outputs.page")
    style = (folder / "style.css").read_text("utf-8")
    # The scripts share one scope, and none acts before start() is called.
    names = sorted(each.name for each in (folder / "scripts").iterdir())
    parts = [(folder / "scripts" / n).read_text("utf-8") for n in names if n.endswith(".js")]
    script = "\n".join([*parts, "start();"])
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        f"connect-src {connect}; img-src data:; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'"
    )
    embedded = msgspec.json.encode(saved).decode()
    # Unescaped, a name could close the script element.
    embedded = embedded.replace("<", "\\u003c")
    return _DOCUMENT.format(policy=policy, style=style, script=script, embedded=embedded), policy


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
