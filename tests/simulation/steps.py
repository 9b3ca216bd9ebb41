"""What a seed may ask of the server, and what each request means for the model."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from random import Random
from typing import Any

from bench.client import BenchError
from tests.simulation.model import Item, Model, Standby, Write
from tests.simulation.server import Api, ViolationError

INGEST = "/streaming-ingest/v1/default"
COLLECTIONS = "/streaming-property/v1/default/collections"
SNAPSHOTS = "/streaming-snapshot/v1/default/snapshots"
REPLAYS = "/batches/v1/default/replays"
SIGNALS = "/signals/v1/default"
PARTNER = "/partners/v1/default/acme"
HOUR = 3600

# Live writes create and delete the first kind, only rebuilds the second, and the third get failed records.
COMMON, REBUILT, FRAGILE = ([f"{kind}{number}" for number in range(8)] for kind in "pnr")


@dataclass(frozen=True)
class Step:
    kind: str
    # Safe to repeat. It returns once the server has acknowledged the step.
    send: Callable[[Api], object]
    apply: Callable[[Model], object] = lambda _: None
    detail: object = ""


def snapshots_by_name(api: Api) -> dict[str, Any]:
    return {snapshot["name"]: snapshot for snapshot in api.get(SNAPSHOTS)["snapshots"]}


def run_job(api: Api, job: str) -> None:
    api.call("POST", f"/control/v1/default/jobs/{job}/run")


def signal(key: str, user: str, day: int = 1) -> Item:
    return {"id": key, "type": "click", "timestamp": f"2020-01-0{day}", "user_id": user, "doc_id": "r0"}


class Steps:
    def __init__(self, random: Random, model: Model, now: Callable[[], float]) -> None:
        self._random = random
        self._model = model
        self._now = now
        self._serial = 1
        self._collections: dict[str, str] = {}

    def set_up(self, api: Api) -> None:
        for item_type in ("region", "product", "category"):
            made = api.call("POST", COLLECTIONS, {"name": item_type, "itemType": item_type})["id"]
            api.call("POST", f"{COLLECTIONS}/{made}/publish")
            self._collections[item_type] = made
        places = {"region": self._collections.pop("region")}
        for name, kind, collections in ("places", "place", places), ("first", "product", self._collections):
            made = api.call("POST", SNAPSHOTS, {"name": name, "type": kind, "collections": collections})["id"]
            for move in "complete", "activate?force=true":
                api.call("POST", f"{SNAPSHOTS}/{made}/{move}")
        api.write("PUT", f"{INGEST}/region", [{"id": "north"}])
        mapping = {"mappings": [{"source": "price.amount", "destination": "price"}]}
        api.call("PUT", "/mappings/v1/default/fix", mapping)
        api.call("PUT", PARTNER, {"categories": ["a"]})
        for step in (
            self._live("put", "category", "PUT", [{"id": key, "name": key} for key in "abc"]),
            self._live("put", "product", "PUT", [self._product(key) for key in COMMON + FRAGILE]),
        ):
            step.send(api)
            step.apply(self._model)

    def choose(self) -> Step:
        weights: dict[Callable[[], Step], float] = {
            self.put: 14,
            self._patch: 14,
            self._delete: 4,
            self._move_category: 3,
            self._reject: 8,
            self._replay: 4,
            self._rebuild: 22,
            self.post_signals: 8,
            self._erase: 0.3,
            self._job: 12,
            self._entitle: 2,
            self._define: 2,
            self.add_site: 0.5,
        }
        return self._random.choices(list(weights), list(weights.values()))[0]()

    def _next(self) -> int:
        """Each value is written once, so no older one can pass for it."""
        self._serial += 1
        return self._serial

    def _some(self, keys: list[str]) -> list[str]:
        return self._random.sample(keys, min(len(keys), self._random.randint(1, 4)))

    def _existing(self, keys: list[str]) -> list[str]:
        return [key for key in keys if ("product", key) in self._model.catalog]

    def _offer(self) -> Item:
        return {"region": {"north": {"properties": {"price": self._next()}}}}

    def _product(self, key: str) -> Item:
        random = self._random
        item = {"id": key, "name": f"item {self._next()}", "price": self._next(), "stock": self._next()}
        item |= {"categories": [random.choice("abc")], "overrides": self._offer()}
        if random.random() < 0.3:
            end = datetime.fromtimestamp(int(self._now()) + random.choice([0.5, 12.5]) * HOUR, UTC)
            item |= {"sale_price": 1, "sale_end": f"{end:%FT%TZ}"}
        if random.random() < 0.1:
            item["description"] = f"word{self._next()} " * 3000
        return item | {name: self._next() for name in self._model.properties[-1:]}

    def _live(self, kind: str, item_type: str, method: str, records: list[Item]) -> Step:
        key = str(self._next())
        return Step(
            kind,
            lambda api: api.write(method, f"{INGEST}/{item_type}", records, key),
            lambda model: model.write(*(Write(item_type, method, record) for record in records)),
            [record["id"] for record in records],
        )

    def put(self) -> Step:
        return self._live("put", "product", "PUT", [self._product(key) for key in self._some(COMMON)])

    def _patch(self) -> Step:
        def change() -> Item:
            return self._random.choice(
                [{"price": self._next()}, {"stock": self._next()}, {"overrides": self._offer()}]
            )

        keys = self._some(self._existing(COMMON + FRAGILE))
        return self._live("patch", "product", "PATCH", [{"id": key, **change()} for key in keys])

    def _delete(self) -> Step:
        return self._live("delete", "product", "PUT", [{"id": self._random.choice(COMMON), "_delete": True}])

    def _move_category(self) -> Step:
        record = {"id": "c", "name": f"c{self._next()}", "parent_id": self._random.choice("ab")}
        return self._live("move a category", "category", "PUT", [record])

    def _reject(self) -> Step:
        prices = {
            key: self._next() for key in self._some([k for k in FRAGILE if k not in self._model.failed])
        }
        if not prices:
            return self._replay()
        records = [{"id": key, "price": {"amount": price}} for key, price in prices.items()]
        key = str(self._next())
        return Step(
            "rejected batch",
            lambda api: api.write("PATCH", f"{INGEST}/product", records, key, len(records)),
            lambda model: model.failed.update(prices),
            prices,
        )

    def _replay(self) -> Step:
        def send(api: Api) -> None:
            if not any(replay["state"] == "running" for replay in api.get(REPLAYS)["replays"]):
                api.call("POST", REPLAYS, {"mapping": "fix"})
            run_job(api, "batches.replay")
            replays = api.get(REPLAYS)["replays"]
            if any(replay["state"] == "failed" or replay["counts"]["rejected"] for replay in replays):
                raise ViolationError(f"a replay failed: {replays}")
            if any(replay["state"] == "running" for replay in replays):
                raise BenchError(f"a replay is running: {replays}")

        return Step("replay", send, Model.replay) if self._model.failed else self._reject()

    def _rebuild(self) -> Step:
        standby = self._model.standby
        if standby is None:
            # Whether an older failed record yields to a copy is not for this model to say.
            return self._replay() if self._model.failed else self.copy_snapshot()
        is_detour = self._random.random() < 0.4
        if standby.state == "archive":
            return self._move(standby, "activate", "active") if is_detour else self._drop(standby)
        if is_detour:
            return self._load(standby)
        if standby.state == "creating":
            return self._move(standby, "complete", "complete")
        return self._move(standby, "activate", "active")

    def copy_snapshot(self) -> Step:
        name, source = f"build {self._next()}", self._model.active

        def send(api: Api) -> None:
            known = snapshots_by_name(api)
            if name not in known:
                body = {"name": name, "type": "product", "collections": self._collections}
                api.call("POST", SNAPSHOTS, body | {"from": known[source]["id"]})

        def apply(model: Model) -> None:
            model.standby = Standby(name, "creating", dict(model.catalog))

        return Step("copy a snapshot", send, apply, name)

    def _load(self, standby: Standby) -> Step:
        keys = REBUILT + [key for key in COMMON if ("product", key) in standby.catalog]
        records = [self._product(key) for key in self._some(keys)]

        def send(api: Api) -> None:
            snapshot = snapshots_by_name(api)[standby.name]["id"]
            api.write("PUT", f"{INGEST}/product?snapshotId={snapshot}", records)

        def apply(model: Model) -> None:
            assert model.standby is not None
            for record in records:
                Write("product", "PUT", record).apply(model.standby.catalog)

        return Step("load a snapshot", send, apply, [record["id"] for record in records])

    def _move(self, standby: Standby, action: str, state: str) -> Step:
        def send(api: Api) -> None:
            snapshot = snapshots_by_name(api)[standby.name]
            if snapshot["state"] != state:
                api.call(
                    "POST",
                    f"{SNAPSHOTS}/{snapshot['id']}/{action}" + ("?force=true" if state == "active" else ""),
                )

        kind = "roll back" if standby.state == "archive" else action
        return Step(kind, send, lambda model: model.move_standby(state), standby.name)

    def _drop(self, standby: Standby) -> Step:
        def send(api: Api) -> None:
            if snapshot := snapshots_by_name(api).get(standby.name):
                api.call("DELETE", f"{SNAPSHOTS}/{snapshot['id']}")

        return Step("delete a snapshot", send, lambda model: setattr(model, "standby", None), standby.name)

    def post_signals(self) -> Step:
        users = {f"s{self._next()}": self._random.choice("uvw") for _ in range(3)}
        records = [signal(key, user, self._random.randint(1, 2)) for key, user in users.items()]
        path = SIGNALS + ("?wait=all" if self._random.random() < 0.1 else "")
        return Step(
            "signals",
            lambda api: api.write("POST", path, records),
            lambda model: model.signals.update(users),
            users,
        )

    def _erase(self) -> Step:
        return Step(
            "erase a user",
            lambda api: api.call("DELETE", f"{SIGNALS}/users/u"),
            lambda model: model.erase("u"),
        )

    def _job(self) -> Step:
        weights = {"feeds.delta": 8, "feeds.snapshot": 4, "feeds.expire": 3, "batches.archive": 8}
        weights |= {"signals.compact": 2, "signals.aggregate": 1, "quality.check": 2, "quality.reconcile": 2}
        job = self._random.choices(list(weights), list(weights.values()))[0]
        return Step(job, lambda api: run_job(api, job))

    def _entitle(self) -> Step:
        category = self._random.choice("ab")
        return Step(
            "entitle",
            lambda api: api.call("PUT", PARTNER, {"categories": [category]}),
            lambda model: setattr(model, "entitlement", category),
            category,
        )

    def _define(self) -> Step:
        name = f"extra{self._next()}"
        path = f"{COLLECTIONS}/{self._collections['product']}/properties/{name}"
        return Step(
            "define",
            lambda api: api.call("PUT", path, {"type": "integer"}),
            lambda model: model.properties.append(name),
        )

    def add_site(self) -> Step:
        name = f"site{self._next()}"
        return Step(
            "add a site",
            lambda api: api.call("PUT", f"/sites/v1/{name}"),
            lambda model: model.sites.add(name),
        )
