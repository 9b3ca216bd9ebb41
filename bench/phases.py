"""The side-by-side work. Each phase is timed, checked through search, and only then recorded."""

import functools
import statistics
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from bench import bodies, icecat, wrk
from bench.client import Request, expect
from bench.engines.base import FACETS, Engine, Offers, Query
from bench.icecat import Record
from bench.measure import check_count, check_values, observed, percentile, seconds, timed_restart, timed_write
from bench.report import figure, progress
from bench.workload import Band, Workload, batches, product_id, spread

STORES = 50
SAMPLES = 40
SEARCH_CONNECTIONS = 4

# In the order in which they run. Each is a method of Phases.
PHASES = (
    "load",
    "resend",
    "patch",
    "search",
    "freshness",
    "memory",
    "offers",
    "offer_patch",
    "restart",
    "ndcg",
)


@dataclass(frozen=True)
class Plan:
    products: int
    search_seconds: int
    phases: frozenset[str]
    keep_bodies: bool = False
    # The folder for a profile of each timed phase.
    profiles: Path | None = None

    def steps(self) -> list[str]:
        """The phases asked for, and those that they build on."""
        needed = set(self.phases)
        if needed - {"ndcg"}:
            needed.add("load")
        if "offer_patch" in needed:
            needed.add("offers")
        return [phase for phase in PHASES if phase in needed]

    def warming(self) -> "Plan":
        phases = self.phases - {"restart", "ndcg"}
        return Plan(self.products // 2, self.search_seconds, phases, self.keep_bodies)


class Phases:
    """One pass over one engine, which leaves its figures in `figures`."""

    def __init__(self, engine: Engine, workload: Workload, plan: Plan) -> None:
        self.engine = engine
        self.workload = workload
        self.plan = plan
        self.products = plan.products
        self.offered = plan.products // 4
        self.figures: dict[str, float] = {}

    def run(self) -> None:
        self.engine.create(STORES)
        for phase in self.plan.steps():
            getattr(self, phase)()

    def record(self, row: str, value: float) -> None:
        self.figures[row] = value
        progress(f"  {row}: {figure(value)}")

    def write(self, row: str, requests: Iterable[Request]) -> float:
        """The seconds until all are searchable. The bodies are made before the clock starts."""
        name = f"{self.engine.name}-{row}-{self.products}"
        prebuilt = bodies.kept(name, requests) if self.plan.keep_bodies else list(requests)
        with observed(self.engine, row, self.plan.profiles):
            return seconds(lambda: self.engine.write(prebuilt))

    def check_samples(self, product: Callable[[int], Record]) -> None:
        for n in spread(self.products, SAMPLES):
            check_values(self.engine, n, product(n))

    def load(self) -> None:
        products = map(self.workload.product, range(self.products))
        taken = self.write("load", map(self.engine.put, batches(products)))
        check_count(self.engine, self.products)
        self.check_samples(self.workload.product)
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

        taken = self.write("resend", map(self.engine.resend, batches(map(product, range(self.products)))))
        check_count(self.engine, self.products)
        check_count(self.engine, len(range(0, self.products, 100)), Band.RESENT)
        self.check_samples(product)
        self.record("resend", self.products / taken)

    def patch(self) -> None:
        patches = (self.workload.patch(n, Band.PATCHED) for n in range(self.products))
        taken = self.write("patch", map(self.engine.patch, batches(patches)))
        check_count(self.engine, self.products, Band.PATCHED)
        self.check_samples(lambda n: self.workload.product(n, Band.PATCHED))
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
        with observed(self.engine, "search", self.plan.profiles):
            load = wrk.replay(self.engine.client, requests, SEARCH_CONNECTIONS, self.plan.search_seconds)
        self.record("search", load.per_second)
        self.record("search_p99", load.p99_ms)

    def freshness(self) -> None:
        millis = []
        for n in spread(self.products, 20 * self.plan.search_seconds):
            word = f"fresh{n:07d}"
            name = f"{self.workload.product(n)['name']} {word}"
            patch = self.workload.patch(n, Band.LOADED) | {"name": name}
            millis.append(
                1000 * seconds(functools.partial(self.engine.write_one, self.engine.patch([patch])))
            )
            check_values(self.engine, n, patch, word=word)
        self.record("freshness", percentile(millis, 99))

    def memory(self) -> None:
        self.record("memory", self.engine.resident_mb())

    def offers_of(self, n: int, stores: Iterable[int], band: Band) -> Offers:
        return product_id(n), {store: self.workload.values(n, band, store) for store in stores}

    def offers(self) -> None:
        offers = (self.offers_of(n, range(STORES), Band.OFFERED) for n in range(self.offered))
        taken = self.write("offers", map(self.engine.patch_offers, batches(offers)))
        self.check_offers(Band.OFFERED)
        self.record("offers", self.offered * STORES / taken)

    def offer_patch(self) -> None:
        offers = (self.offers_of(n, [n % STORES], Band.OFFER_PATCHED) for n in range(self.offered))
        taken = self.write("offer_patch", map(self.engine.patch_offers, batches(offers)))
        self.check_offers(Band.OFFER_PATCHED)
        self.record("offer_patch", self.offered / taken)

    def check_offers(self, band: Band) -> None:
        for store in range(STORES):
            patched = len(range(store, self.offered, STORES)) if band is Band.OFFER_PATCHED else 0
            check_count(self.engine, self.offered, Band.OFFERED, store)
            check_count(self.engine, patched, Band.OFFER_PATCHED, store)
        for n in spread(self.offered, SAMPLES):
            check_values(self.engine, n, self.workload.values(n, band, n % STORES), n % STORES)

    def restart(self) -> None:
        queries = [Query(store=0, min_stock=int(band)) for band in Band]
        # The last of these finds the latest bulk write, whichever that was.
        taken = timed_restart(self.engine, [query for query in queries if self.engine.search(query).total])
        if "offer_patch" in self.figures:
            self.check_offers(Band.OFFER_PATCHED)
        self.record("restart", taken)

    def ndcg(self) -> None:
        self.engine.create()
        timed_write(self.engine, map(self.engine.put, batches(self.workload.originals)))
        check_count(self.engine, len(self.workload.originals))
        scores = []
        for text, ratings in icecat.judged_queries().items():
            docs = self.engine.search(Query(text, all_words=False)).docs
            scores.append(icecat.ndcg([doc["id"] for doc in docs], ratings))
        self.record("ndcg", statistics.fmean(scores))
