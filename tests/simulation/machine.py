"""The disk and the clock that the server runs on. machine.cpp is the half inside the server."""

import ctypes
import enum
import mmap
import os
import shutil
import time
from collections import Counter
from pathlib import Path
from random import Random

from tests.support.server import PROGRAM

LIBRARY = Path(os.environ.get("SKUA_MACHINE_LIBRARY", PROGRAM.parent / "libskua_machine.so"))
BLOCK = 4096

# By name, an inode's number and whether it is a directory. tmpfs never uses a number twice.
Entries = dict[str, tuple[int, bool]]


class Fault(enum.IntEnum):
    NONE = 0
    DEATH = 1
    IO_ERROR = 2
    FULL_DISK = 3


class Controls(ctypes.Structure):
    _fields_ = (
        ("clock_shift_seconds", ctypes.c_int64),
        ("fault", ctypes.c_int64),
        ("calls_before", ctypes.c_int64),
        ("calls_hit", ctypes.c_int64),
        ("only_syncs", ctypes.c_int64),
        ("hits", ctypes.c_int64),
        ("syncs", ctypes.c_int64),
        ("target", ctypes.c_char * 64),
        ("never_synced", ctypes.c_char * 64),
    )


def entries_of(directory: Path) -> Entries:
    return {entry.name: (entry.inode(), entry.is_dir()) for entry in os.scandir(directory)}


class Machine:
    def __init__(self, folder: Path, counts: Counter[str], never_synced: str = "") -> None:
        self.disk = folder / "disk"
        self.environment = {"LD_PRELOAD": str(LIBRARY), "SKUA_MACHINE": str(folder)}
        self._synced = folder / "synced"
        self._counts = counts
        self.disk.mkdir()
        self._synced.mkdir()
        with (folder / "controls").open("w+b") as file:
            file.truncate(ctypes.sizeof(Controls))
            self.controls = Controls.from_buffer(mmap.mmap(file.fileno(), 0))
        self.controls.never_synced = never_synced.encode()

    def now(self) -> float:
        return time.time() + int(self.controls.clock_shift_seconds)

    def arm(
        self,
        fault: Fault,
        target: str = "",
        calls_before: int = 0,
        calls_hit: int = 1 << 60,
        only_syncs: bool = False,
    ) -> None:
        controls = self.controls
        controls.target, controls.only_syncs, controls.hits = target.encode(), only_syncs, 0
        controls.calls_before, controls.calls_hit = calls_before, calls_hit
        controls.fault = fault

    def disarm(self) -> int:
        """Gives the number of calls that the fault hit."""
        self.controls.fault = Fault.NONE
        hits, self.controls.hits = self.controls.hits, 0
        return int(hits)

    def lose_power(self, random: Random, share_kept: float) -> None:
        """Call it once the server is dead. Each block, size and directory entry that differs from what was
        last synced keeps the one value or the other, whatever the order in which they were written."""
        self._random = random
        self._share_kept = share_kept
        before = self.disk.rename(self.disk.with_name("before"))
        self._paths = {path.lstat().st_ino: path for path in [before, *before.rglob("*")]}
        self._rebuild_directory(before.stat().st_ino, self.disk)
        shutil.rmtree(before)
        survivors = {str(path.stat().st_ino) for path in [self.disk, *self.disk.rglob("*")]}
        for copy in self._synced.iterdir():
            if copy.name not in survivors:
                copy.unlink()

    def _is_kept(self, what: str) -> bool:
        is_kept = self._random.random() < self._share_kept
        self._counts[f"unsynced {what} {'kept' if is_kept else 'dropped'}"] += 1
        return is_kept

    def _synced_bytes(self, inode: int) -> bytes:
        copy = self._synced / str(inode)
        return copy.read_bytes() if copy.exists() else b""

    def _rebuild_directory(self, inode: int, target: Path) -> None:
        lines = (line.split(" ", 2) for line in self._synced_bytes(inode).decode().splitlines())
        old = {name: (int(number), kind == "1") for number, kind, name in lines if name not in (".", "..")}
        new = entries_of(self._paths[inode]) if inode in self._paths else old
        target.mkdir()
        for name in sorted(old | new):
            is_new = old.get(name) == new.get(name) or self._is_kept("directory entries")
            if entry := (new if is_new else old).get(name):
                (self._rebuild_directory if entry[1] else self._rebuild_file)(entry[0], target / name)
        listing = "".join(
            f"{number} {kind:d} {name}\n" for name, (number, kind) in entries_of(target).items()
        )
        (self._synced / str(target.stat().st_ino)).write_text(listing)

    def _rebuild_file(self, inode: int, target: Path) -> None:
        content = old = self._synced_bytes(inode)
        new = self._paths[inode].read_bytes() if inode in self._paths else old
        if new != old:
            size = len(new) if len(new) == len(old) or self._is_kept("sizes") else len(old)
            blocks = []
            for start in range(0, max(len(old), len(new)), BLOCK):
                was, written = old[start : start + BLOCK], new[start : start + BLOCK]
                is_new = written and written != was and self._is_kept("blocks")
                blocks.append((written + was[len(written) :] if is_new else was).ljust(BLOCK, b"\0"))
            content = b"".join(blocks)[:size]
        target.write_bytes(content)
        (self._synced / str(target.stat().st_ino)).write_bytes(content)
