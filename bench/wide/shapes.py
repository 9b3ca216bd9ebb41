"""Catalogs of unusual products. Each is a twentieth of the run's size, on a server of its own."""

import itertools
from collections.abc import Callable, Mapping

from bench.client import expect
from bench.engines.base import Query
from bench.engines.skua import FACETED, PROPERTIES, VIEW, Skua, find
from bench.icecat import Record
from bench.measure import check_count, check_values
from bench.phases import SAMPLES
from bench.wide.case import Trial
from bench.workload import Band, batches, product_id, spread

SHARE = 20
# Bodies are then of a few megabytes.
BATCH = 200


def run(
    skua: Skua,
    trial: Trial,
    name: str,
    properties: Mapping[str, Record],
    extra: Callable[[int], Record],
    filters: list[tuple[str, ...]],
) -> None:
    """Loads the usual products with `extra` in each. `filters` are what shoppers would choose among them."""
    count = trial.products // SHARE
    workload = trial.workload
    skua.create(properties={**PROPERTIES, **properties})

    def put() -> float:
        products = (workload.product(n) | extra(n) for n in range(count))
        return trial.write(skua, name, map(skua.put, batches(products, BATCH)))

    taken = put()
    check_count(skua, count)
    for n in spread(count, SAMPLES):
        item = skua.client.call("GET", f"{VIEW}/{product_id(n)}")
        expect(product_id(n), without_derived({key: item.get(key) for key in extra(n)}), extra(n))
    trial.record(f"{name}: products", count)
    trial.record(f"{name}: load, a second", count / taken)
    taken = put()
    expect("unchanged products", skua.counts["unchanged"], count)
    trial.record(f"{name}: resend, a second", count / taken)

    patches = (workload.patch(n, Band.PATCHED) for n in range(count))
    taken = trial.write(skua, f"{name} patch", map(skua.patch, batches(patches)))
    check_count(skua, count, Band.PATCHED)
    check_values(skua, count - 1, {"stock": workload.values(count - 1, Band.PATCHED)["stock"]})
    trial.record(f"{name}: patch price and stock, a second", count / taken)

    trial.record(f"{name}: resident memory, MB", skua.resident_mb())
    trial.replay(
        skua, f"{name}: faceted searches", (skua.search_request(Query(q)) for q in workload.queries())
    )
    if filters:
        facets = tuple(itertools.islice(properties, 2))
        requests = [find(filter=chosen, facet=facets, sort="price asc", rows=20) for chosen in filters]
        expect(f"a hit for {filters[0]}", skua.client.send(requests[0])["numFound"] > 0, True)
        trial.replay(skua, f"{name}: filters, by price", requests)


def without_derived(item: Record) -> Record:
    derived = {"available", "effective_price", "on_sale", "min_price", "max_price"}
    return {k: without_derived(v) if isinstance(v, dict) else v for k, v in item.items() if k not in derived}


def descriptions(skua: Skua, trial: Trial) -> None:
    texts = [original["description"] for original in trial.workload.originals if "description" in original]

    def extra(n: int) -> Record:
        paragraphs = (texts[(n * 101 + k * k) % len(texts)] for k in range(100))
        return {"description": "".join(f"<p>{text}</p>" for text in paragraphs)}

    run(skua, trial, "Descriptions of 100 paragraphs", {}, extra, [])


def properties(skua: Skua, trial: Trial) -> None:
    ranged = {"type": "integer", "findAttributeSettings": {"filterable": True, "sortable": True}}
    definitions = {f"text{k}": FACETED for k in range(250)} | {f"number{k}": ranged for k in range(250)}

    def extra(n: int) -> Record:
        texts: Record = {f"text{k}": f"kind{n % (k + 2)}" for k in range(250)}
        return texts | {f"number{k}": n * (k + 1) % 10_007 for k in range(250)}

    filters: list[tuple[str, ...]] = [(f"text{k}:kind1", f"number{k}:[0 TO 5000]") for k in range(250)]
    run(skua, trial, "500 properties", definitions, extra, filters)


def variants(skua: Skua, trial: Trial) -> None:
    def extra(n: int) -> Record:
        def variant(k: int) -> Record:
            values = trial.workload.values(n, Band.LOADED, k)
            return {"size": f"size{k % 10}", "shade": f"shade{k // 10}", "price": values["price"]}

        return {
            "overrides": {"sku": {f"{product_id(n)}-{k}": {"properties": variant(k)} for k in range(100)}}
        }

    filters: list[tuple[str, ...]] = [(f"size:size{k % 10}", f"shade:shade{k // 10}") for k in range(100)]
    run(skua, trial, "100 variants", {"size": FACETED, "shade": FACETED}, extra, filters)
