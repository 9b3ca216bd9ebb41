"""Meilisearch, with only the fields indexed that the work needs, and its settings made before any load."""

import socket
import time
from collections.abc import Sequence
from typing import Any

from bench.client import HOST, BenchError, Request, encode, json_lines
from bench.engines import conda
from bench.engines.base import (
    FACET_VALUES,
    FACETS,
    Engine,
    Found,
    Launch,
    Query,
    as_in_store,
    offer_fields,
    store_field,
)
from bench.icecat import Record

INDEX = "/indexes/products"
TASK_SECONDS = 3600


class Meilisearch(Engine):
    name = "Meilisearch"

    def launch(self) -> Launch:
        program = conda.install("meilisearch", "1.5.1") / "bin" / "meilisearch"
        # It cannot say which port it was given, so it is told a free one.
        with socket.create_server((HOST, 0)) as probe:
            self._port: int = probe.getsockname()[1]
        return Launch(
            [str(program), f"--http-addr={HOST}:{self._port}", "--no-analytics", "--log-level=WARN"]
        )

    def port(self) -> int | None:
        return self._port

    def healthy(self) -> bool:
        return bool(self.client.call("GET", "/health")["status"] == "available")

    def create(self, stores: int = 0) -> None:
        settings = {
            "searchableAttributes": ["name", "brand", "description", "attributes"],
            "filterableAttributes": [*FACETS, *offer_fields(stores)],
            "sortableAttributes": offer_fields(stores),
            "faceting": {"maxValuesPerFacet": FACET_VALUES, "sortFacetValuesBy": {"*": "count"}},
            "pagination": {"maxTotalHits": 100_000_000},
        }
        self.client.close()
        self.client.call("DELETE", INDEX)
        self._finish(self.client.call("POST", "/indexes", {"uid": "products", "primaryKey": "id"}))
        self._finish(self.client.call("PATCH", f"{INDEX}/settings", settings))

    def put(self, products: Sequence[Record]) -> Request:
        return Request("POST", f"{INDEX}/documents", json_lines(products), "application/x-ndjson")

    def patch(self, patches: Sequence[Record]) -> Request:
        return Request("PUT", f"{INDEX}/documents", json_lines(patches), "application/x-ndjson")

    def write(self, requests: Sequence[Request]) -> None:
        # All are queued before any is awaited, so that it can merge them into few transactions.
        tasks = self.client.send_all(requests)
        self.client.close()
        for task in tasks:
            self._finish(task)

    def write_one(self, request: Request) -> None:
        self._finish(self.client.send(request))

    def _finish(self, queued: Any) -> None:
        began = time.monotonic()
        while True:
            task = self.client.call("GET", f"/tasks/{queued['taskUid']}")
            if task["status"] == "succeeded":
                return
            waited = time.monotonic() - began
            if task["status"] not in ("enqueued", "processing") or waited > TASK_SECONDS:
                raise BenchError(f"a task did not succeed: {task}")
            time.sleep(min(0.001 + waited / 100, 0.05))

    def search_request(self, query: Query) -> Request:
        # Asking by page is what makes the count exact.
        body: Record = {"q": query.text, "page": 1, "hitsPerPage": 20, "facets": FACETS}
        if query.all_words:
            body["matchingStrategy"] = "all"
        if query.min_stock is not None:
            body["filter"] = f"{store_field('stock', query.store)} >= {query.min_stock}"
        return Request("POST", f"{INDEX}/search", encode(body).encode())

    def search(self, query: Query) -> Found:
        reply = self.client.send(self.search_request(query))
        docs = [as_in_store(hit, query.store) for hit in reply["hits"]]
        return Found(
            reply["totalHits"], docs, {name: reply["facetDistribution"].get(name, {}) for name in FACETS}
        )
