"""Skua with its objects in a MinIO on loopback."""

import dataclasses
import secrets
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from bench.bodies import CACHE
from bench.client import HOST, BenchError
from bench.engines.base import Launch
from bench.engines.skua import Skua

PROGRAM = CACHE / "minio-2025.01.20/bin/minio"


class SkuaWithStorage(Skua):
    def __init__(self, storage: str) -> None:
        super().__init__()
        self.storage = storage

    def launch(self) -> Launch:
        launch = super().launch()
        config = self.folder / "skua.yaml"
        config.write_text(f"storage: {{{self.storage}}}\n")
        return dataclasses.replace(launch, command=[*launch.command, "--config", str(config)])


@contextmanager
def skua_on_minio() -> Iterator[Skua]:
    if not PROGRAM.exists():
        raise BenchError("`scripts/test --all` installs MinIO")
    with socket.create_server((HOST, 0)) as free:
        address = f"{HOST}:{free.getsockname()[1]}"
    secret = secrets.token_hex(12)
    options = {
        "UPDATE": "off",
        "BROWSER": "off",
        "CI_CD": "on",
        "ROOT_USER": "bench",
        "ROOT_PASSWORD": secret,
    }
    with TemporaryDirectory(prefix="skua-bench-") as folder:
        environment = {f"MINIO_{name}": value for name, value in options.items()} | {"HOME": folder}
        command = [str(PROGRAM), "server", "--quiet", "--address", address, f"{folder}/data"]
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as minio:
            try:
                signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"bench:{secret}"]
                patient = ["--fail", "--silent", "--retry", "5", "--retry-all-errors", "--noproxy", "*"]
                subprocess.run(["curl", *signed, *patient, "-X", "PUT", f"http://{address}/skua"], check=True)
                keys = f"access_key_id: bench, secret_access_key: '{secret}'"
                with SkuaWithStorage(f"url: 's3://skua', endpoint: 'http://{address}', {keys}") as skua:
                    yield skua
            finally:
                minio.kill()
