from argparse import Namespace

from monitor.commands.shortcuts import server_shortcuts
from monitor.config import load_config
from monitor.logs import configure_logs
from monitor.server.service import run_service


def run(args: Namespace) -> int:
    shortcuts = server_shortcuts(args) | ({"data_dir": args.data_dir} if args.data_dir else {})
    configure_logs()
    run_service(lambda: load_config(args.config, shortcuts))
    return 0
