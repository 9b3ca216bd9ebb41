"""Timing, and the checks that an engine holds what it was timed on."""

import math
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bench.client import Request, expect
from bench.engines.base import Engine, Query
from bench.icecat import Record
from bench.report import figure, progress
from bench.workload import model_number, product_id

ROUND_BYTES = 512 << 20
PERF_START_SECONDS = 0.5


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def percentile(samples: Sequence[float], percent: int) -> float:
    return sorted(samples)[math.ceil(len(samples) * percent / 100) - 1]


def single_changes(millis: Sequence[float], until: str, goal: int | None = None) -> str:
    p99 = percentile(millis, 99)
    verdict = "" if goal is None else f" The goal ({goal} ms) is {'met' if p99 <= goal else 'missed'}."
    return (
        f"A single change, from its request until {until}: "
        f"median {figure(statistics.median(millis))} ms, p99 {figure(p99)} ms.{verdict}"
    )


def rounds(requests: Iterable[Request]) -> Iterator[list[Request]]:
    """Groups of at most about ROUND_BYTES. Each is valid until the next is asked for."""
    group: list[Request] = []
    size = 0
    for request in requests:
        group.append(request)
        size += len(request.body)
        if size >= ROUND_BYTES:
            yield group
            group.clear()
            size = 0
    if group:
        yield group


def timed_write(engine: Engine, requests: Iterable[Request]) -> float:
    """The seconds until all are searchable. The clock stands still while a round's bodies are made."""
    total = 0.0
    for group in rounds(requests):
        began = time.perf_counter()
        engine.write(group)
        total += time.perf_counter() - began
    return total


def timed_restart(engine: Engine, queries: Sequence[Query]) -> float:
    """The seconds from kill -9 until the last query finds as much as before. Then the others must too."""
    totals = [engine.search(query).total for query in queries]
    began = time.perf_counter()
    engine.kill()
    engine.start()
    engine.wait_for("search again", lambda: engine.search(queries[-1]).total == totals[-1])
    taken = time.perf_counter() - began
    expect("the counts after kill -9", [engine.search(query).total for query in queries], totals)
    return taken


@contextmanager
def observed(engine: Engine, name: str, profiles: Path | None) -> Iterator[None]:
    """Prints the processor time that the server spent in the block, and with `profiles` records where."""
    recorder = None
    if profiles:
        profiles.mkdir(parents=True, exist_ok=True)
        options = [f"--pid={engine.pid}", f"--output={profiles}/{engine.name.lower()}-{name}.data"]
        recorder = subprocess.Popen(["perf", "record", "--quiet", *options], stdin=subprocess.DEVNULL)
        time.sleep(PERF_START_SECONDS)
    cpu = engine.cpu_seconds()
    try:
        yield
        progress(f"  ({name} took {engine.cpu_seconds() - cpu:.2f} s of the server's CPU)")
    finally:
        if recorder:
            recorder.send_signal(signal.SIGINT)
            recorder.wait()


def check_count(engine: Engine, wanted: int, min_stock: int | None = None, store: int | None = None) -> None:
    query = Query(store=store, min_stock=None if min_stock is None else int(min_stock))
    expect(f"the count of {query}", engine.search(query).total, wanted)


def check_values(engine: Engine, n: int, wanted: Record, store: int | None = None, word: str = "") -> None:
    """Finds product n by a word, by default its model number, and compares the values in the hit."""
    query = Query(word or model_number(n), store=store)
    hits = [doc for doc in engine.search(query).docs if doc["id"] == product_id(n)]
    expect(f"{product_id(n)} in {query}", [{key: hit.get(key) for key in wanted} for hit in hits], [wanted])
