"""Just enough of a WebSocket client to time a server on loopback."""

import socket
from collections.abc import Mapping

from bench.client import HOST, BenchError

TEXT, PING, PONG = 1, 9, 10
PATIENCE_SECONDS = 15


class WebSocket:
    def __init__(self, port: int, target: str, headers: Mapping[str, str]) -> None:
        self.socket = socket.create_connection((HOST, port), PATIENCE_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._buffer = bytearray()
        fields = {
            "Host": HOST,
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": "c2l4dGVlbiBieXRlcyEhIQ==",
            **headers,
        }
        lines = [f"GET {target} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
        self.socket.sendall("\r\n".join(lines).encode())
        while b"\r\n\r\n" not in self._buffer:
            self.fill()
        head, _, self._buffer = self._buffer.partition(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1.1 101"):
            raise BenchError(f"the handshake of {target} got {bytes(head[:100])!r}")

    def send(self, payload: bytes, opcode: int = TEXT) -> None:
        """With a mask of zeros, which leaves the payload as it is."""
        size = len(payload)
        if size < 126:
            length = bytes([0x80 | size])
        else:
            length = b"\xfe" + size.to_bytes(2) if size < 1 << 16 else b"\xff" + size.to_bytes(8)
        self.socket.sendall(bytes([0x80 | opcode]) + length + bytes(4) + payload)

    def fill(self) -> None:
        """Waits for more bytes."""
        data = self.socket.recv(1 << 16)
        if not data:
            raise BenchError("the server closed a WebSocket")
        self._buffer += data

    def take(self) -> bytes | None:
        """The next message, if all of it has been read."""
        buffer = self._buffer
        while len(buffer) >= 2:
            opcode, size = buffer[0] & 0x0F, buffer[1]
            start = {126: 4, 127: 10}.get(size, 2)
            end = start + (size if start == 2 else int.from_bytes(buffer[2:start]))
            if len(buffer) < end:
                break
            payload = bytes(buffer[start:end])
            del buffer[:end]
            if opcode == TEXT:
                return payload
            if opcode == PING:
                self.send(payload, PONG)
        return None

    def receive(self) -> bytes:
        while (message := self.take()) is None:
            self.fill()
        return message
