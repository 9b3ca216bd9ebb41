"""Each sink's copy of the products, read as its users read it."""

import gzip
import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlsplit

from bench.client import BenchError, Request
from tests.simulation.model import Item, merged
from tests.simulation.server import Api, ViolationError
from tests.simulation.steps import SIGNALS, run_job

Products = dict[str, Item]
FEEDS = "/feeds/v1/default"
SHOWN = ("name", "price", "stock", "categories", "category_paths")


def north_price(item: Item) -> Any:
    return item.get("overrides", {}).get("region", {}).get("north", {}).get("properties", {}).get("price")


def essence(products: Products) -> Products:
    """What every sink has of a product in View's shape. Deltas give `effective_price` only beside a sale."""
    return {
        key: {name: item.get(name) for name in SHOWN}
        | {
            "effective_price": item.get("effective_price" if "sale_price" in item else "price"),
            "north": north_price(item),
        }
        for key, item in products.items()
    }


def apply_delta(products: Products, op: str, key: str, changes: Any) -> None:
    if op == "delete":
        products.pop(key, None)
    else:
        products[key] = merged(products.get(key), changes)


def in_find(api: Api) -> Products:
    search = "/find/v1/default?rows=100&record=false"
    north = {doc["id"]: doc["price"] for doc in api.get(search + "&region=north")["docs"]}
    products = essence({doc["id"]: doc for doc in api.get(search)["docs"]})
    for key, item in products.items():
        item["north"] = north.get(key) if north.get(key) != item["price"] else None
    return products


def in_storage(api: Api) -> tuple[Products, Counter[str]]:
    """The products that the catalog's history ends with, and how often each signal is stored."""
    sql = """SELECT sequence, op = 'state' AS is_state, time, entry, op, id, changes
             FROM catalog WHERE item_type = 'product'
             UNION ALL SELECT NULL, NULL, NULL, NULL, 'signal', id, NULL FROM signals ORDER BY ALL"""
    rows = api.call("POST", f"{SIGNALS}/sql", {"sql": sql})["rows"]
    products: Products = {}
    signals: Counter[str] = Counter()
    last: tuple[object, ...] = ()
    for sequence, is_state, time, entry, op, key, changes in rows:
        if op == "signal":
            signals[key] += 1
            continue
        place = (sequence, is_state, time, entry)
        if place == last:
            raise ViolationError(f"the history has the row {place} twice")
        if is_state and place[:3] != last[:3]:
            products = {}
        last = place
        apply_delta(products, op, key, json.loads(changes or "{}"))
    return essence(products), signals


class Subscriber:
    """Follows the delta stream, and copies View again only when it is told that its cursor has expired."""

    def __init__(self, counts: Counter[str]) -> None:
        self._counts = counts
        self._products: Products = {}
        self._after = ""

    def pull(self, api: Api) -> Products:
        while True:
            try:
                page = api.get(f"/streaming-delta/v1/default?after={self._after}")
            except BenchError as error:
                if error.status != 410:
                    raise
                self._counts["subscriber's cursors expired"] += 1
                self.copy(api)
                continue
            self._after = page["cursor"]
            if not page["deltas"]:
                return essence(self._products)
            for delta in page["deltas"]:
                if delta["itemType"] == "product":
                    apply_delta(self._products, delta["op"], delta["id"], delta.get("changes"))

    def copy(self, api: Api) -> None:
        page = api.get("/streaming-view/v1/default/product?limit=1000")
        self._products = {item["id"]: item for item in page["items"]}
        self._after = page["deltaCursor"]


def feed_lines(products: Products) -> dict[tuple[str, str, str], object]:
    """What a partner must hold of the essence of these products, by feed, id and region."""
    lines: dict[tuple[str, str, str], object] = {}
    for key, item in products.items():
        lines["products", key, ""] = item["name"]
        lines["price-availability", key, ""] = (item["price"], item["effective_price"], item["stock"])
        if item["north"]:
            lines["price-availability", key, "north"] = (item["north"], item["north"], item["stock"])
    return lines


class Partner:
    """Keeps a copy as docs/feeds.md says: one snapshot, and then deltas for as long as it gets no 410."""

    def __init__(self, counts: Counter[str]) -> None:
        self._counts = counts
        self._lines: dict[tuple[str, str, str], object] = {}
        self._from = ""
        self._applied: list[tuple[str, str]] = []

    def pull(self, api: Api) -> dict[tuple[str, str, str], object]:
        run_job(api, "feeds.delta")
        if "missing or damaged" in str(alerts := api.get("/alerts/v1/default")):
            raise ViolationError(f"the server lost a partner's file: {alerts}")
        try:
            if not self._from:
                self._load_snapshot(api)
            listing = api.get(f"{FEEDS}/deltas?partner=acme&from={self._from}")
        except BenchError as error:
            if error.status != 410:
                raise
            self._counts["partner's deltas expired"] += 1
            self._from = ""
            raise BenchError("the partner needs a new snapshot") from error
        is_new = False
        for file in listing["files"]:
            is_new = is_new or (file["name"], file["sha256"]) not in self._applied
            if is_new:
                self._apply(download(api, file))
        self._applied = [(file["name"], file["sha256"]) for file in listing["files"]]
        self._from = listing["next"]
        return self._lines

    def _load_snapshot(self, api: Api) -> None:
        listings = {
            feed: api.get(f"{FEEDS}/{feed}?partner=acme") for feed in ("products", "price-availability")
        }
        if len({listing["snapshotDate"] for listing in listings.values()}) > 1:
            raise BenchError("a snapshot came between the listings")
        self._lines, self._applied = {}, []
        for feed, listing in listings.items():
            for file in listing["files"]:
                self._apply(line | {"feed": feed, "op": "upsert"} for line in download(api, file))
        self._from = listings["products"]["deltasFrom"]

    def _apply(self, lines: Iterable[Item]) -> None:
        for line in lines:
            key = (line["feed"], line["id"], line.get("region", ""))
            if line["op"] == "remove":
                self._lines.pop(key, None)
            elif line["feed"] == "products":
                self._lines[key] = line["name"]
            else:
                self._lines[key] = (line["price"], line["effective_price"], line["stock"])


def download(api: Api, file: Item) -> Iterator[Item]:
    url = urlsplit(file["url"])
    content = api.exchange(Request("GET", f"{url.path}?{url.query}"))
    if hashlib.sha256(content).hexdigest() != file["sha256"]:
        raise ViolationError(f"the partner's file {file['name']} is not what its listing says")
    return map(json.loads, gzip.decompress(content).splitlines())
