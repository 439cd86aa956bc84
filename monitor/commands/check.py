import glob
from argparse import Namespace

from monitor.clock import SECOND, rough_duration
from monitor.config import Config, load_config
from monitor.config.values import spell_number, spell_threshold
from monitor.errors import ConfigError
from monitor.inputs.files.baseline import BaselineFiles
from monitor.inputs.opening import check_sources
from monitor.ledger.rows import bytes_per_row
from monitor.outputs.notify.receivers import read_receivers
from monitor.outputs.terminal.cells import printable
from monitor.server.guards import read_token, tls_context

_JOURNAL_BYTES = 300e6
_BASELINE_ROW_BYTES = 9


def run(args: Namespace) -> int:
    config = load_config(args.config)
    try:
        BaselineFiles(config)
        check_sources(config)
        read_receivers(config)
        read_token(config.server)
        tls_context(config.server.tls)
    except ConfigError as error:
        raise ConfigError(f"{args.config}: {error}") from None
    print(f"{args.config or 'The default configuration'} is valid.")
    others = "any other model" if config.models else "every model"
    for name, own in [*config.models.items(), (others, config)]:
        print(
            f"  {printable(name)}: threshold {spell_threshold(own.operating_threshold)} "
            f"({len(own.exported_thresholds)} exported), "
            f"windows {' '.join(map(str, own.windows))}, horizon {own.labels.horizon}"
            + (f", compared to {printable(own.compare_to)}" if own.compare_to else "")
        )
    if any(each.labels.horizon.is_auto for each in config.all_settings):
        print(
            f"  With horizon auto, ids are kept for 5 years while under {config.auto_rows:,} rows "
            "are held, and for at least 30 days. To keep them for less, write "
            "`labels: {horizon: 30d}`."
        )
    if config.sample < 1:
        print(f"  Only a sample is kept: {100 * config.sample:g}% of the ids.")
    for number, source in enumerate(() if config.kafka else config.sources):
        if sql := source.sql:
            print(
                f"  sources[{number}]: a database, read every {sql.every} by "
                f"{printable(sql.cursor)}. No connection was tried."
            )
        for pattern in filter(None, (source.location("prediction"), source.location("label"))):
            if not next(glob.iglob(pattern, recursive=True), None):  # noqa: PTH207 (it may be absolute)
                print(f"  No file matches {printable(pattern)} yet.")
    return _size(config, args.rate) if args.rate else 0


def _size(config: Config, rate: float) -> int:
    kept = rate * config.sample / SECOND
    horizons = [
        (min(max(config.auto_rows / kept, own.labels.shortest_horizon), own.labels.horizon), own)
        for own in config.all_settings
    ]
    longest = max(horizon for horizon, _ in horizons)
    ids, rows = round(kept * longest), kept * max(h + max(own.windows) for h, own in horizons)
    baseline_rows = 0 if config.baseline.file else kept * config.baseline.period
    row_bytes = bytes_per_row(
        len(config.all_segments) + config.takes("version")
    ) + 8 * config.takes("amount")
    disk = rows * row_bytes + baseline_rows * _BASELINE_ROW_BYTES + _JOURNAL_BYTES
    print(f"At {spell_number(rate)} predictions a second:")
    print(f"  ids wait for their labels for {rough_duration(longest)}")
    print(f"  tracked ids: {ids:,} (limits.tracked_ids is {config.limits.tracked_ids:,})")
    print(f"  disk: {disk / 1e9:,.1f} GB, and {rows * 8 / 1e9:,.1f} GB more if rows have weights")
    if ids > config.limits.tracked_ids:
        print("That is past the limit. Raise it, shorten labels.horizon, or lower `sample`.")
    return 0
