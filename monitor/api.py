"""`monitor.evaluate`: what `report` works out, for a program or a notebook."""

import html
import os
import re
import shlex
import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from monitor.commands.compared import check_compared
from monitor.commands.progress import FileNotes
from monitor.commands.replaying import replay_inputs
from monitor.commands.shortcuts import NESTED_SHORTCUTS, in_sections
from monitor.commands.summary import Page, Summary
from monitor.config import load_config
from monitor.config.load import merge
from monitor.errors import ConfigError, InputError
from monitor.inputs.files.arrow import plain
from monitor.inputs.files.frames import as_frame
from monitor.inputs.files.whole import Input, name_of
from monitor.outputs.page.document import IDS_SAVED
from monitor.outputs.page.origin import Origin
from monitor.report import wording
from monitor.report.schema import Report

_FIELD_OPTION = re.compile(r"--(label-)?field ('\w+=(?:[^']|'\"'\"')*'|\w+=(?:[\w.:/@%+-]*\w)?)")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_CLASSES_OPTION = re.compile(rf"--classes((?: (?:{_QUOTED.pattern}))+)")
_SIDE_OPTIONS = re.compile(r"(?:--(positive|negative) (?:'(?:[^']|'\"'\"')*'|[^\s']+) )+")
_OTHER_OPTION = re.compile(r"(?<= )--(label-field|field|labels|classes)\b")
_KEYWORDS = {"label-field": "label_fields", "field": "fields"}
# Its own document keeps the page's styles and scripts apart from the notebook's.
_FRAME = (
    '<iframe title="threshold-monitor" sandbox="allow-scripts allow-downloads" srcdoc="{}" '
    'style="width: 100%; height: 900px; border: 0"></iframe>'
)


class InputWarning(UserWarning):
    """The numbers leave out some rows, or rest on a column or a label that is in doubt."""


class Evaluation(Report, kw_only=True, dict=True):
    """The report, with a field for each key of `report --json`."""

    def to_dict(self) -> dict[str, Any]:
        """What `report --json` prints."""
        return msgspec.json.decode(msgspec.json.encode(self), type=dict[str, Any])

    def to_html(self, ids: int = IDS_SAVED) -> str:
        """What `report --html` writes, with the `ids` of so many of each model's latest misses."""
        if ids < 0:
            raise ValueError("ids must be 0 or more")
        return self._page.html(self, ids)

    @property
    def origin(self) -> Origin:
        """Which columns were read, and how many rows the numbers leave out."""
        return self._page.origin

    @property
    def _page(self) -> Page:
        page: Page = self.__dict__["page"]
        return page

    def _repr_html_(self) -> str:
        return _FRAME.format(html.escape(self.to_html()))

    def __repr__(self) -> str:
        def ratio(value: float | None) -> str:
            return "unknown" if value is None else f"{value:.3f}"

        models = "; ".join(
            f"{key.title!r}: recall {ratio(each.recall)}, precision {ratio(each.precision)}"
            for key, each in self.each_class()
        )
        sampled = f"; {wording.sample(self.sample)}" if self.sample < 1 else ""
        return f"<Evaluation of {models}{sampled}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # msgspec would keep only the fields.
        return partial(Evaluation, **msgspec.structs.asdict(self)), (), self.__dict__


def evaluate(
    predictions: Any,
    labels: Any = None,
    *,
    config: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    **settings: Any,
) -> Evaluation:
    """Join predictions to their labels, and report on them as `threshold-monitor report` does.

    `predictions` and `labels` are each a pandas, polars or Arrow table, a path, or a list of those.
    Without `labels`, the predictions carry their own. `config` is a YAML file or the same as a
    mapping, and each keyword is a setting to lay on top of it:

        evaluate(scored, outcomes, threshold=0.8, fields={"score": "p"}, segments=["region"])

    It raises InputError or ConfigError, from monitor.errors, for input that it cannot use. Bad rows
    are left out, with an InputWarning that lists them.
    """
    scored = _inputs(predictions, "predictions")
    truth = [] if labels is None else _inputs(labels, "labels")
    _refuse_tables(config if isinstance(config, Mapping) else {})
    _refuse_tables(settings)
    given = {name: plain(value) for name, value in settings.items() if value is not None}
    tree = merge({k: v for k, v in given.items() if k not in NESTED_SHORTCUTS}, in_sections(given))
    if isinstance(config, Mapping):
        loaded = load_config(None, merge(plain(config), tree))
    else:
        loaded = load_config(None if config is None else Path(config).expanduser(), tree)
    named = {
        key: {role: name for role, name in given.get(key, {}).items() if name}
        for key in ("fields", "label_fields")
    }
    notes = FileNotes(map(name_of, [*scored, *truth]))
    try:
        summary = Summary(replay_inputs(scored, truth, named, loaded, notes), notes)
        if summary.report.models:
            own = given.get("models", {})
            check_compared(
                summary.report, loaded, [n for n in own if "compare_to" in (own[n] or ())]
            )
    except (InputError, ConfigError) as error:
        raise type(error)(_with_keywords(str(error))) from None
    rejections = _with_keywords("\n".join([*notes.listed, notes.rejected_in_all()]))
    if not summary.report.models:
        empty = f"{', '.join(map(name_of, scored))}: there are no predictions in it"
        raise InputError(rejections if notes.rejected else empty)
    sampled = [wording.sample(loaded.sample)] * (loaded.sample < 1)
    doubts = [*map(_with_keywords, notes.warnings), *summary.oddities()]
    for warning in [rejections] * bool(notes.rejected) + doubts + sampled:
        warnings.warn(warning, InputWarning, stacklevel=2)
    evaluation = Evaluation(**msgspec.structs.asdict(summary.report))
    evaluation.__dict__["page"] = summary.page()
    return evaluation


def _refuse_tables(settings: Mapping[str, Any], under: str = "") -> None:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            _refuse_tables(value, f"{under}{key}.")
        elif as_frame(value, key):
            raise ConfigError(
                f"{under}{key}: a setting cannot be a table. For a baseline, save it as CSV or "
                'Parquet and give its path, as in baseline={"file": "holdout.csv"}'
            )


def _inputs(given: Any, argument: str) -> list[Input]:
    def read(each: Any, name: str) -> Input:
        if isinstance(each, str | os.PathLike):
            return os.path.expanduser(each)  # noqa: PTH111 (Path would make ./- standard input)
        if (frame := as_frame(each, name)) is None:
            raise TypeError(
                f"{name} is of type {type(each).__name__}, and not a pandas, polars or Arrow table "
                'or a path; put columns in a table, as in DataFrame({"score": p, "label": y})'
            )
        return frame

    if isinstance(given, list | tuple):
        if not given:
            raise InputError(f"{argument} is an empty list; give a table or a path")
        return [read(each, f"{argument}[{n}]") for n, each in enumerate(given)]
    return [read(given, argument)]


def _with_keywords(message: str) -> str:
    """Remedies are worded for the command line."""

    def field(found: re.Match[str]) -> str:
        role, _, column = shlex.split(found[2])[0].partition("=")
        return f"{'label_' if found[1] else ''}fields={ {role: column} }"

    def classes(found: re.Match[str]) -> str:
        return f"classes=[{', '.join(_QUOTED.findall(found[1]))}]"

    def side(found: re.Match[str]) -> str:
        return f"{found[1]}={shlex.split(found[0])[1::2]} "

    message = _SIDE_OPTIONS.sub(side, message)
    message = _CLASSES_OPTION.sub(classes, _FIELD_OPTION.sub(field, message))
    return _OTHER_OPTION.sub(lambda found: f"`{_KEYWORDS.get(found[1], found[1])}`", message)
