"""Clients that write beside a seed's own steps."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from bench.client import BenchError
from tests.simulation.server import Api, Server, ViolationError, is_outage
from tests.simulation.steps import INGEST, SIGNALS, signal

PREFIX = "load-"
BATCH = 10


class Pricer:
    """Gives all its products an ever higher price, in one batch."""

    def __init__(self, name: str) -> None:
        self._keys = [f"{PREFIX}{name}{number}" for number in range(BATCH)]
        self._sent = self._acknowledged = 0

    def write(self, api: Api) -> None:
        self._sent += 1
        item = {"name": "load", "price": self._sent, "stock": 1, "categories": ["a"]}
        api.write("PUT", f"{INGEST}/product", [{"id": key, **item} for key in self._keys])
        self._acknowledged = self._sent

    def check(self, api: Api) -> None:
        """It may be writing meanwhile."""
        acknowledged, products = self._acknowledged, api.items("product")
        prices = {products.get(key, {}).get("price", 0) for key in self._keys}
        if len(prices) > 1 or not acknowledged <= min(prices) <= self._sent:
            raise ViolationError(
                f"{self._keys[0]} and its batch cost {prices}, after {acknowledged} was acknowledged"
            )


class Shopper:
    def __init__(self) -> None:
        self.acknowledged: set[str] = set()
        self.sent: set[str] = set()

    def write(self, api: Api) -> None:
        key = f"{PREFIX}{len(self.sent)}"
        self.sent.add(key)
        api.write("POST", SIGNALS, [signal(key, "load")])
        self.acknowledged.add(key)


class Load:
    def __init__(self, server: Server, counts: Counter[str]) -> None:
        self.pricers = [Pricer("a"), Pricer("b")]
        self.shopper = Shopper()
        self._server = server
        self._counts = counts

    @contextmanager
    def running(self, writes_each: int) -> Iterator[threading.Semaphore]:
        """Gives a count of the writes that have been acknowledged."""
        stopped, acknowledged = threading.Event(), threading.Semaphore(0)

        def run(write: Callable[[Api], None]) -> Counter[str]:
            counts: Counter[str] = Counter()
            with closing(self._server.connect()) as api:
                while counts.total() < writes_each and not stopped.is_set():
                    try:
                        write(api)
                        acknowledged.release()
                        counts["background writes acknowledged"] += 1
                    except BenchError as error:
                        if not is_outage(error):
                            raise
                        counts["background writes cut short or refused"] += 1
                        if not error.status:
                            break
                        time.sleep(0.005)
            return counts

        writers = [*(pricer.write for pricer in self.pricers), self.shopper.write] if writes_each else []
        with ThreadPoolExecutor() as pool:
            clients = [pool.submit(run, write) for write in writers]
            try:
                yield acknowledged
            finally:
                stopped.set()
        for client in clients:
            self._counts.update(client.result())
