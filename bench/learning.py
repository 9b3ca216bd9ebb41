"""Measures what learned boosts gain and cost, and how long compacting and aggregating signals takes."""

import argparse
import random
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from bench import icecat, wrk
from bench.client import BenchError, Request, expect, json_lines
from bench.engines.base import Query
from bench.engines.skua import Skua
from bench.icecat import Record
from bench.measure import rounds, seconds
from bench.report import at_least, figure, machine, progress, table
from bench.workload import Workload, batches, product_id

SIGNALS = "/signals/v1/default"
DAY_MS = 86_400_000
SHOPPERS_A_QUERY = 50
# The chance that a shopper who looks at a result clicks it, by its rating. Unrated products count 0.
CLICK_CHANCE = (0.05, 0.2, 0.5, 0.8)

Rows = list[list[str]]


def send(skua: Skua, signals: Sequence[Record]) -> None:
    skua.client.send_all(Request("POST", SIGNALS, json_lines(batch)) for batch in batches(signals))


def run(skua: Skua, job: str) -> float:
    return seconds(lambda: skua.client.call("POST", f"/control/v1/default/jobs/{job}/run"))


def click(user: str, query: str, product: str) -> Record:
    return {"type": "click", "params": {"user_id": user, "query": query, "doc_id": product}}


def simulated_clicks(
    query: str, page: Sequence[str], ratings: Mapping[str, int], rated: bool
) -> Iterator[Record]:
    """Each shopper looks at the result in place n with the chance 1/sqrt(n)."""
    chance = random.Random(query).random
    for shopper in range(SHOPPERS_A_QUERY):
        for place, product in enumerate(page, 1):
            if chance() < place**-0.5 * CLICK_CHANCE[ratings.get(product, 0) if rated else 1]:
                yield click(f"{query} {shopper}", query, product)


def relevance(rated: bool) -> tuple[float, float]:
    """nDCG@10 before and after shoppers who follow the ratings, or who click blindly."""
    judged = icecat.judged_queries()
    with Skua() as skua:
        skua.create()
        skua.write([skua.put(batch) for batch in batches(map(icecat.to_product, icecat.load()))])

        def pages() -> dict[str, list[str]]:
            return {
                text: [doc["id"] for doc in skua.search(Query(text, all_words=False)).docs] for text in judged
            }

        def score(found: Mapping[str, Sequence[str]]) -> float:
            return statistics.fmean(icecat.ndcg(page, judged[text]) for text, page in found.items())

        before = pages()
        send(
            skua,
            [s for text, page in before.items() for s in simulated_clicks(text, page, judged[text], rated)],
        )
        run(skua, "signals.aggregate")
        return score(before), score(pages())


def gain(_: argparse.Namespace) -> Rows:
    before, after = relevance(rated=True)
    expect("a higher nDCG after the simulated clicks", after > before, True)
    return [
        ["nDCG@10 with no signals", f"{before:.3f}"],
        ["after simulated clicks that follow the ratings", f"{after:.3f}"],
        ["after simulated clicks that ignore them", f"{relevance(rated=False)[1]:.3f}"],
    ]


def cost(options: argparse.Namespace) -> Rows:
    workload = Workload()
    with Skua() as skua:
        skua.create()
        skua.write([skua.put(batch) for batch in batches(map(workload.product, range(options.products)))])
        pages = {text: skua.search(Query(text)).docs for text in workload.queries()}
        send(
            skua,
            [click(f"u{n}", text, doc["id"]) for text, docs in pages.items() for n, doc in enumerate(docs)],
        )
        run(skua, "signals.aggregate")
        boosted = [skua.search_request(Query(text)) for text in pages]
        plain = [Request("GET", request.path + "&boost=false") for request in boosted]
        sample = next(request for request, docs in zip(boosted, pages.values(), strict=True) if docs)
        expect(
            "a boost",
            b'"learned"' in skua.client.exchange(Request("GET", sample.path + "&explain=true")),
            True,
        )
        # In short turns, so that both meet the same noise.
        turns = [
            [wrk.replay(skua.client, requests, 4, 1).per_second for requests in (plain, boosted)]
            for _ in range(options.seconds)
        ]
    without, with_boosts = map(statistics.median, zip(*turns, strict=True))
    return [
        ["searches a second, boost=false", figure(without)],
        ["searches a second, every result boosted", figure(with_boosts)],
        ["cost of boosts, % (goal: under 10)", f"{100 * (1 - with_boosts / without):.1f}"],
    ]


def history(count: int, users: int, days: float = 30, seed: int = 0) -> Iterator[Request]:
    """Visits up to now. Each is a search and two clicks, and one in two ends with a cart or a purchase."""
    chance = random.Random(seed + 1).random
    began = time.time() * 1000 - days * DAY_MS
    lines: list[str] = []
    sent = visit = 0
    while sent < count:
        visit += 1
        at = int(began + days * DAY_MS * (sent + len(lines)) / count)
        # A few queries and products get most of the traffic.
        query = int(50_000 ** chance())
        first, second = (
            product_id((query * 7919 + int(200 ** chance()) * 104_729) % 200_000) for _ in range(2)
        )
        start = f'{{"timestamp":{at},"params":{{"user_id":"user{int(chance() * users)}",'
        search = f'{start}"query":"some query {query}","fusion_query_id":"q{seed}-{visit}",'
        lines += [
            f'{search}"hits":20}},"type":"response"}}',
            f'{search}"doc_id":"{first}"}},"type":"click"}}',
            f'{search}"doc_id":"{second}"}},"type":"click"}}',
        ]
        if visit % 2:
            lines.append(
                f'{start}"doc_id":"{second}"}},"type":"{"purchase" if visit % 6 == 1 else "cart"}"}}'
            )
        if len(lines) >= min(10_000, count - sent):
            yield Request("POST", SIGNALS, "\n".join(lines[: count - sent]).encode())
            sent += len(lines)
            lines = []


def family_bytes(pid: int) -> int:
    """What a process and its children have resident."""
    total = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = stat.read_text().rpartition(")")[2].split()
            if pid in (int(stat.parent.name), int(fields[1])):
                total += int(fields[21]) * 4096
    return total


@contextmanager
def sampled_memory(pid: int) -> Iterator[list[int]]:
    samples = [family_bytes(pid)]
    done = threading.Event()

    def sample() -> None:
        while not done.wait(0.1):
            samples.append(family_bytes(pid))

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


def after_more(skua: Skua, signals: int, turn: int, compacts: bool) -> float:
    """Aggregates 1,000 more signals, from shoppers who have a history."""
    skua.client.send_all(history(1000, signals // 20, days=0.01, seed=turn + 1))
    if compacts:
        run(skua, "signals.compact")
    began = time.perf_counter()
    message = skua.client.call("POST", "/control/v1/default/jobs/signals.aggregate/run")["message"]
    took = time.perf_counter() - began
    expect("a run that took only the new signals", "from 1000 more" in message, True)
    return took


def scale(options: argparse.Namespace) -> Rows:
    with Skua() as skua:

        def count() -> object:
            return skua.client.call("POST", f"{SIGNALS}/sql", {"sql": "SELECT count(*) FROM signals"})["rows"]

        skua.create()
        favourite = product_id((7919 + 104_729) % 200_000)
        skua.write([skua.put([{"id": favourite}])])
        for group in rounds(history(options.signals, options.signals // 20)):
            skua.client.send_all(group)
        skua.client.close()
        expect("the signals", count(), [[options.signals]])
        with sampled_memory(skua.pid) as memory:
            compact = run(skua, "signals.compact")
            aggregate = run(skua, "signals.aggregate")
        found = skua.client.call(
            "GET", "/recommend/v1/default/items-for-query?query=some+query+1&fallback=false"
        )
        expect("the items for the top query", [item["id"] for item in found["items"]], [favourite])
        query = seconds(lambda: expect("the signals after compaction", count(), [[options.signals]]))
        report = seconds(lambda: skua.client.call("GET", f"{SIGNALS}/reports/top-queries"))
        disk = sum(file.stat().st_size for file in (skua.data / "learning").rglob("*") if file.is_file())
        again = [after_more(skua, options.signals, turn, compacts=False) for turn in range(3)]
        compacted = after_more(skua, options.signals, 3, compacts=True)
    return [
        [f"compacting {options.signals:,} signals, s", figure(compact)],
        ["aggregating them, s (goal for both: under 60)", figure(aggregate)],
        ["peak memory of the server and its children, MB (goal: under 2,000)", figure(max(memory) / 1e6)],
        ["what was learned on disk, MB", figure(disk / 1e6)],
        ["aggregating again after 1,000 more, s (median of 3)", figure(statistics.median(again))],
        ["the same, with a compaction in between, s", figure(compacted)],
        ["counting them in SQL, s", figure(query)],
        ["the report top-queries, s", figure(report)],
    ]


def run_cases(parser: argparse.ArgumentParser, *known: Callable[[argparse.Namespace], Rows]) -> None:
    """Prints one table, of the cases that the command line chooses."""
    cases = {case.__name__: case for case in known}
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    options = parser.parse_args()
    rows = [[machine(), ""]]
    try:
        for name in options.cases:
            progress(name)
            rows += cases[name](options)
    except BenchError as error:
        sys.exit(str(error))
    print(table(rows))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench learning", description=__doc__)
    parser.add_argument("--products", type=at_least(1000), default=200_000, help="for cost")
    parser.add_argument("--seconds", type=at_least(1), default=10, help="for cost: with boosts, and without")
    parser.add_argument("--signals", type=at_least(10_000), default=10_000_000, help="for scale")
    run_cases(parser, gain, cost, scale)


if __name__ == "__main__":
    main()
