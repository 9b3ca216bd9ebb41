"""Drives the built server through seeded steps and faults, and holds it against a plain model."""

import argparse
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import partial

from bench.kafka import broker
from bench.postgres import database
from tests.scripts.with_opensearch import SmallOpenSearch
from tests.simulation import faults, services
from tests.simulation.world import new_world

KILLS_A_SEED = 10

# By the sink's name, what gives a run its part of that service.
Services = dict[str, Callable[[str], AbstractContextManager[services.Mirror]]]


@dataclass(frozen=True)
class Run:
    seed: int
    kills: int
    never_synced: str
    services: Services

    def command(self) -> str:
        options = [f"--kills {self.kills}" if self.kills else "--seeds 1"]
        options += [f"--{name}" for name in self.services if name != "postgres"]
        options += [f"--never-sync {self.never_synced}"] if self.never_synced else []
        return f"scripts/simulate --first {self.seed} {' '.join(options)}"


def perform(run: Run) -> Counter[str]:
    counts: Counter[str] = Counter()
    try:
        with ExitStack() as stack:
            name = f"seed{run.seed}kills{run.kills}"
            mirrors = {sink: stack.enter_context(part(name)) for sink, part in run.services.items()}
            settings = faults.settings_of(run.seed) | {
                sink: mirror.settings for sink, mirror in mirrors.items()
            }
            world = stack.enter_context(
                new_world(run.seed, settings, counts, run.never_synced, is_real=run.kills > 0)
            )
            world.mirrors = {sink: mirror.read for sink, mirror in mirrors.items()}
            faults.kill_under_load(world, run.kills) if run.kills else faults.simulate(world)
        counts["runs passed"] += 1
    except Exception:
        counts["runs FAILED"] += 1
        print(
            f"Seed {run.seed} failed. To run it again: {run.command()}\n{traceback.format_exc(0)}", flush=True
        )
    return counts


def start_services(stack: ExitStack, options: argparse.Namespace) -> Services:
    postgres = stack.enter_context(database())
    postgres.run("ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()")
    started: Services = {"postgres": partial(services.postgres, postgres)}
    if options.kafka:
        started["kafka"] = partial(services.kafka, stack.enter_context(broker()))
    if options.opensearch:
        started["opensearch"] = partial(
            services.opensearch, stack.enter_context(SmallOpenSearch()).client.port
        )
    return started


def main() -> int:
    parser = argparse.ArgumentParser("scripts/simulate", description=__doc__)
    parser.add_argument("--seeds", type=int, default=0, help="how many to run on a simulated machine")
    parser.add_argument(
        "--kills", type=int, default=0, help="how often to kill a server under load, on the real disk"
    )
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--jobs", type=int, default=4, help="how many seeds run at once")
    parser.add_argument("--kafka", action="store_true", help="also start a broker, and check that sink")
    parser.add_argument("--opensearch", action="store_true", help="the same for OpenSearch")
    parser.add_argument(
        "--never-sync", default="", metavar="TEXT", help="make fsync do nothing for paths that hold it"
    )
    options = parser.parse_args()
    if options.seeds <= 0 and options.kills <= 0:
        parser.error("give --seeds or --kills")

    began = time.monotonic()
    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        started = start_services(stack, options)
        kills = [min(KILLS_A_SEED, left) for left in range(options.kills, 0, -KILLS_A_SEED)]
        runs = [
            Run(seed, count, options.never_sync, started)
            for sizes in (kills, [0] * options.seeds)
            for seed, count in enumerate(sizes, options.first)
        ]
        for done in stack.enter_context(ProcessPoolExecutor(options.jobs)).map(perform, runs):
            counts.update(done)
    for name, count in sorted((+counts).items()):
        print(f"{count:>10,}  {name}")
    print(f"{time.monotonic() - began:>10,.0f}  seconds")
    return 1 if counts["runs FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
