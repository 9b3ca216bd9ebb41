"""Times a replay of failed batches through a mapping, against plain ingest of the same records."""

import argparse
import itertools
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench import report
from bench.client import Request, encode, expect
from bench.engines.skua import INGEST, Skua
from bench.icecat import Record
from bench.measure import check_count, check_values, rounds, seconds, timed_write
from bench.workload import Workload, product_id, spread

BATCHES = "/batches/v1/default"
MAPPING = {"mappings": [{"sourceType": "ATTRIBUTE", "source": "price.amount", "destination": "price"}]}
WRONG = b',"price":{"amount":%d}}\n'


class Records:
    """Record r is product r mod `products`, with a price that no earlier record gave it."""

    def __init__(self, batches: int, per_batch: int, products: int) -> None:
        self.batches = batches
        self.per_batch = per_batch
        self.count = batches * per_batch
        self.products = min(products, self.count)
        workload = Workload()
        unpriced = (
            {k: v for k, v in workload.product(n).items() if k != "price"} for n in range(self.products)
        )
        self.starts = [encode(product)[:-1].encode() for product in unpriced]

    def price(self, record: int) -> int:
        return 10 + record // self.products

    def requests(self, ending: bytes) -> Iterator[Request]:
        for first in range(0, self.count, self.per_batch):
            records = range(first, first + self.per_batch)
            body = b"".join([self.starts[r % self.products] + ending % self.price(r) for r in records])
            yield Request("PUT", f"{INGEST}/product", body)

    def check(self, skua: Skua) -> None:
        check_count(skua, self.products)
        for n in spread(self.products, 50):
            last = n + (self.count - 1 - n) // self.products * self.products
            check_values(skua, n, {"price": self.price(last)})


def plain_seconds(records: Records) -> float:
    with Skua() as skua:
        skua.create()
        taken = timed_write(skua, records.requests(b',"price":%d}\n'))
        expect("records that changed an item", skua.counts["changed"], records.count)
        records.check(skua)
        report.progress(f"plain ingest ended at {skua.resident_mb():,.0f} MB resident")
        return taken


def fail_all(skua: Skua, records: Records) -> tuple[int, float]:
    """Sends the records with their price in the wrong shape. Gives their bytes, and the seconds."""
    size, taken = 0, 0.0
    for group in rounds(records.requests(WRONG)):
        size += sum(len(request.body) for request in group)
        began = time.perf_counter()
        skua.client.send_all(group)
        taken += time.perf_counter() - began
    skua.client.close()
    causes = skua.client.call("GET", f"{BATCHES}/causes")
    expect(
        "failed batches and records", (causes["batches"], causes["records"]), (records.batches, records.count)
    )
    return size, taken


def finished(skua: Skua, request: Record) -> Record:
    """Runs a replay to its end, and gives its counts."""
    state = skua.client.call("POST", f"{BATCHES}/replays", request)
    while state["state"] == "running":
        time.sleep(0.01)
        state = skua.client.call("GET", f"{BATCHES}/replays/{state['id']}")
    expect("the replay", state["state"], "done")
    return dict(state["counts"])


def replay(skua: Skua, records: Records) -> tuple[float, list[float]]:
    """The seconds until all are searchable, and the most memory in each quarter of the records."""
    call = skua.client.call
    call("PUT", "/mappings/v1/default/fix", MAPPING)
    peaks = [0.0] * 4
    began = time.perf_counter()
    state = call("POST", f"{BATCHES}/replays", {"mapping": "fix"})
    while state["state"] == "running":
        time.sleep(0.05)
        state = call("GET", f"{BATCHES}/replays/{state['id']}")
        quarter = min(3, state["counts"]["received"] * 4 // records.count)
        peaks[quarter] = max(peaks[quarter], skua.resident_mb())
    # Find follows the log in order, so it has the replay once it has this.
    skua.write_one(skua.patch([{"id": product_id(0), "stock": 0}]))
    taken = time.perf_counter() - began
    expect("the replay", (state["state"], state["counts"]["changed"]), ("done", records.count))
    expect("batches that still fail", call("GET", BATCHES)["batches"], [])
    records.check(skua)
    return taken, peaks


def live_share(records: Records) -> float:
    """The rate of plain ingest beside a replay, as a share of its rate alone, at a tenth of the size."""
    with Skua() as skua:
        skua.create()

        def tenth(ending: bytes) -> Iterator[Request]:
            return itertools.islice(records.requests(ending), max(1, records.batches // 10))

        def write(cents: int) -> float:
            requests = list(tenth(b',"price":%%d.%02d}\n' % cents))
            return seconds(lambda: skua.write(requests))

        write(1)
        alone = write(2)
        # Under other ids, so that the live writes do not make them stale.
        failing = [replace(r, body=r.body.replace(b'"id":"p', b'"id":"q')) for r in tenth(WRONG)]
        skua.client.send_all(failing)
        skua.client.call("PUT", "/mappings/v1/default/fix", MAPPING)
        requests = list(tenth(b',"price":%d.03}\n'))
        skua.client.call("POST", f"{BATCHES}/replays", {"mapping": "fix"})
        return alone / seconds(lambda: skua.write(requests))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench replay", description=__doc__)
    parser.add_argument("--batches", type=report.at_least(1), default=5500)
    parser.add_argument("--records", type=report.at_least(1), default=850, help="in each batch")
    parser.add_argument("--products", type=report.at_least(1), default=200_000, help="that they rewrite")
    parser.add_argument("--json", type=Path, help="saves the figures")
    options = parser.parse_args()
    records = Records(options.batches, options.records, options.products)

    plain = plain_seconds(records)
    with Skua() as skua:
        skua.create()
        size, failing = fail_all(skua, records)
        ledger = sum(file.stat().st_size for file in skua.data.glob("sites/default/site.db*"))
        replayed, peaks = replay(skua, records)
    share = live_share(records)

    print(
        f"{records.batches:,} batches, {records.count:,} records, {size / 1e6:,.0f} MB; {report.machine()}\n"
    )
    times = {"Plain ingest": plain, "Ingest, all rejected": failing, "Replay through a mapping": replayed}
    rows = [[name, *map(report.figure, (s, records.count / s, size / 1e6 / s))] for name, s in times.items()]
    print(report.table([["", "Seconds", "Records/s", "MB/s"], *rows]))
    print(f"\nReplay runs at {plain / replayed:.2f} times the rate of plain ingest. The goal is 0.5.")
    print(f"Most resident memory in each quarter of it, in MB: {', '.join(f'{peak:,.0f}' for peak in peaks)}")
    print(f"Beside a replay, plain ingest keeps {share:.0%} of its rate.")
    print(f"The failed records took {ledger / 1e6:,.0f} MB in the ledger.")
    return report.finish(
        options.json, [], bytes=size, seconds=times, memory_mb=peaks, ledger_bytes=ledger, live=share
    )


if __name__ == "__main__":
    sys.exit(main())
