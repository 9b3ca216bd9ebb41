"""Times the Postgres sink against a hand-written staged upsert of the same rows, on one PostgreSQL server."""

import argparse
import dataclasses
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bench import report
from bench.client import HOST, BenchError, Request, expect
from bench.measure import seconds
from bench.mirrored import MirroredSkua, SinkRun
from bench.report import at_least
from bench.workload import Band, Workload, batches, product_id

PROGRAMS = Path("/usr/lib/postgresql/15/bin")
NOBODY = 65534
# The product snapshot is the site's second.
SCHEMA = "skua_default_s2"
STORES = 20

LEAST_SHARE = 0.7
MOST_P99_MILLIS = 50


@dataclasses.dataclass(frozen=True)
class Database:
    url: str
    folder: Path

    def run(self, *commands: str) -> str:
        """In one psql session."""
        options = [f"--command={command}" for command in commands]
        psql = [str(PROGRAMS / "psql"), "-XAtq", "--set=ON_ERROR_STOP=1", self.url, *options]
        result = subprocess.run(psql, capture_output=True, text=True)
        if result.returncode != 0:
            raise BenchError(result.stderr)
        return result.stdout.strip()


@contextmanager
def database() -> Iterator[Database]:
    """With PostgreSQL's default settings. It refuses to run as root."""
    user = NOBODY if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="skua-bench-") as name, socket.socket() as reservation:
        if user:
            shutil.chown(name, user, user)
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind((HOST, 0))
        port = str(reservation.getsockname()[1])

        def start(program: str, *options: str) -> subprocess.Popen[bytes]:
            command = [str(PROGRAMS / program), "-D", "data", *options]
            quiet = subprocess.DEVNULL
            return subprocess.Popen(command, cwd=name, user=user, group=user, stdout=quiet, stderr=quiet)

        options = ["--username=skua", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        expect("the status of initdb", start("initdb", *options).wait(), 0)
        server = start("postgres", "-h", HOST, "-p", port, "-k", "")
        try:
            while subprocess.call([PROGRAMS / "pg_isready", "-q", "-h", HOST, "-p", port, "-U", "skua"]):
                expect("the status of postgres", server.poll(), None)
                time.sleep(0.05)
            yield Database(f"postgresql://skua@{HOST}:{port}/postgres", Path(name))
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait()


def by_hand_seconds(db: Database, table: str, keys: str) -> float:
    """Upserts what the sink's table now holds into a table like it, from a file, in one transaction."""
    source = f"{SCHEMA}.{table}"
    file = db.folder / "rows"
    columns = db.run(f"SELECT attname FROM pg_attribute WHERE attrelid = '{source}'::regclass AND attnum > 0")
    assignments = ", ".join(
        f"{name} = excluded.{name}" for name in columns.split() if name not in keys.split(", ")
    )
    db.run(
        f"CREATE TABLE IF NOT EXISTS {table} (LIKE {source} INCLUDING ALL)", rf"\copy {source} TO '{file}'"
    )
    db.run("CHECKPOINT")
    upsert = [
        "BEGIN",
        f"CREATE TEMP TABLE stage (LIKE {table}) ON COMMIT DROP",
        rf"\copy stage FROM '{file}'",
        f"INSERT INTO {table} SELECT * FROM stage ON CONFLICT ({keys}) DO UPDATE SET {assignments}",
        "COMMIT",
    ]
    return seconds(lambda: db.run(*upsert))


def measure(skua: MirroredSkua, db: Database, products: int, changes: int) -> SinkRun:
    work = Workload()
    skua.create(STORES)
    skua.write_through(skua.put([work.product(0)]))
    rates: dict[str, list[float]] = {}

    def compare(name: str, requests: Sequence[Request], table: str, rows: int, band: int) -> None:
        taken = skua.sink_seconds(requests, lambda: db.run("CHECKPOINT"))
        expect(
            f"the rows after {name}",
            db.run(f"SELECT count(*) FROM skua_default.{table} WHERE stock >= {band:d}"),
            str(rows),
        )
        keys = "id" if table == "products" else "id, region, sku, lang"
        rates[name] = [rows / taken, rows / by_hand_seconds(db, table, keys)]

    numbers = range(products)
    load = [skua.put(batch) for batch in batches(map(work.product, numbers))]
    compare("new products", load, "products", products, Band.LOADED)
    patches = [skua.patch(batch) for batch in batches(work.patch(n, Band.PATCHED) for n in numbers)]
    compare("changed products", patches, "products", products, Band.PATCHED)
    offered = range(products // STORES)
    for name, band in [("new offers", Band.OFFERED), ("changed offers", Band.OFFER_PATCHED)]:
        offers = (
            (product_id(n), {store: work.values(n, band, store) for store in range(STORES)}) for n in offered
        )
        compare(
            name,
            [skua.patch_offers(batch) for batch in batches(offers)],
            "overrides",
            len(offered) * STORES,
            band,
        )

    millis = skua.single_change_millis(products, changes)
    expect(
        "single changes",
        db.run("SELECT count(*) FROM skua_default.products WHERE stock = 1000"),
        str(len(millis)),
    )
    return SinkRun(products, rates, millis, skua.verify_seconds())


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench postgres", description=__doc__)
    parser.add_argument("--products", type=at_least(1000), default=200_000, help="default: %(default)s")
    parser.add_argument(
        "--changes", type=at_least(100), default=1000, help="single ones; default: %(default)s"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save the figures")
    options = parser.parse_args()
    try:
        with database() as db, MirroredSkua("postgres", db.url) as skua:
            run = measure(skua, db, options.products, options.changes)
    except BenchError as error:
        return report.finish(options.json, [str(error)])
    run.show("Rows", "it is committed in PostgreSQL", LEAST_SHARE, MOST_P99_MILLIS)
    return run.finish(options.json)


if __name__ == "__main__":
    sys.exit(main())
