"""Times the OpenSearch sink against ready-made bulk requests of the same documents, on one OpenSearch."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench import report
from bench.client import HOST, BenchError, Client, Request, expect, json_lines
from bench.engines.opensearch import OpenSearch, check_bulk
from bench.icecat import Record
from bench.measure import seconds
from bench.mirrored import MirroredSkua, SinkRun
from bench.report import at_least
from bench.workload import Band, Workload, batches, product_id

ALIAS = "/skua-default-products"
STORES = 20


def documents(server: Client, query: Record) -> Iterator[Record]:
    page = server.call("POST", f"{ALIAS}/_search?scroll=1m&size=5000&sort=_doc", {"query": query})
    while hits := page["hits"]["hits"]:
        yield from (hit["_source"] for hit in hits)
        page = server.call("POST", "/_search/scroll", {"scroll": "1m", "scroll_id": page["_scroll_id"]})


def by_hand_seconds(server: Client, docs: Sequence[Record]) -> float:
    """Writes them into an index with the sink's mapping, over four connections as the sink does."""
    path = "/by-hand/_bulk?filter_path=errors,items.*.error"
    pairs = (
        [line for doc in batch for line in ({"index": {"_id": doc["id"]}}, doc)] for batch in batches(docs)
    )
    requests = [Request("POST", path, json_lines(lines), "application/x-ndjson") for lines in pairs]

    def write() -> None:
        for reply in server.send_all(requests, 4):
            check_bulk(reply)
        server.call("POST", "/by-hand/_refresh")

    return seconds(write)


def measure(skua: MirroredSkua, server: Client, products: int) -> dict[str, list[float]]:
    """For each kind of write, the documents a second of the sink and by hand."""
    work = Workload()
    skua.create(STORES)
    skua.write_through(skua.put([work.product(0)]))
    [index] = server.call("GET", f"{ALIAS}/_mapping").values()
    rates: dict[str, list[float]] = {}

    def compare(name: str, requests: Sequence[Request], query: Record, count: int) -> None:
        taken = skua.sink_seconds(requests)
        docs = list(documents(server, query))
        expect(f"the documents after {name}", len(docs), count)
        rates[name] = [count / taken, count / by_hand_seconds(server, docs)]

    def stocked(field: str, band: int) -> Record:
        return {"range": {field: {"gte": int(band)}}}

    # The JVM compiles as it goes, and whoever is first would pay for that.
    server.call("PUT", "/by-hand", index)
    by_hand_seconds(server, [work.product(n) for n in range(products // 2)])
    server.call("DELETE", "/by-hand")
    server.call("PUT", "/by-hand", index)

    numbers = range(products)
    load = [skua.put(batch) for batch in batches(map(work.product, numbers))]
    compare("new products", load, stocked("stock", Band.LOADED), products)
    patches = [skua.patch(batch) for batch in batches(work.patch(n, Band.PATCHED) for n in numbers)]
    compare("changed products", patches, stocked("stock", Band.PATCHED), products)
    offers = [
        (product_id(n), {store: work.values(n, Band.OFFERED, store) for store in range(STORES)})
        for n in range(products // STORES)
    ]
    compare(
        f"products with {STORES} offers",
        [skua.patch_offers(batch) for batch in batches(offers)],
        {"nested": {"path": "overrides", "query": stocked("overrides.stock", Band.OFFERED)}},
        len(offers),
    )
    return rates


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench opensearch", description=__doc__)
    parser.add_argument("--products", type=at_least(1000), default=200_000, help="default: %(default)s")
    parser.add_argument("--changes", type=at_least(10), default=200, help="single ones; default: %(default)s")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save the figures")
    options = parser.parse_args()
    try:
        with OpenSearch() as server, MirroredSkua("opensearch", f"http://{HOST}:{server.port()}") as skua:
            rates = measure(skua, server.client, options.products)
            millis = skua.single_change_millis(options.products, options.changes)
            changed = server.client.call("GET", f"{ALIAS}/_count?q=stock:1000")["count"]
            expect("single changes", changed, len(millis))
            run = SinkRun(options.products, rates, millis, skua.verify_seconds())
    except BenchError as error:
        return report.finish(options.json, [str(error)])
    run.show("Documents", "it is searchable")
    return run.finish(options.json)


if __name__ == "__main__":
    sys.exit(main())
