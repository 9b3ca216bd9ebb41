"""Tables for people and JSON for programs."""

import argparse
import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def share(value: float, goal: float | None = None) -> str:
    verdict = "" if goal is None else f" ({goal:.0%} {'met' if value >= goal else 'missed'})"
    return f"{value:.0%}{verdict}"


def table(rows: Sequence[Sequence[str]]) -> str:
    """Markdown. The first row is the heading, and the first column is text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(row: Sequence[str]) -> str:
        return "| " + " | ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) + " |"

    return "\n".join(map(line, [rows[0], rule, *rows[1:]]))


def machine() -> str:
    processor = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0].strip("\t :")
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{len(os.sched_getaffinity(0))} cores of {processor or os.uname().machine}, {memory:.0f} GiB"


def finish(file: Path | None, failures: Sequence[str], **content: object) -> int:
    """Saves the run to the file, if there is one, and prints its failures. Gives the exit status."""
    if file:
        file.write_text(json.dumps({"machine": machine(), **content, "failures": failures}, indent=2) + "\n")
    for failure in failures:
        progress(failure)
    return 1 if failures else 0


def at_least(least: int) -> Callable[[str], int]:
    """A type for argparse."""

    def integer(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return integer
