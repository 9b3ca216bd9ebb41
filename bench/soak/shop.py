"""A day's work at one site. Ids, words, shoppers and queries come and go, and their number stays the same."""

import dataclasses
import random
import secrets
from collections import deque
from collections.abc import Callable
from contextlib import closing
from typing import Any
from urllib.parse import urlencode, urlsplit

from bench.client import Client, Request, encode, expect, json_lines
from bench.engines.base import Query
from bench.engines.skua import DELTAS, INGEST, SNAPSHOTS, VIEW, Skua, overrides
from bench.icecat import Record
from bench.learning import SIGNALS
from bench.replay import BATCHES, MAPPING, finished
from bench.websocket import WebSocket
from bench.workload import Workload, batches, model_number, product_id

STORES = 20
CATEGORIES = 10
FEEDS = "/feeds/v1/default"
TYPES = ("view", "view", "click", "click", "cart", "purchase")
DAILY_CLICKS = (
    "SELECT timestamp_tdt::DATE AS date, count(*) AS n FROM signals WHERE type = 'click' GROUP BY ALL"
)

Chore = Callable[[], None]


class SiteClient(Client):
    """Sends to one site what is addressed to `default`."""

    site = "default"

    def exchange(self, request: Request) -> bytes:
        path = request.path.replace("/v1/default", f"/v1/{self.site}")
        return super().exchange(dataclasses.replace(request, path=path))


class Shop(Skua):
    """A site of a server that is running already."""

    def __init__(self, server: Skua, site: str, workload: Workload, products: int) -> None:
        super().__init__()
        self.token, self.folder = server.token, server.folder
        self.client = client = SiteClient(server.client.port, server.headers())
        client.site = self.site = site
        self.workload = workload
        self.chance = random.Random(site)
        self.queries = workload.queries()
        self.live = range(products)
        self.day = 0
        self.failed: deque[str] = deque()
        self.subscribers: deque[WebSocket] = deque()

        call = self.client.call
        call("PUT", f"/sites/v1/{site}")
        self.create(STORES)
        self.load(self.live)
        call("PUT", "/mappings/v1/default/fix", MAPPING)
        self.partner = call(
            "PUT", "/partners/v1/default/acme", {"categories": ["*"], "regions": ["s0", "s1"]}
        )

    def product(self, n: int) -> Record:
        offers = {store: self.workload.values(n, 0, store) for store in range(n % 4, STORES, 4)}
        return self.workload.product(n) | {
            "categories": [f"c{n % CATEGORIES}"],
            "overrides": overrides(offers),
        }

    def load(self, numbers: range, parameters: str = "") -> None:
        categories = [{"id": f"c{n}", "name": f"Aisle {n}"} for n in range(CATEGORIES)]
        for item_type, items in (("category", categories), ("product", map(self.product, numbers))):
            for batch in batches(items):
                reply = self.client.send(
                    Request("PUT", f"{INGEST}/{item_type}{parameters}", json_lines(batch))
                )
                expect("rejected records", reply["errors"][:3], [])

    def some(self, count: int) -> list[int]:
        return self.chance.sample(self.live, count)

    def values(self, n: int) -> Record:
        return self.workload.values(n, self.chance.randrange(100))

    def churn(self) -> None:
        """A twentieth of the products go, and as many new ones come."""
        count = len(self.live) // 20
        gone = [{"id": product_id(n), "_delete": True, "_version": self.day} for n in self.live[:count]]
        self.live = range(self.live.start + count, self.live.stop + count)
        self.load(self.live[-count:])
        self.write_one(self.put(gone))
        expect("the products in Find", self.search(Query()).total, len(self.live))

    def write_changes(self) -> None:
        self.write_one(self.put([self.product(n) | self.values(n) for n in self.some(30)]))
        self.write_one(self.patch([{"id": product_id(n)} | self.values(n) for n in self.some(100)]))
        self.write_one(self.patch_offers([(product_id(n), {n % 4: self.values(n)}) for n in self.some(100)]))
        for n in self.some(5):
            key = {"Idempotency-Key": secrets.token_hex(16)}
            with closing(Client(self.client.port, self.headers() | key)) as once:
                patch = {"id": product_id(n)} | self.values(n)
                once.call("PATCH", f"/streaming-ingest/v1/{self.site}/product", patch)

    def read(self) -> None:
        for n in self.some(15):
            self.search(Query(self.chance.choice(self.queries), store=n % STORES))
            expect("the hits for a model number", self.search(Query(model_number(n))).total, 1)
            self.client.call("GET", f"{VIEW}/{product_id(n)}")
        for path in (
            f"{VIEW}/{product_id(n)}/history",
            VIEW,
            "/find/v1/default/suggest?query=la",
            "/metrics",
        ):
            self.client.exchange(Request("GET", path))

    def subscribe(self) -> None:
        """Three come and three leave, without a word. Each has a filter that no earlier one had."""
        for _ in range(3):
            filters = f"after=now&property=price&category=c0,c1,c2,{secrets.token_hex(8)}"
            target = DELTAS.replace("default", self.site) + "?" + filters
            self.subscribers.append(WebSocket(self.client.port, target, self.headers()))
            self.subscribers[-1].receive()
        while len(self.subscribers) > 9:
            self.subscribers.popleft().socket.close()

    def fail_and_replay(self) -> None:
        """Of two failed batches, one is replayed at once, and one from object storage two days later."""
        for add in (self.failed.append, self.failed.appendleft):
            wrong = [{"id": product_id(n), "price": {"amount": self.day + 1}} for n in self.some(50)]
            add(self.client.send(self.patch(wrong))["statusTracker"]["trackingId"])
        while len(self.failed) > 2:
            counts = finished(self, {"batches": [self.failed.popleft()], "mapping": "fix"})
            expect("the replayed records", counts["received"], 50)
        # A patch of a product that has gone since fails again.
        self.client.call("DELETE", f"{BATCHES}?code=unknown_id")

    def fetch_feeds(self) -> None:
        form = {"client_id": self.partner["clientId"], "client_secret": self.partner["clientSecret"]}
        body = urlencode(form | {"grant_type": "client_credentials"}).encode()
        with closing(Client(self.client.port, {})) as partner:
            request = Request("POST", "/auth/v1/oauth2/token", body, "application/x-www-form-urlencoded")
            partner.headers = {"Authorization": f"Bearer {partner.send(request)['access_token']}"}
            feeds = FEEDS.replace("default", self.site)
            self.client.call("POST", "/control/v1/default/jobs/feeds.delta/run")
            for listing in ("price-availability", "deltas"):
                for file in partner.call("GET", f"{feeds}/{listing}")["files"][:2]:
                    address = urlsplit(file["url"])
                    content = partner.exchange(Request("GET", f"{address.path}?{address.query}"))
                    expect("the size of a feed's file", len(content), file["bytes"])
            for n in self.some(5):
                partner.call("GET", f"{feeds}/realtime?id={product_id(n)}")

    def catalog_chores(self) -> list[Chore]:
        often = [self.write_changes, self.read, self.subscribe]
        return [self.churn, *often, self.fail_and_replay, *often, self.fetch_feeds]


class RebuiltShop(Shop):
    """Every third day it loads a new snapshot, switches to it, and deletes the old one."""

    def rebuild(self) -> None:
        if self.day % 3:
            return
        call = self.client.call
        old = self.snapshot
        new = call("POST", SNAPSHOTS, {"name": "new", "type": "product", "collections": old["collections"]})
        self.load(self.live, f"?snapshotId={new['id']}")
        self.write_changes()
        call("POST", f"{SNAPSHOTS}/{new['id']}/complete")
        self.snapshot = call("POST", f"{SNAPSHOTS}/{new['id']}/activate")
        call("DELETE", f"{SNAPSHOTS}/{old['id']}")

    def chores(self) -> list[Chore]:
        return [*self.catalog_chores(), self.rebuild]


class LearningShop(Shop):
    """It has signals, and one snapshot for life, so that no rebuild sweeps up after it."""

    def signal(self) -> Record:
        pick = self.chance.randrange
        params = {
            "user_id": f"u{self.day * 20 + pick(200)}",
            "query": f"words {self.day * 10 + pick(100)}",
            "doc_id": product_id(self.chance.choice(self.live[-500:])),
        }
        return {"id": secrets.token_hex(16), "type": self.chance.choice(TYPES), "params": params}

    def send_signals(self) -> None:
        for _ in range(10):
            reply = self.client.send(Request("POST", SIGNALS, json_lines(self.signal() for _ in range(100))))
            expect("the signals that were taken", reply["counts"]["changed"], 100)
        for path in ("trending", f"items-for-item?id={product_id(self.live[-300])}"):
            self.client.call("GET", f"/recommend/v1/default/{path}")

    def sql(self, text: str) -> Any:
        return self.client.send(Request("POST", f"{SIGNALS}/sql", encode({"sql": text}).encode()))["rows"]

    def analyse(self) -> None:
        """One of these a day, since each takes a process or several."""
        call = self.client.call
        turn = self.day % 6
        if turn == 0:
            call("PUT", f"{SIGNALS}/jobs/clicks", {"sql": DAILY_CLICKS, "schedule": "3d"})
        elif turn == 2:
            expect("signals in SQL", self.sql("SELECT count(*) > 0 FROM signals"), [[True]])
        elif turn == 3:
            call("GET", f"{SIGNALS}/reports/top-queries")
        elif turn == 5:
            call("DELETE", f"{SIGNALS}/users/u{self.day * 20}")

    def chores(self) -> list[Chore]:
        return [self.send_signals, *self.catalog_chores(), self.analyse]
