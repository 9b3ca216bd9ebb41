"""Keeps generated request bodies from one run to the next, outside the checkout."""

import hashlib
import os
import pickle
import shutil
from collections.abc import Iterable
from pathlib import Path

from bench.client import Request
from bench.icecat import DATA

CACHE = Path(os.environ.get("SKUA_CACHE", Path.home() / ".cache/skua"))
BENCH = Path(__file__).parent


def kept(name: str, requests: Iterable[Request]) -> list[Request]:
    """The requests, which are only read if none of that name were kept by this version of the generators."""
    generators = [
        BENCH / "icecat.py",
        BENCH / "workload.py",
        BENCH / "phases.py",
        *BENCH.glob("engines/*.py"),
    ]
    version = hashlib.sha256(b"".join([bytes(DATA), *map(Path.read_bytes, sorted(generators))]))
    file = CACHE / "bodies" / version.hexdigest()[:12] / name
    if file.exists():
        return list(pickle.loads(file.read_bytes()))
    if not file.parent.exists():
        shutil.rmtree(CACHE / "bodies", ignore_errors=True)
        file.parent.mkdir(parents=True)
    made = list(requests)
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_bytes(pickle.dumps(made))
    draft.replace(file)
    return made
