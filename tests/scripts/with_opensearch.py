"""Runs a command beside a small OpenSearch, whose URL it finds in $SKUA_TEST_OPENSEARCH."""

import os
import subprocess
import sys

from bench.client import HOST
from bench.engines.opensearch import OpenSearch


class SmallOpenSearch(OpenSearch):
    java_options = "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"


if __name__ == "__main__":
    with SmallOpenSearch() as server:
        url = f"http://{HOST}:{server.port()}"
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"SKUA_TEST_OPENSEARCH": url}))
