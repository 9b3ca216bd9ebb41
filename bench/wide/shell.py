"""The command line: `skua import`, and the time of one command from start to end."""

import json
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from bench import icecat
from bench.client import expect, json_lines
from bench.engines.skua import Skua, find
from bench.measure import seconds
from bench.wide.case import Trial
from bench.workload import batches


def import_twice(skua: Skua, trial: Trial, name: str, files: Sequence[Path], count: int) -> None:
    for label, outcome in ((name, "changed"), (f"{name} again", "unchanged")):
        began = time.perf_counter()
        counts = json.loads(skua.command("import", "--json", *map(str, files)))["counts"]
        found = skua.client.send(find(rows=1))["numFound"]
        taken = time.perf_counter() - began
        expect(f"{label}: {outcome} products, and searchable ones", (counts[outcome], found), (count, count))
        trial.record(f"{label}, products a second", count / taken)


def import_lines(skua: Skua, trial: Trial) -> None:
    file = skua.folder / "products.jsonl"
    with file.open("wb") as lines:
        lines.writelines(map(json_lines, batches(map(trial.workload.product, range(trial.products)))))
    import_twice(skua, trial, "skua import", [file], trial.products)
    times = [seconds(lambda: skua.command("find", "xerox", "toner")) for _ in range(20)]
    trial.record("skua find, median, ms", 1000 * statistics.median(times))


def import_icecat(skua: Skua, trial: Trial) -> None:
    """The data set as it comes: gzip arrays, with thousands of sparse properties. Its size is fixed."""
    import_twice(skua, trial, "skua import of Icecat", icecat.files(), len(trial.workload.originals))
    trial.record("Icecat: resident memory, MB", skua.resident_mb())
