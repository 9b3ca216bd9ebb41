"""HTTP to a server on loopback."""

import http.client
import json
import queue
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

HOST = "127.0.0.1"

encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False).encode


class BenchError(Exception):
    """A server refused the work, or does not hold what it was given."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise BenchError(f"{what}: found {found!r:.600}, expected {wanted!r:.600}")


def json_lines(records: Iterable[object]) -> bytes:
    return "".join(encode(record) + "\n" for record in records).encode()


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: bytes = b""
    content_type: str = "application/json"


class Client:
    """One connection, kept alive. For one thread at a time."""

    def __init__(self, port: int, headers: Mapping[str, str], timeout: float = 900) -> None:
        self.port = port
        self.headers = headers
        self._connection = http.client.HTTPConnection(HOST, port, timeout=timeout)

    def close(self) -> None:
        """The next request connects again."""
        self._connection.close()

    def send(self, request: Request) -> Any:
        return json.loads(self.exchange(request))

    def exchange(self, request: Request) -> bytes:
        """The reply's body. Raises BenchError unless its status is 2xx."""
        headers = {**self.headers, "Content-Type": request.content_type}
        try:
            self._connection.request(request.method, request.path, request.body or None, headers)
            reply = self._connection.getresponse()
            body = reply.read()
        except (OSError, http.client.HTTPException) as error:
            self.close()
            raise BenchError(f"{request.method} {request.path}: {error!r}") from error
        if reply.status // 100 != 2:
            raise BenchError(f"{request.method} {request.path}: {reply.status} {body[:600]!r}", reply.status)
        return body

    def call(self, method: str, path: str, body: object = None) -> Any:
        return self.send(Request(method, path, b"" if body is None else encode(body).encode()))

    def send_all(self, requests: Iterable[Request], connections: int = 2) -> list[Any]:
        """Sends them over new connections, each request on the first that is free."""
        clients = [Client(self.port, self.headers) for _ in range(connections)]
        free: queue.SimpleQueue[Client] = queue.SimpleQueue()
        for client in clients:
            free.put(client)

        def send(request: Request) -> Any:
            client = free.get()
            try:
                return client.send(request)
            finally:
                free.put(client)

        try:
            with ThreadPoolExecutor(connections) as pool:
                return list(pool.map(send, requests))
        finally:
            for client in clients:
                client.close()

    def wire(self, request: Request) -> bytes:
        """The request as it goes over the connection."""
        headers = {"Host": f"{HOST}:{self.port}", **self.headers}
        if request.body:
            headers |= {"Content-Type": request.content_type, "Content-Length": str(len(request.body))}
        lines = [f"{request.method} {request.path} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items())]
        return "\r\n".join([*lines, "", ""]).encode() + request.body
