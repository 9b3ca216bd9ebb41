"""The side-by-side work. Each phase is timed, checked through search, and only then recorded."""

import functools
import statistics
from collections import Counter
from collections.abc import Iterable

from bench import icecat, wrk
from bench.client import expect
from bench.engines.base import FACETS, Engine, Offers, Query
from bench.icecat import Record
from bench.measure import check_count, check_values, percentile, seconds, timed_restart, timed_write
from bench.report import figure, progress
from bench.workload import Band, Workload, batches, product_id, spread

STORES = 50
SAMPLES = 40
SEARCH_CONNECTIONS = 4


class Phases:
    """One pass over one engine. A phase builds on those before it, and leaves its figures in `figures`."""

    def __init__(self, engine: Engine, workload: Workload, products: int, search_seconds: int) -> None:
        self.engine = engine
        self.workload = workload
        self.products = products
        self.offered = products // 4
        self.search_seconds = search_seconds
        self.figures: dict[str, float] = {}

    def run_writes_and_searches(self) -> None:
        self.engine.create(STORES)
        self.load()
        self.resend()
        self.patch()
        self.search()
        self.freshness()
        self.record("memory", self.engine.resident_mb())
        self.load_offers()
        self.patch_offers()

    def record(self, row: str, value: float) -> None:
        self.figures[row] = value
        progress(f"  {row}: {figure(value)}")

    def load(self) -> None:
        products = map(self.workload.product, range(self.products))
        taken = timed_write(self.engine, map(self.engine.put, batches(products)))
        check_count(self.engine, self.products)
        for n in spread(self.products, SAMPLES):
            check_values(self.engine, n, self.workload.product(n))
        self.check_facets()
        self.record("load", self.products / taken)

    def check_facets(self) -> None:
        found = self.engine.search(Query()).facets
        originals = self.workload.originals
        for name in FACETS:
            values = (originals[n % len(originals)].get(name) for n in range(self.products))
            value, count = Counter(filter(None, values)).most_common(1)[0]
            expect(f"the count of the {name} {value}", found[name].get(value), count)

    def resend(self) -> None:
        def product(n: int) -> Record:
            return self.workload.product(n, Band.LOADED if n % 100 else Band.RESENT)

        taken = timed_write(self.engine, map(self.engine.resend, batches(map(product, range(self.products)))))
        check_count(self.engine, self.products)
        check_count(self.engine, len(range(0, self.products, 100)), Band.RESENT)
        for n in spread(self.products, SAMPLES):
            check_values(self.engine, n, product(n))
        self.record("resend", self.products / taken)

    def patch(self) -> None:
        patches = (self.workload.patch(n, Band.PATCHED) for n in range(self.products))
        taken = timed_write(self.engine, map(self.engine.patch, batches(patches)))
        check_count(self.engine, self.products, Band.PATCHED)
        for n in spread(self.products, SAMPLES):
            check_values(self.engine, n, self.workload.product(n, Band.PATCHED))
        self.record("patch", self.products / taken)

    def search(self) -> None:
        queries = [Query(text) for text in self.workload.queries()]
        # This pass also warms the engine.
        results = [self.engine.search(query) for query in queries]
        for query, found in zip(queries, results, strict=True):
            expect(f"the docs of {query}", len(found.docs), min(found.total, 20))
            expect(f"a brand facet for {query}", bool(found.facets["brand"]), found.total > 0)
        self.record("answered", 100 * statistics.fmean(found.total > 0 for found in results))
        self.record("hits", statistics.fmean(found.total for found in results))
        requests = map(self.engine.search_request, queries)
        load = wrk.replay(self.engine.client, requests, SEARCH_CONNECTIONS, self.search_seconds)
        self.record("search", load.per_second)
        self.record("search_p99", load.p99_ms)

    def freshness(self) -> None:
        millis = []
        for n in spread(self.products, 20 * self.search_seconds):
            word = f"fresh{n:07d}"
            name = f"{self.workload.product(n)['name']} {word}"
            patch = self.workload.patch(n, Band.LOADED) | {"name": name}
            millis.append(
                1000 * seconds(functools.partial(self.engine.write_one, self.engine.patch([patch])))
            )
            check_values(self.engine, n, patch, word=word)
        self.record("freshness", percentile(millis, 99))

    def offers(self, n: int, stores: Iterable[int], band: Band) -> Offers:
        return product_id(n), {store: self.workload.values(n, band, store) for store in stores}

    def load_offers(self) -> None:
        offers = (self.offers(n, range(STORES), Band.OFFERED) for n in range(self.offered))
        taken = timed_write(self.engine, map(self.engine.patch_offers, batches(offers)))
        for store in range(STORES):
            check_count(self.engine, self.offered, Band.OFFERED, store)
        for n in spread(self.offered, SAMPLES):
            check_values(self.engine, n, self.workload.values(n, Band.OFFERED, n % STORES), n % STORES)
        self.record("offers", self.offered * STORES / taken)

    def patch_offers(self) -> None:
        offers = (self.offers(n, [n % STORES], Band.OFFER_PATCHED) for n in range(self.offered))
        taken = timed_write(self.engine, map(self.engine.patch_offers, batches(offers)))
        self.check_patched_offers()
        self.record("offer_patch", self.offered / taken)

    def check_patched_offers(self) -> None:
        for store in range(STORES):
            check_count(self.engine, self.offered, Band.OFFERED, store)
            check_count(self.engine, len(range(store, self.offered, STORES)), Band.OFFER_PATCHED, store)
        for n in spread(self.offered, SAMPLES):
            check_values(self.engine, n, self.workload.values(n, Band.OFFER_PATCHED, n % STORES), n % STORES)

    def restart(self) -> None:
        taken = timed_restart(self.engine, Query(store=0, min_stock=int(Band.OFFER_PATCHED)))
        check_count(self.engine, self.products)
        self.check_patched_offers()
        self.record("restart", taken)

    def relevance(self) -> None:
        self.engine.create()
        timed_write(self.engine, map(self.engine.put, batches(self.workload.originals)))
        check_count(self.engine, len(self.workload.originals))
        scores = []
        for text, ratings in self.workload.ratings.items():
            docs = self.engine.search(Query(text, all_words=False)).docs
            scores.append(icecat.ndcg([doc["id"] for doc in docs], ratings))
        self.record("ndcg", statistics.fmean(scores))
