"""A Skua with a sink that writes to an outside service."""

import dataclasses
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from bench import report
from bench.client import Request, expect
from bench.engines.base import Launch
from bench.engines.skua import PROPERTIES, Skua
from bench.icecat import Record
from bench.measure import percentile, seconds, single_changes
from bench.report import figure
from bench.workload import product_id, spread


class MirroredSkua(Skua):
    def __init__(self, sink: str, url: str) -> None:
        super().__init__()
        self.sink = sink
        self.url = url

    def launch(self) -> Launch:
        config = self.folder / "skua.yaml"
        config.write_text(f"{self.sink}: {{url: '{self.url}'}}\n")
        launch = super().launch()
        return dataclasses.replace(launch, command=[*launch.command, "--config", str(config)])

    def create(self, stores: int = 0, properties: Mapping[str, Record] = PROPERTIES) -> None:
        # Or `wait=all` would time its Parquet files too.
        self.client.call("POST", "/control/v1/default/sinks/storage/pause")
        super().create(stores, properties)

    def steer(self, action: str) -> dict[str, object]:
        return dict(self.client.call("POST", f"/control/v1/default/sinks/{self.sink}/{action}"))

    def verify_seconds(self) -> float:
        return seconds(lambda: expect("differences", self.steer("verify")["differences"], []))

    def write_through(self, request: Request) -> None:
        """Returns once the sink has it, and so all writes before it."""
        waiting = dataclasses.replace(request, path=request.path + "?wait=all")
        while self.sink in (reply := self.client.send(waiting)).get("behind", []):
            sinks = self.client.call("GET", "/control/v1/default/sinks")["sinks"]
            expect("its state", [sink["state"] for sink in sinks if sink["name"] == self.sink], ["running"])
        expect("rejected records", reply["errors"], [])

    def sink_seconds(self, requests: Sequence[Request], settle: Callable[[], object] = lambda: None) -> float:
        """The sink is paused during ingest and `settle`, so that it then has the machine to itself."""
        self.steer("pause")
        self.write(requests)
        settle()
        began = time.perf_counter()
        self.steer("resume")
        self.write_through(self.patch([{"id": product_id(0)}]))
        return time.perf_counter() - began

    def single_change_millis(self, products: int, changes: int) -> list[float]:
        """Sets the stock of some products to 1000, one at a time."""
        millis = []
        for n in spread(products, changes):
            request = self.patch([{"id": product_id(n), "stock": 1000}])
            began = time.perf_counter()
            self.write_through(request)
            millis.append(1000 * (time.perf_counter() - began))
        return millis


@dataclasses.dataclass(frozen=True)
class SinkRun:
    products: int
    # For each kind of write, the rate of the sink and the rate by hand.
    rates: dict[str, list[float]]
    single_millis: list[float]
    verify_seconds: float

    def show(
        self, unit: str, until: str, least_share: float | None = None, most_millis: int | None = None
    ) -> None:
        rows = [[f"{unit} a second", "Sink", "By hand", "Share"]]
        for name, (sink, by_hand) in self.rates.items():
            rows.append([name, figure(sink), figure(by_hand), report.share(sink / by_hand, least_share)])
        print(f"{self.products:,} products, on {report.machine()}\n\n{report.table(rows)}\n")
        print(single_changes(self.single_millis, until, most_millis))
        print(f"verify took {figure(self.verify_seconds)} s.")

    def finish(self, file: Path | None) -> int:
        p99 = percentile(self.single_millis, 99)
        return report.finish(file, [], products=self.products, rates=self.rates, p99_millis=p99)
