"""A server on a simulated machine, the model beside it, and the checks that hold one against the other."""

import copy
import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from bench.client import BenchError, Request
from tests.simulation import load, sinks
from tests.simulation.machine import Machine
from tests.simulation.model import Catalog, Model
from tests.simulation.server import DifferenceError, Server, ViolationError, expect_same, is_outage, patiently
from tests.simulation.steps import Step, Steps, snapshots_by_name

DERIVED = {"effective_price", "on_sale", "min_price", "max_price", "category_paths", "path", "available"}


def as_written(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {name: as_written(member) for name, member in value.items() if name not in DERIVED}


class World:
    def __init__(self, machine: Machine, server: Server, random: Random, counts: Counter[str]) -> None:
        self.machine, self.server, self.random, self.counts = machine, server, random, counts
        self.model = Model()
        self.steps = Steps(random, self.model, machine.now)
        self.load = load.Load(server, counts)
        self.story: list[str] = []
        # Copies in other services, by the sink's name.
        self.mirrors: dict[str, Callable[[], sinks.Products]] = {}
        # A step that was sent and not acknowledged.
        self.in_doubt: Step | None = None
        self._subscriber = sinks.Subscriber(counts)
        self._partner = sinks.Partner(counts)
        self._latest_time = machine.now()

    def note(self, event: str, detail: object = "") -> None:
        self.counts[event] += 1
        self.story.append(f"{event} {detail}")

    def set_up(self) -> None:
        self.steps.set_up(self.server.api)
        self._subscriber.copy(self.server.api)
        patiently(lambda: self._partner.pull(self.server.api))

    def shift_clock(self, seconds: int) -> None:
        self._latest_time = max(self._latest_time, self.machine.now())
        self.machine.controls.clock_shift_seconds += seconds

    def attempt(self, step: Step) -> BenchError | None:
        """Gives the outage, if the step met one. It is then in doubt."""
        self.note(f"step: {step.kind}", step.detail)
        try:
            step.send(self.server.api)
        except BenchError as error:
            if not is_outage(error):
                raise
            self.in_doubt = step
            self.note("steps cut short or refused", str(error)[:300])
            return error
        step.apply(self.model)
        return None

    def resolve(self) -> None:
        """Sends the step in doubt again, as a client would."""
        if step := self.in_doubt:
            patiently(lambda: step.send(self.server.api))
            step.apply(self.model)
            self.in_doubt = None

    def _stored(self, snapshot: str = "") -> Catalog:
        found = {kind: self.server.api.items(kind, snapshot) for kind in ("product", "category")}
        return {
            (kind, key): as_written(item)
            for kind, items in found.items()
            for key, item in items.items()
            if not key.startswith(load.PREFIX)
        }

    def check_store(self) -> None:
        """It has all that was acknowledged, and all or nothing of the step in doubt."""
        self.counts["checks: store"] += 1
        for pricer in self.load.pricers:
            patiently(partial(pricer.check, self.server.api))
        found, wanted = patiently(self._stored), self.model.catalog
        if self.in_doubt and found != wanted:
            later = copy.deepcopy(self.model)
            self.in_doubt.apply(later)
            self.counts["steps in doubt that had landed"] += 1
            # A replay commits batch by batch.
            is_stepwise = self.in_doubt.kind == "replay"
            wanted = later.catalog | {k: v for k, v in wanted.items() if is_stepwise and found.get(k) == v}
        expect_same("the store", found, wanted)

    def check_records(self) -> None:
        """All else that the model knows, with no step in doubt."""
        api, model = self.server.api, self.model
        snapshots = snapshots_by_name(api)
        states = {"places": "active", model.active: "active"}
        if model.standby:
            states[model.standby.name] = model.standby.state
        expect_same("the list of snapshots", {k: v["state"] for k, v in snapshots.items()}, states)
        if model.standby:
            found = self._stored(snapshots[model.standby.name]["id"])
            expect_same("the other snapshot", found, model.standby.catalog)
        lines = map(json.loads, api.exchange(Request("GET", "/batches/v1/default/failed")).splitlines())
        failed = Counter((line["id"], line["price"]["amount"]) for line in lines)
        expect_same("the list of failed records", failed, Counter(model.failed.items()))
        sites = Counter(site["name"] for site in api.get("/sites/v1")["sites"])
        expect_same("the list of sites", sites, Counter(model.sites))

    def _products(self) -> sinks.Products:
        """From the store, if its sales agree with the clock. Going back need not start one again."""
        products = self.server.api.items("product")
        now = self.machine.now()
        for key, item in products.items():
            end = datetime.fromisoformat(item["sale_end"]).timestamp() if "sale_end" in item else 0
            if end < now if item["on_sale"] else end > max(now, self._latest_time):
                raise DifferenceError(f"the sale of {key} is wrong at {now}: {item}")
        return sinks.essence(products)

    def _converges(
        self,
        sink: str,
        read: Callable[[], Mapping[Any, Any]],
        share: Callable[[sinks.Products], Mapping[Any, Any]] = dict,
    ) -> None:
        def compare() -> None:
            wanted = share(self._products())
            expect_same(sink, read(), wanted)

        patiently(compare, DifferenceError)
        self.counts[f"checks: {sink}"] += 1

    def check_readers(self) -> None:
        api = self.server.api

        def entitled(products: sinks.Products) -> Mapping[Any, Any]:
            return sinks.feed_lines({k: v for k, v in products.items() if self.model.is_entitled(v)})

        self._converges("Find", lambda: sinks.in_find(api))
        self._converges("the subscriber's copy", lambda: self._subscriber.pull(api))
        self._converges("the partner's copy", lambda: self._partner.pull(api), entitled)

    def check_sinks(self) -> None:
        def in_storage() -> sinks.Products:
            products, signals = sinks.in_storage(self.server.api)
            shopper = self.load.shopper
            wanted = self.model.signals.keys() | shopper.acknowledged | (shopper.sent & signals.keys())
            expect_same("the table of signals", signals, Counter(wanted))
            self.counts["signals found exactly once"] += len(wanted)
            return products

        self._converges("storage", in_storage)
        for name, read in self.mirrors.items():
            self._converges(name, read)

    def check_own_verdicts(self) -> None:
        """The server's comparisons must agree with those here."""
        for sink in "find", "storage", *self.mirrors:
            verdict = patiently(
                partial(self.server.api.call, "POST", f"/control/v1/default/sinks/{sink}/verify")
            )
            if verdict["differing"]:
                raise ViolationError(f"verify finds a difference: {verdict}")
        self.counts["checks: verify"] += 1


@contextmanager
def new_world(
    seed: int,
    settings: Mapping[str, Any],
    counts: Counter[str],
    never_synced: str = "",
    is_real: bool = False,
) -> Iterator[World]:
    """A real one has a real disk, and nothing is preloaded. Its server is not started yet."""
    with tempfile.TemporaryDirectory(prefix="skua-simulation-", dir=None if is_real else "/dev/shm") as name:
        machine = Machine(Path(name), counts, never_synced)
        environment = {} if is_real else machine.environment
        with closing(Server(machine.disk / "data", Path(name), settings, environment)) as server:
            world = World(machine, server, Random(seed), counts)
            try:
                yield world
            except Exception as error:
                error.add_note("\n  ".join(["The last events:", *world.story[-40:]]))
                error.add_note("\n  ".join(["The server's last warnings:", *server.complaints()[-15:]]))
                raise
            counts["fsyncs recorded"] += machine.controls.syncs
