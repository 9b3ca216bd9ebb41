"""Reports the floor under each row of writes: parsing the bodies, and writing and syncing each of them."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from bench.client import Request
from bench.engines.skua import PROGRAM, Skua
from bench.phases import STORES, Phases, Plan
from bench.report import at_least, figure, machine, table
from bench.workload import Band, Workload, batches


def floor(requests: Iterable[Request]) -> float:
    """The seconds, with the parsing spread over all cores and the syncs one after another beside it."""
    bodies = b"".join(request.body.rstrip(b"\n") + b"\n\n" for request in requests)
    with tempfile.TemporaryDirectory() as folder:
        command = [PROGRAM.with_name("skua_floor"), Path(folder) / "log"]
        printed = subprocess.run(command, input=bodies, stdout=subprocess.PIPE, check=True).stdout
    parsing, syncing = map(float, printed.split())
    return max(parsing / len(os.sched_getaffinity(0)), syncing)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench floor", description=__doc__)
    parser.add_argument("--products", type=at_least(4), default=200_000)
    count = parser.parse_args().products
    skua, work = Skua(), Workload()
    phases = Phases(skua, work, Plan(count, 0, frozenset()))
    products = map(work.product, range(count))
    patches = [work.patch(n, Band.PATCHED) for n in range(count)]
    offers = (phases.offers_of(n, range(STORES), Band.OFFERED) for n in range(phases.offered))
    one_each = (phases.offers_of(n, [n % STORES], Band.OFFER_PATCHED) for n in range(phases.offered))
    singles = patches[:500]
    rows = {
        "Load or resend products, a second": count / floor(map(skua.put, batches(products))),
        "Patch price and stock, a second": count / floor(map(skua.patch, batches(patches))),
        "Load store offers, a second": phases.offered
        * STORES
        / floor(map(skua.patch_offers, batches(offers))),
        "Patch one store's offer, a second": phases.offered
        / floor(map(skua.patch_offers, batches(one_each))),
        "One write, mean, ms": 1000 * floor(map(skua.patch, batches(singles, 1))) / len(singles),
    }
    print(table([[machine(), "Floor"], *([label, figure(value)] for label, value in rows.items())]))


if __name__ == "__main__":
    main()
