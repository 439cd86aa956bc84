import json
from argparse import Namespace
from urllib.parse import urlencode

from monitor.commands.remote import Remote
from monitor.views.multiclass import each_class
from monitor.views.terminal import describe_baseline, printable


def run(args: Namespace) -> int:
    method, path = (
        ("GET", "/v1/baseline") if args.action == "show" else ("POST", "/v1/baseline/reset")
    )
    query = "" if args.model is None else "?" + urlencode({"model": args.model})
    reply = Remote(args).call(method, path + query)
    if args.json:
        print(json.dumps(reply, indent=2))
        return 0
    for name, baseline in each_class(reply["models"]):
        done = "reset; " if args.action == "reset" else ""
        print(f"{printable(name)}: {done}{describe_baseline(baseline)}")
    if not reply["models"]:
        print("The monitor has no predictions yet.")
    return 0
