"""Runs Schemathesis on a server that has one of everything: python -m tests.openapi.fuzz [OPTION...]"""

import json
import subprocess
import sys
from pathlib import Path

from tests.openapi.description import Description, Node, objects_in
from tests.openapi.tour import Tour
from tests.support.server import ROOT, sample_server


def with_nulls(document: Node) -> Node:
    """Spells out what the description says once in words: an optional member may be null."""
    for node in list(objects_in(document)):
        if node.get("type") == "object" and "properties" in node:
            for name in node["properties"].keys() - set(node.get("required", [])):
                node["properties"][name] = {"anyOf": [node["properties"][name], {"type": "null"}]}
    return document


def main() -> None:
    with sample_server() as server:
        description = Description(server)
        tour = Tour(server, description)
        for operation in tour.stops(with_deletes=False):
            tour.visit(operation)
        (server.folder / "openapi.json").write_text(json.dumps(with_nulls(description.strict)))
        program = Path(sys.executable).with_name("schemathesis")
        command = [str(program), "--config-file", str(ROOT / "tests/openapi/schemathesis.toml"), "run"]
        command += ["openapi.json", "--url", server.url, "--header", f"Authorization: Bearer {server.token}"]
        environment = server.environment | {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
        status = subprocess.run([*command, *sys.argv[1:]], cwd=server.folder, env=environment).returncode
    sys.exit(status)


if __name__ == "__main__":
    main()
