"""Faults at chosen moments, and proof that the simulation notices a missing fsync."""

import shutil
import signal
import unittest
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from bench.client import BenchError
from tests.simulation import faults, sinks
from tests.simulation.machine import Fault
from tests.simulation.server import EndedError, ViolationError, patiently
from tests.simulation.steps import COLLECTIONS, INGEST
from tests.simulation.world import World, new_world


@contextmanager
def running_world(**settings: Any) -> Iterator[World]:
    at_rest = {"checkpoint": {"every": "1h"}, "log": {}}
    with new_world(1, faults.settings_of(1) | at_rest | settings, Counter()) as world:
        world.server.start()
        world.set_up()
        yield world


def lose_power_and_recover(world: World) -> None:
    world.server.end()
    world.machine.lose_power(Random(1), share_kept=0)
    world.server.start()
    faults.recover(world)


class MissingFsync(unittest.TestCase):
    def expect_caught(self, never_synced: str, loss: str) -> None:
        with self.assertRaisesRegex((ViolationError, BenchError), loss):
            for seed in range(1, 11):
                with new_world(seed, faults.settings_of(seed), Counter(), never_synced) as world:
                    faults.simulate(world)

    def test_of_the_log(self) -> None:
        self.expect_caught("log.db-wal", "the store differs|the log beside it is missing, older")

    def test_of_an_objects_content(self) -> None:
        self.expect_caught("storage/.drafts/", "lost a partner's file|is not what its listing says")

    def test_of_an_objects_name(self) -> None:
        self.expect_caught("storage/feeds/", "lost a partner's file|GET /downloads/.* 404")


class UnfinishedCommit(unittest.TestCase):
    def test_a_write_that_was_killed_before_its_fsync_is_durable_once_its_retry_is_acknowledged(self) -> None:
        with running_world() as world:
            world.machine.arm(Fault.DEATH, "log.db-wal", only_syncs=True)
            self.assertIsNotNone(world.attempt(world.steps.put()))
            world.server.end()
            world.machine.disarm()
            world.server.start()
            faults.recover(world)
            self.assertEqual(world.counts["steps in doubt that had landed"], 1)
            lose_power_and_recover(world)

    def test_signals_leave_their_log_only_once_the_manifest_that_lists_them_is_durable(self) -> None:
        for fault in Fault.DEATH, Fault.IO_ERROR:
            with self.subTest(fault), running_world() as world:
                for is_last in False, True:
                    self.assertIsNone(world.attempt(world.steps.post_signals()))
                    if is_last:
                        # The manifest's own folder, and none below it.
                        world.machine.arm(fault, "signals/default$", 0, 1, only_syncs=True)
                    with suppress(BenchError):
                        sinks.in_storage(world.server.api)
                self.assertEqual(world.machine.disarm(), 1)
                if fault == Fault.DEATH:
                    world.server.end()
                    world.server.start()
                world.check_sinks()
                lose_power_and_recover(world)
                world.check_sinks()

    def test_a_snapshot_whose_fsync_failed_does_not_come_back_without_its_items(self) -> None:
        with running_world() as world:
            world.machine.arm(Fault.IO_ERROR, "log.db-wal", 0, 1, only_syncs=True)
            step = world.steps.copy_snapshot()
            self.assertIsNotNone(world.attempt(step))
            world.machine.arm(Fault.DEATH, "snapshot-3.db", only_syncs=True)
            self.assertIsNotNone(world.attempt(step))
            world.server.end()
            self.assertEqual(world.machine.disarm(), 1)
            world.server.start()
            faults.recover(world)

    def test_a_site_that_was_added_at_the_second_try_is_durable(self) -> None:
        with running_world() as world:
            world.machine.arm(Fault.IO_ERROR, "data/sites$", 0, 1, only_syncs=True)
            self.assertIsNotNone(world.attempt(world.steps.add_site()))
            world.resolve()
            lose_power_and_recover(world)

    def test_a_read_that_fails_is_not_taken_for_damage(self) -> None:
        with running_world() as world:
            world.machine.arm(Fault.IO_ERROR, "log.db")
            with self.assertRaisesRegex(BenchError, "503.*log.db: Input/output error"):
                world.server.api.get("/streaming-view/v1/default/product/p0/history")
            world.machine.disarm()
            faults.recover(world)


class FullDisk(unittest.TestCase):
    def test_writes_get_507_and_reads_go_on_and_with_room_so_do_writes(self) -> None:
        with running_world() as world:
            api = world.server.api
            world.machine.arm(Fault.FULL_DISK)
            for step in world.steps.put, world.steps.post_signals, world.steps.copy_snapshot:
                for _ in range(3):
                    error = world.attempt(step())
                    self.assertRegex(str(error), "507.*the disk is full")
                    world.in_doubt = None
            world.check_store()
            world.check_records()
            self.assertEqual(sinks.in_find(api), sinks.essence(api.items("product")))
            for path in (
                "/health",
                "/find/v1/default?query=item&record=false",
                "/streaming-delta/v1/default",
                "/streaming-view/v1/default/product/p0/history",
                f"{sinks.FEEDS}/realtime?partner=acme&id=p0",
            ):
                api.get(path)
            for file in api.get(f"{sinks.FEEDS}/products?partner=acme")["files"]:
                self.assertTrue(list(sinks.download(api, file)))
            world.machine.disarm()
            for step in world.steps.put, world.steps.post_signals, world.steps.copy_snapshot:
                self.assertIsNone(world.attempt(step()))
            lose_power_and_recover(world)
            world.check_sinks()


def overwrite(place: int, replacement: bytes, file: Path) -> None:
    with file.open("r+b") as opened:
        opened.seek(place)
        opened.write(replacement)


def damages(content: bytes) -> Iterator[Callable[[Path], object]]:
    page = 32768
    yield Path.unlink
    for size in 0, 100, page, len(content) - page, len(content) - 1:
        yield partial(lambda size, file: file.write_bytes(content[:size]), size)
    yield partial(overwrite, 0, bytes(len(content)))
    random = Random(1)
    for start in range(0, len(content), page):
        yield partial(overwrite, start, bytes(page))
        used = [place for place in range(start, start + page) if content[place]]
        # SQLite's own structure is at the two ends of a page.
        for place in random.choice(used[:8]), random.choice(used), random.choice(used[-30:]):
            yield partial(overwrite, place, bytes([content[place] ^ 1 << random.randrange(8)]))


class DamagedCheckpoint(unittest.TestCase):
    def test_it_is_refused_by_name_or_else_what_is_served_is_right(self) -> None:
        with running_world(checkpoint={"every": "10ms"}, log={"max_age": "1ms"}) as world:
            server = world.server
            cursor = server.api.get("/streaming-delta/v1/default?after=now")["cursor"]
            server.api.write("PUT", f"{INGEST}/product", [{"id": f"x{n}", "price": n} for n in range(600)])
            wanted = server.api.items("product")

            def await_trim() -> None:
                with suppress(BenchError):
                    server.api.get(f"/streaming-delta/v1/default?after={cursor}&limit=1")
                    raise ViolationError("the log is not trimmed")

            patiently(await_trim, ViolationError)
            server.end(signal.SIGTERM)
            whole = shutil.copytree(server.data, server.log.with_name("whole"))
            file = server.data / "sites/default/snapshot-2.db"
            refusals = []
            tried = list(damages(file.read_bytes()))
            for damage in tried:
                shutil.rmtree(server.data)
                shutil.copytree(whole, server.data)
                damage(file)
                try:
                    server.launch()
                    patiently(partial(server.api.get, COLLECTIONS))
                    self.assertEqual(server.api.items("product"), wanted, damage)
                except (EndedError, BenchError) as refusal:
                    self.assertIn("snapshot-2.db", str(refusal), damage)
                    refusals.append(damage)
                server.close()
            self.assertGreater(len(refusals), 15)
            print(f"{len(refusals)} of {len(tried)} kinds of damage were refused, and the rest harmless")
