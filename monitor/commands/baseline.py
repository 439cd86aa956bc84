import json
from argparse import Namespace
from urllib.parse import urlencode

import msgspec

from monitor.commands.remote import Remote
from monitor.domain.model_key import ModelKey
from monitor.outputs.terminal.cells import printable
from monitor.outputs.terminal.report import describe_baseline
from monitor.report.schema import PendingBaseline, ReadyBaseline


def run(args: Namespace) -> int:
    method, path = (
        ("GET", "/v1/baseline") if args.action == "show" else ("POST", "/v1/baseline/reset")
    )
    query = "" if args.model is None else "?" + urlencode({"model": args.model})
    reply = Remote(args).call(method, path + query)
    if args.json:
        print(json.dumps(reply, indent=2))
        return 0
    done = "reset; " if args.action == "reset" else ""
    for name, model in reply["models"].items():
        for class_name, each in model.get("classes", {"": model}).items():
            baseline: PendingBaseline | ReadyBaseline = (
                msgspec.convert(each, ReadyBaseline)
                if each["ready"]
                else msgspec.convert(each, PendingBaseline)
            )
            title = printable(ModelKey(name, class_name).title)
            print(f"{title}: {done}{describe_baseline(baseline)}")
    if not reply["models"]:
        print("The monitor has no predictions yet.")
    return 0
