"""Runs a mixed load on one server, and fails unless its memory, threads, file handles and disk stay level.

The server's clock moves on a day after each day's work, so that what it keeps for days or a month expires.
Only the settings that keep things for ever, or by the hundred thousand, are changed.
"""

import argparse
import sys
import time
from pathlib import Path

from bench import report
from bench.client import HOST, BenchError, encode, expect
from bench.engines.base import Launch
from bench.engines.skua import PROGRAM, Skua
from bench.postgres import Database, database
from bench.report import at_least, figure
from bench.soak import gauges
from bench.soak.shop import LearningShop, RebuiltShop
from bench.workload import Workload

SETTINGS = {"signals": {"retention": "14d", "catalog_retention": "14d"}, "audit": {"entries": 200}}
# Tombstones and settled batches stay for 30 days, which the four tenths of warming up must outlast.
LEAST_DAYS = 100
POSTGRES_TABLES = "SELECT count(*) FROM pg_class WHERE relnamespace::regnamespace::text LIKE 'skua%'"


class TimeLapse(Skua):
    """Only an ephemeral server lets its clock be set. It stores as any other does."""

    def __init__(self, postgres: str) -> None:
        super().__init__()
        self.postgres = postgres

    @property
    def data(self) -> Path:
        return next((self.folder / "tmp").glob("*/address"), self.folder / "tmp/address").parent

    def launch(self) -> Launch:
        (self.folder / "tmp").mkdir()
        (self.folder / "skua.yaml").write_text(encode(SETTINGS | {"postgres": {"url": self.postgres}}))
        command = [str(PROGRAM), "serve", "--ephemeral", "--listen", f"{HOST}:0", "--config", "skua.yaml"]
        return Launch(command, {"SKUA_ADMIN_TOKEN": self.token, "TMPDIR": str(self.folder / "tmp")})

    def kill(self) -> None:
        # Killed outright, it would leave a child removing its folder.
        if self._process:
            self._process.terminate()
            self._process.wait()

    def end_day(self) -> None:
        """Returns once each job has run."""
        self.client.call("PUT", "/control/v1/clock", {"advance": "1d"})


def live(skua: TimeLapse, db: Database, options: argparse.Namespace) -> list[list[gauges.Sample]]:
    """Each day's samples. On a slow machine there are fewer days."""
    workload = Workload()
    shops = (
        LearningShop(skua, "default", workload, options.products),
        RebuiltShop(skua, "rebuilt", workload, options.products),
    )
    days: list[list[gauges.Sample]] = []
    due = time.monotonic()
    end = due + options.minutes * 60
    while time.monotonic() < end or len(days) < 3:
        chores = [*(chore for shop in shops for chore in shop.chores()), skua.end_day]
        tables = {"Tables and indexes in Postgres": int(db.run(POSTGRES_TABLES))}
        days.append([])
        for n, chore in enumerate(chores):
            chore()
            due += options.day_seconds / len(chores)
            time.sleep(max(0, due - time.monotonic()))
            if n % 6 == 3:
                days[-1].append(gauges.sample(skua) | tables)
        for shop in shops:
            shop.day += 1
        if len(days) % 10 == 0:
            last = days[-1][-1]
            report.progress(f"day {len(days)}: " + "; ".join(f"{k} {figure(v)}" for k, v in last.items()))
    for shop in shops:
        verdict = shop.client.call("POST", "/control/v1/default/sinks/postgres/verify")
        expect(f"where Postgres differs from {shop.site}", verdict["differences"], [])
        jobs = shop.client.call("GET", "/control/v1/default/jobs")["jobs"]
        expect("failing jobs", [job for job in jobs if job.get("failures")], [])
    return days


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench soak", description=__doc__)
    add = parser.add_argument
    add("--minutes", type=float, default=60, help="default: %(default)s")
    add(
        "--day-seconds",
        type=float,
        default=20,
        help="over which a day's work is spread; default: %(default)s",
    )
    add("--products", type=at_least(1000), default=4000, help="in each of two sites; default: %(default)s")
    add("--trial", action="store_true", help="pass even if the run is too short for a verdict")
    add("--json", type=Path, metavar="FILE", help="also save the figures")
    options = parser.parse_args()
    try:
        with database() as db, TimeLapse(db.url) as skua:
            days = live(skua, db, options)
    except BenchError as error:
        return report.finish(options.json, [str(error)])

    tenths = gauges.by_tenth([sample for day in days for sample in day])
    print(f"{len(days)} days in {options.minutes:g} minutes, on {report.machine()}. Means by tenth:\n")
    rows = [[name, *map(figure, means)] for name, means in tenths.items()]
    print(report.table([["", *map(str, range(1, 11))], *rows]))
    if len(days) < LEAST_DAYS:
        print(f"\nNo verdict: it takes {LEAST_DAYS} days to tell growth from warming up.")
        return report.finish(options.json, [] if options.trial else ["The run was too short."], tenths=tenths)
    growing = [f"Not level: {name}" for name, means in tenths.items() if gauges.grows(name, means)]
    return report.finish(options.json, growing, days=len(days), tenths=tenths)


if __name__ == "__main__":
    sys.exit(main())
