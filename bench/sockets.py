"""Times WebSockets: one change on its way to many subscribers, with and without stalled ones, and ingest."""

import argparse
import contextlib
import json
import resource
import select
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench import report
from bench.client import BenchError, expect
from bench.engines.skua import DELTAS, INGEST, Skua
from bench.measure import percentile
from bench.report import at_least, figure
from bench.websocket import PATIENCE_SECONDS, WebSocket

Figures = dict[str, float]

# More than a stalled subscriber's buffers take.
FLOOD_PRODUCTS = 2000
FLOOD_TEXT = "lorem " * 1000


@contextlib.contextmanager
def opened(skua: Skua, target: str, count: int) -> Iterator[list[WebSocket]]:
    sockets = [WebSocket(skua.client.port, target, skua.headers()) for _ in range(count)]
    try:
        yield sockets
    finally:
        for each in sockets:
            each.socket.close()


def change(skua: Skua, subscribers: Sequence[WebSocket], count: int) -> tuple[list[float], list[float]]:
    """For each of `count` price changes, the ms from its request to its reply, and to its last subscriber."""
    by_descriptor = {each.socket.fileno(): each for each in subscribers}
    replies, arrivals = [], []
    with select.epoll() as poller:
        for descriptor in by_descriptor:
            poller.register(descriptor, select.EPOLLIN)
        for _ in range(count):
            price = time.monotonic_ns()
            wanted = f'"price":{price}'.encode()
            waiting = set(by_descriptor)
            began = time.perf_counter()
            skua.client.send(skua.patch([{"id": "watched", "price": price}]))
            replies.append(1000 * (time.perf_counter() - began))
            while waiting:
                ready = poller.poll(PATIENCE_SECONDS)
                if time.perf_counter() - began >= PATIENCE_SECONDS:
                    raise BenchError(f"{len(waiting)} subscribers did not get a change")
                for descriptor, _ in ready:
                    subscriber = by_descriptor[descriptor]
                    subscriber.fill()
                    while (page := subscriber.take()) is not None:
                        if wanted in page:
                            waiting.remove(descriptor)
            arrivals.append(1000 * (time.perf_counter() - began))
    return replies, arrivals


def fan_out(subscribers: int, changes: int) -> Figures:
    figures: Figures = {}
    with Skua() as skua:
        skua.create()
        skua.write_one(skua.put([{"id": "watched", "price": 1}]))
        before = skua.resident_mb()
        with opened(skua, f"{DELTAS}?after=now&property=price", subscribers) as lively:
            cpu = skua.cpu_seconds()
            replies, arrivals = change(skua, lively, changes)
            figures["The write's reply, median, ms"] = statistics.median(replies)
            figures["The last subscriber has it, median, ms"] = statistics.median(arrivals)
            figures["The same, p99"] = percentile(arrivals, 99)
            figures["Server CPU for a change, ms"] = 1000 * (skua.cpu_seconds() - cpu) / changes
            figures["Server memory for the subscribers, MB"] = skua.resident_mb() - before
            with opened(skua, f"{DELTAS}?after=now", 10):
                for first in range(0, FLOOD_PRODUCTS, 100):
                    flood = [{"id": f"p{n}", "description": FLOOD_TEXT} for n in range(first, first + 100)]
                    skua.write_one(skua.put(flood))
                _, arrivals = change(skua, lively, changes)
            figures["With 10 more that have stalled, median, ms"] = statistics.median(arrivals)
            figures["With 10 more that have stalled, p99, ms"] = percentile(arrivals, 99)
    return figures


def ingest(size: int, batches: int) -> list[str]:
    """A row of the table: products a second over one connection, by WebSocket and by HTTP."""
    rates = []
    for over_socket in (True, False):
        records = [
            [{"id": f"p{n}", "name": f"Product {n}", "price": n} for n in range(first, first + size)]
            for first in range(0, size * batches, size)
        ]
        with Skua() as skua:
            skua.create()
            requests = [skua.put(batch) for batch in records]
            with opened(skua, f"{INGEST}/product", 1) as (writer,):
                changed = 0
                began = time.perf_counter()
                for request in requests:
                    if over_socket:
                        writer.send(request.body)
                    reply = writer.receive() if over_socket else skua.client.exchange(request)
                    changed += json.loads(reply)["counts"]["changed"]
                rates.append(changed / (time.perf_counter() - began))
            expect("changed products", changed, size * batches)
    return [f"{size:,}", *map(figure, rates)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench sockets", description=__doc__)
    add = parser.add_argument
    add("--subscribers", nargs="+", type=at_least(1), default=[1, 100, 1000], help="default: %(default)s")
    add("--changes", type=at_least(10), default=300, help="default: %(default)s")
    add("--json", type=Path, metavar="FILE", help="also save the figures")
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    try:
        results = {count: fan_out(count, options.changes) for count in options.subscribers}
        rates = [ingest(1, 2000), ingest(1000, 100)]
    except BenchError as error:
        return report.finish(options.json, [str(error)])
    labels = next(iter(results.values()))
    rows = [[label, *(figure(figures[label]) for figures in results.values())] for label in labels]
    print(f"On {report.machine()}\n")
    print(report.table([["Subscribers", *(f"{count:,}" for count in results)], *rows]) + "\n")
    print(report.table([["Products in a batch", "WebSocket, products a second", "HTTP"], *rates]))
    return report.finish(options.json, [], results=results, ingest=rates)


if __name__ == "__main__":
    sys.exit(main())
