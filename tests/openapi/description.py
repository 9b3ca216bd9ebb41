"""The description that a server gives, and checks against it."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jsonschema

from tests.support.server import Server

Node = dict[str, Any]


@dataclass
class Operation:
    method: str
    path: str
    about: Node

    @property
    def name(self) -> str:
        return str(self.about["operationId"])

    def examples(self, place: str) -> Node:
        return {
            p["name"]: p["example"] for p in self.about["parameters"] if p["in"] == place and "example" in p
        }


def objects_in(value: Any) -> Iterator[Node]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for part in value:
            yield from objects_in(part)


class Description:
    def __init__(self, server: Server) -> None:
        self.served: Node = server.client.call("GET", "/openapi.json")
        # A client must allow for new members and statuses, but a test should fail at them.
        self.strict = copy.deepcopy(self.served)
        for node in objects_in(self.strict):
            if node.get("type") == "object" and "properties" in node:
                node.setdefault("additionalProperties", False)
            if "operationId" in node:
                del node["responses"]["default"]
        self.operations = [
            Operation(method.upper(), path, about)
            for path, methods in self.strict["paths"].items()
            for method, about in methods.items()
        ]

    def check(self, value: Any, schema: Node) -> None:
        validator = jsonschema.Draft202012Validator
        whole = schema | {"components": self.strict["components"]}
        errors = validator(whole, format_checker=validator.FORMAT_CHECKER).iter_errors(value)
        if error := jsonschema.exceptions.best_match(errors):
            raise AssertionError(f"at {error.json_path}: {error.message:.400}, in {value!r:.1000}")
