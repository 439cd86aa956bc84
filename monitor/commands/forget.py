from argparse import Namespace
from fnmatch import fnmatchcase
from urllib.parse import urlencode

from monitor.commands.remote import Remote
from monitor.errors import ConfigError, MonitorError
from monitor.outputs.terminal.cells import printable

# Servers and proxies take a request's line up to 8 kB.
_LONGEST_QUERY = 4000


def run(args: Namespace) -> int:
    if not args.model and not args.match:
        raise ConfigError("name the models to forget with --model or --match")
    remote, names = Remote(args), list(args.model)
    if args.match:
        known = remote.call("GET", "/v1/models")["models"]
        if not (matching := [name for name in known if fnmatchcase(name, args.match)]):
            raise MonitorError(f"no model matches {args.match!r}")
        names += matching
    queries = [""]
    for name in dict.fromkeys(names):
        if len(queries[-1]) > _LONGEST_QUERY:
            queries.append("")
        queries[-1] += f"&{urlencode({'model': name})}"
    for query in queries:
        for name in remote.call("DELETE", f"/v1/models?{query[1:]}")["forgotten"]:
            print(f"{printable(name)}: forgotten")
    return 0
