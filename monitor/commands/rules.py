from argparse import Namespace

from monitor.config import load_config
from monitor.outputs.prometheus.rules import rule_file
from monitor.outputs.prometheus.rules.annotations import Links


def run(args: Namespace) -> int:
    print(rule_file(load_config(args.config), Links(args.monitor_url, args.runbook_url)), end="")
    return 0
