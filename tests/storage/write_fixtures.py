"""Stores the data directories that test_formats.py opens.

    python -m tests.storage.write_fixtures VERSION [PYTHON]

Run it once for each new format version. It drives only `serve`, so PYTHON may be any release's.
Every directory is left by `kill -9`, and between them they give every stored field a value.
"""

import json
import os
import sqlite3
import sys
import tarfile
import tempfile
import time
from contextlib import chdir, closing, suppress
from pathlib import Path

import numpy as np

from monitor.clock import DAY, HOUR, MINUTE, iso_time, wall_clock
from tests.kafka.cluster import MockCluster, Topics
from tests.support.rows import TEXTBOOK, cells, labelled
from tests.support.served import Served, eventually, request

FIXTURES = Path(__file__).resolve().parent / "formats"
SETTINGS = {
    "data_dir": ".",
    "segments": ["region"],
    "labels": {"horizon": "5d", "delay": "1d"},
    "sources": [{"predictions": "logs/*.csv", "model": "logged"}],
    "models": {
        "pets": {"classes": ["cat", "dog"]},
        "fraud": {"labels": {"horizon": "12d", "assume_negative_after": "2d"}},
        "reset": {"baseline": {"file": "validation.csv"}},
        "quick": {"labels": {"delay": "auto"}},
    },
}
SQL_SETTINGS = {
    "data_dir": ".",
    "sources": [
        {
            "sql": {"url": {"env": "SCORES_URL"}, "cursor": "written", "every": "1s"},
            "predictions": "select * from scores",
        }
    ],
}
# Under a day, so that no start takes the clock to be wrong.
SHIFT, SHIFTS = 20 * HOUR, 40
LOGGED = "score,label,time,region\n"


def summary(report, misses, scrape):
    """What the stored data must still give, in terms that a later report is sure to have."""
    models = report["models"]
    spam = models["spam"]
    return {
        "confusion": {
            name: each.get("classes", {"cat": each})["cat"]["confusion"]
            for name, each in models.items()
        },
        "segments": {key: each["confusion"] for key, each in spam["segments"]["region"].items()},
        "baselines": {
            name: models[name]["baseline"].get("confusion") for name in ("spam", "fraud")
        },
        "reset": models["reset"]["baseline"]["source"],
        "alarms": [
            {key: each[key] for key in ("time", "began", "cleared")} for each in spam["alarms"]
        ],
        "settled": spam["settled"],
        "misses": [each["id"] for each in misses[:3]],
        "accepted": [scrape.events(kind, "accepted") for kind in ("prediction", "label")],
    }


def spam_filter(start):
    """Recall is 0.9, but for a past fall and one that lasts. Misses wait about six hours."""
    random, predictions, labels = np.random.default_rng(0), [], []
    for number, made in enumerate(range(start, start + SHIFTS * SHIFT, 2 * MINUTE)):
        day, positive = (made - start) / DAY, random.random() < 0.7
        recall = 0.4 if 14 <= day < 16 or day >= 30 else 0.9
        flagged = random.random() < (recall if positive else 0.1)
        wait = random.lognormal(0, 0.5) * (6 * HOUR if positive and not flagged else 10 * MINUTE)
        row = {"id": f"s{number}", "time": made, "model": "spam", "region": f"r{number % 2}"}
        predictions.append(row | {"score": 0.9 if flagged else 0.1})
        labels.append({"id": row["id"], "label": int(positive), "time": made + int(wait)})
    return predictions, labels


def serve_at(python, moment, settings, first="pass"):
    shift = (moment - wall_clock()) * 1_000_000
    clock = f"import time; t = time.time_ns; time.time_ns = lambda: t() + {shift}"
    return Served(
        Path(), settings, launcher=[python, "-c", f"{clock}; {first}; import monitor.__main__"]
    )


def write_killed(python):
    """Baselines, a past and a firing alarm, followed files without ids, and a journal."""
    end = wall_clock() // HOUR * HOUR
    start = end - SHIFTS * SHIFT
    predictions, labels = spam_filter(start)
    Path("logs").mkdir()
    Path("validation.csv").write_text("score,label\n0.9,1\n0.1,0\n")
    for now in range(start + SHIFT, end + 1, SHIFT):
        with serve_at(python, now, SETTINGS) as served:
            for post, rows in ((served.predict, predictions), (served.label, labels)):
                post([row for row in rows if now - SHIFT <= row["time"] < now])
            at = {"time": now - HOUR}
            matrix = cells(tp=27, fn=3, fp=5, tn=30)
            served.predict(labelled(matrix, f"f{now}", model="fraud", weight=2, region="r0", **at))
            served.predict(labelled(cells(tp=2, tn=2), f"r{now}", model="reset", **at))
            for region, misses in (("r0", 10), ("r1", 10 if now < end - 5 * SHIFT else 80)):
                rows = cells(tp=100 - misses, fn=misses)
                served.predict(labelled(rows, f"{region}{now}", model="local", region=region, **at))
            served.predict({"id": f"blocked{now}", "model": "fraud", "score": 0.9, "weight": 0})
            served.predict({"id": f"quiet{now}", "model": "fraud", "score": 0.1, **at})
            served.predict(labelled(cells(tp=9, fn=1), f"q{now}", model="quick", label=None, **at))
            served.label(labelled(cells(tp=9, fn=1), f"q{now}", time=now - 1))
            if now == start + 14 * SHIFT:
                served.predict({"id": "straggler", "model": "fraud", "score": 0.1, "time": start})
            served.scrape()
            served.stop()
    with serve_at(python, end + MINUTE, SETTINGS) as served:
        _last_run(served, end)


def _last_run(served, end):
    def follow(name, text, rows):
        before = served.scrape().events("prediction", "accepted")
        with Path("logs", name).open("a") as file:
            file.write(text)
        eventually(lambda: served.scrape().events("prediction", "accepted") == before + rows)

    yesterday = time.strftime("%d/%m/%Y", time.gmtime((end - DAY) / 1000))
    row = f"0.9,1,{yesterday} 12:00,r0\n"
    # Rejected as too old, but they settle that the day comes first.
    follow("a.csv", f"{LOGGED}0.9,1,13/01/2020,r0\n0.9,1,03/01/2020,r0\n{row * 3000}", 3000)
    follow("a.csv", row * 10, 10)
    served.post("/v1/baseline/reset?model=reset", b"")
    # A shorter horizon, which is still waiting to take effect.
    served.reload(SETTINGS | {"labels": SETTINGS["labels"] | {"horizon": "4d"}})
    follow("b.csv", LOGGED + f"0.1,1,{iso_time(end - DAY)},r0\n" * 7, 7)
    for number in range(102):
        # Each rewriting leaves a mark behind, and past a hundred the oldest is dropped.
        before = served.scrape().events("prediction", "rejected")
        Path("logs/c.csv").write_text(f"{LOGGED}{number + 2},1,,r0\n")
        eventually(lambda n=before: served.scrape().events("prediction", "rejected") > n)
    last_hit = {"id": f"f{end}tp0", "time": end}
    served.label([{"id": "early", "label": 1}, {"id": "claimed", "label": 1}])
    served.label([last_hit | {"label": 0}, last_hit | {"id": f"f{end}tp1", "label": 1}])
    served.predict(
        [
            {"id": "claimed", "model": "fraud", "score": 0.2, "region": "new"},
            {"id": "waiting", "model": "spam", "score": 0.9},
            {"model": "pets", "scores": [0.8, 0.2], "label": "cat"},
        ]
    )
    report, misses = served.get("/v1/report?window=7d"), served.get("/v1/misses?model=spam")
    expected = {
        "now": end + 5 * MINUTE,
        "settings": SETTINGS,
        "summary": summary(report, misses["misses"], served.scrape()),
        "learned_delay": report["models"]["quick"]["label_delay"],
        "alarm": report["models"]["spam"]["alarm"],
    }
    Path("expected.json").write_text(json.dumps(expected, indent=1))


def write_kafka(python):
    """One partition, with bookmarks in its checkpoint and in its journal."""
    with closing(MockCluster()) as cluster:
        topics = Topics(cluster)
        settings = topics.config(data_dir=".")
        with serve_at(python, wall_clock(), settings) as served:
            for turn in (1, 2):
                served.reload(settings)
                topics.send_apart(labelled(TEXTBOOK, turn))
                eventually(lambda n=turn: served.scrape().events("label", "accepted") == 1000 * n)
    topic_names = {"prediction": topics.predictions, "label": topics.labels}
    Path("expected.json").write_text(json.dumps({"now": wall_clock(), "topics": topic_names}))


def write_sql(python):
    """A query whose rows have no ids, with its cursor in the checkpoint and in the journal."""
    now, os.environ["SCORES_URL"] = wall_clock(), "sqlite:///scores.db"
    with closing(sqlite3.connect("scores.db", isolation_level=None)) as db:
        db.execute("create table scores (score, label, written)")

        def add(rows, written):
            db.execute("begin")
            db.executemany("insert into scores values (0.9, 1, ?)", [[iso_time(written)]] * rows)
            db.execute("commit")
            return db.execute("select count(*) from scores").fetchone()[0]

        add(6000, now - 5 * HOUR)
        add(6000, now - 4 * HOUR)
        with serve_at(python, now, SQL_SETTINGS) as served:
            for written in (now - 2 * MINUTE, now - MINUTE):
                served.reload(SQL_SETTINGS)
                rows = add(5, written)
                eventually(lambda n=rows: served.scrape().events("prediction", "accepted") == n)
    Path("expected.json").write_text(json.dumps({"now": wall_clock(), "settings": SQL_SETTINGS}))


# Ends the process with a removal in the journal and in the columns, but not in the checkpoint.
DIES_WHILE_REMOVING = (
    "import os, monitor.models.registry as m; m.Registry._note_removal = lambda *_: os._exit(9)"
)
LIFE = {"segments": ["region"], "fields": {"amount": "amount"}, "labels": {"delay": "0s"}}


def write_removing(python):
    """A directory for each delta that a journal holds alone, and one for a sample."""
    now, rows = wall_clock(), labelled(cells(tp=3, fn=2), amount=1.5)
    for name, path in (
        ("erase", "/v1/events?id=fn0"),
        ("forget", "/v1/models?model=old"),
        ("sample", None),
    ):
        settings = LIFE | {"data_dir": name}
        with serve_at(python, now, settings, DIES_WHILE_REMOVING) as served:
            served.predict([row | {"region": row["id"]} for row in rows])
            served.predict(labelled(cells(fp=4), model="old"))
            served.label({"id": "fp0", "label": 0})
            if path:
                with suppress(ConnectionError):
                    request(served.url + path, method="DELETE")
            else:
                served.reload(settings | {"sample": 1e-9})
                served.predict({"id": "left out", "score": 0.9})
    Path("expected.json").write_text(json.dumps({"now": now + MINUTE, "settings": LIFE}))


def write_releases(python):
    """A version that flagged nothing for a day, and was rolled back."""
    now, settings = wall_clock(), {"data_dir": ".", "fields": {"version": "version"}}
    settings["threshold"] = "served"
    with serve_at(python, now, settings) as served:
        for ago in range(240, 0, -1):
            is_bad, at = 24 < ago <= 48, now - ago * HOUR
            matrix = cells(fn=10, tn=10) if is_bad else cells(tp=10, tn=10)
            fields = {"time": at, "version": f"v{1 + is_bad}", "threshold": 0.5}
            served.predict(labelled(matrix, f"{ago}-", **fields))
        eventually(lambda: served.get("/v1/report")["models"]["default"]["alarms"])
        served.reload(settings)
        served.predict({"id": "journalled", "score": 0.1, "version": "v1", "threshold": 0.6})
    Path("expected.json").write_text(json.dumps({"now": now + MINUTE, "settings": settings}))


def pack(target):
    with tarfile.open(target, "x:xz") as archive:
        for path in sorted(Path().rglob("*")):
            if path.is_file() and not path.name.startswith(("log-", "config-")):
                member = tarfile.TarInfo(str(path))
                # Past the first block of rows, a column is one long hole.
                member.size = min(path.stat().st_size, 1 << (19 if "column" in path.name else 30))
                with path.open("rb") as file:
                    archive.addfile(member, file)


def main(version, python=sys.executable):
    for name, write in (
        ("killed", write_killed),
        ("kafka", write_kafka),
        ("sql", write_sql),
        ("removing", write_removing),
        ("releases", write_releases),
    ):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write(python)
            pack(FIXTURES / f"{version}-{name}.tar.xz")


if __name__ == "__main__":
    main(*sys.argv[1:])
