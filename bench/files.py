"""Times `skua import` and a dataflow on the same products as CSV and as JSON Lines."""

import argparse
import csv
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TextIO

from bench import icecat
from bench.client import HOST, BenchError, Request, expect
from bench.engines.skua import INGEST, PROGRAM, Skua, find

Row = dict[str, object]
COLUMNS = ("id", "name", "description", "brand", "price", "stock", "image_url")
FLOW = "/dataflows/v1/default/bench"


def rows(count: int, padding: int) -> Iterator[Row]:
    """Padding is words in a column that is not searched."""
    products = [icecat.to_product(record) for record in icecat.load()]
    for number in range(count):
        product = products[number % len(products)]
        row = {column: product.get(column) for column in COLUMNS} | {"id": f"P{number}"}
        if padding:
            words = f"{number}, {product['name']}. "
            row["notes"] = (words * (padding // len(words) + 1))[:padding].strip()
        yield row


def write_csv(out: TextIO, items: Iterator[Row]) -> None:
    first = next(items)
    writer = csv.DictWriter(out, list(first))
    writer.writeheader()
    writer.writerows(itertools.chain([first], items))


def write_lines(out: TextIO, items: Iterator[Row]) -> None:
    out.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in items)


def timed_dataflow(folder: Path, count: int) -> float:
    """Seconds until the last record is searchable, on a new server."""
    with Skua() as skua:
        began = time.perf_counter()
        definition = {"source": str(folder), "target": {"itemType": "product"}, "settle": "0s"}
        state = skua.client.call("PUT", FLOW, definition)["state"]
        while state in ("running", "waiting"):
            time.sleep(0.01)
            state = skua.client.call("GET", FLOW)["state"]
        expect("the dataflow's state", state, "done")
        skua.client.send(Request("PUT", INGEST + "/product?wait=find", b'{"id": "last"}'))
        seconds = time.perf_counter() - began
        expect("the products found", skua.client.send(find(rows=0))["numFound"], count + 1)
        return seconds


def timed_import(skua: Skua, path: Path, count: int) -> tuple[float, int]:
    """Seconds, and the client's peak memory in MB. GNU time keeps this process's memory out of the figure."""
    began = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", PROGRAM, "import", "--json", path],
        env={"SKUA_URL": f"http://{HOST}:{skua.client.port}", "SKUA_TOKEN": skua.token},
        capture_output=True,
        text=True,
        check=False,
    )
    seconds = time.perf_counter() - began
    if done.returncode != 0 or json.loads(done.stdout)["counts"]["received"] != count:
        raise BenchError(f"the import failed: {done.stdout[:500]} {done.stderr[:500]}")
    return seconds, int(done.stderr.split()[-1]) // 1024


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench files", description=__doc__)
    parser.add_argument("--products", type=int, default=200_000)
    parser.add_argument("--padding", type=int, default=0, help="bytes of text to add to each product")
    parser.add_argument("--only-import", action="store_true", help="leave out the dataflows")
    options = parser.parse_args()
    count = options.products
    writers: dict[str, Callable[[TextIO, Iterator[Row]], None]] = {
        "JSON Lines": write_lines,
        "CSV": write_csv,
    }
    for name, write in writers.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "products"
            with path.open("w", encoding="utf-8", newline="") as out:
                write(out, rows(count, options.padding))
            with Skua() as skua:
                new, memory = timed_import(skua, path, count)
                again, _ = timed_import(skua, path, count)
            megabytes = path.stat().st_size // 1_000_000
            print(f"{name}: {megabytes} MB, new {new:.2f} s, again {again:.2f} s, client {memory} MB")
            if not options.only_import:
                print(f"{name} by a dataflow: {timed_dataflow(Path(folder), count):.2f} s")
    if not options.only_import:
        with tempfile.TemporaryDirectory() as folder:
            files = min(1500, count // 100)
            items = rows(files * 100, options.padding)
            for number in range(files):
                with (Path(folder) / f"{number}.csv").open("w", encoding="utf-8", newline="") as out:
                    write_csv(out, itertools.islice(items, 100))
            print(f"{files} CSV files of 100 products: {timed_dataflow(Path(folder), files * 100):.2f} s")
    return 0


if __name__ == "__main__":
    sys.exit(main())
