"""Offers the server ten times the searches, and then the batches, that it can take."""

import argparse
import asyncio
import itertools
import resource
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench import report
from bench.client import HOST, BenchError, expect
from bench.engines.skua import VIEW, Skua, find
from bench.measure import percentile
from bench.report import at_least, figure
from bench.workload import batches

Figures = dict[str, float]

TIMES = 10
# A shorter flood may fit in the queue, and gets no verdict.
LEAST_SECONDS = 5
# What the default `limits.in_flight_bytes` lets bodies and replies hold.
MOST_GROWTH_MB = 2048
# Enough to keep each core busy.
STEADY_CONNECTIONS = 4


class Sender:
    """Sends requests in a loop, each on a connection that is free, or else on a new one."""

    def __init__(self, port: int, requests: Sequence[bytes]) -> None:
        self.port = port
        self.requests: Iterator[bytes] = itertools.cycle(requests)
        self.free: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        # The milliseconds of each reply by its status, which is 0 if the connection was refused or cut.
        self.replies: dict[int, list[float]] = defaultdict(list)

    async def send(self) -> None:
        began, status = time.perf_counter(), 0
        try:
            reader, writer = self.free.pop() if self.free else await asyncio.open_connection(HOST, self.port)
            writer.write(next(self.requests))
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            status = int(head.split()[1])
            expect(f"whether a {status} has Retry-After", b"retry-after:" in head, status != 200)
            if b"connection: close" in head:
                writer.close()
            else:
                self.free.append((reader, writer))
        except (OSError, asyncio.IncompleteReadError):
            pass
        self.replies[status].append(1000 * (time.perf_counter() - began))

    async def steady(self, seconds: float) -> float:
        """The requests a second that it takes from senders that wait for its replies."""
        began = time.perf_counter()

        async def loop() -> None:
            while time.perf_counter() < began + seconds:
                await self.send()

        self.replies.clear()
        await asyncio.gather(*(loop() for _ in range(STEADY_CONNECTIONS)))
        expect("the statuses under a steady load", set(self.replies), {200})
        return len(self.replies[200]) / (time.perf_counter() - began)

    async def flood(self, rate: float, seconds: float) -> float:
        """Sends on schedule, whatever the replies, and waits for them. Gives the rate that it reached."""
        self.replies.clear()
        began, sent = time.perf_counter(), 0
        async with asyncio.TaskGroup() as group:
            while (elapsed := time.perf_counter() - began) < seconds:
                due = int(rate * elapsed)
                for _ in range(sent, due):
                    group.create_task(self.send())
                sent = due
                await asyncio.sleep(0.001)
        while self.free:
            self.free.pop()[1].close()
        return sent / seconds


async def overload(skua: Skua, requests: Sequence[bytes], seconds: float) -> Figures:
    sender = Sender(skua.client.port, requests)
    steady_seconds = min(seconds, 3)
    figures = {
        "It takes, a second": await sender.steady(steady_seconds),
        "Peak memory until then, MB": skua.peak_mb(),
    }
    began = time.perf_counter()
    figures["Offered, a second"] = await sender.flood(TIMES * figures["It takes, a second"], seconds)
    ended = time.perf_counter() - began
    replies = sender.replies
    figures |= {
        "Answered with 200, a second": len(replies[200]) / ended,
        "Their p99, ms": percentile(replies[200] or [0], 99),
        "Shed with 429, %": 100 * len(replies[429]) / sum(map(len, replies.values())),
        "Their median, ms": percentile(replies[429] or [0], 50),
        "Past the limit on connections, %": 100
        * len(replies[503] + replies[0])
        / sum(map(len, replies.values())),
        "Peak memory, MB": skua.peak_mb(),
        "From the flood's end to its last reply, s": ended - seconds,
    }
    figures["It takes afterwards, a second"] = await sender.steady(steady_seconds)
    return figures


def measure(kind: str, products: int, seconds: float) -> Figures:
    def catalog(edition: int) -> Iterator[list[dict[str, object]]]:
        return batches(
            {
                "id": f"p{n}",
                "name": f"Shoe {n * 7 + edition}",
                "brand": f"b{n % 50}",
                "price": n % 997 + edition,
            }
            for n in range(products)
        )

    with Skua() as skua:
        skua.create()
        skua.write([skua.put(batch) for batch in catalog(0)])
        # Both are heavy, so that Python can send ten times as many as the server takes.
        if kind == "Searches":
            requests = [
                find(query="shoe", sort="price asc", start=products // 4, facet="brand", record="false")
            ]
        else:
            requests = [skua.put(batch) for edition in (1, 2, 3) for batch in catalog(edition)]
        figures = asyncio.run(overload(skua, [skua.client.wire(request) for request in requests], seconds))
        skua.client.close()
        expect(
            "products afterwards", skua.client.call("GET", f"{VIEW}?responseStyle=count")["count"], products
        )
        return figures


def faults_in(kind: str, figures: Figures) -> list[str]:
    grown = figures["Peak memory, MB"] - figures["Peak memory until then, MB"]
    checks = {
        "none was shed": figures["Shed with 429, %"] > 0,
        f"memory grew by {grown:.0f} MB": grown < MOST_GROWTH_MB,
        "it did not recover": figures["It takes afterwards, a second"] > figures["It takes, a second"] / 2,
    }
    return [f"{kind}: {fault}" for fault, holds in checks.items() if not holds]


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench overload", description=__doc__)
    add = parser.add_argument
    add("--products", type=at_least(2000), default=200_000, help="default: %(default)s")
    add("--seconds", type=float, default=20, help="of each flood; default: %(default)s")
    add("--json", type=Path, metavar="FILE", help="also save the figures")
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    try:
        results = {kind: measure(kind, options.products, options.seconds) for kind in ("Searches", "Batches")}
    except BenchError as error:
        return report.finish(options.json, [str(error)])
    rows = [
        [label, *(figure(figures[label]) for figures in results.values())] for label in results["Searches"]
    ]
    print(f"On {report.machine()}\n")
    print(report.table([["", *results], *rows]))
    faults = [fault for kind, figures in results.items() for fault in faults_in(kind, figures)]
    return report.finish(options.json, faults if options.seconds >= LEAST_SECONDS else [], results=results)


if __name__ == "__main__":
    sys.exit(main())
