"""Skua, with its default settings."""

import dataclasses
import os
import secrets
import subprocess
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from bench.client import HOST, BenchError, Request, expect, json_lines
from bench.engines.base import FACETS, Engine, Found, Launch, Offers, Query, port_in
from bench.icecat import ROOT, Record
from bench.workload import batches, store_id

PROGRAM = Path(os.environ.get("SKUA_PROGRAM", ROOT / "build/release/skua")).resolve()

COLLECTIONS = "/streaming-property/v1/default/collections"
SNAPSHOTS = "/streaming-snapshot/v1/default/snapshots"
INGEST = "/streaming-ingest/v1/default"
VIEW = "/streaming-view/v1/default/product"
DELTAS = "/streaming-delta/v1/default"

FACETED = {"type": "string", "findAttributeSettings": {"filterable": True, "facetable": True}}
SEARCHED = {"type": "string", "findAttributeSettings": {"searchable": True}}
PROPERTIES: Mapping[str, Record] = {"colour": FACETED, "attributes": SEARCHED | {"list": True}}


def find(below: str = "", /, **parameters: object) -> Request:
    """A search. Parameters that are None are left out, and a tuple repeats its parameter."""
    given = {name: value for name, value in parameters.items() if value is not None}
    return Request("GET", f"/find/v1/default{below}?" + urlencode(given, doseq=True))


def waiting(request: Request) -> Request:
    return dataclasses.replace(request, path=request.path + "?wait=find")


class Skua(Engine):
    name = "Skua"

    def __init__(self) -> None:
        self.token = secrets.token_hex(24)
        # The sum of the `counts` of the replies to writes.
        self.counts: Counter[str] = Counter()

    @property
    def data(self) -> Path:
        return self.folder / "data"

    def launch(self) -> Launch:
        (self.data / "address").unlink(missing_ok=True)
        command = [str(PROGRAM), "serve", "--data", str(self.data), "--listen", f"{HOST}:0"]
        return Launch(command, {"SKUA_ADMIN_TOKEN": self.token})

    def port(self) -> int | None:
        return port_in(self.data / "address")

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}

    def healthy(self) -> bool:
        return bool(self.client.call("GET", "/health")["status"] == "ok")

    def command(self, *arguments: str) -> str:
        """What `skua ARGUMENTS` prints, run against this server."""
        environment = {"SKUA_URL": f"http://{HOST}:{self.client.port}", "SKUA_TOKEN": self.token}
        result = subprocess.run([PROGRAM, *arguments], env=environment, capture_output=True, text=True)
        if result.returncode != 0:
            raise BenchError(f"skua {arguments[0]} ended with {result.returncode}: {result.stderr[-600:]}")
        return result.stdout

    def create(self, stores: int = 0, properties: Mapping[str, Record] = PROPERTIES) -> None:
        self._activate_new("place", {"region": {}})
        for batch in batches({"id": store_id(store), "name": f"Store {store}"} for store in range(stores)):
            self.write_one(Request("PUT", f"{INGEST}/region", json_lines(batch)))
        self.snapshot = self._activate_new("product", {"product": properties, "category": {}})

    def _activate_new(self, kind: str, properties: Mapping[str, Mapping[str, Record]]) -> Any:
        call = self.client.call
        collections = {}
        for item_type, definitions in properties.items():
            collection = call("POST", COLLECTIONS, {"name": item_type, "itemType": item_type})["id"]
            if definitions:
                call("PUT", f"{COLLECTIONS}/{collection}/properties", definitions)
            call("POST", f"{COLLECTIONS}/{collection}/publish")
            collections[item_type] = collection
        snapshot = call("POST", SNAPSHOTS, {"name": kind, "type": kind, "collections": collections})
        call("POST", f"{SNAPSHOTS}/{snapshot['id']}/complete")
        return call("POST", f"{SNAPSHOTS}/{snapshot['id']}/activate?force=true")

    def put(self, products: Sequence[Record]) -> Request:
        return Request("PUT", f"{INGEST}/product", json_lines(products))

    def patch(self, patches: Sequence[Record]) -> Request:
        return Request("PATCH", f"{INGEST}/product", json_lines(patches))

    def patch_offers(self, offers: Sequence[Offers]) -> Request:
        return self.patch([{"id": product, "overrides": overrides(by_store)} for product, by_store in offers])

    def write(self, requests: Sequence[Request]) -> None:
        # Find follows the log in order, so it has every batch once it has the last.
        for reply in self.client.send_all(requests[:-1]):
            self._count(reply)
        self.client.close()
        self.write_one(requests[-1])

    def write_one(self, request: Request) -> None:
        reply = self.client.send(waiting(request))
        expect("services still behind", reply.get("behind") or [], [])
        self._count(reply)

    def _count(self, reply: Any) -> None:
        expect("rejected records", reply["errors"][:3], [])
        self.counts.update(reply["counts"])

    def search_request(self, query: Query) -> Request:
        return find(
            query=query.text or None,
            match="all" if query.all_words else None,
            rows=20,
            facet=FACETS,
            region=None if query.store is None else store_id(query.store),
            filter=None if query.min_stock is None else f"stock:[{query.min_stock} TO *]",
        )

    def search(self, query: Query) -> Found:
        reply = self.client.send(self.search_request(query))
        facets = {name: {row["value"]: row["count"] for row in reply["facets"][name]} for name in FACETS}
        return Found(reply["numFound"], reply["docs"], facets)


def overrides(by_store: Mapping[int, Record]) -> Record:
    return {"region": {store_id(store): {"properties": offer} for store, offer in by_store.items()}}
