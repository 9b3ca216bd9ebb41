"""Times the start of an ephemeral server, a backup under writes, a restore, a scrape, and what TLS costs."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from bench import report, wrk
from bench.client import HOST, BenchError, Client, Request, expect
from bench.engines.base import Launch, Query
from bench.engines.skua import PROGRAM, Skua
from bench.measure import seconds
from bench.report import at_least, figure
from bench.workload import Band, Workload, batches, model_number

Figures = dict[str, float]


def ephemeral_start() -> float:
    """The ms from starting the process until it has answered its first request."""
    with tempfile.TemporaryDirectory() as folder:
        command = [str(PROGRAM), "serve", "--ephemeral", "--listen", f"{HOST}:0"]
        began = time.perf_counter()
        with subprocess.Popen(
            command, env={"TMPDIR": folder}, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as server:
            try:
                assert server.stdout
                announced = json.loads(server.stdout.readline())
                headers = {"Authorization": f"Bearer {announced['token']}"}
                Client(urlsplit(announced["url"]).port or 0, headers).call("GET", "/sites/v1")
                taken = time.perf_counter() - began
            finally:
                server.terminate()
        expect("what the server left", list(Path(folder).iterdir()), [])
    return 1000 * taken


class Secured(Skua):
    """One that can be started again with TLS."""

    options: tuple[str, ...] = ()

    def launch(self) -> Launch:
        plain = super().launch()
        return Launch([*plain.command, *self.options], plain.environment)

    def restart_with_tls(self) -> None:
        pem, config = self.folder / "server.pem", self.folder / "skua.yaml"
        request = ["req", "-x509", "-noenc", "-subj", "/CN=bench", "-out", str(pem), "-keyout", str(pem)]
        subprocess.run(["openssl", *request], check=True, capture_output=True)
        config.write_text(json.dumps({"tls": {"cert": str(pem), "key": str(pem)}}))
        self.kill()
        self.options = ("--config", str(config))
        self.start()
        local = {"SKUA_DATA": str(self.data), "SKUA_ADMIN_TOKEN": self.token}
        subprocess.run([PROGRAM, "find"], env=local, check=True, capture_output=True)


def backup_and_restore(skua: Skua, work: Workload, count: int) -> Figures:
    file = skua.folder / "skua.tar.zst"
    waits: list[float] = []
    with ThreadPoolExecutor(1) as pool:
        backup = pool.submit(seconds, lambda: skua.command("backup", str(file)))
        while not backup.done():
            patch = skua.patch([work.patch(len(waits) % count, Band.PATCHED)])
            began = time.perf_counter()
            skua.client.send(patch)
            waits.append(1000 * (time.perf_counter() - began))
    with Skua() as copy:
        copy.kill()
        copy.data.rename(copy.folder / "unused")
        began = time.perf_counter()
        summary = json.loads(copy.command("restore", str(file), "--data", str(copy.data), "--json"))
        restoring = time.perf_counter() - began
        copy.start()
        copy.wait_for("answer", copy.healthy)
        expect("restored products", copy.search(Query()).total, count)
    return {
        "Backup, read back too, s": backup.result(),
        "Data in it, MB": summary["bytes"] / 1e6,
        "Its size, MB": file.stat().st_size / 1e6,
        "A write meanwhile, median, ms": statistics.median(waits),
        "The slowest write meanwhile, ms": max(waits),
        "Restore, s": restoring,
    }


def on_a_catalog(count: int, duration: int) -> Figures:
    work = Workload()
    with Secured() as skua:
        skua.create()
        skua.write([skua.put(batch) for batch in batches(map(work.product, range(count)))])
        figures = backup_and_restore(skua, work, count)
        scrapes = [seconds(lambda: skua.client.exchange(Request("GET", "/metrics"))) for _ in range(50)]
        figures["A scrape, median, ms"] = 1000 * statistics.median(scrapes)
        searches = [skua.search_request(Query(model_number(n))) for n in range(min(count, 1000))]
        figures["Searches a second, HTTP"] = wrk.replay(skua.client, searches, 4, duration).per_second
        skua.restart_with_tls()
        secured = wrk.replay(skua.client, searches, 4, duration, "https")
        return figures | {"Searches a second, HTTPS": secured.per_second}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench operations", description=__doc__)
    add = parser.add_argument
    add("--starts", type=at_least(1), default=50, help="default: %(default)s")
    add("--products", type=at_least(4), default=200_000, help="default: %(default)s")
    add("--seconds", type=at_least(1), default=5, help="default: %(default)s")
    add("--json", type=Path, metavar="FILE", help="also save the figures")
    options = parser.parse_args()
    try:
        starts = [ephemeral_start() for _ in range(options.starts)]
        figures = {"Ephemeral start, median, ms": statistics.median(starts), "The slowest, ms": max(starts)}
        figures |= on_a_catalog(options.products, options.seconds)
    except BenchError as error:
        return report.finish(options.json, [str(error)])
    rows = [[label, figure(value)] for label, value in figures.items()]
    print(report.table([[report.machine(), ""], *rows]))
    return report.finish(options.json, [], results=figures)


if __name__ == "__main__":
    sys.exit(main())
