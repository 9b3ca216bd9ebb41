"""Loaded by Schemathesis. Keeps the server from calling other addresses, and from being left stopped."""

import os
from typing import Any

import httpx
import schemathesis

UNDO = {
    "beginDrain": ("DELETE", "/control/v1/drain"),
    "pauseActor": ("POST", "/control/v1/default/actors/resume"),
    "pauseSink": ("POST", "/control/v1/default/sinks/{name}/resume"),
    "archiveSnapshot": ("POST", "/streaming-snapshot/v1/default/snapshots/{id}/activate"),
}


def before_call(_context: Any, case: Any, **_options: Any) -> None:
    # A dataflow's source is the only address that a request can give the server.
    if case.path.startswith("/dataflows/") and isinstance(case.body, bytes):
        case.body = b"{"
    if isinstance(case.body, dict) and isinstance(case.body.get("source"), str):
        case.body = case.body | {"source": os.environ["HOME"] + "/feeds/default"}
    wait = str((case.query or {}).get("wait"))
    if case.path.startswith("/streaming-delta/") and wait.isdecimal() and int(wait) <= 60:
        case.query = case.query | {"wait": 0}


def after_call(_context: Any, case: Any, response: Any) -> None:
    undo = UNDO.get(case.operation.definition.raw["operationId"])
    if undo and response.status_code == 200 and response.request.method == "POST":
        httpx.request(
            undo[0],
            os.environ["SKUA_URL"] + undo[1].format(**response.json()),
            headers={"Authorization": "Bearer " + os.environ["SKUA_TOKEN"]},
            json=response.json(),
            timeout=60,
        ).raise_for_status()


schemathesis.hook(before_call)
schemathesis.hook(after_call)
