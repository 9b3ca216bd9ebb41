"""A server that is killed and started again, and patience with it."""

import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from bench.client import HOST, BenchError, Client, Request, json_lines
from tests.support.server import PROGRAM

TOKEN = "simulation-admin-token"
PATIENCE_SECONDS = 60
T = TypeVar("T")


class ViolationError(Exception):
    """A guarantee does not hold."""


class DifferenceError(ViolationError):
    """A copy is not what it should be, which for a sink may only mean not yet."""


class EndedError(ViolationError):
    """The server ended before it was healthy."""


def is_outage(error: BenchError) -> bool:
    """No reply, or one that invites another try."""
    return error.status in (0, 429) or error.status >= 500 or "job_failed" in str(error)


def patiently(attempt: Callable[[], T], also: type[Exception] = BenchError) -> T:
    """Tries again after an outage, and after the error `also`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    pause = 0.005
    while True:
        try:
            return attempt()
        except (BenchError, also) as error:
            if time.monotonic() > deadline or (isinstance(error, BenchError) and not is_outage(error)):
                raise
        time.sleep(pause)
        pause = min(2 * pause, 0.5)


def expect_same(what: str, found: Mapping[Any, Any], wanted: Mapping[Any, Any]) -> None:
    keys = [key for key in {**found, **wanted} if found.get(key) != wanted.get(key)]
    if keys:
        examples = "".join(f"\n  {key}: {found.get(key)}, not {wanted.get(key)}" for key in keys[:3])
        raise DifferenceError(f"{what} differs in {len(keys)}:{examples}")


class Api(Client):
    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def write(self, method: str, path: str, records: list[Any], key: str = "", rejected: int = 0) -> None:
        usual = self.headers
        self.headers = {**usual, "Idempotency-Key": key} if key else usual
        try:
            reply = self.send(Request(method, path, json_lines(records)))
        finally:
            self.headers = usual
        if (reply["counts"]["received"], reply["counts"]["rejected"]) != (len(records), rejected):
            raise ViolationError(f"{method} {path} of {records} gave {reply}")

    def items(self, item_type: str, snapshot: str = "") -> dict[str, Any]:
        chosen = f"&snapshotId={snapshot}" if snapshot else ""
        page = self.get(f"/streaming-view/v1/default/{item_type}?limit=1000{chosen}")
        return {item["id"]: item for item in page["items"]}


class Server:
    def __init__(
        self, data: Path, logs: Path, settings: Mapping[str, Any], environment: Mapping[str, str]
    ) -> None:
        self.data = data
        self.log = logs / "serve.log"
        self._config = logs / "skua.yaml"
        self._config.write_text(json.dumps({"data": str(data), "listen": f"{HOST}:0", **settings}))
        self._environment = {**environment, "HOME": str(logs), "SKUA_ADMIN_TOKEN": TOKEN}
        self._process: subprocess.Popen[bytes] | None = None
        self._port = 0
        self.api = self.connect()

    def connect(self) -> Api:
        return Api(self._port, {"Authorization": f"Bearer {TOKEN}"}, PATIENCE_SECONDS)

    def launch(self) -> None:
        """Returns once it listens."""
        with self.log.open("a") as log:
            start = log.tell()
            command = [str(PROGRAM), "serve", "--config", str(self._config)]
            self._process = subprocess.Popen(
                command, env=self._environment, stdout=log, stderr=log, process_group=0
            )

        def port() -> int:
            has_ended = not self.is_running()
            output = self.log.read_bytes()[start:].decode(errors="replace")
            if has_ended:
                raise EndedError(f"the server did not start: {output[-1000:]}")
            if found := re.search(r"listening on http://[\d.]+:(\d+),", output):
                return int(found[1])
            raise BenchError("the server does not listen")

        self._port = patiently(port)
        self.api.close()
        self.api = self.connect()

    def await_health(self) -> None:
        def ask() -> None:
            if not self.is_running():
                raise EndedError("the server ended")
            self.api.get("/health")

        patiently(ask)

    def start(self) -> None:
        self.launch()
        self.await_health()

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def end(self, how: signal.Signals = signal.SIGKILL) -> int:
        """Gives its exit status. SIGKILL takes its children with it."""
        assert self._process is not None
        if self.is_running():
            (os.killpg if how == signal.SIGKILL else os.kill)(self._process.pid, how)
        return self._process.wait(PATIENCE_SECONDS)

    def close(self) -> None:
        if self._process is not None:
            self.end()
        self.api.close()

    def complaints(self) -> list[str]:
        lines = self.log.read_text(errors="replace").splitlines()
        return [line[:400] for line in lines if '"level":"info"' not in line or "listening" in line]
