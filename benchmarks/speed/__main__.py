"""Print the table of speeds: python -m benchmarks.speed DATA --peers PYTHON [--only PART...]."""

import argparse
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.speed.measure import HEADER, Places

PARTS = ("tables", "losses", "study", "loops", "slides", "commands")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", default=sys.executable, help="A Python that has LazySlide.")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    print(HEADER)
    with tempfile.TemporaryDirectory() as work:
        for part in options.only:
            for line in import_module(f"benchmarks.speed.{part}").rows(Places(options.data, Path(work), options.peers)):
                print(line, flush=True)
