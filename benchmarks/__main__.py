"""`make bench` runs every benchmark, and `make bench ONLY="ingest alarm"` some of them."""

import compileall
import sys
from importlib import import_module

import monitor

BENCHMARKS = (
    "ingest",
    "streaming",
    "files",
    "footprint",
    "short_memory",
    "scale",
    "page",
    "client",
    "trust",
    "label_delay",
    "alarm",
    "estimates",
    "kafka",
)

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"no benchmark is named {unknown.pop()}; choose from {', '.join(BENCHMARKS)}")
# As an install does, and as the peers are.
compileall.compile_dir(monitor.__path__[0], quiet=1)
for name in sys.argv[1:] or BENCHMARKS:
    benchmark = import_module(f"benchmarks.{name}")
    print(f"## {name}: {benchmark.__doc__.splitlines()[0]}\n", flush=True)
    benchmark.main()
