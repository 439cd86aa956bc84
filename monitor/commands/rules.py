from argparse import Namespace

from monitor.config import load_config
from monitor.outputs.prometheus.rules import rule_file


def run(args: Namespace) -> int:
    print(rule_file(load_config(args.config)), end="")
    return 0
