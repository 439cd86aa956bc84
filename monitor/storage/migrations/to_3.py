"""From format 2, whose horizons were all fixed."""

from monitor.storage.migrations.records import Record, StoredRecords


def migrate(records: StoredRecords) -> None:
    records.rewrite("checkpoint", _checkpoint)


def _checkpoint(checkpoint: Record) -> None:
    checkpoint["keeping_at_most"] = checkpoint["keeping"]
    for model in checkpoint["models"].values():
        del model["last_few_known"]
