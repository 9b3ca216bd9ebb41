"""Partners' feeds: snapshots while search is served, further partners, delta runs and realtime lookups."""

import argparse
import gzip
import hashlib
import json
import random
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench import report, wrk
from bench.client import BenchError, Client, Request, expect, json_lines
from bench.engines.skua import INGEST, Skua, find
from bench.icecat import Record
from bench.measure import percentile, seconds, timed_write
from bench.report import at_least, figure, progress
from bench.wide.offers import Assortments
from bench.workload import batches, product_id, spread, store_id

FEEDS = "/feeds/v1/default"
DEPARTMENTS = 20
AISLES = 10
PARTNERS = 20
WORDS = 5000


def product(n: int) -> Record:
    return {
        "id": product_id(n),
        "name": f"Product w{n % WORDS} w{n * 7 % WORDS} number {n}",
        "description": f"A dependable article, in the range w{n * 13 % WORDS}, with a year's warranty.",
        "brand": f"Brand {n % 300}",
        "price": 100 + n % 900,
        "currency": "EUR",
        "categories": [f"d{n % DEPARTMENTS}-{n // DEPARTMENTS % AISLES}"],
    }


def categories() -> Iterator[Record]:
    for department in range(DEPARTMENTS):
        yield {"id": f"d{department}"}
        yield from (
            {"id": f"d{department}-{aisle}", "parent_id": f"d{department}"} for aisle in range(AISLES)
        )


def lines_of(file: Any) -> list[Any]:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(file["url"]) as reply:
        body = reply.read()
    expect("a file's checksum", hashlib.sha256(body).hexdigest(), file["sha256"])
    return [json.loads(line) for line in gzip.decompress(body).splitlines()]


class Trial:
    def __init__(self, skua: Skua, products: int, options: argparse.Namespace) -> None:
        self.skua = skua
        self.products = products
        self.options = options
        self.offers = Assortments(products, options.stores, options.offers_per_product)
        self.figures: dict[str, float] = {}
        self.price = 100_000

    def record(self, label: str, value: float) -> None:
        self.figures[label] = value
        progress(f"  {label}: {figure(value)}")

    def run(self, job: str) -> str:
        return str(self.skua.client.call("POST", f"/control/v1/default/jobs/{job}/run")["message"])

    def add_partner(self, name: str, **entitlement: object) -> Any:
        return self.skua.client.call("PUT", f"/partners/v1/default/{name}", entitlement)

    def files(self, address: str, partner: str = "first") -> Any:
        return self.skua.client.call("GET", f"{FEEDS}/{address}?partner={partner}")["files"]

    def stored_mb(self) -> float:
        return sum(file.stat().st_size for file in (self.skua.data / "storage").rglob("*.gz")) / 1e6

    def load(self) -> None:
        self.skua.create(self.options.stores)
        # It would still be turning the load into Parquet while the feeds are timed.
        self.skua.client.call("POST", "/control/v1/default/sinks/storage/pause")
        self.skua.write_one(Request("PUT", f"{INGEST}/category", json_lines(categories())))
        timed_write(self.skua, map(self.skua.put, batches(map(product, range(self.products)))))
        timed_write(self.skua, self.offers.requests())
        # Until the checkpoint is saved and the load's memory is returned.
        used = -1.0
        while self.skua.cpu_seconds() - used > 0.1 * self.options.seconds:
            used = self.skua.cpu_seconds()
            time.sleep(2 * self.options.seconds)

    def watched(self, name: str, work: Callable[[], object]) -> None:
        """Records the work's time and peak extra memory, and the searches of one shopper meanwhile."""
        done = threading.Event()
        start = self.skua.resident_mb()

        def search() -> tuple[list[float], float]:
            client = Client(self.skua.client.port, self.skua.client.headers)
            times: list[float] = []
            peak = start
            while not times or not done.wait(0.01):
                began = time.perf_counter()
                found = client.send(find(query=f"w{len(times) % min(WORDS, self.products)}", facet="brand"))
                times.append(time.perf_counter() - began)
                expect("that a search finds something", found["numFound"] > 0, True)
                peak = max(peak, self.skua.resident_mb())
            client.close()
            return times, peak

        with ThreadPoolExecutor(1) as pool:
            searching = pool.submit(search)
            try:
                self.record(f"{name}, s", seconds(work))
            finally:
                done.set()
        times, peak = searching.result()
        self.record(f"{name}: extra memory, MB", peak - start)
        self.record(f"{name}: search p99 meanwhile, ms", percentile(times, 99) * 1000)

    def snapshot(self) -> None:
        self.credentials = self.add_partner("first", categories=["*"])
        self.watched("Snapshot", lambda: self.run("feeds.snapshot"))
        self.record("Snapshot: files, MB", self.stored_mb())
        files = self.files("price-availability")
        lines = self.products * (1 + self.options.offers_per_product)
        expect("price lines", sum(file["records"] for file in files), lines)
        expect("products", sum(file["records"] for file in self.files("products")), self.products)
        first = {
            line.get("region"): line["price"] for line in lines_of(files[0]) if line["id"] == product_id(0)
        }
        wanted = {store_id(store): offer["price"] for store, offer in self.offers.of(0).items()}
        expect("the first product's prices", first, wanted | {None: product(0)["price"]})

    def change(self, count: int) -> None:
        """One store's price of that many products."""
        self.price += 1
        chosen = random.Random(self.price).sample(range(self.products), count)
        offers = [(product_id(n), {min(self.offers.of(n)): {"price": self.price}}) for n in chosen]
        self.skua.write([self.skua.patch_offers(batch) for batch in batches(offers)])

    def delta(self, label: str, count: int) -> None:
        self.change(count)
        began = time.perf_counter()
        message = self.run("feeds.delta")
        self.record(label, (time.perf_counter() - began) * 1000)
        expect("the run's message", message, f"The partner first: {count} delta lines.")

    def deltas(self) -> None:
        for count in (10, 1000, 100_000):
            if count <= self.products:
                self.delta(f"Delta run with {count:,} changes, ms", count)
        expect("the last delta's price", lines_of(self.files("deltas")[-1])[-1]["price"], self.price)

    def realtime(self) -> None:
        secrets = {
            "client_id": self.credentials["clientId"],
            "client_secret": self.credentials["clientSecret"],
        }
        grant = self.skua.client.call(
            "POST", "/auth/v1/oauth2/token", secrets | {"grant_type": "client_credentials"}
        )
        client = Client(self.skua.client.port, {"Authorization": f"Bearer {grant['access_token']}"})
        chosen = list(spread(self.products, 100_000))
        random.Random(3).shuffle(chosen)
        for name, in_store in (("in one store", True), ("in all its stores", False)):
            requests = [
                Request(
                    "GET",
                    f"{FEEDS}/realtime?id={product_id(n)}"
                    + (f"&region={store_id(max(self.offers.of(n)))}" if in_store else ""),
                )
                for n in chosen
            ]
            lines = 1 if in_store else 1 + self.options.offers_per_product
            expect("a lookup's lines", len(client.send(requests[0])["items"]), lines)
            load = wrk.replay(client, requests, 32, self.options.seconds)
            self.record(f"Realtime lookups {name}, a second", load.per_second)
            self.record(f"Realtime lookups {name}, p99, ms", load.p99_ms)
        client.close()

    def reconcile(self) -> None:
        messages: list[str] = []
        self.watched("Reconcile", lambda: messages.append(self.run("quality.reconcile")))
        expect("that reconciling finds nothing", "deltas equals the catalog" in messages[0], True)
        self.skua.kill()
        self.skua.start()
        self.skua.wait_for("recover", self.skua.healthy)
        self.delta("First delta run after kill -9, 1,000 changes, ms", min(1000, self.products))

    def partners(self) -> None:
        """Each further partner has other departments. The last has all, as the first does."""
        for number in range(1, PARTNERS - 1):
            self.add_partner(f"p{number}", categories=[f"d{(number + n) % DEPARTMENTS}" for n in range(10)])
        self.change(min(1000, self.products))
        self.watched(f"Snapshots of {PARTNERS - 1} partners", lambda: self.run("feeds.snapshot"))
        before = self.stored_mb()
        self.add_partner("last", categories=["*"])
        self.record("Snapshot of the twentieth, s", seconds(lambda: self.files("products", "last")))
        self.record("Snapshot of the twentieth: new files, MB", self.stored_mb() - before)
        sums = [
            [file["sha256"] for file in self.files("price-availability", name)] for name in ("first", "last")
        ]
        expect("the twentieth's files", sums[1], sums[0])


CASES = ("deltas", "realtime", "reconcile", "partners")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench feeds", description=__doc__)
    add = parser.add_argument
    add("--products", nargs="+", type=at_least(10), default=[200_000, 2_000_000], help="default: %(default)s")
    add("--stores", type=at_least(1), default=1500, help="default: %(default)s")
    add("--offers-per-product", type=at_least(1), default=50, help="default: %(default)s")
    add(
        "--cases",
        nargs="*",
        choices=CASES,
        default=CASES,
        help="those to run after the snapshot; default: all",
    )
    add("--seconds", type=at_least(1), default=3, help="of each load of lookups; default: %(default)s")
    add("--json", type=Path, metavar="FILE", help="also save the figures")
    options = parser.parse_args()
    if options.offers_per_product > options.stores:
        parser.error("--offers-per-product is more than --stores")
    results: dict[int, dict[str, float]] = {}
    try:
        for products in options.products:
            progress(f"{products:,} products")
            with Skua() as skua:
                trial = Trial(skua, products, options)
                for step in ("load", "snapshot", *(case for case in CASES if case in options.cases)):
                    getattr(trial, step)()
                results[products] = trial.figures
    except BenchError as error:
        return report.finish(options.json, [str(error)])
    labels = dict.fromkeys(label for figures in reversed(results.values()) for label in figures)
    rows = [[label, *(figure(f[label]) if label in f else "" for f in results.values())] for label in labels]
    heads = [f"{products * options.offers_per_product:,}" for products in results]
    print(f"On {report.machine()}\n\n" + report.table([["Offers", *heads], *rows]))
    return report.finish(options.json, [], results=results)


if __name__ == "__main__":
    sys.exit(main())
