"""Real replicas, scraped by a real Prometheus that has the shipped rules."""

import json
import shutil
import signal

import numpy as np
import pytest

from monitor.clock import DAY, wall_clock
from monitor.config import parse_config
from monitor.outputs.prometheus.rules import recorded, rule_file
from tests.kafka.cluster import Topics
from tests.support.rows import json_lines
from tests.support.served import eventually, free_port, run

PARTITIONS = 12
DROP = 'ALERTS{alertname="ClassifierRecallDrop", alertstate="firing"}'


class Group:
    """Up to three replicas, each with its own port and disk."""

    def __init__(self, topics, folder, serve):
        self.topics, self.folder, self._serve = topics, folder, serve
        self.config = topics.config(windows=["30d"], thresholds=[0.2, 0.8])
        self.ports, self.running = [free_port() for _ in range(3)], {}

    def start(self, *numbers):
        for n in numbers:
            disk = ["--data-dir", f"disk-{n}"]
            self.running[n] = self._serve(self.config, port=self.ports[n], args=disk, wait=False)

    def watched_by(self, prometheus, **options):
        targets = [f"127.0.0.1:{port}" for port in self.ports]
        return prometheus(targets, {"rule_files": ["rules*.yaml"]}, **options)

    def load_rules(self, server):
        (self.folder / "rules.yaml").write_text(rule_file(parse_config(self.config)))
        server.process.send_signal(signal.SIGHUP)

    def is_settled(self, server):
        """Each running replica has its share of the partitions ready."""
        ready = server.query("sum by (instance) (threshold_monitor_kafka_partition_ready)")
        share = PARTITIONS / len(self.running)
        wanted = {f"127.0.0.1:{self.ports[n]}": share for n in self.running}
        return {labels["instance"]: count for labels, count in ready} == wanted


@pytest.fixture
def group(cluster, tmp_path, serve):
    return Group(Topics(cluster, PARTITIONS), tmp_path, serve)


def test_summed_counts_equal_one_report_as_replicas_come_and_go(group, prometheus, tmp_path):
    random, predictions, labels = np.random.default_rng(0), [], []
    server = group.watched_by(prometheus)
    group.load_rules(server)

    def produce():
        """New predictions, some without ids, and labels and corrections for any so far."""
        first, now = len(predictions), wall_clock()
        new = [{"id": str(first + n), "score": random.random(), "time": now} for n in range(2000)]
        new += [{"score": random.random(), "label": 1, "time": now} for _ in range(50)]
        ids = random.integers(0, first + 2500, 1500).tolist()
        given = [{"id": str(n), "label": int(random.random() < 0.3), "time": now} for n in ids]
        group.topics.predict(new)
        group.topics.label(given)
        predictions.extend(new)
        labels.extend(given)

    def summed():
        found = server.query(recorded.CONFUSION)
        return {(float(each["threshold"]), each["cell"]): count for each, count in found}

    def check():
        produce()
        (tmp_path / "p.jsonl").write_bytes(json_lines(predictions))
        (tmp_path / "l.jsonl").write_bytes(json_lines(labels))
        printed = run("report", "--predictions=p.jsonl", "--labels=l.jsonl", "--json", cwd=tmp_path)
        expected = {
            (point["threshold"], cell): count
            for point in json.loads(printed.stdout)["models"]["default"]["thresholds"]
            for cell, count in point["confusion"].items()
            if point["threshold"] in (0.2, 0.5, 0.8)
        }
        assert len(expected) == 12
        eventually(lambda: group.is_settled(server) and summed() == expected)
        eventually(lambda: server.value(recorded.PARTIAL) == 0)

    group.start(0, 1)
    check()

    group.start(2)
    check()

    produce()
    group.running.pop(0).kill()
    eventually(lambda: server.value(recorded.PARTIAL) == 1)
    check()

    assert group.running.pop(1).stop() == 0
    shutil.rmtree(tmp_path / "disk-1")
    group.start(0, 1)
    check()


def test_a_drop_spread_over_the_partitions_alerts_through_the_rules(group, prometheus):
    random, now = np.random.default_rng(0), wall_clock()

    def produce(first_day, last_day, recall):
        times = np.linspace(
            now + first_day * DAY, now + last_day * DAY, 1000 * (last_day - first_day)
        )
        rows = [
            {
                "id": f"{first_day}/{n}",
                "score": float(random.random() < recall),
                "label": 1,
                "at": at,
            }
            for n, at in enumerate(times.astype(int).tolist())
        ]
        group.topics.send_apart(rows)

    produce(-20, -2, recall=0.9)
    group.start(0, 1, 2)
    # A scrape may take only as long as its interval, and one that fails makes the totals partial.
    server = group.watched_by(prometheus, scrape_every="10s")
    eventually(lambda: group.is_settled(server))
    # Loaded only now, since they hold alerts for five minutes after partial totals.
    group.load_rules(server)
    eventually(lambda: server.value(recorded.ALARM) == 0)
    produce(-2, 0, recall=0.7)
    assert eventually(lambda: server.value(DROP)) == 1
