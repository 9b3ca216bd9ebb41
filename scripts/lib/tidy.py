"""Runs clang-tidy in parallel, and skips each source that passed before with the same inputs.

usage, from the project's root: tidy.py BUILD_FOLDER CACHE_FOLDER FILE...

The inputs are the source, all that it includes, its flags, the configuration and clang-tidy's version.
The checkout's own path is not among them, so clones share the cache.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path.cwd()
TIDY = "clang-tidy-22"
# From this many on, the due sources of a folder are checked as one unit, so their headers are parsed once.
LEAST_UNITED = 4


@dataclass(frozen=True)
class Source:
    path: Path
    command: str
    # Itself and all that it includes. Empty if it does not preprocess, which clang-tidy will report.
    inputs: frozenset[Path]


@functools.cache
def real_path(name: str) -> Path:
    return Path(name).resolve()


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def scan(commands: list[dict[str, str]]) -> list[Source]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
        json.dump(commands, database)
        database.flush()
        scanner = ["clang-scan-deps-22", "-format=experimental-full", "-compilation-database", database.name]
        output = subprocess.run(scanner, capture_output=True, text=True, check=False).stdout
    units = json.loads(output)["translation-units"] if output else []
    inputs = {
        job["input-file"]: frozenset(map(real_path, job["file-deps"]))
        for unit in units
        for job in unit["commands"]
    }
    return [Source(real_path(c["file"]), c["command"], inputs.get(c["file"], frozenset())) for c in commands]


def select(commands: list[dict[str, str]], files: set[Path]) -> tuple[list[Source], list[Path]]:
    """The sources through which all the files get checked, and the files that no source reaches."""
    sources = scan([command for command in commands if real_path(command["file"]) in files])
    missing = files.difference(*(source.inputs | {source.path} for source in sources))
    if missing:
        for source in sorted(scan(commands), key=lambda source: len(source.inputs)):
            if missing & source.inputs:
                sources.append(source)
                missing -= source.inputs
    return sources, sorted(missing)


def cache_key(source: Source, version: str) -> str:
    files = [*source.inputs, ROOT / ".clang-tidy"]
    lines = [version, source.command, *(f"{path} {digest(path)}" for path in files)]
    portable = sorted(line.replace(str(ROOT), "") for line in lines)
    return hashlib.sha256("\n".join(portable).encode()).hexdigest()


def flags_of(source: Source) -> tuple[str, ...]:
    words = shlex.split(source.command)
    return tuple(words[1 : words.index("-o")])


def units_of(sources: list[Source]) -> list[list[Source]]:
    alike = defaultdict(list)
    for source in sorted(sources, key=lambda source: source.path):
        alike[source.path.parent, flags_of(source)].append(source)
    units = [group for group in alike.values() if len(group) >= LEAST_UNITED]
    units += ([source] for group in alike.values() if len(group) < LEAST_UNITED for source in group)
    # The largest go first, so that no core is left alone with one at the end.
    return sorted(units, key=lambda unit: -sum(len(source.inputs) for source in unit))


def check(unit: list[Source], build: Path, marks: dict[Source, Path]) -> bool:
    # By this name the static analyser knows that it is to look into the included sources.
    with tempfile.NamedTemporaryFile("w", prefix="UnifiedSource", suffix=".cpp", dir=build) as file:
        file.writelines(f'#include "{source.path}"  // NOLINT\n' for source in unit)
        file.flush()
        main_file = file.name if len(unit) > 1 else str(unit[0].path)
        command = [TIDY, "--quiet", main_file, "--", *flags_of(unit[0])]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    for source in unit:
        if source.inputs:
            marks[source].touch()
    return True


def main() -> int:
    build, cache = Path(sys.argv[1]), Path(sys.argv[2])
    cache.mkdir(parents=True, exist_ok=True)
    commands = json.loads((build / "compile_commands.json").read_text())
    sources, unreached = select(commands, set(map(real_path, sys.argv[3:])))
    for path in unreached:
        print(f"{path}: error: no target compiles or includes this file, so it cannot be checked")

    version = subprocess.check_output([TIDY, "--version"], text=True).partition("\n")[0]
    marks = {source: cache / cache_key(source, version) for source in sources}
    due = [source for source in sources if not marks[source].exists()]
    print(f"clang-tidy: {len(due)} sources to check, {len(sources) - len(due)} passed before", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: check(unit, build, marks), units_of(due)))
    return 0 if all(results) and not unreached else 1


if __name__ == "__main__":
    sys.exit(main())
