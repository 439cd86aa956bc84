"""One small table, saved in many ways."""

import gzip
import io
import json
import tempfile
from datetime import datetime
from pathlib import Path

import duckdb
import openpyxl

from tests.support.rows import cells

HEADER = ["id", "score", "label", "time", "region", "weight"]
ROWS = [
    [1001, 0.7, 1, "2026-02-13 10:30:00", "Zürich", 1],
    [1002, 0.125, 1, "2026-02-14 23:00:00", "north east", 2.5],
    [1003, 0.91, 0, "2026-02-15 08:15:00", "Zürich", 1],
    [1004, 0.07, 0, "2026-02-15 09:00:00", "Zürich", 1200],
]
# At a threshold of 0.7.
CONFUSION = cells(tp=1, fn=2.5, fp=1, tn=1200)


def table(separator=",", end="\n", header=HEADER, **changes):
    def cell(name, value):
        return changes.get(name, changes.get("every", str))(value)

    lines = [header, *([cell(*pair) for pair in zip(HEADER, row, strict=True)] for row in ROWS)]
    return "".join(separator.join(line) + end for line in lines)


def objects(header=HEADER):
    return [dict(zip(header, row, strict=True)) for row in ROWS]


def spelled(form):
    return lambda time: datetime.fromisoformat(time).strftime(form)


def decimal_comma(number):
    return str(number).replace(".", ",")


def parquet(select):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "t.csv").write_text(table(), "utf-8")
        duckdb.connect().sql(
            f"COPY (SELECT {select} FROM '{folder}/t.csv') TO '{folder}/t.parquet'"
        )
        return Path(folder, "t.parquet").read_bytes()


def xlsx(*sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


_DATED = [[*row[:3], datetime.fromisoformat(row[3]), *row[4:]] for row in ROWS]
_TITLED = [name.title() for name in HEADER]
_TEXTS = {
    "clean": table(),
    "no final break": table().rstrip(),
    "crlf with a mark": "\ufeff" + table(end="\r\n"),
    "cr": table(end="\r"),
    "tabs": table("\t"),
    "pipes": table("|"),
    "decimal commas": "sep=;\n" + table(";", score=decimal_comma, weight=decimal_comma),
    "a title and empty rows": "Scores, by id\n\n" + table(end="\n,,,,,\n\n"),
    "upper case": table(header=[name.upper() for name in HEADER]),
    "spaces": table(" , ", " \n"),
    "spaces around quotes": table(every=lambda value: f' "{value}" '),
    "joined exports": table() + table().splitlines(keepends=True)[0],
    "a long ignored cell": table(end=",note\n").replace("5,note", '5,"' + "x\n" * 100_000 + '"'),
    "pandas ids": table(id="{}.0".format, label="{}.0".format),
    "formula ids": table(id='="{}"'.format),
    "percent scores": table(score=lambda score: f"{score * 100:g}%"),
    "US dates": table(time=spelled("%m/%d/%Y %I:%M %p")),
    "German dates": table(time=spelled("%d.%m.%Y %H:%M")),
    "JSON Lines": "".join(json.dumps(row) + "\r\n" for row in objects()),
    "JSON keys in title case": "".join(json.dumps(row) + "\n" for row in objects(_TITLED)),
    "a JSON array": json.dumps(objects(_TITLED), indent=2),
    "JSON as jq prints it": "\n".join(json.dumps(row, indent=2) for row in objects()),
}
SAVED = {name: text.encode() for name, text in _TEXTS.items()} | {
    "UTF-16": table("\t", "\r\n").encode("utf-16"),
    "UTF-16 big-endian JSON": ("\ufeff" + _TEXTS["JSON Lines"]).encode("utf-16-be"),
    "gzip": gzip.compress(table().encode()),
    "Parquet": parquet("*"),
    "Parquet with float32": parquet("* REPLACE (score::FLOAT AS score, id::DOUBLE AS id)"),
    "Parquet with decimals": parquet(
        "* REPLACE (score::DECIMAL(4, 3) AS score, label = 1 AS label)"
    ),
    "Parquet with a zone": parquet("* REPLACE (to_timestamp(epoch(time)) AS time)"),
    "xlsx": xlsx([["Notes"]], [["Scores"], [], _TITLED, *_DATED[:2], [], *_DATED[2:]]),
}
