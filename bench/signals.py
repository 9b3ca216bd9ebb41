"""Measures taking in, compacting and erasing signals, and what recording searches costs."""

import argparse
import random
import statistics
import time
from collections.abc import Iterator

from bench import wrk
from bench.client import Request, expect
from bench.engines.base import Query
from bench.engines.skua import Skua
from bench.learning import DAY_MS, SIGNALS, Rows, run, run_cases, sampled_memory
from bench.measure import rounds, seconds
from bench.report import at_least, figure
from bench.workload import Workload, batches, product_id

BATCH = 2000
TYPES = ("view",) * 5 + ("click",) * 3 + ("cart", "purchase")


def clickstream(options: argparse.Namespace) -> Iterator[Request]:
    """Signals of about 210 bytes, each with a random id. Their times rise, unless they are shuffled."""
    chance = random.Random(1)
    began, span = time.time() * 1000 - options.days * DAY_MS, options.days * DAY_MS
    for first in range(0, options.signals, BATCH):
        lines = []
        for n in range(first, min(first + BATCH, options.signals)):
            at = int(began + span * (chance.random() if options.shuffled else n / options.signals))
            user, query = int(chance.random() * options.signals / 20), int(50_000 ** chance.random())
            product = product_id((query * 7919 + int(200 ** chance.random()) * 104_729) % 200_000)
            lines.append(
                f'{{"id":"{chance.getrandbits(128):032x}","type":"{TYPES[n % 10]}","timestamp":{at},"params":'
                f'{{"query":"some query {query}","doc_id":"{product}","user_id":"user{user}",'
                f'"session":"s{user}-{at // DAY_MS}","position":{n % 20}}}}}'
            )
        yield Request("POST", SIGNALS, "\n".join(lines).encode())


def count(skua: Skua, condition: str = "true") -> int:
    reply = skua.client.call(
        "POST", f"{SIGNALS}/sql", {"sql": f"SELECT count(*) FROM signals WHERE {condition}"}
    )
    return int(reply["rows"][0][0])


def send_and_store(skua: Skua, requests: list[Request]) -> tuple[float, float]:
    """The seconds until all are durable, and until all are in files."""
    durable = seconds(lambda: skua.client.send_all(requests))
    skua.client.close()
    return durable, durable + seconds(lambda: skua.client.send(Request("POST", SIGNALS + "?wait=all", b"[]")))


def erase(skua: Skua, stored: int) -> Rows:
    theirs = count(skua, "user_id = 'user1'")
    taken = seconds(lambda: skua.client.call("DELETE", f"{SIGNALS}/users/user1"))
    expect("the signals after an erasure", count(skua), stored - theirs)
    return [["erasing one user, with learning afresh, s", figure(taken)]]


def bulk(options: argparse.Namespace) -> Rows:
    with Skua() as skua:
        skua.create()
        with sampled_memory(skua.pid) as memory:
            times = [send_and_store(skua, list(group)) for group in rounds(clickstream(options))]
            compact = run(skua, "signals.compact")
            aggregate = run(skua, "signals.aggregate")
        durable, stored = map(sum, zip(*times, strict=True))
        files = skua.client.call("GET", SIGNALS)["signals"]["compacted"]
        expect("the compacted signals", files["rows"], options.signals)

        skua.client.send(Request("POST", SIGNALS, b'{"type": "last"}'))
        skua.kill()
        skua.start()
        skua.wait_for("answer", skua.healthy)
        skua.client.send(next(clickstream(options)))
        expect("the signals after kill -9 and a repeated batch", count(skua), options.signals + 1)
        erased = [] if options.no_erasure else erase(skua, options.signals + 1)
    return [
        [
            f"durable signals a second, in batches of {BATCH:,} (goal: 200,000)",
            figure(options.signals / durable),
        ],
        ["the same, until they are in Parquet", figure(options.signals / stored)],
        [f"compacting {options.signals:,} into {files['files']} files, s", figure(compact)],
        ["aggregating them, s (goal for both: under 60)", figure(aggregate)],
        ["peak memory of the server and its children, MB (goal: under 2,000)", figure(max(memory) / 1e6)],
        ["bytes a signal", figure(files["bytes"] / options.signals)],
        *erased,
    ]


def beacons(options: argparse.Namespace) -> Rows:
    body = b'{"type":"click","params":{"query":"trail shoe","doc_id":"A1","user_id":"u1"}}'
    with Skua() as skua:
        rate = wrk.replay(skua.client, [Request("POST", SIGNALS, body)], 64, options.seconds).per_second
        expect("the beacons are stored", count(skua) >= rate * options.seconds * 0.9, True)
    return [["durable signals a second, one a request from 64 connections", figure(rate)]]


def searches(options: argparse.Namespace) -> Rows:
    workload = Workload()
    with Skua() as skua:
        skua.create()
        skua.write([skua.put(batch) for batch in batches(map(workload.product, range(options.products)))])
        run(skua, "signals.compact")
        recorded = [skua.search_request(Query(text)) for text in workload.queries()]
        plain = [Request("GET", request.path + "&record=false") for request in recorded]
        # In short turns, so that both meet the same noise.
        turns = [
            [wrk.replay(skua.client, requests, 4, 1).per_second for requests in (plain, recorded)]
            for _ in range(options.seconds)
        ]
        without, with_records = zip(*turns, strict=True)
        expect("the searches are stored", count(skua) >= sum(with_records) * 0.9, True)
    return [
        ["searches a second, record=false", figure(statistics.median(without))],
        ["searches a second, recorded", figure(statistics.median(with_records))],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench signals", description=__doc__)
    parser.add_argument("--signals", type=at_least(BATCH), default=10_000_000, help="for bulk")
    parser.add_argument("--days", type=at_least(1), default=30, help="for bulk: over which they are spread")
    parser.add_argument("--shuffled", action="store_true", help="for bulk: each batch has all the days")
    parser.add_argument("--no-erasure", action="store_true", help="for bulk: leave that step out")
    parser.add_argument("--products", type=at_least(1000), default=200_000, help="for searches")
    parser.add_argument("--seconds", type=at_least(1), default=10, help="for beacons and searches")
    run_cases(parser, bulk, beacons, searches)


if __name__ == "__main__":
    main()
