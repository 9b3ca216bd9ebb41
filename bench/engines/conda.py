"""Installs the peers from conda-forge, outside the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

from bench.bodies import CACHE
from bench.client import BenchError

# OpenSearch does not run as root, and no other user can read root's home.
PREFIXES = Path("/var/cache/skua") if os.geteuid() == 0 else CACHE


def install(package: str, version: str) -> Path:
    """The prefix that has the package's program in bin/."""
    prefix = PREFIXES / f"{package}-{version}"
    if not (prefix / "bin" / package).exists():
        if not shutil.which("micromamba"):
            raise BenchError(f"micromamba is needed to install {package} from conda-forge")
        options = ["--yes", "--quiet", "--override-channels", "--channel=conda-forge", f"--prefix={prefix}"]
        subprocess.run(["micromamba", "create", *options, f"{package}={version}"], check=True)
    return prefix
