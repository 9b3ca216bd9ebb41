"""Times a partner's side: `skua feed pull`, and downloads by signed URL from the local store or MinIO."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from bench import report
from bench.client import HOST, BenchError, expect
from bench.engines.skua import PROGRAM, Skua, overrides
from bench.icecat import Record
from bench.minio import skua_on_minio
from bench.report import at_least, figure
from bench.workload import batches, product_id, spread

Figures = dict[str, float]

STORES = 50
CHANGES = 1000


def product(n: int) -> Record:
    offers = {
        store: {"price": (n * 31 + store * 17) % 9973, "stock": (n + store) % 40} for store in range(STORES)
    }
    return {"id": product_id(n), "name": f"Product {n}", "price": 10_000, "overrides": overrides(offers)}


def pull(skua: Skua, partner: Record, folder: Path, *options: str) -> tuple[float, float, Any]:
    """Seconds, the client's peak memory in MB, and what it reports."""
    environment = {
        "SKUA_URL": f"http://{HOST}:{skua.client.port}",
        "SKUA_CLIENT_ID": partner["clientId"],
        "SKUA_CLIENT_SECRET": partner["clientSecret"],
    }
    command = ["/usr/bin/time", "-f", "%M", str(PROGRAM), "feed", "pull", str(folder), "--json", *options]
    began = time.perf_counter()
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - began
    if result.returncode != 0:
        raise BenchError(f"the pull ended with {result.returncode}: {result.stderr[-600:]}")
    return seconds, int(result.stderr.split()[-1]) * 1024 / 1e6, json.loads(result.stdout)


def measure(products: int, on_minio: bool) -> Figures:
    figures: Figures = {}
    lines = {"products": products, "price-availability": products * (STORES + 1)}
    with skua_on_minio() if on_minio else Skua() as skua:
        skua.create(STORES)
        skua.write([skua.put(batch) for batch in batches(map(product, range(products)))])
        partner = skua.client.call("PUT", "/partners/v1/default/acme", {"categories": ["*"]})
        skua.client.call("POST", "/control/v1/default/jobs/feeds.snapshot/run")
        copy = skua.folder / "copy"

        seconds, _, done = pull(skua, partner, skua.folder / "files", "--files-only")
        figures["Files, MB"] = done["bytes"] / 1e6
        figures["Download and verify them, s"] = seconds
        figures["First pull, with the merged files, s"], _, done = pull(skua, partner, copy)
        expect("the lines", done["lines"], lines)
        figures["Pull with nothing new, s"], _, done = pull(skua, partner, copy)
        expect("the bytes downloaded again", done["bytes"], 0)

        changed = [product_id(n) for n in spread(products, CHANGES)]
        skua.write_one(skua.patch_offers([(each, {0: {"price": 123456}}) for each in changed]))
        skua.client.call("POST", "/control/v1/default/jobs/feeds.delta/run")
        seconds, memory, done = pull(skua, partner, copy)
        expect("the lines", done["lines"], lines)
        with (copy / "price-availability.jsonl").open("rb") as merged:
            expect("the new prices", sum(b'"price":123456,' in line for line in merged), len(changed))
        figures[f"Pull after up to {CHANGES:,} price changes, s"] = seconds
        figures["Its memory, MB"] = memory
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench pull", description=__doc__)
    add = parser.add_argument
    add("--products", nargs="+", type=at_least(1), default=[1000, 200_000], help="default: %(default)s")
    add("--minio", action="store_true", help="keep the files in a MinIO, not in a folder")
    add("--json", type=Path, metavar="FILE", help="also save the figures")
    options = parser.parse_args()
    try:
        results = {count: measure(count, options.minio) for count in options.products}
    except BenchError as error:
        return report.finish(options.json, [str(error)])
    labels = next(iter(results.values()))
    rows = [[label, *(figure(figures[label]) for figures in results.values())] for label in labels]
    print(f"On {report.machine()}\n")
    print(report.table([[f"Products, each in {STORES} stores", *(f"{n:,}" for n in results)], *rows]))
    return report.finish(options.json, [], results=results)


if __name__ == "__main__":
    sys.exit(main())
