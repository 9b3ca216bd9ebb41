"""The cases that share one large catalog. Any of them may be left out, but they run in this order."""

import itertools
import json
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlencode

from bench.client import BenchError, Client, Request, expect
from bench.engines.base import FACETS, Query
from bench.engines.skua import DELTAS, SNAPSHOTS, VIEW, Skua, find
from bench.icecat import Record
from bench.measure import check_count, check_values, seconds, timed_restart
from bench.phases import SAMPLES
from bench.wide.case import Trial
from bench.wide.offers import OFFER_STOCK, Assortments
from bench.workload import batches, product_id, spread, store_id

CASES = ("single", "busy", "paging", "deltas", "rewrites", "offers", "browse", "snapshot", "restart")

CONNECTIONS = 64
# The most products that a case touches when its cost should not depend on the catalog's size.
WORKING_SET = 100_000
REWRITES = 10
PAGE = 1000


class Catalog:
    def __init__(self, skua: Skua, trial: Trial) -> None:
        self.skua = skua
        self.trial = trial
        self.workload = trial.workload
        self.products = trial.products
        self.working_set = spread(self.products, WORKING_SET)
        self.searches = [skua.search_request(Query(text)) for text in self.workload.queries()]
        # Each write takes a higher band of stock than any before it.
        self.bands = itertools.count(100, 100)

    def load(self) -> None:
        self.skua.create(self.trial.stores)
        products = map(self.workload.product, range(self.products))
        taken = self.trial.write(self.skua, "load", map(self.skua.put, batches(products)))
        check_count(self.skua, self.products)
        for n in spread(self.products, SAMPLES):
            check_values(self.skua, n, self.workload.product(n))
        self.trial.record("Load new products, a second", self.products / taken)
        self.trial.record_size(self.skua, "Loaded")
        self.idle = self.trial.replay(self.skua, "Faceted searches", self.searches)

    def rewritten(self, n: int, band: int) -> Record:
        """The product with another text, price and stock."""
        product = self.workload.product(n, band)
        return product | {"name": f"{product['name']} edition{band}"}

    def single(self) -> None:
        """One item a request, from many connections. Two bands take turns, so that each write is a change."""
        views = (Request("GET", f"{VIEW}/{product_id(n)}") for n in self.working_set)
        self.trial.replay(self.skua, "View one product, 64 connections", views, CONNECTIONS)
        writes: dict[str, Callable[[int, int], Request]] = {
            "Patch one price": lambda n, band: self.skua.patch([self.workload.patch(n, band)]),
            "Put one product": lambda n, band: self.skua.put([self.rewritten(n, band)]),
        }
        for name, request in writes.items():
            bands = next(self.bands), next(self.bands)
            requests = [request(n, band) for band in bands for n in self.working_set]
            load = self.trial.replay(self.skua, f"{name}, 64 connections", requests, CONNECTIONS)
            self.skua.write_one(requests[0])
            found = self.skua.search(Query(min_stock=bands[0])).total
            if found < min(load.requests, len(self.working_set)):
                raise BenchError(f"{name}: {load.requests} were acknowledged, but {found} products changed")

    def busy(self) -> None:
        """The searches again, while two connections rewrite products as fast as they can."""
        bands = next(self.bands), next(self.bands)
        rounds = [
            [self.skua.put(batch) for batch in batches(self.rewritten(n, band) for n in self.working_set)]
            for band in bands
        ]
        done = threading.Event()

        def write(requests: list[Request]) -> int:
            client = Client(self.skua.client.port, self.skua.client.headers)
            replies = (client.send(request) for request in itertools.cycle(requests))
            changed = sum(
                reply["counts"]["changed"]
                for reply in itertools.takewhile(lambda _: not done.is_set(), replies)
            )
            client.close()
            return int(changed)

        began = time.perf_counter()
        with ThreadPoolExecutor(2) as pool:
            writers = [
                pool.submit(write, [r for requests in rounds for r in requests[half::2]]) for half in (0, 1)
            ]
            try:
                load = self.trial.replay(self.skua, "Faceted searches during a bulk load", self.searches)
            finally:
                done.set()
        changed = sum(writer.result() for writer in writers)
        self.skua.write_one(rounds[0][0])
        self.trial.record("That p99 over the idle one (goal: at most 3)", load.p99_ms / self.idle.p99_ms)
        self.trial.record("Products rewritten meanwhile, a second", changed / (time.perf_counter() - began))

    def pages(
        self, path: str, cursor_name: str, cursor: str | None, **parameters: object
    ) -> Iterator[tuple[Any, float]]:
        """Each page, and the seconds that it took to fetch but not to parse."""
        while True:
            query = urlencode(parameters | ({cursor_name: cursor} if cursor else {}))
            began = time.perf_counter()
            body = self.skua.client.exchange(Request("GET", f"{path}?{query}"))
            taken = time.perf_counter() - began
            page = json.loads(body)
            yield page, taken
            cursor = page["cursor"]
            if not cursor:
                return

    def paging(self) -> None:
        ids: list[str] = []
        total = 0.0
        for page, taken in self.pages(VIEW, "cursor", None, limit=PAGE):
            ids += (item["id"] for item in page["items"])
            total += taken
        expect("items in View's pages, and distinct ones", (len(ids), len(set(ids))), (self.products,) * 2)
        self.trial.record("Page through View, products a second", self.products / total)

    def deltas(self) -> None:
        start = self.skua.client.call("GET", f"{DELTAS}?after=now")["cursor"]
        band = next(self.bands)
        self.skua.write(
            [self.skua.patch(b) for b in batches(self.workload.patch(n, band) for n in self.working_set)]
        )
        stocks: dict[str, int] = {}
        total = 0.0
        for page, taken in self.pages(DELTAS, "after", start, limit=PAGE):
            stocks |= {delta["id"]: delta["changes"].get("stock") for delta in page["deltas"]}
            total += taken
            if not page["deltas"]:
                break
        expect(
            "the deltas' stock",
            stocks,
            {product_id(n): self.workload.values(n, band)["stock"] for n in self.working_set},
        )
        self.trial.record("Read deltas, a second", len(stocks) / total)

    def rewrites(self) -> None:
        total = 0.0
        for band in itertools.islice(self.bands, REWRITES):
            products = (self.rewritten(n, band) for n in range(self.products))
            total += self.trial.write(self.skua, "rewrite", map(self.skua.put, batches(products)))
            check_count(self.skua, self.products, band)
        self.trial.record("Rewrite every product ten times, a second", REWRITES * self.products / total)
        self.trial.record_size(self.skua, "Rewritten")
        self.trial.replay(self.skua, "Faceted searches after the rewrites", self.searches)

    def offers(self) -> None:
        trial = self.trial
        assortments = Assortments(self.products, trial.stores, trial.offers_per_product)
        taken = trial.write(self.skua, "offers", assortments.requests())
        for store in spread(trial.stores, SAMPLES):
            check_count(self.skua, assortments.count_in(store), OFFER_STOCK, store)
        for n in spread(self.products, SAMPLES):
            store, offer = next(iter(assortments.of(n).items()))
            check_values(self.skua, n, offer, store)
        trial.record("Store offers", self.products * trial.offers_per_product)
        trial.record("Load store offers, a second", self.products * trial.offers_per_product / taken)
        trial.record_size(self.skua, "With offers")

        def patch(n: int, band: int) -> Request:
            store = next(iter(assortments.of(n)))
            return self.skua.patch_offers([(product_id(n), {store: self.workload.values(n, band, store)})])

        requests = [patch(n, band) for band in (2 * OFFER_STOCK, 3 * OFFER_STOCK) for n in self.working_set]
        trial.replay(self.skua, "Patch one offer, 64 connections", requests, CONNECTIONS)
        self.skua.write_one(requests[0])
        store = next(iter(assortments.of(0)))
        check_values(self.skua, 0, self.workload.values(0, 2 * OFFER_STOCK, store), store)

    def browse(self) -> None:
        """Searches with no words, which have to look at much of the catalog."""
        stores = [store_id(store) for store in spread(self.trial.stores, 500)]
        brands = [f'brand:"{brand}"' for brand in self.skua.search(Query()).facets["brand"]]
        by_price = {"sort": "price asc", "rows": 20}
        cases = {
            "No words, two facets": [find(facet=FACETS, rows=20)],
            "No words, by price": [find(**by_price)],
            "No words, by a store's price": [find(region=store, **by_price) for store in stores],
            "One brand, by a store's price, two facets": [
                find(region=store, filter=brand, facet=FACETS, **by_price)
                for store, brand in zip(stores, itertools.cycle(brands))
            ],
            "A range of a store's price, by that price": [
                find(region=store, filter="price:[20 TO 200]", **by_price) for store in stores
            ],
        }
        for name, requests in cases.items():
            prices = [doc["price"] for doc in self.skua.client.send(requests[0])["docs"]]
            expect(f"{name}: the hits", len(prices), 20)
            if "price" in name:
                expect(f"{name}: the prices", prices, sorted(prices))
            self.trial.replay(self.skua, name, requests)
        prefixes = (text[:4] for text in self.workload.queries())
        self.trial.replay(self.skua, "Suggestions", (find("/suggest", query=prefix) for prefix in prefixes))

    def snapshot(self) -> None:
        call, old = self.skua.client.call, self.skua.snapshot
        queries = [Query(), Query(store=0, min_stock=OFFER_STOCK)]
        totals = [self.skua.search(query).total for query in queries]
        began = time.perf_counter()
        copy = {"name": "copy", "type": "product", "collections": old["collections"], "from": old["id"]}
        new = call("POST", SNAPSHOTS, copy)
        self.trial.record("Copy the snapshot, s", time.perf_counter() - began)

        def activate() -> None:
            call("POST", f"{SNAPSHOTS}/{new['id']}/complete")
            call("POST", f"{SNAPSHOTS}/{new['id']}/activate")

        self.trial.record("Complete and activate the copy, s", seconds(activate))
        expect("the counts in the copy", [self.skua.search(query).total for query in queries], totals)
        self.trial.record_size(self.skua, "With the copy")
        self.trial.record("Roll back, s", seconds(lambda: call("POST", f"{SNAPSHOTS}/{old['id']}/activate")))
        expect("the counts after the rollback", [self.skua.search(query).total for query in queries], totals)
        call("DELETE", f"{SNAPSHOTS}/{new['id']}")

    def restart(self) -> None:
        queries = [Query(store=0, min_stock=OFFER_STOCK), Query("toner"), Query()]
        self.trial.record("kill -9 until searching, s", timed_restart(self.skua, queries))
        self.trial.record("Restarted: resident memory, MB", self.skua.resident_mb())
