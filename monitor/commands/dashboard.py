import json
from argparse import Namespace

from monitor.config import load_config
from monitor.outputs.prometheus.dashboard import dashboard


def run(args: Namespace) -> int:
    print(json.dumps(dashboard(load_config(args.config)), indent=2))
    return 0
