"""Sends each operation's example, in an order in which all can succeed."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx

from tests.openapi.description import Description, Node, Operation
from tests.support.server import Server

# What later operations read or name.
FIRST = ["putMapping", "postSignals", "putItems", "patchItems", "search", "putPartner", "beginSync"]
# The test's server has no channel for alerts, and is neither ephemeral nor in a cluster.
REFUSED = {"testChannels": 409, "setClock": 409, "getNode": 404, "relaySearches": 403, "relayLearned": 403}
BODY_ARGUMENTS = {"application/json": "json", "application/x-www-form-urlencoded": "data"}
FAILING = [{"id": f"new-{number}", "price": {"amount": number}} for number in range(100)]


@dataclass
class Example:
    path: Node
    query: Node
    body: Any = None


class Tour:
    def __init__(self, server: Server, description: Description) -> None:
        self.server = server
        self.description = description
        self.http = httpx.Client(
            base_url=server.url, headers=server.client.headers, timeout=60, trust_env=False
        )
        self.replies: Node = {}
        self.feed = server.folder / "feeds/default"
        self.feed.mkdir(parents=True, exist_ok=True)
        (self.feed / "monday.csv").write_text("id,price\ncarrots,0.99\navocado,free\n")
        failed = server.client.call("PUT", "/streaming-ingest/v1/default/product", FAILING)
        self.tracking_id = failed["statusTracker"]["trackingId"]

    def stops(self, with_deletes: bool = True) -> list[Operation]:
        operations = [each for each in self.description.operations if "200" in each.about["responses"]]
        deletes = [each for each in operations if each.method == "DELETE" and each.name != "endDrain"]
        rest = [each for each in operations if each not in deletes]
        rest.sort(key=lambda each: each.name not in FIRST)
        return rest + (deletes[::-1] if with_deletes else [])

    def fit_ids(self, operation: Operation, example: Example) -> None:
        """Puts what this server has made in place of the examples' ids."""
        example.path["trackingId"] = self.tracking_id
        makers = {
            "/collections/{id}": ("createCollection", "id"),
            "/snapshots/{id}": ("createSnapshot", "id"),
            "/syncs/{id}": ("beginSync", "id"),
            "/clients/{id}": ("createClient", "clientId"),
        }
        for part, (maker, member) in makers.items():
            # The new collection stays unpublished, so that it can be changed and deleted.
            if part in operation.path and operation.name != "publishCollection":
                example.path["id"] = self.replies[maker][member]

    def prepare(self, operation: Operation, example: Example) -> None:
        match operation.name:
            case "putDataflow":
                example.body = example.body | {"source": str(self.feed)}
            case "getToken":
                client = self.replies["createClient"]
                example.body = example.body | {"client_id": client["clientId"]}
                example.body["client_secret"] = client["clientSecret"]
            case "openConsoleSession":
                example.body = {"code": self.replies["createConsoleLink"]["path"].partition("=")[2]}
            case "downloadFile":
                url = urlsplit(self.replies["listProductFiles"]["files"][0]["url"])
                example.path["key"] = url.path.removeprefix("/downloads/v1/default/")
                example.query = dict(parse_qsl(url.query))
            case "finishSync":
                items = self.server.client.call("GET", "/streaming-view/v1/default/product")["items"]
                self.server.client.call("PUT", "/streaming-ingest/v1/default/product", items)
            case "archiveSnapshot":
                self.server.client.call("POST", "/streaming-snapshot/v1/default/snapshots/s2/activate")
            case "recommendForQuery":
                self.server.skua("jobs", "run", "signals.aggregate")
            case "listChecks":
                self.server.skua("jobs", "run", "feeds.snapshot")
                self.server.skua("jobs", "run", "quality.reconcile")

    def visit(self, operation: Operation) -> None:
        kind, media = next(iter(operation.about.get("requestBody", {}).get("content", {"": {}}).items()))
        example = Example(operation.examples("path"), operation.examples("query"), media.get("example"))
        self.fit_ids(operation, example)
        self.prepare(operation, example)
        reply = self.http.request(
            operation.method,
            operation.path.format(**example.path),
            params=example.query,
            **{BODY_ARGUMENTS.get(kind, "content"): example.body},
        )
        if reply.status_code != REFUSED.get(operation.name, 200):
            raise AssertionError(f"{operation.name} got {reply.status_code}: {reply.text}")
        content = operation.about["responses"][str(reply.status_code)]["content"]
        kind = reply.headers["Content-Type"].partition(";")[0]
        schema = content[kind]["schema"]
        if kind.endswith(("/json", "+json")):
            self.replies[operation.name] = reply.json()
            self.description.check(reply.json(), schema)
