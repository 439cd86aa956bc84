"""`threshold: served`, with the decisions in Kafka messages."""

from tests.kafka.cluster import Topics
from tests.kafka.replica import counted, total
from tests.support.rows import cells, labelled


def test_partitions_add_up_the_decisions_as_served_also_after_a_rebuild(cluster, replica):
    topics = Topics(cluster, 4)
    topics.send_apart(
        [
            *labelled(cells(tp=7, fp=3), "let through", flagged=False),
            *labelled(cells(fn=20, tn=5), "strict", threshold=0.1),
            *labelled(cells(tp=1), "undecided"),
        ]
    )
    for disk in ("disk", "empty-disk"):
        running = replica(topics.config(threshold="served"), disk)
        scrape = running.caught_up()
        assert scrape.cells(threshold="served") == cells(tp=20, fp=5, fn=7, tn=3)
        assert counted(scrape) == cells(tp=7, fp=3, fn=20, tn=5)
        assert total(scrape, "rejected_events_total", reason="decision") == 1
        running.close()
