"""Times each feature by HTTP, the command line and the console, at one size and at ten times that."""

import argparse
import sys
from pathlib import Path

from bench import report
from bench.client import BenchError
from bench.engines.skua import Skua
from bench.features import cases
from bench.features.browser import Tab, chromium
from bench.features.trial import Trial
from bench.report import at_least, figure

MOST_GROWTH = 12
# A ratio of shorter times is mostly noise.
LEAST_JUDGED_SECONDS = 0.5


def run(tab: Tab, size: int, names: list[str]) -> dict[tuple[str, str], float]:
    report.progress(f"{size:,} products")
    with Skua() as skua:
        trial = Trial(skua, tab, size)
        cases.catalog(trial)
        for name in names:
            cases.CASES[name](trial)
    return trial.seconds


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench features", description=__doc__)
    add = parser.add_argument
    add("--products", type=at_least(2000), default=20_000, help="the smaller size; default: %(default)s")
    add("--cases", nargs="+", choices=cases.CASES, default=list(cases.CASES))
    add("--trial", action="store_true", help="run the smaller size alone")
    add("--json", type=Path, metavar="FILE", help="also save the figures")
    options = parser.parse_args()
    try:
        with chromium() as tab:
            small = run(tab, options.products, options.cases)
            large = small if options.trial else run(tab, 10 * options.products, options.cases)
    except BenchError as error:
        return report.finish(options.json, [str(error)])

    times = {", ".join(key): (small[key], large[key]) for key in small}
    rows = [[name, figure(1000 * a), figure(1000 * b), f"{b / a:.1f}"] for name, (a, b) in times.items()]
    heading = ["Milliseconds", f"{options.products:,} products", "Ten times the data", "Ratio"]
    print(f"On {report.machine()}\n")
    print(report.table([row[:2] if options.trial else row for row in (heading, *rows)]))
    steep = [name for name, (a, b) in times.items() if b > max(MOST_GROWTH * a, LEAST_JUDGED_SECONDS)]
    return report.finish(options.json, [f"Over {MOST_GROWTH} times: {name}" for name in steep], seconds=times)


if __name__ == "__main__":
    sys.exit(main())
