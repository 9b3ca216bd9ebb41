"""A run: rounds of steps, each under a fault, and then recovery and the checks."""

import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from random import Random
from typing import Any

from bench.client import BenchError
from tests.simulation.machine import Fault
from tests.simulation.server import PATIENCE_SECONDS, EndedError, ViolationError, is_outage, patiently
from tests.simulation.steps import HOUR
from tests.simulation.world import World

ROUNDS = 3
# Parts of paths, at which a fault may aim.
TARGETS = [
    "",
    "",
    "",
    "log.db",
    "log.db",
    "site.db",
    "snapshot-",
    "signals.db",
    "notes.db",
    "storage",
    "storage",
]


def settings_of(seed: int) -> dict[str, Any]:
    """Most seeds save checkpoints and trim the log all the time."""
    random = Random(f"settings {seed}")
    return {
        "checkpoint": {
            "every": random.choice(["20ms", "50ms", "5s"]),
            "after_bytes": random.choice(["1KiB", "256MiB"]),
        },
        "log": {"max_bytes": random.choice(["8KiB", "1GiB"])},
        "batches": {"local_age": "1ms"},
        "signals": {"write_every": "1h"},
        "jobs": {
            "signals.aggregate": {"every": "never"},
            "quality.reconcile": {"every": "never"},
            "quality.check": {"every": "never"},
        },
    }


def take_steps(world: World, count: int) -> BenchError | None:
    """Stops at the first that is not acknowledged."""
    for _ in range(count):
        if error := world.attempt(world.steps.choose()):
            return error
    return None


def meanwhile(world: World, disturb: Callable[[], object]) -> None:
    """Disturbs the server at some moment of a few steps."""
    delay = world.random.uniform(0, 0.03)

    def wait_and_disturb() -> None:
        time.sleep(delay)
        disturb()

    with ThreadPoolExecutor() as pool:
        disturbance = pool.submit(wait_and_disturb)
        take_steps(world, 6)
    disturbance.result()


def under_fault(
    world: World,
    fault: Fault,
    calls_hit: int,
    meanwhile: Callable[[BenchError | None], None] = lambda _: None,
) -> bool:
    """Gives whether the fault hit a call."""
    target = "" if fault == Fault.FULL_DISK else world.random.choice(TARGETS)
    only_syncs = fault != Fault.FULL_DISK and world.random.random() < 0.5
    calls_before = world.random.randrange((5 if target else 15) * (1 if only_syncs else 4))
    world.story.append(
        f"{fault.name} after {calls_before} {'fsyncs' if only_syncs else 'calls'} on '{target}'"
    )
    world.machine.arm(fault, target, calls_before, calls_hit, only_syncs)
    meanwhile(take_steps(world, 10))
    hits = world.machine.disarm()
    world.counts[f"calls hit: {fault.name.lower()}"] += hits
    return hits > 0


def die_at_a_call(world: World) -> None:
    if under_fault(world, Fault.DEATH, 1):
        world.server.end()
        world.note("fault: death at a disk call")


def fail_calls(world: World) -> None:
    if under_fault(world, Fault.IO_ERROR, world.random.choice([1, 1, 3, 20])):
        world.note("fault: I/O errors")


def fill_disk(world: World) -> None:
    def read_on(error: BenchError | None) -> None:
        step = world.in_doubt
        if (
            error
            and step
            and step.kind in ("put", "patch", "delete", "rejected batch", "signals")
            and error.status != 507
        ):
            raise ViolationError(f"a write to a full disk got {error}")
        world.check_store()

    if under_fault(world, Fault.FULL_DISK, 1 << 60, read_on):
        world.note("fault: full disk")


def names_in(actor: dict[str, Any]) -> list[str]:
    return [name for child in actor["children"] for name in (child["name"], *names_in(child))]


def crash_actor(world: World) -> None:
    tree = world.server.api.get("/control/v1/actors")
    name = Random(world.random.random()).choice(
        [name for name in names_in(tree) if name.startswith("default")]
    )

    def crash() -> None:
        with closing(world.server.connect()) as api:
            try:
                api.call("POST", "/control/v1/default/actors/restart", {"name": name})
                world.note("fault: actor crash", name)
            except BenchError as error:
                # A step may have ended that actor.
                if error.status != 404 and not is_outage(error):
                    raise

    meanwhile(world, crash)


def jump_clock(world: World) -> None:
    hours = world.random.choice([1, 1, 25, 8 * 24, -1, -25])
    take_steps(world, 3)
    # An idempotency key lasts a day.
    world.resolve()
    world.note(f"fault: clock jump {'forward' if hours > 0 else 'back'}", f"{hours} h")
    world.shift_clock(hours * HOUR)
    take_steps(world, 3)


def lose_power(world: World) -> None:
    end(world, signal.SIGKILL)
    world.note("fault: power loss")
    world.machine.lose_power(Random(world.random.random()), world.random.choice([0, 0, 0.5, 0.9]))


def start(world: World) -> None:
    """Some starts are cut short too."""
    random, server = world.random, world.server
    if random.random() < 0.15:
        calls_before, loses_power = random.randrange(150), random.random() < 0.5
        world.machine.arm(Fault.DEATH, "", calls_before, 1)
        with suppress(EndedError):
            server.start()
        if world.machine.disarm():
            world.note("fault: death during a start", calls_before)
        elif not server.is_running():
            raise ViolationError("the server did not start")
        lose_power(world) if loses_power else server.end()
    server.start()


def recover(world: World) -> None:
    world.server.await_health()
    world.check_store()
    world.resolve()
    world.check_store()
    patiently(world.check_records)
    world.check_readers()


def end(world: World, how: signal.Signals) -> None:
    """One that has ended already must have been killed."""
    wanted = 0 if how == signal.SIGTERM else -how
    if (status := world.server.end(how)) != wanted:
        raise ViolationError(f"the server ended with the status {status}, and not {wanted}")


def play_round(world: World) -> None:
    random, server = world.random, world.server
    fault = random.choice([die_at_a_call, fail_calls] * 2 + [fill_disk, crash_actor, jump_clock])
    with world.load.running(random.choice([0, 0, 10])):
        fault(world)
    ending = random.random()
    was_killed = not server.is_running()
    if ending < 0.3:
        lose_power(world)
    elif was_killed:
        end(world, signal.SIGKILL)
    elif ending < 0.35:
        world.note("stopped with SIGTERM")
        end(world, signal.SIGTERM)
    if not server.is_running():
        start(world)
    recover(world)
    # What a killed server had written and not synced has now been read, and may have been acknowledged.
    if was_killed and ending > 0.6:
        lose_power(world)
        start(world)
        recover(world)


def simulate(world: World) -> None:
    start(world)
    world.set_up()
    for _ in range(ROUNDS):
        play_round(world)
    world.check_sinks()
    if world.random.random() < 0.2 or world.machine.controls.clock_shift_seconds < 0:
        world.check_own_verdicts()


def kill_under_load(world: World, kills: int) -> None:
    world.server.start()
    world.set_up()
    for _ in range(kills):
        writes, delay = world.random.randint(20, 100), world.random.uniform(0, 0.01)
        with world.load.running(1 << 60) as acknowledged, ThreadPoolExecutor() as pool:
            stepping = pool.submit(take_steps, world, 1 << 60)
            is_loaded = all(acknowledged.acquire(timeout=PATIENCE_SECONDS) for _ in range(writes))
            time.sleep(delay)
            end(world, signal.SIGKILL)
            stepping.result()
        if not is_loaded:
            raise ViolationError("the server stopped taking writes")
        world.note("fault: kill -9")
        world.server.start()
        recover(world)
    world.check_sinks()
    world.check_own_verdicts()
