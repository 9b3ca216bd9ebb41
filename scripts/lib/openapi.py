"""Joins protocol/openapi/*.yaml into one OpenAPI 3.1 document: openapi.py FOLDER VERSION OUTPUT.

docs/development.md describes the short forms that are written out here.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

import yaml

Node = dict[str, Any]

TYPES = {"string", "integer", "number", "boolean", "object", "null"}
REFERENCE = "#/components/schemas/"
JSON = "application/json"
STATUS_REFERENCE = "#/components/responses/"


def named_type(name: str) -> Node:
    if " or " in name:
        choices = [named_type(choice) for choice in name.split(" or ")]
        plain = all(choice.keys() == {"type"} for choice in choices)
        return {"type": [choice["type"] for choice in choices]} if plain else {"anyOf": choices}
    if name.endswith("[]"):
        return {"type": "array", "items": named_type(name[:-2])}
    if name.endswith("{}"):
        return {"type": "object", "additionalProperties": named_type(name[:-2])}
    if "|" in name:
        return {"type": "string", "enum": name.split("|")}
    if name in TYPES:
        return {"type": name}
    if name == "any":
        return {}
    return {"$ref": REFERENCE + name}


def object_of(fields: Node) -> Node:
    properties = {name.rstrip("?"): schema(short) for name, short in fields.items()}
    required = [name for name in fields if not name.endswith("?")]
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def schema(short: str | Node) -> Node:
    if isinstance(short, str):
        name, _, description = short.partition(". ")
        return named_type(name) | ({"description": description} if description else {})
    full: Node = {}
    for key, value in short.items():
        if key == "is":
            full |= schema(value)
        elif key in ("fields", "only"):
            full |= object_of(value) | ({"additionalProperties": False} if key == "only" else {})
        elif key == "page":
            full |= object_of(value | {"cursor": "NextCursor"})
        elif key == "example":
            full["examples"] = [value]
        elif key in ("items", "additionalProperties") and not isinstance(value, bool):
            full[key] = schema(value)
        elif key in ("anyOf", "oneOf"):
            full[key] = [schema(choice) for choice in value]
        else:
            full[key] = value
    return full


class Bundle:
    def __init__(self, folder: Path) -> None:
        self.document = yaml.safe_load((folder / "openapi.yaml").read_text())
        self.schemas: Node = {}
        self.document["components"]["schemas"] = self.schemas
        self.placeholders = self.document.pop("placeholders")
        self.add_schemas(self.document.pop("schemas"))
        names = self.document.pop("services")
        if unlisted := {path.stem for path in folder.glob("*.yaml")} - {"openapi", *names}:
            raise ValueError(f"openapi.yaml does not list the services {unlisted}")
        services = [yaml.safe_load((folder / f"{name}.yaml").read_text()) for name in names]
        for service in services:
            self.add_schemas(service.get("schemas", {}))
        responses = self.document["components"]["responses"]
        responses |= {status: self.response(status, text) for status, text in responses.items()}
        self.document |= {"tags": [service["tag"] for service in services], "paths": {}}
        for service in services:
            for path, methods in service["paths"].items():
                known = self.placeholders | service.get("placeholders", {}) | methods.pop("placeholders", {})
                self.document["paths"][path] = {
                    method: self.operation(service["tag"]["name"], path, known, short)
                    for method, short in methods.items()
                }

    def add_schemas(self, shorts: Node) -> None:
        if twice := self.schemas.keys() & shorts.keys():
            raise ValueError(f"the schemas {twice} are defined twice")
        self.schemas |= {name: schema(short) for name, short in shorts.items()}

    def resolved(self, full: Node) -> Node:
        return self.schemas[full["$ref"].removeprefix(REFERENCE)] | full if "$ref" in full else full

    def example(self, full: Node) -> Any:
        """Its own, or one put together from those of its parts. Raises KeyError if it has none."""
        full = self.resolved(full)
        if "examples" in full:
            return full["examples"][0]
        if "items" in full:
            return [self.example(full["items"])]
        if "anyOf" in full:
            return self.example(full["anyOf"][0])
        if "enum" in full:
            return full["enum"][0]
        if "required" not in full:
            raise KeyError(f"there is no example of {full}")
        return {name: self.example(full["properties"][name]) for name in full["required"]}

    def content(self, short: str | Node) -> Node:
        """From a schema of JSON, or from schemas by media type."""
        by_type = short if isinstance(short, dict) and all("/" in key for key in short) else {JSON: short}
        content = {kind: {"schema": schema(each)} for kind, each in by_type.items()}
        for kind, media in content.items():
            if kind == JSON or "examples" in self.resolved(media["schema"]):
                media["example"] = self.example(media["schema"])
        return content

    def parameter(self, place: str, name: str, short: str | Node) -> Node:
        full = schema(short)
        about = self.resolved(full)
        parameter = {"name": name.rstrip("?"), "in": place, "required": not name.endswith("?")}
        if "description" in about:
            parameter["description"] = about["description"]
        # An optional one shows only its own example, so that the examples of an operation go together.
        if parameter["required"] or "examples" in full:
            parameter["example"] = self.example(full)
        return parameter | {"schema": {k: v for k, v in full.items() if k not in ("description", "examples")}}

    def response(self, status: str, short: str | Node) -> Node:
        response: Node = {"description": short} if isinstance(short, str) else dict(short)
        if "content" in response:
            response["content"] = self.content(response["content"])
        elif int(status) >= 400:
            response["content"] = {"application/problem+json": {"schema": schema("Problem")}}
        return response

    def responses(self, path: str, short: Node, is_open: bool) -> Node:
        usual = ["400", "503"]
        usual += [] if is_open else ["401", "403", "429"]
        usual += ["404"] if "{" in path else []
        usual += ["413", "415"] if "body" in short else []
        responses: Node = {status: {"$ref": STATUS_REFERENCE + status} for status in usual}
        responses["default"] = {"$ref": STATUS_REFERENCE + "500"}
        if "reply" in short:
            responses["200"] = {"description": "Done.", "content": self.content(short["reply"])}
        for status, response in short.get("responses", {}).items():
            responses[str(status)] = self.response(status, response)
        return dict(sorted(responses.items()))

    def operation(self, tag: str, path: str, placeholders: Node, short: Node) -> Node:
        scopes = short["scopes"]
        full: Node = {"tags": [tag], "operationId": short["id"], "summary": short["summary"]}
        if "description" in short:
            full["description"] = short["description"]
        full["x-scopes"] = scopes
        full["security"] = [{"bearer": [scope]} for scope in scopes]
        if {"find", "signals"} & set(scopes):
            full["security"].append({"pageKey": []})
        full["security"] = short.get("security", full["security"])
        full["parameters"] = [
            *(self.parameter("path", name, placeholders[name]) for name in re.findall(r"{(\w+)}", path)),
            *(self.parameter("query", *each) for each in short.get("query", {}).items()),
            *(self.parameter("header", *each) for each in short.get("headers", {}).items()),
        ]
        if short.get("paged"):
            full["parameters"] += [self.parameter("query", f"{n.lower()}?", n) for n in ("Limit", "Cursor")]
        if "body" in short:
            content = self.content(short["body"])
            full["requestBody"] = {"required": not short.get("bodyIsOptional"), "content": content}
        full["responses"] = self.responses(path, short, not scopes)
        if socket := short.get("websocket"):
            full["x-websocket"] = socket | {side: schema(socket[side]) for side in ("client", "server")}
            full["responses"]["101"] = {"description": "The WebSocket is open."}
        return full


def main() -> None:
    folder, version, output = sys.argv[1:]
    document = Bundle(Path(folder)).document
    document["info"]["version"] = version
    Path(output).write_text(json.dumps(document, ensure_ascii=False, separators=(",", ":")))


if __name__ == "__main__":
    main()
