"""Runs the same work on Skua and its peers, one after the other, and prints the ratios."""

import argparse
import sys
from pathlib import Path

from bench import goals, report
from bench.client import BenchError
from bench.engines.base import Engine
from bench.engines.meilisearch import Meilisearch
from bench.engines.opensearch import OpenSearch
from bench.engines.skua import Skua
from bench.phases import Phases
from bench.workload import Workload

ENGINES: dict[str, type[Engine]] = {"skua": Skua, "opensearch": OpenSearch, "meilisearch": Meilisearch}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench compare", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=ENGINES, default=list(ENGINES), help="the engines to run"
    )
    parser.add_argument("--products", type=int, default=200_000, help="default: %(default)s")
    parser.add_argument("--seconds", type=int, default=15, help="of search load; default: %(default)s")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save the figures here")
    options = parser.parse_args()
    if options.products < 1000 or options.seconds < 1:
        parser.error("--products is at least 1000, and --seconds at least 1")
    return options


def run(phases: Phases) -> None:
    with phases.engine as engine:
        if engine.needs_warming:
            report.progress(f"{engine.name}, warming at half size")
            Phases(
                engine, phases.workload, phases.products // 2, phases.search_seconds
            ).run_writes_and_searches()
        report.progress(engine.name)
        phases.run_writes_and_searches()
        phases.restart()
        phases.relevance()


def main() -> int:
    options = parse_options()
    workload = Workload()
    results: dict[str, dict[str, float]] = {}
    failures = []
    for name in options.only:
        phases = Phases(ENGINES[name](), workload, options.products, options.seconds)
        try:
            run(phases)
        except BenchError as error:
            failures.append(f"{phases.engine.name} failed: {error}")
        results[phases.engine.name] = phases.figures

    print(f"{options.products:,} products on {report.machine()}\n\n{goals.comparison(results)}")
    report.save(options.json, products=options.products, results=results, failures=failures)
    for failure in failures:
        report.progress(failure)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
