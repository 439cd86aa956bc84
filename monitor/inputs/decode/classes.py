"""Multiclass rows, which become one two-class event for each class.

A class's events have keys of their own, so the ledger never needs to know about classes.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from monitor.config import Config
from monitor.config.values import spell_label
from monitor.domain.arrays import Array
from monitor.domain.events import NO_LABEL, RETRACTION, Coded, Events, class_salts
from monitor.domain.model_key import ModelKey
from monitor.inputs.decode.numbers import to_floats
from monitor.inputs.decode.raw import ABSENT, Column, is_blank
from monitor.inputs.decode.selection import SCORES, bare_class_key, class_key
from monitor.inputs.decode.text import as_text
from monitor.inputs.decode.vectors import unpacked

NO_CLASS = -1
# By model code: its rows, and their scores for each class.
ClassScores = dict[int, tuple[Array, Array]]


def class_scores(
    column: Callable[[str], Column],
    flags_low: bool,
    classes: Sequence[str],
    rows: Array,
    interpret: Callable[[object], float],
) -> Array:
    """For the given rows, a score for each class. NaN where one is missing."""
    spelled, blank = [spell_label(name) for name in classes], [ABSENT] * len(classes)
    spell = cache(spell_label)

    def in_order(value: object) -> Column:
        value = unpacked(value)
        if isinstance(value, dict):
            by_class = {spell(name): each for name, each in value.items()}
            return [by_class.get(name, ABSENT) for name in spelled]
        if isinstance(value, list):
            return value if len(value) == len(classes) else blank
        # A hard prediction names its class.
        named = spell_label(as_text(value) or "")
        return (
            [int((name == named) != flags_low) for name in spelled] if named in spelled else blank
        )

    def by_row(key_of: Callable[[str], str]) -> list[tuple[object, ...]]:
        return list(zip(*(column(key_of(name)) for name in classes), strict=True))

    listed, single, predicted = column(SCORES), column("score"), column("predicted")
    separate, bare = by_row(class_key), by_row(bare_class_key)
    values: list[object] = []
    for row in rows.tolist():
        if not is_blank(listed[row]):
            values += in_order(listed[row])
        elif not all(map(is_blank, separate[row])):
            # Beside these, `score` is only the winner's name or score.
            values += separate[row]
        elif (found := in_order(single[row])) is not blank:
            values += found
        else:
            values += in_order(predicted[row]) if all(map(is_blank, bare[row])) else bare[row]
    return to_floats(values, interpret).reshape(len(rows), len(classes))


def expand_predictions(
    config: Config, events: Events, truth: Array, scores: ClassScores, good: Array
) -> tuple[Events, Array]:
    """The good rows' events, and each one's row."""
    assert events.model
    plain = good.copy()
    parts = []
    for code, (rows, table) in scores.items():
        plain[rows] = False
        name, kept = events.model.names[code].name, good[rows]
        for position, each in enumerate(config.model(name).classes or ()):
            parts.append((rows[kept], each, ModelKey(name, each), table[kept, position]))
    whole, rows, order = _expand(
        config, events, truth, np.flatnonzero(plain), [part[:2] for part in parts]
    )
    assert whole.model and events.score is not None
    streams = np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts]) + len(
        events.model.names
    )
    codes = np.concatenate([events.model.codes[plain], streams])[order]
    score = np.concatenate([events.score[plain], *(part[3] for part in parts)])[order]
    model = Coded(events.model.names + [part[2] for part in parts], codes)
    return replace(whole, score=score, model=model), rows


def expand_labels(
    config: Config, events: Events, truth: Array, good: Array
) -> tuple[Events, Array]:
    """A class's name is positive for that class, and negative for those that it competes with."""
    parts, retracts = [], events.label == RETRACTION
    for name in config.all_classes:
        rivals = [n for n, other in enumerate(config.all_classes) if config.are_rivals(name, other)]
        parts.append((np.flatnonzero(good & (np.isin(truth, rivals) | retracts)), name))
    plain = np.flatnonzero(good & (events.label != NO_LABEL))
    return _expand(config, events, truth, plain, parts)[:2]


def _expand(
    config: Config, events: Events, truth: Array, plain: Array, parts: Sequence[tuple[Array, str]]
) -> tuple[Events, Array, Array]:
    numbers = [config.all_classes.index(spell_label(name)) for _, name in parts]
    rows = np.concatenate([plain, *(own for own, _ in parts)])
    number = np.repeat([NO_CLASS, *numbers], [len(plain), *(len(own) for own, _ in parts)])
    order = np.argsort(rows, kind="stable")
    rows, number = rows[order], number[order]
    whole, named = events.take(rows), truth[rows]
    salt = np.append(class_salts(config.all_classes), np.uint64(0))[number]
    is_as_given = (number == NO_CLASS) | (whole.label == RETRACTION)
    label = np.where(
        is_as_given, whole.label, np.where(named == NO_CLASS, NO_LABEL, named == number)
    )
    exact_key = None if whole.exact_key is None else whole.exact_key ^ salt
    salted = replace(whole, key=whole.key ^ salt, exact_key=exact_key, label=label.astype(np.int8))
    return salted, rows, order
