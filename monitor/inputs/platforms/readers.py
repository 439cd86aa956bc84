"""Reads one row as a score or a label. A row that could mean two things is a ValueError."""

import re
from collections.abc import Sequence
from typing import Any

from monitor.config import Config
from monitor.config.schema import DEFAULT_MODEL
from monitor.inputs.decode.numbers import read_number
from monitor.inputs.decode.raw import ABSENT
from monitor.inputs.decode.vectors import Sides, spelled, unpacked
from monitor.inputs.platforms.payload import DEFAULT_FIELDS, Table, listed, pick

_COLUMN_NUMBER = re.compile(r"[0-9]{1,6}")


class _Reader:
    def __init__(self, table: Table, config: Config, model: str | None) -> None:
        self._path, self._names, self._config = table.path, table.names, config
        self._classes = config.model(model or DEFAULT_MODEL).classes or ()
        self._spelled_classes = spelled(self._classes)
        self._sides = Sides(config.labels)

    def _check_width(self, values: list[Any]) -> None:
        if any(isinstance(value, list | dict) for value in values) or not values:
            raise ValueError("the row is empty or nested; give one value, or one for each class")
        if self._names and len(self._names) != len(values):
            raise ValueError(
                f"the row has {len(values)} values for {len(self._names)} names; name each column"
            )

    def _in_class_order(self, values: list[Any], names: Sequence[str]) -> list[Any]:
        by_class = dict(zip(spelled(names or self._classes), values, strict=False))
        if len(values) != len(self._classes) or by_class.keys() != set(self._spelled_classes):
            raise ValueError(
                f"the row's {len(values)} columns (names: {listed(names)}) are not the model's "
                f"classes ({listed(self._classes)}); correct `classes`"
            )
        return [by_class[name] for name in self._spelled_classes]

    def _chosen_column(self, path: str, width: int) -> int | None:
        if path in self._names:
            return self._names.index(path)
        if not _COLUMN_NUMBER.fullmatch(path):
            return None
        if int(path) >= width:
            raise ValueError(f"the row has no column {path}; in fields.score, the first is 0")
        return int(path)


class ScoreReader(_Reader):
    def read(self, row: Any) -> dict[str, Any]:
        value, path = _unwrapped(row), self._path
        if isinstance(value, dict):
            predicted = self._config.fields.predicted
            if predicted and (named := pick(value, predicted)) is not ABSENT:
                return {"score": pick(value, path), "predicted": named}
            value, path = self._pick_score(value), ""
        value = unpacked(value)
        if isinstance(value, dict):
            return self._from_object(value)
        if isinstance(value, list):
            return self._from_columns(value, path)
        return self._from_class_name(value) if self._classes else {"score": value}

    def _pick_score(self, row: dict[str, Any]) -> Any:
        if self._path == DEFAULT_FIELDS.score and row.keys() >= {"label", "score"}:
            raise ValueError(
                "a 'score' beside a 'label' is often the confidence in that label, whichever it "
                "is; if so, set fields.predicted to label. Or return the positive class's "
                "probability under another key, and name that in fields.score"
            )
        value = pick(row, self._path)
        return row if value is ABSENT else value

    def _from_object(self, by_class: dict[str, Any]) -> dict[str, Any]:
        names, values = list(by_class), list(by_class.values())
        if self._classes:
            if set(spelled(names)) == set(self._spelled_classes):
                return {"scores": self._in_class_order(values, names)}
        elif (column := self._sides.named_positive(names)) is not None:
            return {"score": values[column]}
        raise ValueError(
            f"the row's keys ({listed(names)}) do not say which is the score; give its key or "
            "dotted path in fields.score"
        )

    def _from_columns(self, values: list[Any], path: str) -> dict[str, Any]:
        self._check_width(values)
        if self._classes:
            return {"scores": self._in_class_order(values, self._names)}
        column = self._chosen_column(path, len(values))
        if column is None and len(values) > 2:
            return {"scores": values}
        if column is None:
            return {"score": self._sides.score_in(values, self._names)}
        return {"score": values[column]}

    def _from_class_name(self, value: Any) -> dict[str, Any]:
        (name,) = spelled([value])
        if name not in self._spelled_classes:
            raise ValueError(
                "the row is a single value that names no class; return one score for each of "
                "`classes`, or a class's name"
            )
        return {"scores": [int(name == each) for each in self._spelled_classes]}


class LabelReader(_Reader):
    def read(self, row: Any) -> dict[str, Any]:
        value = _unwrapped(row)
        if isinstance(value, dict):
            keys, value = value.keys(), _unwrapped(pick(value, self._path))
            if value is ABSENT:
                raise ValueError(
                    f"the truth has no {self._path!r} (its keys are {listed(keys)}); name the one "
                    "that holds the label in fields.label"
                )
        return {"label": self._from_one_hot(value) if isinstance(value, list) else value}

    def _from_one_hot(self, values: list[Any]) -> Any:
        self._check_width(values)
        marks = [read_number(value) for value in values]
        if marks.count(1) != 1 or marks.count(0) != len(marks) - 1:
            raise ValueError("the truth has several values and is not one-hot; send the label")
        if self._classes:
            return self._classes[self._in_class_order(marks, self._names).index(1)]
        if len(marks) == 2:
            labels = self._config.labels
            return (labels.positive if marks[self._positive_column()] else labels.negative)[0]
        if not self._names:
            raise ValueError("the one-hot truth has over two unnamed columns; set `classes`")
        return self._names[marks.index(1)]

    def _positive_column(self) -> int:
        """The column that the score came from. Any other would turn every label over."""
        score = self._config.fields.score
        column = self._chosen_column(score.rpartition(".")[2], 2)
        if column is None:
            column = self._sides.named_positive(self._names)
        if column is not None:
            return column
        numbered = {"0", "1"} <= self._sides.positive | self._sides.negative
        if not self._names and not (numbered and score == DEFAULT_FIELDS.score):
            raise ValueError(
                "the one-hot truth does not say which column is the positive class; give it "
                "`names`, or send the label itself"
            )
        return self._sides.usual_positive()


def _unwrapped(value: Any) -> Any:
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    return value
