"""From format 2, which had only fixed horizons, and no releases."""

from monitor.storage.migrations.records import Record, StoredRecords


def migrate(records: StoredRecords) -> None:
    records.rewrite("checkpoint", _checkpoint)
    records.rewrite("journal", lambda delta: delta.update(thresholds=[]))


def _checkpoint(checkpoint: Record) -> None:
    checkpoint["keeping_at_most"] = checkpoint["keeping"]
    for model in checkpoint["models"].values():
        del model["last_few_known"]
        model["thresholds"] = []
        for episode in model["alarms"]["episodes"]:
            episode.update(predictions=0, release="", is_withdrawn=False)
