"""Times `skua import` of the same products as CSV and as JSON Lines, and takes the client's peak memory."""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TextIO

from bench import icecat
from bench.client import HOST, BenchError
from bench.engines.skua import PROGRAM, Skua

Row = dict[str, object]
COLUMNS = ("id", "name", "description", "brand", "price", "stock", "image_url")


def rows(count: int) -> Iterator[Row]:
    products = [icecat.to_product(record) for record in icecat.load()]
    for number in range(count):
        product = products[number % len(products)]
        yield {column: product.get(column) for column in COLUMNS} | {"id": f"P{number}"}


def write_csv(out: TextIO, count: int) -> None:
    writer = csv.DictWriter(out, COLUMNS)
    writer.writeheader()
    writer.writerows(rows(count))


def write_lines(out: TextIO, count: int) -> None:
    out.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows(count))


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
    count = parser.parse_args().products
    writers: dict[str, Callable[[TextIO, int], None]] = {"JSON Lines": write_lines, "CSV": write_csv}
    for name, write in writers.items():
        with tempfile.TemporaryDirectory() as folder, Skua() as skua:
            path = Path(folder) / "products"
            with path.open("w", encoding="utf-8", newline="") as out:
                write(out, count)
            new, memory = timed_import(skua, path, count)
            again, _ = timed_import(skua, path, count)
            megabytes = path.stat().st_size >> 20
            print(f"{name}: {megabytes} MB, new {new:.2f} s, again {again:.2f} s, client {memory} MB")
    return 0


if __name__ == "__main__":
    sys.exit(main())
