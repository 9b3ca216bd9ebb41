"""Loaded by Schemathesis. Keeps the server from calling other addresses, and from being left stopped."""

import os
from typing import Any

import httpx
import schemathesis
from schemathesis.core.failures import AcceptedNegativeData

# A bad record in a batch fails alone, so these answer 200 to any body.
BATCHES = {"putItems", "patchItems", "rehearseItems", "importFile"}
BATCHES |= {"postSignals", "postFusionSignals", "postFusionAppSignals"}
SNAPSHOTS = "/streaming-snapshot/v1/default/snapshots"
BACK_TO_THE_SAMPLE = [("POST", f"{SNAPSHOTS}/{each}/activate?force=true") for each in ("s1", "s2")]
UNDO = {
    "beginDrain": [("DELETE", "/control/v1/drain")],
    "pauseActor": [("POST", "/control/v1/default/actors/resume")],
    "pauseSink": [("POST", "/control/v1/default/sinks/{name}/resume")],
    "activateSnapshot": BACK_TO_THE_SAMPLE,
    "archiveSnapshot": BACK_TO_THE_SAMPLE,
}
HTTP = httpx.Client(
    base_url=os.environ["SKUA_URL"], headers={"Authorization": "Bearer " + os.environ["SKUA_TOKEN"]}
)


def name_of(case: Any) -> str:
    return str(case.operation.definition.raw["operationId"])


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
    if response.status_code == 200 and response.request.method == "POST":
        for method, path in UNDO.get(name_of(case), []):
            HTTP.request(
                method, path.format(**response.json()), json=response.json(), timeout=60
            ).raise_for_status()


def filter_failure(_context: Any, failure: Any, case: Any, _response: Any) -> bool:
    if not isinstance(failure, AcceptedNegativeData) or name_of(case) not in BATCHES:
        return True
    return not any(place == "body" and part.mode.is_negative for place, part in case.meta.components.items())


for hook in (before_call, after_call, filter_failure):
    schemathesis.hook(hook)
