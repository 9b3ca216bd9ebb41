"""One server with a shop's catalog, and the times taken on it."""

import itertools
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import shops
from bench.client import HOST, Request, encode, expect, json_lines
from bench.engines.skua import Skua
from bench.features.browser import Tab
from bench.icecat import Record
from bench.measure import seconds
from bench.report import figure, progress
from bench.workload import batches, product_id

# What only reads is done up to three times, unless that would take longer than this.
REPEAT_SECONDS = 1


def products(count: int) -> Iterator[Record]:
    """Best Buy's and the makeup, over and over under new ids."""
    originals = [shops.filled(record) for record in (*shops.makeup(), *shops.bestbuy())]
    # Interleaved, so that any count has both.
    originals.sort(key=lambda record: record["id"][::-1])
    for n, original in zip(range(count), itertools.cycle(originals)):
        yield original | {"id": product_id(n)}


class Trial:
    def __init__(self, skua: Skua, tab: Tab, size: int) -> None:
        self.skua = skua
        self.tab = tab
        # The number of products. All other data is in proportion.
        self.size = size
        self.seconds: dict[tuple[str, str], float] = {}

    def file(self, name: str, records: Iterator[Record]) -> Path:
        file = self.skua.folder / name
        file.parent.mkdir(exist_ok=True)
        with file.open("wb") as lines:
            lines.writelines(map(json_lines, batches(records)))
        return file

    def time(self, feature: str, interface: str, work: Callable[[], object], repeats: bool = False) -> None:
        times = [seconds(work)]
        while repeats and len(times) < 3 and sum(times) + times[-1] < REPEAT_SECONDS:
            times.append(seconds(work))
        self.seconds[feature, interface] = statistics.median_low(times)
        progress(f"  {feature}, {interface}: {figure(1000 * self.seconds[feature, interface])} ms")

    def http(self, feature: str, path: str, wanted: str, body: object = None, repeats: bool = True) -> None:
        """A GET, or with a body a POST. The reply must have the wanted text."""
        request = Request("GET", path) if body is None else Request("POST", path, encode(body).encode())
        self.skua.client.close()
        self.time(feature, "HTTP", lambda: has(self.skua.client.exchange(request).decode(), wanted), repeats)

    def cli(self, feature: str, arguments: list[str], wanted: str, repeats: bool = True) -> None:
        self.time(feature, "CLI", lambda: has(self.skua.command(*arguments), wanted), repeats)

    def console(self, feature: str, page: str, wanted: str) -> None:
        url = f"http://{HOST}:{self.skua.client.port}/console/default{page}"
        self.time(feature, "console", lambda: self.tab.load(url, wanted), repeats=True)
        self.tab.leave()


def has(text: str, wanted: str) -> None:
    if wanted not in text:
        expect("the answer", text, f"one with {wanted}")
