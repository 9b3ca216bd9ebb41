"""Runs the wide cases on Skua at one or more sizes, and prints a column for each size."""

import argparse
import functools
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from bench import report
from bench.client import BenchError
from bench.engines.skua import Skua
from bench.report import at_least, figure
from bench.wide import catalog, shapes, shell
from bench.wide.case import Trial
from bench.workload import Workload

# Each of these gets a server of its own.
APART: dict[str, Callable[[Skua, Trial], None]] = {
    "import": shell.import_lines,
    "icecat": shell.import_icecat,
    "descriptions": shapes.descriptions,
    "properties": shapes.properties,
    "variants": shapes.variants,
}
CASES = ("load", *catalog.CASES, *APART)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench wide", description=__doc__)
    add = parser.add_argument
    add("--cases", nargs="+", choices=CASES, default=CASES, metavar="CASE", help=f"of: {', '.join(CASES)}")
    add(
        "--products",
        nargs="+",
        type=at_least(4000),
        default=[200_000, 2_000_000],
        help="default: %(default)s",
    )
    add("--stores", type=at_least(1), default=1500, help="default: %(default)s")
    add("--offers-per-product", type=at_least(1), default=50, help="default: %(default)s")
    add("--seconds", type=at_least(1), default=5, help="of each load from wrk; default: %(default)s")
    add("--profile", type=Path, metavar="FOLDER", help="save a perf profile of each bulk write and load")
    add("--json", type=Path, metavar="FILE", help="also save the figures")
    options = parser.parse_args()
    if options.offers_per_product > options.stores:
        parser.error("--offers-per-product cannot be more than --stores")
    return options


def run(trial: Trial, cases: Sequence[str]) -> list[str]:
    """Gives the failures. One case's failure does not stop the others."""
    failures = []

    def attempt(name: str, work: Callable[[], None]) -> bool:
        report.progress(f"{name}, {trial.products:,} products")
        try:
            work()
        except BenchError as error:
            failures.append(f"{name} failed at {trial.products:,} products: {error}")
            return False
        return True

    if set(cases) - APART.keys():
        with Skua() as skua:
            shared = catalog.Catalog(skua, trial)
            if attempt("load", shared.load):
                for name in filter(cases.__contains__, catalog.CASES):
                    attempt(name, getattr(shared, name))
    for name in filter(cases.__contains__, APART):
        with Skua() as skua:
            attempt(name, functools.partial(APART[name], skua, trial))
    return failures


def table(trials: Sequence[Trial]) -> str:
    rows = [["Products", *(f"{trial.products:,}" for trial in trials), "Last over first"]]
    for label in dict.fromkeys(label for trial in trials for label in trial.figures):
        values = [trial.figures.get(label) for trial in trials]
        growth = f"{figure(values[-1] / values[0])}x" if values[0] and values[-1] else ""
        rows.append([label, *map(figure, values), growth])
    return report.table(rows if len(trials) > 1 else [row[:-1] for row in rows])


def main() -> int:
    options = parse_options()
    workload = Workload()
    trials = [
        Trial(
            workload, products, options.stores, options.offers_per_product, options.seconds, options.profile
        )
        for products in options.products
    ]
    failures = [failure for trial in trials for failure in run(trial, options.cases)]
    print(f"{options.stores:,} stores, on {report.machine()}\n\n{table(trials)}")
    results = {trial.products: trial.figures for trial in trials}
    return report.finish(options.json, failures, stores=options.stores, results=results)


if __name__ == "__main__":
    sys.exit(main())
