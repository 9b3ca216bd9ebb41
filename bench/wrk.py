"""Load from wrk, for requests that are too quick for Python to drive."""

import json
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bench.client import HOST, BenchError, Client, Request, expect


@dataclass(frozen=True)
class Load:
    requests: int
    per_second: float
    p50_ms: float
    p99_ms: float


def replay(
    client: Client, requests: Iterable[Request], connections: int, seconds: int, scheme: str = "http"
) -> Load:
    """Sends the requests in a loop to the client's server. Raises BenchError if any of them fails."""
    with tempfile.NamedTemporaryFile(prefix="skua-requests-") as file:
        file.writelines(b"%d\n%s" % (len(wire), wire) for wire in map(client.wire, requests))
        file.flush()
        script = Path(__file__).with_name("replay.lua")
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=60s", f"--script={script}"]
        url = f"{scheme}://{HOST}:{client.port}"
        output = subprocess.check_output(["wrk", *options, url, "--", file.name])
    summary = json.loads(output.splitlines()[-1])
    expect("requests that failed under wrk", summary["errors"], 0)
    if summary["requests"] == 0:
        raise BenchError(f"no request was answered in {seconds} s")
    answered = summary["requests"]
    return Load(answered, answered / summary["micros"] * 1e6, summary["p50"] / 1000, summary["p99"] / 1000)
