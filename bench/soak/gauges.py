"""What a server holds, and whether that stays level."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from bench.engines.skua import Skua

Sample = Mapping[str, float]

MEMORY = "Resident memory, MB"
# How much a late mean may exceed an earlier one: a share of it, and an amount that depends on the unit.
SHARE = 0.05
SLACK_MB = 0.1
SLACK_COUNT = 2


def kind_of(file: Path) -> str:
    """
    >>> [kind_of(Path(p)) for p in ("sites/a/snapshot-7.db", "storage/feeds/a/b.gz", "learning/a/b", "lock")]
    ['snapshot.db', 'storage/feeds', 'learning', 'other']
    """
    if database := re.match(r"([a-z]+)(-\d+)?\.db", file.name):
        return f"{database[1]}.db"
    folders = file.parent.parts
    return "/".join(folders[:2] if folders[:1] == ("storage",) else folders[:1]) or "other"


def sample(skua: Skua) -> dict[str, float]:
    process = Path(f"/proc/{skua.pid}")
    sizes: Counter[str] = Counter()
    entries: Counter[str] = Counter()
    data = skua.data
    for folder, folders, files in os.walk(data):
        for name in (*folders, *files):
            path = Path(folder, name)
            with suppress(FileNotFoundError):
                kind = kind_of(path.relative_to(data))
                # SQLite fills a write-ahead file up to a fixed size, and then uses it again.
                sizes["write-ahead files" if name.endswith("-wal") else kind] += path.stat().st_size
                entries[kind] += 1
    return {
        MEMORY: skua.resident_mb(),
        "Threads": len(list((process / "task").iterdir())),
        "File handles": len(list((process / "fd").iterdir())),
        "Memory mappings": (process / "maps").read_bytes().count(b"\n"),
        "Disk, MB": sizes.total() / 1e6,
        **{f"Disk: {kind}, MB": sizes[kind] / 1e6 for kind in sorted(sizes)},
        "Files and folders": entries.total(),
        **{f"Files: {kind}": entries[kind] for kind in sorted(entries) if not kind.endswith(".db")},
    }


def by_tenth(samples: Sequence[Sample]) -> dict[str, list[float]]:
    """Each gauge's means. It takes ten samples or more."""
    parts = [samples[len(samples) * n // 10 : len(samples) * (n + 1) // 10] for n in range(10)]
    names = dict.fromkeys(name for each in reversed(samples) for name in each)
    return {name: [fmean(each.get(name, 0) for each in part) for part in parts] for name in names}


def grows(name: str, tenths: Sequence[float]) -> bool:
    """Whether the last three tenths lie above the three before, and reach a new height.

    The first four are for warming up.

    >>> grows("Threads", [9, 20, 30, 40, 40, 41, 40, 41, 40, 42])
    False
    >>> grows("Files that are merged now and then", [10, 20, 30, 40, 10, 10, 10, 20, 30, 40])
    False
    >>> grows("File handles", range(40, 90, 5))
    True
    >>> grows(MEMORY, range(100, 130, 3))
    True
    """
    slack = SLACK_MB if name.endswith("MB") else SLACK_COUNT
    has_risen = fmean(tenths[7:]) > fmean(tenths[4:7]) * (1 + SHARE) + slack
    return has_risen and max(tenths[7:]) > max(tenths[:7]) + slack
