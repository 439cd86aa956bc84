"""The command line. A command's module is imported only when it runs, so that --help is quick."""

import argparse
import io
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from monitor import __version__
from monitor.errors import MonitorError

_EXIT_STATUS = """\
exit status: 0 for success, 1 for a failure or any rejected row, 2 for wrong usage
or configuration, 3 from `report --check` when a check fails"""
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    if not (sys.argv[1:] if argv is None else argv):
        parser.print_help(sys.stderr)
        return 2
    args = parser.parse_args(argv)
    if sys.platform == "win32" and args.command in ("serve", "demo"):
        parser.error(f"{args.command} does not run on Windows; use WSL or the container image")
    # Names come from users' data, which the locale's encoding may be unable to spell.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # numpy would start a thread for each core, which nothing here uses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        status: int = import_module(f"monitor.commands.{args.command}").run(args)
        sys.stdout.flush()
    except MonitorError as error:
        print(f"threshold-monitor: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="threshold-monitor",
        description="Joins a classifier's predictions with labels that come later, and gives "
        "rolling recall, precision and PPV drift at every threshold.",
        epilog=_EXIT_STATUS,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )

    serve = command("serve", "take predictions and labels, and serve metrics")
    _add_config(serve)
    _add_listen(serve)
    serve.add_argument("--data-dir", metavar="D", help="default: ./threshold-monitor-data")

    report = command("report", "give the numbers for files")
    _add_inputs(report, predictions_required=True)
    _add_shortcuts(report)
    report.add_argument("--json", action="store_true", help="print JSON rather than tables")
    report.add_argument("--html", type=Path, metavar="OUT", help="also write the page, as one file")
    report.add_argument(
        "--html-ids",
        type=_count,
        default=100,
        metavar="N",
        help="how many of each model's latest misses that page lists; default: %(default)s",
    )
    report.add_argument(
        "--check",
        action="store_true",
        help="exit with 3 on a critical finding: an alarm, recall under the floor, or a ranking "
        "worse than chance",
    )

    backfill = command("backfill", "print files' history as OpenMetrics, for promtool")
    _add_inputs(backfill, predictions_required=True)
    _add_shortcuts(backfill)
    backfill.add_argument(
        "--target-label",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a label that Prometheus gives the live series, such as job; repeatable",
    )
    backfill.add_argument(
        "--step", default="5m", metavar="D", help="time between samples; default: %(default)s"
    )
    backfill.add_argument("--start", metavar="TIME", help="default: the first prediction")
    backfill.add_argument("--end", metavar="TIME", help="default: each model's settled time")

    _add_listen(command("demo", "serve a simulated spam filter whose recall drops"))

    send = command("send", "post files to a running monitor")
    _add_inputs(send, predictions_required=False)
    _add_field(send)
    _add_remote(send)

    check = command("check", "validate a configuration, and size the monitor for it")
    _add_config(check)
    check.add_argument("--rate", type=_rate, metavar="N", help="predictions a second")

    rules = command("rules", "print the Prometheus recording and alerting rules")
    _add_config(rules)
    for name, meaning in (
        ("--monitor-url", "the page that each alert links to; default: alerts.monitor_url"),
        ("--runbook-url", "where you keep docs/alerts.md; each alert links to its entry"),
    ):
        rules.add_argument(name, type=_link, metavar="U", help=meaning)
    _add_config(command("dashboard", "print the Grafana dashboard"))

    baseline = command("baseline", "show or reset a running monitor's baseline")
    baseline.add_argument(
        "action", choices=["show", "reset"], help="reset accepts today's level and learns anew"
    )
    baseline.add_argument("--model", metavar="M", help="default: every model")
    baseline.add_argument("--json", action="store_true", help="print JSON rather than text")
    _add_remote(baseline)

    forget = command("forget", "remove a model from a running monitor, with its rows and alarms")
    forget.add_argument("--model", action="append", default=[], metavar="M", help="repeatable")
    forget.add_argument("--match", metavar="PATTERN", help="every model like this, as in 'user-*'")
    _add_remote(forget)
    return parser


def _add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="F", help="a YAML file")


def _add_listen(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--listen", metavar="HOST:PORT", help="default: 127.0.0.1:19464")
    parser.add_argument(
        "--metrics-listen", metavar="HOST:PORT", help="a second address, for metrics and probes"
    )
    parser.add_argument("--token-file", metavar="F", help="needed to listen beyond loopback")


def _add_remote(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--url", metavar="U", default="http://127.0.0.1:19464", help="default: %(default)s"
    )
    parser.add_argument("--token-file", type=Path, metavar="F", help="if the monitor needs a token")
    parser.add_argument("--ca-file", metavar="F", help="who signed the monitor's certificate")
    parser.add_argument("--cert-file", metavar="F", help="if it needs a client certificate")
    parser.add_argument("--key-file", metavar="F", help="that certificate's key")


def _add_inputs(parser: argparse.ArgumentParser, predictions_required: bool) -> None:
    for name, required, meaning in (
        (
            "--predictions",
            predictions_required,
            "CSV, JSON Lines, Parquet, xlsx or a folder; - is stdin",
        ),
        ("--labels", False, "labels to join by id"),
    ):
        parser.add_argument(
            name,
            nargs="+",
            action="extend",
            default=[],
            required=required,
            metavar="F",
            help=meaning,
        )


def _add_field(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--field",
        action="append",
        metavar="ROLE=COLUMN",
        help="where to find the id, score, label, time or another field; repeatable. Several for "
        "id make one id together, and ROLE= turns a role off",
    )
    parser.add_argument(
        "--label-field",
        action="append",
        metavar="ROLE=COLUMN",
        help="the same for the labels alone, where their columns have other names",
    )


def _add_shortcuts(parser: argparse.ArgumentParser) -> None:
    _add_config(parser)
    group = parser.add_argument_group("shortcuts for common settings")
    group.add_argument(
        "--threshold", metavar="T", help="flag scores from T up; or served, to go by each row's own"
    )
    group.add_argument(
        "--score-range", nargs=2, type=float, metavar=("LO", "HI"), help="default: 0 1"
    )
    group.add_argument(
        "--positive-scores", choices=["high", "low"], help="low flags scores from T down"
    )
    group.add_argument("--classes", nargs="+", metavar="CLASS", help="for a multiclass model")
    group.add_argument("--label-delay", metavar="D", help="sets labels.delay, as in 3d")
    _add_field(group)
    for name, value, meaning in (
        ("--positive", "LABEL", "a label that means positive"),
        ("--negative", "LABEL", "a label that means negative"),
        ("--segment", "COLUMN", "break the results down by this"),
    ):
        group.add_argument(name, action="append", metavar=value, help=f"{meaning}; repeatable")
    group.add_argument(
        "--compare", nargs=2, metavar=("NEW", "OLD"), help="two models, on the ids that both scored"
    )
    group.add_argument(
        "--miss-cost",
        metavar="C",
        help="for the cheapest threshold: a number or amount; default: 1",
    )
    for name, value, meaning in (
        ("--false-positive-cost", "C", "likewise; default: 1"),
        ("--min-recall", "R", "find the best threshold that keeps this recall"),
        ("--recall-floor", "R", "the least recall that --check accepts"),
        ("--prevalence", "P", "also give PPV and NPV at this share of positives"),
    ):
        group.add_argument(name, type=float, metavar=value, help=meaning)
    # Before Python 3.14, argparse takes -inf and -1e3 for options.
    parser._negative_number_matcher = re.compile(r"-(\.?\d|inf)", re.IGNORECASE)


def _link(text: str) -> str:
    from monitor.config.values import is_link

    if not is_link(text):
        raise argparse.ArgumentTypeError(
            "must start with http:// or https://, and have no password, #, braces or spaces"
        )
    return text


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("must be a whole number, 0 or more")
    return int(text)


def _rate(text: str) -> float:
    if not 0 < (rate := float(text)) < 1e12:
        raise argparse.ArgumentTypeError("must be a number above 0")
    return rate
