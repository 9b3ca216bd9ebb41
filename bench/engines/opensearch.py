"""OpenSearch: one shard, no replica, a 2 GB heap, and its default of an fsync for each request."""

import dataclasses
import os
import pwd
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.client import HOST, Request, encode, expect, json_lines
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
    port_in,
    store_field,
)
from bench.icecat import Record

TEXT = {"type": "text", "analyzer": "english"}
KEYWORD = {"type": "keyword", "eager_global_ordinals": True}
PRICE = {"type": "scaled_float", "scaling_factor": 100}
SEARCHED = ["name^3", "brand.text^2", "description", "attributes"]


class OpenSearch(Engine):
    name = "OpenSearch"
    needs_warming = True
    java_options = "-Xms2g -Xmx2g"

    def launch(self) -> Launch:
        prefix = conda.install("opensearch", "3.5.0")
        home = prefix / "libexec" / "opensearch"
        user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
        if not (self.folder / "config").exists():
            self._configure(home, user)
        (self.folder / "logs" / "http.ports").unlink(missing_ok=True)
        environment = {
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib" / "jvm"),
            "OPENSEARCH_JAVA_OPTS": self.java_options,
            "OPENSEARCH_PATH_CONF": str(self.folder / "config"),
            "OPENSEARCH_TMPDIR": str(self.folder),
        }
        return Launch([str(home / "bin" / "opensearch")], environment, user)

    def _configure(self, home: Path, user: int | None) -> None:
        (home / "plugins").mkdir(exist_ok=True)
        config = shutil.copytree(home / "config", self.folder / "config")
        # The stock options write logs into the installation.
        options = (config / "jvm.options").read_text().splitlines(keepends=True)
        (config / "jvm.options").write_text("".join(line for line in options if "logs/" not in line))
        settings = {
            "discovery.type": "single-node",
            "network.host": HOST,
            "http.port": 0,
            "transport.port": 0,
            "node.portsfile": True,
            "path.data": str(self.folder / "data"),
            "path.logs": str(self.folder / "logs"),
            "cluster.routing.allocation.disk.threshold_enabled": False,
        }
        (config / "opensearch.yml").write_text("".join(f"{k}: {encode(v)}\n" for k, v in settings.items()))
        if user is not None:
            for path in [self.folder, *self.folder.rglob("*")]:
                os.chown(path, user, user)

    def port(self) -> int | None:
        return port_in(self.folder / "logs" / "http.ports")

    def healthy(self) -> bool:
        return bool(self.client.call("GET", "/_cluster/health")["status"] == "green")

    def create(self, stores: int = 0) -> None:
        fields = {name: PRICE if "price" in name else {"type": "integer"} for name in offer_fields(stores)}
        properties = {
            **fields,
            "name": TEXT,
            "description": TEXT,
            "attributes": TEXT,
            "brand": KEYWORD | {"fields": {"text": TEXT}},
            "colour": KEYWORD,
        }
        index = {
            "settings": {"number_of_shards": 1, "number_of_replicas": 0},
            "mappings": {"dynamic": False, "properties": properties},
        }
        self.client.call("DELETE", "/products?ignore_unavailable=true")
        self.client.call("PUT", "/products", index)

    def put(self, products: Sequence[Record]) -> Request:
        return bulk([line for product in products for line in ({"index": {"_id": product["id"]}}, product)])

    def resend(self, products: Sequence[Record]) -> Request:
        # An update that changes nothing is dropped before indexing.
        return self.patch(products)

    def patch(self, patches: Sequence[Record]) -> Request:
        return bulk(
            [line for patch in patches for line in ({"update": {"_id": patch["id"]}}, {"doc": patch})]
        )

    def write(self, requests: Sequence[Request]) -> None:
        for reply in self.client.send_all(requests):
            check_bulk(reply)
        self.client.call("POST", "/products/_refresh")

    def write_one(self, request: Request) -> None:
        check_bulk(self.client.send(dataclasses.replace(request, path=request.path + "&refresh=true")))

    def search_request(self, query: Query) -> Request:
        words = {"query": query.text, "fields": SEARCHED, "type": "cross_fields"}
        match: Record = {"multi_match": words | {"operator": "and" if query.all_words else "or"}}
        if not query.text:
            match = {"match_all": {}}
        if query.min_stock is not None:
            in_stock = {"range": {store_field("stock", query.store): {"gte": query.min_stock}}}
            match = {"bool": {"must": match, "filter": in_stock}}
        facets = {name: {"terms": {"field": name, "size": FACET_VALUES}} for name in FACETS}
        body = {"query": match, "size": 20, "track_total_hits": True, "aggs": facets}
        return Request("POST", "/products/_search?request_cache=false", encode(body).encode())

    def search(self, query: Query) -> Found:
        reply = self.client.send(self.search_request(query))
        expect("shards that answered", reply["_shards"]["successful"], 1)
        docs = [as_in_store(hit["_source"], query.store) for hit in reply["hits"]["hits"]]
        facets = {
            name: {bucket["key"]: bucket["doc_count"] for bucket in reply["aggregations"][name]["buckets"]}
            for name in FACETS
        }
        return Found(reply["hits"]["total"]["value"], docs, facets)


def bulk(lines: Sequence[Record]) -> Request:
    path = "/products/_bulk?filter_path=errors,items.*.error"
    return Request("POST", path, json_lines(lines), "application/x-ndjson")


def check_bulk(reply: Any) -> None:
    expect("rejected records", reply.get("items", [])[:3], [])
