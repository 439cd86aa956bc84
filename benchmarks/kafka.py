"""A Kafka replica beside a bare consumer, and a group's alarm beside a single monitor's."""

import json
import multiprocessing
import tempfile
import time
from contextlib import closing
from dataclasses import astuple
from pathlib import Path
from uuid import UUID

import msgspec
import numpy as np
from confluent_kafka import Consumer

from benchmarks.tables import print_table
from monitor.clock import wall_clock
from monitor.inputs.kafka.settings import consumer_settings
from tests.kafka.cluster import MockCluster, Topics
from tests.kafka.replica import total
from tests.support.alarm_runs import CHANGE_DAY, days_of, from_then, replayed
from tests.support.served import Served, eventually
from tests.support.traffic import Traffic, simulate

PARTITIONS = 12
# The test cluster keeps only 5 MB of each partition.
PREDICTIONS = 400_000
MESSAGES = 2 * PREDICTIONS
ROUNDS = 3
PARSERS = {"json.loads": json.loads, "msgspec": msgspec.json.decode}


def produce(topics):
    random, now = np.random.default_rng(0), wall_clock()
    ids = [str(UUID(bytes=random.bytes(16))) for _ in range(PREDICTIONS)]
    scores = random.random(PREDICTIONS).round(4).tolist()
    for first in range(0, PREDICTIONS, 50_000):
        topics.send_apart(
            [
                {"id": ids[n], "score": scores[n], "label": int(random.random() < scores[n])}
                | dict.fromkeys(("time", "at"), now - PREDICTIONS + n)
                for n in range(first, first + 50_000)
            ]
        )


def bare_loop(source, parser):
    """CPU seconds, in a process that does nothing else."""
    parse, seen, started = PARSERS[parser], 0, time.process_time()
    consumer = Consumer(consumer_settings(source["kafka"]) | {"auto.offset.reset": "earliest"})
    consumer.subscribe([source["predictions"], source["labels"]])
    while seen < MESSAGES:
        for message in consumer.consume(1000, 0.1):
            if not message.error():
                parse(message.value())
                seen += 1
    spent = time.process_time() - started
    consumer.close()
    return spent


def replica(config, idle_seconds=10):
    """CPU seconds to rebuild every partition; then the share of a core at rest, and memory."""
    with tempfile.TemporaryDirectory() as folder, Served(Path(folder), config) as served:

        def cpu():
            return served.scrape().value("process_cpu_seconds_total")

        started = cpu()
        eventually(lambda: len(served.logged("partition ready")) == PARTITIONS, 300)
        rebuilt = cpu()
        time.sleep(idle_seconds)
        idle, scrape = (cpu() - rebuilt) / idle_seconds, served.scrape()
        assert total(scrape, "events_total", fate="accepted") == MESSAGES
        return rebuilt - started, idle, scrape.value("process_resident_memory_bytes")


def rates():
    with closing(MockCluster()) as cluster:
        topics = Topics(cluster, PARTITIONS)
        produce(topics)

        def config(group):
            settings = {"group.id": group, "fetch.wait.max.ms": 500, "heartbeat.interval.ms": 1000}
            return topics.config(kafka=settings, windows=["1h", "24h", "7d"])

        bare, replicas = {name: [] for name in PARSERS}, []
        for n in range(ROUNDS):
            for name, spent in bare.items():
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    spent.append(pool.apply(bare_loop, (config(f"{name}{n}")["sources"][0], name)))
            replicas.append(replica(config(f"replica{n}")))
    own, idle, memory = np.median(replicas, axis=0)
    rows = [("One replica", f"{MESSAGES / own:,.0f}", "")]
    for name, spent in bare.items():
        median = np.median(spent)
        rows.append((f"Bare loop, {name}", f"{MESSAGES / median:,.0f}", f"{median / own:.0%}"))
    print_table(("Consumer", "Messages a CPU second", "The replica's share of that"), rows)
    print(f"Afterwards the replica holds {memory / 1e6:.0f} MB and uses {idle:.1%} of a core.\n")


def alarm_days(traffic, partitions, seed):
    """The days on which any partition's alarm fired. Each is replayed with its share of alarms."""
    owner, fired = np.random.default_rng(seed).integers(0, partitions, len(traffic.time)), []
    for number in range(partitions):
        own = Traffic(*(column[owner == number] for column in astuple(traffic)[:-1]))
        found = replayed(own, alerts={"false_alarm_every": f"{365 * partitions}d"})
        fired += [days_of(each)[0] for each in found]
    return fired


def alarms(runs=5, days=CHANGE_DAY + 12):
    """False alarms are those in the days before the drop."""
    for rate in (1000, 12_000):
        steady = dict.fromkeys(("positives", "negatives"), lambda day, rate=rate: rate)
        for partitions in (1, PARTITIONS):
            delays, false = [], 0
            for seed in range(runs):
                traffic = simulate(seed, days, recall=from_then(0.9, 0.7), **steady)
                since_drop = np.array(alarm_days(traffic, partitions, seed)) - CHANGE_DAY
                delays.append(since_drop[since_drop >= 0].min(initial=np.inf))
                false += (since_drop < 0).sum()
            delay = f"{np.median(delays):.2f} ({max(delays):.2f})"
            yield f"{rate:,}", partitions, delay, f"{false} in {runs * CHANGE_DAY} days"


def main():
    print(f"{MESSAGES:,} JSON messages in {PARTITIONS} partitions; medians of {ROUNDS} rounds.\n")
    rates()
    print("Recall falls from 0.9 to 0.7, and misses are labelled after a median of 3 days.\n")
    header = ("Positives a day", "Partitions", "Median (worst) days to fire", "False alarms")
    print_table(header, alarms())
