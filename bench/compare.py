"""Runs the standard workload on Skua, or on Skua and its peers one after the other, with the ratios."""

import argparse
import json
import sys
from pathlib import Path

from bench import goals, report
from bench.client import BenchError
from bench.engines.base import Engine
from bench.engines.meilisearch import Meilisearch
from bench.engines.opensearch import OpenSearch
from bench.engines.skua import Skua
from bench.phases import PHASES, Phases, Plan
from bench.report import at_least
from bench.workload import Workload

ENGINES: dict[str, type[Engine]] = {"skua": Skua, "opensearch": OpenSearch, "meilisearch": Meilisearch}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench compare", description=__doc__)
    add = parser.add_argument
    add("--engines", nargs="+", choices=ENGINES, default=["skua"], help="default: skua")
    add("--peers", dest="engines", action="store_const", const=list(ENGINES), help="all three engines")
    add("--rows", nargs="+", choices=PHASES, default=PHASES, metavar="ROW", help=f"of: {', '.join(PHASES)}")
    add("--products", type=at_least(1000), default=200_000, help="default: %(default)s")
    add("--seconds", type=at_least(1), default=15, help="of search load; default: %(default)s")
    add("--keep-bodies", action="store_true", help="keep the generated requests for later runs")
    add(
        "--profile",
        type=Path,
        metavar="FOLDER",
        help="save a perf profile of each bulk write and the searches",
    )
    add("--json", type=Path, metavar="FILE", help="also save the figures")
    add(
        "--against", type=Path, nargs="+", default=[], metavar="FILE", help="add other engines' saved figures"
    )
    return parser.parse_args()


def saved_results(files: list[Path], products: int) -> dict[str, dict[str, float]]:
    results: dict[str, dict[str, float]] = {}
    for file in files:
        run = json.loads(file.read_text())
        if run["products"] != products:
            raise SystemExit(f"{file} is of {run['products']:,} products, and this run is of {products:,}")
        for engine, figures in run["results"].items():
            results.setdefault(engine, {}).update(figures)
    return results


def run(phases: Phases) -> None:
    with phases.engine as engine:
        if engine.needs_warming:
            report.progress(f"{engine.name}, warming at half size")
            Phases(engine, phases.workload, phases.plan.warming()).run()
        report.progress(engine.name)
        phases.run()


def main() -> int:
    options = parse_options()
    saved = saved_results(options.against, options.products)
    plan = Plan(
        options.products, options.seconds, frozenset(options.rows), options.keep_bodies, options.profile
    )
    workload = Workload()
    results: dict[str, dict[str, float]] = {}
    failures = []
    for name in options.engines:
        phases = Phases(ENGINES[name](), workload, plan)
        try:
            run(phases)
        except BenchError as error:
            failures.append(f"{phases.engine.name} failed: {error}")
        results[phases.engine.name] = phases.figures

    earlier = {engine: figures for engine, figures in saved.items() if engine not in results}
    note = f". From an earlier run: {', '.join(earlier)}" if earlier else ""
    print(
        f"{options.products:,} products on {report.machine()}{note}\n\n{goals.comparison(results | earlier)}"
    )
    return report.finish(options.json, failures, products=options.products, results=results)


if __name__ == "__main__":
    sys.exit(main())
