"""Turns a YAML file and command-line shortcuts into a checked Config."""

import glob
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec.structs import force_setattr, replace

from monitor.clock import DAY
from monitor.config.checks import SettingError, check_model, check_shared
from monitor.config.schema import Config, LabelTiming, ModelSettings
from monitor.config.values import Horizon, is_query, is_url
from monitor.errors import ConfigError

Tree = dict[str, Any]
Settings = TypeVar("Settings", bound=ModelSettings)

_PLAIN_WORDS = {
    r"`(float)": "`a number",
    r"`int": "`a whole number",
    r"`str": "`text",
    r"`bool": "`true or false",
    r"`array": "`a list",
    r"`object": "`a mapping of keys to values",
    r" \| ": " or ",
    r"`": "",
}
_PATH_KEYS = {"file", "notify", "token_file", "cert_file", "key_file", "client_ca_file"}


def load_config(path: Path | None, shortcuts: Mapping[str, Any] | None = None) -> Config:
    """Load `path`, or the defaults, with `shortcuts` from the command line laid on top."""
    tree: Tree = {}
    lines: dict[str, int] = {}
    try:
        if path:
            tree = _read(path, lines)
        return parse_config(merge(tree, shortcuts or {}))
    except SettingError as error:
        line = lines.get(re.sub(r"\[\d+\]$", "", error.key))
        place = f"{path}, line {line}: " if line else f"{path}: " if path else ""
        raise ConfigError(f"{place}{error.key}: {error.problem}") from None


def parse_config(tree: Mapping[str, Any]) -> Config:
    shared = {key: value for key, value in tree.items() if key != "models"}
    if isinstance(sources := shared.get("sources"), list):
        shared["sources"] = [_with_shared_fields(each, shared.get("fields")) for each in sources]
    config = _convert(shared, Config)
    overrides = tree.get("models") or {}
    if not isinstance(overrides, dict):
        raise SettingError("models", "must map names to settings, as in {fraud: {threshold: 0.8}}")
    for name, own in overrides.items():
        with _under(f"models.{name}"):
            config.models[str(name)] = _convert(_with_inherited(own or {}, shared), ModelSettings)
    for own in config.all_settings if config.kafka else ():
        # Each partition sees only its own rows, and is rebuilt from as far back as ids wait.
        if own.labels.horizon.is_auto:
            fixed = Horizon(f"{math.ceil(own.labels.shortest_horizon / DAY)}d")
            force_setattr(own, "labels", replace(own.labels, horizon=fixed))
    check_shared(config)
    return config


def _with_shared_fields(source: Any, fields: Any) -> Any:
    has_own = isinstance(source, dict) and "fields" in source
    return merge({"fields": fields}, source) if has_own else source


def _with_inherited(own: object, shared: Tree) -> Tree:
    if not isinstance(own, dict):
        raise SettingError("", "must hold settings, as in {threshold: 0.8}")
    inherited = {key: shared[key] for key in ModelSettings.__struct_fields__ if key in shared}
    labels = inherited.get("labels") or {}
    inherited["labels"] = {k: labels[k] for k in LabelTiming.__struct_fields__ if k in labels}
    if own.get("score_range", shared.get("score_range")) != shared.get("score_range"):
        # Thresholds on one scale mean nothing on another.
        inherited.pop("threshold", None)
        inherited.pop("thresholds", None)
    return merge(inherited, own)


@contextmanager
def _under(prefix: str) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise SettingError(f"{prefix}.{error.key}".rstrip("."), error.problem) from None


def _convert(tree: Tree, kind: type[Settings]) -> Settings:
    tidied = _tidy(tree, msgspec.inspect.type_info(kind), "")
    try:
        settings = msgspec.convert(tidied, kind, strict=False, dec_hook=lambda cls, raw: cls(raw))
    except msgspec.ValidationError as error:
        problem, _, key = str(error).partition(" - at `$.")
        for pattern, words in _PLAIN_WORDS.items():
            problem = re.sub(pattern, words, problem)
        raise SettingError(key.rstrip("`"), problem.replace("Expected", "expected")) from None
    check_model(settings, tree)
    return settings


def _tidy(value: Any, kind: msgspec.inspect.Type, key: str) -> Any:
    """Name unknown keys and choices, and let an empty section or a lone item stand for a list."""
    inspect = msgspec.inspect
    if isinstance(kind, inspect.UnionType) and kind.includes_none and value is not None:
        return _tidy(value, kind.types[0], key)
    if value is None and key.split(".")[-2:-1] in (["fields"], ["label_fields"]):
        return ""
    if isinstance(kind, inspect.VarTupleType):
        items = value if isinstance(value, list | tuple) else [] if value is None else [value]
        return [_tidy(item, kind.item_type, f"{key}[{n}]") for n, item in enumerate(items)]
    if isinstance(kind, inspect.StrType) and key.startswith("classes") and type(value) is int:
        return str(value)
    if isinstance(kind, inspect.LiteralType) and value not in kind.values:
        raise SettingError(key, f"{value!r} is not a choice; {_nearest(value, kind.values)}")
    if isinstance(kind, inspect.StructType) and isinstance(value, dict | None):
        known = {field.name: field.type for field in kind.fields}
        tidied = {}
        for name, item in (value or {}).items():
            inner = f"{key}.{name}".lstrip(".")
            if name not in known:
                raise SettingError(inner, f"is not a setting here; {_meant(name, known)}")
            tidied[name] = _tidy(item, known[name], inner)
        return tidied
    return value


def _meant(name: str, known: Mapping[str, msgspec.inspect.Type]) -> str:
    """A setting of that name one level down, or else the nearest on this one."""
    for section, kind in known.items():
        if isinstance(kind, msgspec.inspect.StructType) and name in kind.cls.__struct_fields__:
            return f"did you mean {section}.{name}?"
    return _nearest(name, tuple(known))


def _nearest(given: object, choices: tuple[Any, ...]) -> str:
    names = list(map(str, choices))
    close = get_close_matches(str(given), names, 1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(names)}"


def merge(below: Mapping[str, Any], above: Mapping[str, Any]) -> Tree:
    merged = dict(below)
    for key, value in above.items():
        if isinstance(value, dict) and key in merged:
            # A section that is not a mapping stays, for the schema to refuse.
            section = merged[key] or {}
            value = merge(section, value) if isinstance(section, dict) else section
        merged[key] = value
    return merged


def _read(path: Path, lines: dict[str, int]) -> Tree:
    try:
        content = path.read_bytes()
        _index_keys(yaml.compose(content, yaml.SafeLoader), "", lines)
        tree = yaml.safe_load(content) or {}
        if not isinstance(tree, dict):
            raise ConfigError(f"{path}: expected settings such as `threshold: 0.5`, one to a line")
        _anchor_paths(tree, path.parent)
    except OSError as error:
        raise ConfigError(f"{path}: cannot read the configuration: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"{path}, line {line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise ConfigError(f"{path}: not valid YAML: {error}") from None
    return tree


def _index_keys(node: yaml.Node | None, key: str, lines: dict[str, int]) -> None:
    """Note each key's line. YAML would let a repeated key silently replace the first."""
    if isinstance(node, yaml.SequenceNode):
        for position, item in enumerate(node.value):
            _index_keys(item, f"{key}[{position}]", lines)
    elif isinstance(node, yaml.MappingNode):
        for name, item in node.value:
            inner = f"{key}.{name.value}".lstrip(".")
            earlier, lines[inner] = lines.get(inner), name.start_mark.line + 1
            if earlier:
                raise SettingError(inner, f"was already set on line {earlier}; keep one of them")
            _index_keys(item, inner, lines)


def _anchor_paths(tree: Tree, folder: Path) -> None:
    """Files named in the configuration are found from its folder, as Prometheus does it."""
    for key, value in tree.items():
        if key in _PATH_KEYS and _is_path(value):
            tree[key] = str(folder / Path(value).expanduser())
        elif isinstance(value, dict):
            _anchor_paths(value, folder)
        elif key == "sources" and isinstance(value, list):
            for source in (each for each in value if isinstance(each, dict)):
                _anchor_paths(source, folder)
                _anchor_source(source, folder)


def _anchor_source(source: Tree, folder: Path) -> None:
    match source:
        case {"sql": {"url": str(url)}} if found := re.fullmatch(r"(sqlite[+\w]*:///)(.+)", url):
            source["sql"]["url"] = f"{found[1]}{folder.resolve() / Path(found[2]).expanduser()}"
        case {"sql": _} | {"kafka": _}:
            pass
        case _:
            for kind in ("predictions", "labels"):
                if _is_path(pattern := source.get(kind, "")):
                    source[kind] = str(Path(glob.escape(str(folder)), Path(pattern).expanduser()))


def _is_path(value: object) -> bool:
    """A URL or a query is left as it is, for the checks to refuse."""
    return isinstance(value, str) and bool(value) and not is_url(value) and not is_query(value)
