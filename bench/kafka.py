"""Times the Kafka sink and a Kafka source, with one broker on loopback."""

import argparse
import dataclasses
import json
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench import report
from bench.client import HOST, BenchError, Request, expect
from bench.engines.base import Launch
from bench.engines.skua import Skua, find
from bench.icecat import ROOT
from bench.measure import seconds
from bench.report import at_least, figure
from bench.workload import Band, Workload, batches

SINK = "/control/v1/default/sinks/kafka"
PATIENCE_SECONDS = 300


def free_port() -> int:
    with socket.create_server((HOST, 0)) as free:
        return int(free.getsockname()[1])


def until(what: str, is_done: Callable[[], bool], pause: float = 0.02) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise BenchError(f"gave up waiting for {what}")
        time.sleep(pause)


@contextmanager
def broker(parent: str | None = None) -> Iterator[str]:
    """Gives its address. Its folder is made in `parent`."""
    port = free_port()
    with TemporaryDirectory(prefix="skua-bench-", dir=parent) as folder, Path(folder, "log").open("w") as log:
        command = [str(ROOT / "scripts/kafka"), folder, str(port), str(free_port())]
        with subprocess.Popen(command, stdout=log, stderr=log) as process:

            def is_listening() -> bool:
                if process.poll() is not None:
                    raise BenchError("Kafka ended: " + Path(log.name).read_text()[-2000:])
                with socket.socket() as probe:
                    return probe.connect_ex((HOST, port)) == 0

            try:
                until("Kafka", is_listening, 0.1)
                yield f"{HOST}:{port}"
            finally:
                process.kill()


class ConfiguredSkua(Skua):
    """With a `role` it is a node of a cluster."""

    def __init__(self, config: dict[str, Any], role: str | None = None, token: str | None = None) -> None:
        super().__init__()
        self.token = token or self.token
        self.address = f"{HOST}:{free_port()}"
        node = {"cluster": {"role": role, "advertise": f"http://{self.address}"}} if role else {}
        self.config = config | node

    def launch(self) -> Launch:
        config = self.folder / "skua.yaml"
        config.write_text(json.dumps(self.config))
        launch = super().launch()
        command = [*launch.command[:-1], self.address, "--config", str(config)]
        return dataclasses.replace(launch, command=command)

    def count(self, band: int) -> int:
        return int(self.client.send(find(filter=f"stock:[{band:d} TO {band + 99}]", rows=0))["numFound"])

    def sink_lag(self) -> int:
        sinks = self.client.call("GET", "/control/v1/default/sinks")["sinks"]
        return int(next(sink for sink in sinks if sink["name"] == "kafka")["lag"]["items"])


@dataclasses.dataclass(frozen=True)
class Bodies:
    products: int
    load: Sequence[Request]
    patch: Sequence[Request]


def ingest_rates(skua: ConfiguredSkua, bodies: Bodies) -> list[float]:
    skua.create()
    rates = []
    for band, requests in [(Band.LOADED, bodies.load), (Band.PATCHED, bodies.patch)]:
        rates.append(bodies.products / seconds(partial(skua.write, requests)))
        expect("the products that a search finds", skua.count(band), bodies.products)
    return rates


def sink_rate(skua: ConfiguredSkua, bodies: Bodies) -> float:
    """It is paused during ingest, so that it has the machine to itself."""
    skua.create()
    skua.client.call("POST", f"{SINK}/pause")
    skua.write(bodies.load)
    until("the sink's lag", lambda: skua.sink_lag() == bodies.products)
    skua.client.call("POST", f"{SINK}/resume")
    return bodies.products / seconds(lambda: until("the sink", lambda: skua.sink_lag() == 0))


def source_rate(skua: ConfiguredSkua, products: int) -> float:
    """Its topic holds another server's deltas. It waits for the mapping, which starts the clock."""
    skua.create()
    names = ["name", "description", "brand", "price", "stock"]
    rules = [{"source": f"changes.{name}", "destination": name} for name in names]
    skua.client.call("PUT", "/mappings/v1/default/deltas", {"mappings": rules, "passThrough": False})

    def received() -> int:
        return int(skua.client.call("GET", "/control/v1/default/sources")["sources"][0]["counts"]["received"])

    until("the source's first batch", lambda: received() > 0, 0.001)
    left = products - received()
    taken = seconds(lambda: until("the source", lambda: skua.count(Band.LOADED) == products))
    until("the source's count", lambda: received() >= products)
    expect("the messages received", received(), products)
    return left / taken


def measure(brokers: str, bodies: Bodies) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    with ConfiguredSkua({}) as skua:
        figures["alone"] = ingest_rates(skua, bodies)
    with ConfiguredSkua({"kafka": {"brokers": brokers, "out_topic": "deltas"}}) as skua:
        figures["sink"] = sink_rate(skua, bodies)
    source = {"topic": "deltas", "target": {"itemType": "product"}, "mapping": "deltas"}
    with ConfiguredSkua({"kafka": {"brokers": brokers, "out_topic": "none", "sources": [source]}}) as skua:
        figures["source"] = source_rate(skua, bodies.products)
    with ConfiguredSkua({"kafka": {"brokers": brokers}}) as skua:
        figures["publishing"] = ingest_rates(skua, bodies)
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench kafka", description=__doc__)
    parser.add_argument("--products", type=at_least(1000), default=200_000, help="default: %(default)s")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save the figures")
    options = parser.parse_args()
    try:
        work, maker, numbers = Workload(), Skua(), range(options.products)
        bodies = Bodies(
            options.products,
            [maker.put(batch) for batch in batches(map(work.product, numbers))],
            [maker.patch(batch) for batch in batches(work.patch(n, Band.PATCHED) for n in numbers)],
        )
        with broker() as brokers:
            figures = measure(brokers, bodies)
    except BenchError as error:
        return report.finish(options.json, [str(error)])

    rows = [
        ["Products a second", "Load", "Patch"],
        ["Ingest, without Kafka", *map(figure, figures["alone"])],
        ["Ingest, while the sink publishes", *map(figure, figures["publishing"])],
        ["The sink alone", figure(figures["sink"]), ""],
        ["A source, through a mapping", figure(figures["source"]), ""],
    ]
    print(f"{options.products:,} products, on {report.machine()}\n\n{report.table(rows)}")
    return report.finish(options.json, [], products=options.products, **figures)


if __name__ == "__main__":
    sys.exit(main())
