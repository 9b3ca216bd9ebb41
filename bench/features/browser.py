"""Loads the console's pages in a headless Chromium, through its DevTools protocol."""

import itertools
import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.client import HOST, BenchError, Client, encode, expect
from bench.websocket import WebSocket

PATIENCE_SECONDS = 60
OPTIONS = (
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}",
    "--remote-debugging-port=0",
)
# The page's text, once no part of it is waiting for the server.
SETTLED_TEXT = """
    window.left || document.querySelector("[role=progressbar][aria-label=Loading], [aria-busy=true]")
      ? "" : document.querySelector("main")?.innerText ?? ""
"""


class Tab:
    def __init__(self, socket: WebSocket) -> None:
        self.socket = socket
        self.ids = itertools.count(1)

    def ask(self, method: str, **parameters: object) -> Any:
        number = next(self.ids)
        self.socket.send(encode({"id": number, "method": method, "params": parameters}).encode())
        while (reply := json.loads(self.socket.receive())).get("id") != number:
            pass
        return reply.get("result", {})

    def value(self, script: str) -> Any:
        return self.ask("Runtime.evaluate", expression=script).get("result", {}).get("value")

    def load(self, url: str, wanted: str) -> None:
        """Returns once all of the page is there. It must have that text."""
        self.value("window.left = true")
        self.ask("Page.navigate", url=url)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while wanted not in (text := self.value(SETTLED_TEXT) or "") and "Try again" not in text:
            if time.monotonic() > deadline:
                raise BenchError(f"{url} does not show {wanted!r}, but {text[:600]!r}")
            time.sleep(0.02)
        expect(f"an error in {text[:600]!r}", "Try again" in text, False)

    def leave(self) -> None:
        """A page goes on asking for news."""
        self.ask("Page.navigate", url="about:blank")


@contextmanager
def chromium() -> Iterator[Tab]:
    with TemporaryDirectory(prefix="skua-bench-", ignore_cleanup_errors=True) as folder:
        command = ["chromium", *OPTIONS, f"--user-data-dir={folder}", "about:blank"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                announced = Path(folder, "DevToolsActivePort")
                while not (announced.exists() and "\n" in announced.read_text()):
                    expect("the status of chromium", process.poll(), None)
                    time.sleep(0.05)
                port = int(announced.read_text().split()[0])
                with closing(Client(port, {})) as client:
                    tab = client.call("PUT", "/json/new?about:blank")
                yield Tab(WebSocket(port, f"/devtools/page/{tab['id']}", {}))
            finally:
                process.terminate()
