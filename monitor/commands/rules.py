from argparse import Namespace

from monitor.config import load_config
from monitor.outputs.prometheus.rules import rule_file
from monitor.outputs.prometheus.rules.annotations import Links


def run(args: Namespace) -> int:
    config = load_config(args.config)
    links = Links(args.monitor_url or config.alerts.monitor_url, args.runbook_url)
    print(rule_file(config, links), end="")
    return 0
