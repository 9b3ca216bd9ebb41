"""Times the load of products as they are, and through mappings that restore them from other shapes."""

import argparse
import dataclasses
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench import report
from bench.client import BenchError, Request, expect
from bench.engines.skua import VIEW, Skua
from bench.icecat import Record
from bench.report import at_least, figure
from bench.workload import Workload, batches, product_id, spread


@dataclasses.dataclass(frozen=True)
class Case:
    label: str
    reshape: Callable[[Record], Record]
    # By destination.
    expressions: dict[str, str]


def wrapped_price(product: Record) -> Record:
    return product | {"price": {"amount": product["price"]}}


def foreign(product: Record) -> Record:
    item = {
        "sku": f"SKU-{product['id']}",
        "title": f" {product['name']}",
        "text": product.get("description"),
        "maker": {"name": product["brand"]},
        "offer": {"cents": round(product["price"] * 100), "units": str(product["stock"])},
        "colour": product.get("colour"),
        "specs": [{"value": value} for value in product.get("attributes", [])] or None,
        "media": [{"url": product["image_url"]}],
        "page": product["link_url"].rpartition("/")[2],
    }
    return {"item": item}


CASES = [
    Case("No mapping", lambda product: product, {}),
    Case("One rule, for a price that came as an object", wrapped_price, {"price": "price.amount"}),
    Case(
        "Ten rules, with a pattern, arithmetic and a list",
        foreign,
        {
            "id": "extract_regex(item.sku, '^SKU-(.+)')[1]",
            "name": "substr(item.title, 1)",
            "description": "item.text",
            "brand": "coalesce(item.maker.name, 'none')",
            "price": "item.offer.cents / 100",
            "stock": "to_integer(item.offer.units)",
            "colour": "item.colour",
            "attributes": "item.specs[*].value",
            "image_url": "item.media[0].url",
            "link_url": "concat('https://shop.example/products/', item.page)",
        },
    ),
]


def load(case: Case, requests: list[Request], work: Workload, count: int) -> tuple[float, float]:
    """Products a second until the last is searchable, and the server's CPU microseconds for each."""
    with Skua() as skua:
        skua.create()
        rules = [
            {"sourceType": "EXPRESSION", "source": source, "destination": destination}
            for destination, source in case.expressions.items()
        ]
        skua.client.call("PUT", "/mappings/v1/default/m", {"mappings": rules})
        query = "?mapping=m&" if rules else "?"
        *first, last = (dataclasses.replace(request, path=request.path + query) for request in requests)
        began, cpu = time.perf_counter(), skua.cpu_seconds()
        replies = skua.client.send_all(first)
        replies.append(skua.client.send(dataclasses.replace(last, path=last.path + "wait=find")))
        seconds, cpu = time.perf_counter() - began, skua.cpu_seconds() - cpu
        expect("changed products", sum(reply["counts"]["changed"] for reply in replies), count)
        for n in spread(count, 50):
            wanted, found = work.product(n), skua.client.call("GET", f"{VIEW}/{product_id(n)}")
            expect(f"product {n}", {name: found.get(name) for name in wanted}, wanted)
    return count / seconds, 1e6 * cpu / count


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench mappings", description=__doc__)
    parser.add_argument("--products", type=at_least(1), default=200_000, help="default: %(default)s")
    parser.add_argument("--runs", type=at_least(1), default=3, help="the median counts; default: %(default)s")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save the figures")
    options = parser.parse_args()
    work, count = Workload(), options.products
    results = {}
    try:
        for case in CASES:
            products = (case.reshape(work.product(n)) for n in range(count))
            requests = list(map(Skua().put, batches(products)))
            runs = sorted(load(case, requests, work, count) for _ in range(options.runs))
            results[case.label] = runs[len(runs) // 2]
    except BenchError as error:
        return report.finish(options.json, [str(error)])
    rows = [[label, *map(figure, figures)] for label, figures in results.items()]
    print(report.table([[report.machine(), "Products a second", "CPU µs a product"], *rows]))
    return report.finish(options.json, [], results=results)


if __name__ == "__main__":
    sys.exit(main())
