"""A server of a test's own, on loopback and a temporary folder."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.client import HOST, BenchError, Client

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("SKUA_PROGRAM", ROOT / "build/release/skua")).resolve()
# The default data folder, below the home folder.
DATA = ".local/share/skua"
SAMPLE = {"region": "stores.jsonl", "category": "categories.jsonl", "product": "products.jsonl"}


@dataclass
class Server:
    folder: Path
    client: Client
    # All that a command is given, so it has none of the caller's keys, proxies or servers.
    environment: dict[str, str]

    @property
    def url(self) -> str:
        return self.environment["SKUA_URL"]

    @property
    def token(self) -> str:
        return self.environment["SKUA_TOKEN"]

    def skua(self, *arguments: str | Path) -> None:
        subprocess.run([PROGRAM, *arguments], env=self.environment, check=True, stdout=subprocess.DEVNULL)


def await_health(process: subprocess.Popen[bytes], folder: Path) -> Client:
    while process.poll() is None:
        try:
            port = int((folder / DATA / "address").read_text().rpartition(":")[2])
            with closing(Client(port, {})) as client:
                client.call("GET", "/health")
        except (OSError, ValueError, BenchError):
            time.sleep(0.01)
        else:
            return client
    raise BenchError("the server ended: " + (folder / "serve.log").read_text())


@contextmanager
def sample_server() -> Iterator[Server]:
    """It holds the sample catalog. Its sites' dataflows may read `feeds/SITE` in its folder."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "skua.yaml").write_text(
            f'dataflows: {{sources: ["{folder}/feeds/{{site}}"], settle: 1ms}}\n'
        )
        environment = {"PATH": f"{PROGRAM.parent}:{os.defpath}", "HOME": name, "LANG": "C.UTF-8"}
        command = [str(PROGRAM), "serve", "--listen", f"{HOST}:0", "--config", f"{name}/skua.yaml"]
        with (folder / "serve.log").open("w") as log:
            process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            client = await_health(process, folder)
            token = (folder / DATA / "admin.token").read_text().strip()
            client.headers = {"Authorization": f"Bearer {token}"}
            environment |= {"SKUA_URL": f"http://{HOST}:{client.port}", "SKUA_TOKEN": token}
            server = Server(folder, client, environment)
            for item_type, file in SAMPLE.items():
                server.skua("import", "--type", item_type, ROOT / "sample" / file)
            with closing(client):
                yield server
            if process.poll() is not None:
                raise BenchError("the server ended: " + (folder / "serve.log").read_text()[-4000:])
        finally:
            process.terminate()
            process.wait()
