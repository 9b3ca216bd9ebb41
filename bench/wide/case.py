"""What the wide cases have in common."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from bench import wrk
from bench.client import Request
from bench.engines.skua import Skua
from bench.measure import observed, timed_write
from bench.phases import SEARCH_CONNECTIONS
from bench.report import figure, progress
from bench.workload import Workload

# Longer than the default time between checkpoints.
SETTLE_SECONDS = 7


@dataclass(frozen=True)
class Trial:
    """The settings of one column of the table, and the figures in it so far."""

    workload: Workload
    products: int
    stores: int
    offers_per_product: int
    seconds: int
    profiles: Path | None
    figures: dict[str, float] = field(default_factory=dict)

    def record(self, label: str, value: float) -> None:
        self.figures[label] = value
        progress(f"  {label}: {figure(value)}")

    def write(self, skua: Skua, name: str, requests: Iterable[Request]) -> float:
        """The seconds until all are searchable."""
        with observed(skua, file_name(name), self.profiles):
            return timed_write(skua, requests)

    def replay(
        self, skua: Skua, name: str, requests: Iterable[Request], connections: int = SEARCH_CONNECTIONS
    ) -> wrk.Load:
        """Records the rate and the p99 of the requests, sent in a loop."""
        prebuilt = list(requests)
        with observed(skua, file_name(name), self.profiles):
            load = wrk.replay(skua.client, prebuilt, connections, self.seconds)
        self.record(f"{name}, a second", load.per_second)
        self.record(f"{name}, p99, ms", load.p99_ms)
        return load

    def record_size(self, skua: Skua, when: str) -> None:
        time.sleep(SETTLE_SECONDS)
        sizes = {file: file.stat().st_size / 1e6 for file in skua.data.rglob("*.db*")}
        log = sum(size for file, size in sizes.items() if file.name.startswith("log.db"))
        self.record(f"{when}: resident memory, MB", skua.resident_mb())
        self.record(f"{when}: the log on disk, MB", log)
        self.record(f"{when}: the rest on disk, MB", sum(sizes.values()) - log)


def file_name(label: str) -> str:
    return "-".join("".join(filter(str.isalnum, word)) for word in label.lower().split())
