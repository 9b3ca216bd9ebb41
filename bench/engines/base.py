"""What the benchmarks need from an engine, and the life of its process."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Self

from bench.client import BenchError, Client, Request
from bench.icecat import Record
from bench.workload import store_id

FACETS = ("brand", "colour")
FACET_VALUES = 10
START_SECONDS = 600

# A product's id, and its price and stock by store.
Offers = tuple[str, Mapping[int, Record]]


@dataclass(frozen=True)
class Query:
    text: str = ""
    # False leaves it to the engine whether a hit needs every word.
    all_words: bool = True
    # The store whose price and stock count.
    store: int | None = None
    min_stock: int | None = None


@dataclass(frozen=True)
class Found:
    total: int
    docs: list[Record]
    # For each facet, the counts by value.
    facets: dict[str, dict[str, int]]


@dataclass(frozen=True)
class Launch:
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    user: int | None = None


class Engine(ABC):
    """A server on loopback with a folder of its own. Both last as long as the `with` block."""

    name: ClassVar[str]
    needs_warming: ClassVar[bool] = False

    folder: Path
    client: Client
    _process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        # By default SIGTERM would end Python at once, and leave the server running.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        self.folder = Path(tempfile.mkdtemp(prefix="skua-bench-"))
        try:
            self.start()
            self.wait_for("answer", self.healthy)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        """Returns once the server's port is known."""
        launch = self.launch()
        with (self.folder / "output.log").open("ab") as log:
            self._process = subprocess.Popen(
                launch.command,
                env={"PATH": "/usr/bin:/bin", **launch.environment},
                cwd=self.folder,
                user=launch.user,
                group=launch.user,
                extra_groups=None if launch.user is None else [],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.wait_for("listen", lambda: self.port() is not None)
        self.client = Client(self.port() or 0, self.headers())

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def wait_for(self, what: str, ready: Callable[[], bool]) -> None:
        """Polls until `ready`, which may fail in the meantime."""
        began = time.monotonic()
        last_error = None
        while self._process and self._process.poll() is None and time.monotonic() < began + START_SECONDS:
            try:
                if ready():
                    return
            except BenchError as error:
                last_error = error
            time.sleep(0.002 + (time.monotonic() - began) / 100)
        output = (self.folder / "output.log").read_text(errors="replace")[-3000:]
        raise BenchError(f"{self.name} did not {what} ({last_error}). Its output ends:\n{output}")

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    def resident_mb(self, label: str = "VmRSS:") -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition(label)[2].split()[0]) * 1024 / 1e6

    def peak_mb(self) -> float:
        return self.resident_mb("VmHWM:")

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def headers(self) -> dict[str, str]:
        return {}

    @abstractmethod
    def launch(self) -> Launch:
        """Readies the folder for a start, keeping any data in it."""

    @abstractmethod
    def port(self) -> int | None: ...

    @abstractmethod
    def healthy(self) -> bool: ...

    @abstractmethod
    def create(self, stores: int = 0) -> None:
        """Makes an empty catalog with that many stores, in place of any earlier one."""

    @abstractmethod
    def put(self, products: Sequence[Record]) -> Request: ...

    def resend(self, products: Sequence[Record]) -> Request:
        """For whole products that are probably unchanged."""
        return self.put(products)

    @abstractmethod
    def patch(self, patches: Sequence[Record]) -> Request: ...

    def patch_offers(self, offers: Sequence[Offers]) -> Request:
        """The peers have no offers, so each store gets fields of its own in the product."""
        return self.patch([{"id": product} | store_fields(by_store) for product, by_store in offers])

    @abstractmethod
    def write(self, requests: Sequence[Request]) -> None:
        """Sends batches over two connections, and returns when all of them are durable and searchable."""

    @abstractmethod
    def write_one(self, request: Request) -> None:
        """The same for one small batch, by the engine's quickest way."""

    @abstractmethod
    def search_request(self, query: Query) -> Request:
        """Asks for the top 20, an exact count and the facets."""

    @abstractmethod
    def search(self, query: Query) -> Found:
        """The docs have the price and stock of the query's store."""


def port_in(file: Path) -> int | None:
    """The port of the address that a server has written to a file."""
    port = file.read_text().strip().rpartition(":")[2] if file.exists() else ""
    return int(port) if port.isdigit() else None


def store_field(name: str, store: int | None) -> str:
    return name if store is None else f"{name}_{store_id(store)}"


def offer_fields(stores: int) -> list[str]:
    """The names of price and stock, for the product itself and for each store."""
    return [store_field(name, store) for store in [None, *range(stores)] for name in ("price", "stock")]


def store_fields(by_store: Mapping[int, Record]) -> Record:
    return {store_field(k, store): v for store, offer in by_store.items() for k, v in offer.items()}


def as_in_store(doc: Record, store: int | None) -> Record:
    return doc | {name: doc.get(store_field(name, store)) for name in ("price", "stock")}
