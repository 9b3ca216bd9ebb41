"""Runs the manual's commands and checks its links: python3 -m tests.docs.run [PAGE...]

docs/development.md says how a page marks its blocks.
"""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tests.support.server import ROOT, Server, sample_server

PATIENCE_SECONDS = 120
BLOCK = re.compile(
    r"^<!-- setup\n(?P<setup>.*?)^-->$"
    r"|^(?:<!-- not run: (?P<reason>[^\n]+) -->\n+)?"
    r"(?P<indent> *)```(?P<kind>\w*)\n(?P<text>.*?)^(?P=indent)```$",
    re.MULTILINE | re.DOTALL,
)
# Only the page's own server may be called.
ELSEWHERE = re.compile(r"(?<!file)://(?!127\.0\.0\.1[:/])\S+|\S*:7582\b")
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]+))?\)")


class PageError(Exception):
    pass


@dataclass
class Step:
    line: int
    commands: str
    shown: str | None = None


def steps_in(page: str) -> list[Step]:
    steps: list[Step] = []
    has_run = False
    for block in BLOCK.finditer(page):
        line = page.count("\n", 0, block.start()) + 1
        if block["kind"] == "output" and has_run:
            steps[-1].shown = block["text"]
        if block["kind"] in ("bash", "shell", "console") and not block["reason"]:
            raise PageError(f"{line}: commands go in a block of the kind sh")
        has_run = block["setup"] is not None or (block["kind"] == "sh" and not block["reason"])
        if has_run:
            steps.append(Step(line, block["setup"] or block["text"]))
            if address := ELSEWHERE.search(steps[-1].commands):
                raise PageError(f"{line}: {address[0]} is not the test's server, so the block cannot run")
    return steps


def matches(shown: str, printed: str) -> bool:
    """`...` stands for anything, and spacing does not count."""
    parts = "".join(shown.split()).split("...")
    return re.fullmatch(".*".join(map(re.escape, parts)), "".join(printed.split())) is not None


def execute(steps: list[Step], server: Server) -> None:
    """In one shell, which knows the function that the first page of the manual defines."""
    results = server.folder / "results"
    results.mkdir()
    shutil.copytree(ROOT / "sample", server.folder / "work/sample")
    script = [
        line for line in (ROOT / "docs/start.md").read_text().splitlines() if line.startswith("api() {")
    ]
    script += ["""trap 'echo "This failed: $BASH_COMMAND" >&2' ERR"""]
    script += [f"{{\n{step.commands}}} >{results}/{step.line} 2>{results}/errors" for step in steps]
    (results / "script").write_text("\n".join([*script, f"touch {results}/done"]))
    with subprocess.Popen(
        ["bash", "-eu", "-o", "pipefail", results / "script"],
        cwd=server.folder / "work",
        env=server.environment,
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    ) as shell:
        with contextlib.suppress(subprocess.TimeoutExpired):
            shell.wait(PATIENCE_SECONDS)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)

    begun = [step for step in steps if (results / str(step.line)).exists()]
    if not begun:
        raise PageError(f"{steps[0].line}: the shell cannot read the block")
    for step in begun:
        printed = (results / str(step.line)).read_text()
        if step is begun[-1] and not (results / "done").exists():
            raise PageError(
                f"{step.line}: the commands did not finish\n{printed}{(results / 'errors').read_text()}"
            )
        if step.shown is not None and not matches(step.shown, printed):
            raise PageError(f"{step.line}: the page shows\n{step.shown}but the commands print\n{printed}")


def check_links(path: Path, page: str) -> None:
    prose = BLOCK.sub(lambda block: "\n" * block[0].count("\n"), page)
    for link in LINK.finditer(prose):
        target = path.parent / link[1] if link[1] else path
        headings = (
            re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if link[2] and target.exists() else []
        )
        anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
        if not target.exists() or (link[2] and link[2] not in anchors):
            raise PageError(
                f"{prose.count(chr(10), 0, link.start()) + 1}: the link {link[0][1:]} leads nowhere"
            )


def passes(path: Path) -> bool:
    page = path.read_text()
    try:
        steps = steps_in(page)
        if steps:
            with sample_server() as server:
                execute(steps, server)
        check_links(path, page)
    except PageError as error:
        print(f"FAILED {path}:{error}\n", end="")
        return False
    print(f"{path}: {len(steps)} blocks ran, and {page.count('<!-- not run:')} did not\n", end="")
    return True


def main() -> None:
    pages = [Path(name) for name in sys.argv[1:]] or [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    with ThreadPoolExecutor(3) as pool:
        sys.exit(0 if all(list(pool.map(passes, pages))) else 1)


if __name__ == "__main__":
    main()
