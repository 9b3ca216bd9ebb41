"""Times a cluster on one real Kafka broker against a single node, and measures what its nodes cost."""

import argparse
import dataclasses
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from bench import report
from bench.client import BenchError, Request, expect
from bench.engines.base import Query
from bench.engines.skua import Skua
from bench.kafka import ConfiguredSkua, broker, until
from bench.measure import check_count, percentile, seconds, single_changes, timed_write
from bench.report import at_least, figure
from bench.workload import Band, Workload, batches, model_number, product_id, spread

LEAST_SHARE = 0.5
MOST_P99_MILLIS = 100
IDLE_SECONDS = 5


@dataclasses.dataclass(frozen=True)
class Broker:
    address: str
    folder: Path

    def log_bytes(self, prefix: str) -> int:
        return sum(file.stat().st_size for file in self.folder.glob(f"*/data/{prefix}.*/*.log"))


class Node(ConfiguredSkua):
    def __init__(self, kafka: Broker, prefix: str, role: str = "auto", out_topic: str = "none") -> None:
        settings = {"brokers": kafka.address, "prefix": prefix, "out_topic": out_topic}
        super().__init__({"kafka": settings}, role, "the-token-of-every-node")

    def cursor(self) -> str:
        return str(self.client.call("GET", "/cluster/v1")["sites"][0]["cursor"])

    def reach(self, cursor: str) -> None:
        path = f"/find/v1/default?rows=0&record=false&minCursor={cursor}"
        self.wait_for("catch up", lambda: "numFound" in self.client.call("GET", path))

    def open_files(self) -> int:
        return len(list(Path(f"/proc/{self.pid}/fd").iterdir()))

    def threads(self) -> int:
        return len(list(Path(f"/proc/{self.pid}/task").iterdir()))


Load = dict[str, Sequence[Request]]


def make_load(skua: Skua, products: int) -> Load:
    work, numbers = Workload(), range(products)
    return {
        "New products": [skua.put(batch) for batch in batches(map(work.product, numbers))],
        "Price and stock patches": [
            skua.patch(batch) for batch in batches(work.patch(n, Band.PATCHED) for n in numbers)
        ],
    }


def ingest_rates(skua: Skua, load: Load, products: int) -> dict[str, float]:
    skua.create()
    rates = {name: products / timed_write(skua, requests) for name, requests in load.items()}
    check_count(skua, products, Band.PATCHED)
    return rates


def freshness(writer: Node, follower: Node, products: int, changes: int) -> list[float]:
    """For single changes: from the request to the writer until a search on the follower has shown it."""
    millis = []
    for stock, n in enumerate(spread(products, changes), start=1_000_000):
        request = writer.patch([{"id": product_id(n), "stock": stock}])
        search = follower.search_request(Query(model_number(n), min_stock=stock))
        began = time.perf_counter()
        cursor = writer.client.send(request)["cursor"]
        found = follower.client.call("GET", f"{search.path}&minCursor={cursor}")
        millis.append(1000 * (time.perf_counter() - began))
        expect("the changed product", [doc["id"] for doc in found["docs"]], [product_id(n)])
    return millis


def idle_use(node: Node) -> dict[str, float]:
    before = node.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    return {
        "CPU, % of a core": 100 * (node.cpu_seconds() - before) / IDLE_SECONDS,
        "memory, MB": node.resident_mb(),
        "threads": node.threads(),
        "open files": node.open_files(),
    }


def seconds_until(node: Node, work: Callable[[], object]) -> float:
    began = time.perf_counter()
    node.wait_for("take a write", lambda: bool(work()))
    return time.perf_counter() - began


def measure_following(
    kafka: Broker, load: Load, options: argparse.Namespace
) -> tuple[list[float], dict[str, float]]:
    costs = {}
    with Node(kafka, "followed") as writer, Node(kafka, "followed", "frontend") as follower:
        writer.create()
        empty = follower.resident_mb()
        for name, requests in load.items():
            cpu, size = follower.cpu_seconds(), kafka.log_bytes("followed")
            writer.write(requests)
            follower.reach(writer.cursor())
            costs[f"{name}: a follower's CPU, µs each"] = (
                1e6 * (follower.cpu_seconds() - cpu) / options.products
            )
            costs[f"{name}: bytes in Kafka, each"] = (kafka.log_bytes("followed") - size) / options.products
        check_count(follower, options.products, Band.PATCHED)
        costs["A follower's memory, bytes a product"] = (
            1e6 * (follower.resident_mb() - empty) / options.products
        )
        cpu = follower.cpu_seconds()
        millis = freshness(writer, follower, options.products, options.changes)
        costs["A single change and its search: a follower's CPU, µs"] = (
            1e6 * (follower.cpu_seconds() - cpu) / len(millis)
        )
        follower.kill()
        began = time.perf_counter()
        with Node(kafka, "followed") as standby:
            standby.reach(writer.cursor())
            costs["An empty node, until it can search, s"] = time.perf_counter() - began
            writer.kill()
            request = standby.patch([{"id": product_id(0), "name": "Taken over"}])
            costs["From kill -9 of the writer until the next write, s"] = seconds_until(
                standby, lambda: standby.client.send(request)
            )
            check_count(standby, options.products, Band.PATCHED)
    return millis, costs


def measure_sites(kafka: Broker, sites: int) -> dict[str, float]:
    """What one more idle site costs a node."""
    with Node(kafka, "sites") as writer, Node(kafka, "sites", "frontend") as follower:
        nodes = {"its writer": writer, "a follower": follower}
        before = {role: idle_use(node) for role, node in nodes.items()}
        for n in range(sites):
            writer.client.call("PUT", f"/sites/v1/site{n}")
        follower.client.call("GET", f"/find/v1/site{sites - 1}")
        return {
            f"An idle site on {role}: {name}": (value - before[role][name]) / sites
            for role, node in nodes.items()
            for name, value in idle_use(node).items()
        }


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench cluster", description=__doc__)
    parser.add_argument("--products", type=at_least(1000), default=200_000, help="default: %(default)s")
    parser.add_argument(
        "--changes", type=at_least(100), default=1000, help="single ones; default: %(default)s"
    )
    parser.add_argument("--sites", type=at_least(0), default=20, help="idle ones; default: %(default)s")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save the figures")
    options = parser.parse_args()
    try:
        with Skua() as single:
            load = make_load(single, options.products)
            alone = ingest_rates(single, load, options.products)
        with tempfile.TemporaryDirectory(prefix="skua-bench-") as folder, broker(folder) as address:
            kafka = Broker(address, Path(folder))
            # This goes first, and so warms the broker's JVM.
            millis, costs = measure_following(kafka, load, options)
            with Node(kafka, "alone") as node:
                shared = ingest_rates(node, load, options.products)
            with Node(kafka, "publishing", out_topic="deltas") as node:
                publishing = ingest_rates(node, load, options.products)
                costs["From the last patch until the sink has published all, s"] = seconds(
                    lambda: until("the sink", lambda: node.sink_lag() == 0)
                )
            if options.sites:
                costs |= measure_sites(kafka, options.sites)
    except BenchError as error:
        return report.finish(options.json, [str(error)])

    rows = [
        ["Records a second, until searchable", "Single node", "Cluster", "Share", "Without its sink", "Share"]
    ]
    for name, rate in alone.items():
        rows.append([name, figure(rate)])
        for rates in publishing, shared:
            rows[-1] += [figure(rates[name]), report.share(rates[name] / rate, LEAST_SHARE)]
    p99 = percentile(millis, 99)
    print(f"{options.products:,} products, on {report.machine()}\n\n{report.table(rows)}\n")
    print(single_changes(millis, "a follower's search has shown it", MOST_P99_MILLIS), end="\n\n")
    print(report.table([["Cost", ""], *([name, figure(value)] for name, value in costs.items())]))
    figures = {"single": alone, "kafka": shared, "publishing": publishing, "p99_millis": p99, "costs": costs}
    return report.finish(options.json, [], products=options.products, **figures)


if __name__ == "__main__":
    sys.exit(main())
