"""The description against a running server. tests/api/ compares it with the route table."""

import json
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any

from openapi_spec_validator import validate

from bench.websocket import WebSocket
from tests.openapi.description import Description, objects_in
from tests.openapi.tour import Tour
from tests.support.server import ROOT, Server, sample_server


class DescriptionTest(unittest.TestCase):
    server: Server
    description: Description

    @classmethod
    def setUpClass(cls) -> None:
        cls.server = cls.enterClassContext(sample_server())
        cls.description = Description(cls.server)

    def test_it_is_valid_openapi(self) -> None:
        self.assertEqual(self.description.served["openapi"], "3.1.0")
        validate(self.description.served)

    def test_each_example_fits_its_schema(self) -> None:
        for node in objects_in(self.description.strict):
            if "schema" in node and "example" in node:
                self.description.check(node["example"], node["schema"])
            if isinstance(node.get("examples"), list):
                self.description.check(node["examples"][0], node)

    def test_each_example_request_succeeds_with_the_described_reply(self) -> None:
        with sample_server() as server:
            tour = Tour(server, self.description)
            self.addCleanup(tour.http.close)
            for operation in tour.stops():
                with self.subTest(operation.name):
                    tour.visit(operation)

    def test_handlers_take_the_described_parameters(self) -> None:
        """For those that the route table leaves to their handlers, which name them in a refusal."""
        http = Tour(self.server, self.description).http
        self.addCleanup(http.close)
        for operation in self.description.operations:
            if (
                operation.about["tags"][0] not in ("Find", "Recommendations")
                and operation.name != "getReport"
            ):
                continue
            path = operation.path.format(**operation.examples("path"))
            described = {p["name"] for p in operation.about["parameters"] if p["in"] == "query"}
            taken = set(http.get(path + "?unknown=1").json()["detail"].partition("takes: ")[2].split(", "))
            self.assertLessEqual(taken, described, operation.name)
            for name in described - taken:
                self.assertNotIn("is not a parameter", http.get(path, params={name: "1"}).text)

    def converse(self, name: str, query: str, *messages: Any) -> list[Any]:
        """The server's answer to each message, after the token. All are checked against their schemas."""
        operation = next(each for each in self.description.operations if each.name == name)
        schemas = operation.about["x-websocket"]
        socket = WebSocket(
            self.server.client.port, operation.path.format(**operation.examples("path")) + query, {}
        )
        self.addCleanup(socket.socket.close)
        for message in [{"token": self.server.token}, *messages]:
            if message is not None:
                self.description.check(message, schemas["client"])
                socket.send(json.dumps(message).encode())
        answers = [json.loads(socket.receive()) for _ in messages]
        for answer in answers:
            self.description.check(answer, schemas["server"])
        return answers

    def example(self, schema: str) -> Any:
        return self.description.served["components"]["schemas"][schema]["examples"][0]

    def test_the_sockets_send_the_described_messages(self) -> None:
        written, pong = self.converse(
            "openIngestSocket", "", self.example("Batch"), self.example("PingMessage")
        )
        self.assertEqual(written["counts"]["changed"], 1)
        self.assertEqual(pong, self.example("PongMessage"))
        [page] = self.converse("readDeltas", "?category=bakery", None)
        self.assertIn("sourdough-loaf", [delta["id"] for delta in page["deltas"]])
        [problem] = self.converse("readDeltas", "?after=nonsense", None)
        self.assertEqual(problem["status"], 400)
        answers = self.converse(
            "openControlSocket", "", *map(self.example, ["ControlMessage", "ControlRequest"])
        )
        self.assertEqual([answer["status"] for answer in answers], [200, 200])

    def test_a_generated_client_ingests_and_searches(self) -> None:
        """With the commands and the program that docs/clients.md shows."""
        tools = Path(sys.executable).parent
        page = (ROOT / "docs/clients.md").read_text()
        commands, program, shown = (
            page.split(f"```{kind}\n")[1].split("```")[0] for kind in ("sh", "python", "text")
        )
        (self.server.folder / "shop.py").write_text(program)
        environment = self.server.environment | {"PATH": f"{tools}:{self.server.environment['PATH']}"}
        result = subprocess.run(
            ["bash", "-ec", f"{{\n{commands}}} >&2\npython shop.py"],
            cwd=self.server.folder,
            env=environment,
            capture_output=True,
            text=True,
        )
        self.assertEqual(result.stdout, shown, result.stderr)
        self.assertNotIn("WARNING", result.stderr)
