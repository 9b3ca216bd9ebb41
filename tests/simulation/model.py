"""What the server must hold, in plain dictionaries."""

from dataclasses import dataclass, field
from typing import Any

Item = dict[str, Any]
# By item type and id.
Catalog = dict[tuple[str, str], Item]


def merged(target: Any, patch: Any) -> Any:
    """JSON merge patch."""
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        result[name] = merged(result.get(name), value)
    return {name: value for name, value in result.items() if value is not None}


@dataclass(frozen=True)
class Write:
    item_type: str
    method: str
    record: Item

    def apply(self, catalog: Catalog) -> None:
        key = (self.item_type, self.record["id"])
        if self.record.get("_delete"):
            catalog.pop(key, None)
        else:
            catalog[key] = merged(catalog[key] if self.method == "PATCH" else {}, self.record)


@dataclass
class Standby:
    """The snapshot that is being built, or the one that was active last."""

    name: str
    state: str
    catalog: Catalog
    missed: list[Write] = field(default_factory=list)


@dataclass
class Model:
    active: str = "first"
    catalog: Catalog = field(default_factory=dict)
    standby: Standby | None = None
    # The price in each product's failed record, and the products whose price has been written since.
    failed: dict[str, int] = field(default_factory=dict)
    superseded: set[str] = field(default_factory=set)
    # The user of each signal, by its id.
    signals: dict[str, str] = field(default_factory=dict)
    properties: list[str] = field(default_factory=list)
    sites: set[str] = field(default_factory=lambda: {"default"})
    entitlement: str = "a"

    def write(self, *writes: Write) -> None:
        for write in writes:
            write.apply(self.catalog)
            if self.standby:
                self.standby.missed.append(write)
            if write.record["id"] in self.failed and "price" in write.record:
                self.superseded.add(write.record["id"])

    def replay(self) -> None:
        failed, self.failed = self.failed, {}
        for product in failed.keys() - self.superseded:
            self.write(Write("product", "PATCH", {"id": product, "price": failed[product]}))
        self.superseded.clear()

    def move_standby(self, state: str) -> None:
        standby = self.standby
        assert standby is not None
        standby.state = state
        if state == "active":
            for write in standby.missed:
                write.apply(standby.catalog)
            self.standby = Standby(self.active, "archive", self.catalog)
            self.active, self.catalog = standby.name, standby.catalog

    def erase(self, user: str) -> None:
        self.signals = {key: owner for key, owner in self.signals.items() if owner != user}

    def is_entitled(self, product: Item) -> bool:
        category = product["categories"][0]
        return self.entitlement in (category, self.catalog["category", category].get("parent_id"))
