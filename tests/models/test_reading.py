from monitor.clock import DAY, HOUR
from monitor.storage import codec, schema
from tests.support.inprocess import Monitor
from tests.support.rows import cells, labelled


def test_reading_changes_nothing_that_is_stored_and_one_step_advances_time():
    monitor = Monitor(segments=["region"], labels={"assume_negative_after": "1d"})
    for day in range(20):
        matrix = cells(tp=90, fn=10 if day < 16 else 90, tn=100)
        monitor.predict(labelled(matrix, f"{day}-", region="eu"))
        monitor.now += DAY
    monitor.now += HOUR
    shards, engine = monitor.shards, monitor.engine
    engine.models.by_code()
    before = codec.encode(engine.state, schema.Checkpoint)

    (model,) = shards.snapshot_with_history(None).models
    assert (shards.snapshot().tracked, len(shards.find("19-tp0"))) == (4320, 1)
    assert len(shards.latest_misses(None)) == 520
    assert codec.encode(engine.state, schema.Checkpoint) == before
    assert (bool(model.alarm.firing()), model.baseline.ready) == (False, False)

    shards.advance()
    (model,) = shards.snapshot().models
    assert (bool(model.alarm.firing()), model.baseline.ready) == (True, True)
