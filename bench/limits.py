"""Tries the stated limits at their default sizes, at each and just past it, under caps on memory and time."""

import argparse
import contextlib
import gzip
import http.client
import json
import resource
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import report
from bench.client import HOST, BenchError, Client, Request, encode, expect, json_lines
from bench.engines.skua import COLLECTIONS, DELTAS, FACETED, INGEST, SNAPSHOTS, VIEW, Skua, find
from bench.report import figure

KIB, MIB = 1 << 10, 1 << 20
CAP_BYTES = 3 << 30
CAP_SECONDS = 60
SIGNALS = "/signals/v1/default"
# In place of a status: 200, with a rejected record.
REJECTED = 0


@dataclass(frozen=True)
class Limit:
    name: str
    most: int
    # The request of that size.
    request: Callable[[Skua, int], Request]
    past: int = 400
    # The limit counts what requests add up to, so those of each smaller size go first.
    adds_up: bool = False
    is_slow: bool = False


def send(method: str, path: str, body: object) -> Request:
    return Request(method, path, encode(body).encode())


def put(records: Sequence[object], item_type: str = "product") -> Request:
    return Request("PUT", f"{INGEST}/{item_type}?wait=find", json_lines(records))


def filled(size: int, start: bytes, end: bytes = b'"}', filler: bytes = b"x") -> bytes:
    return start + (filler * (size // len(filler))).ljust(size)[: size - len(start) - len(end)] + end


def body_of(size: int) -> bytes:
    line = b'{"id":"p%08d","description":"' + b"lorem ipsum " * 80 + b'"}\n'
    return b"".join(line % n for n in range(size // len(line % 0))).ljust(size)


def padded(request: Request, size: int) -> Request:
    return Request(request.method, request.path, request.body.ljust(size))


def head_of(skua: Skua, size: int) -> Request:
    """Python adds two headers to those of `wire`."""
    start = "/find/v1/default?rows=1"
    others = len("Accept-Encoding: identity\r\nContent-Type: application/json\r\n")
    return Request("GET", start + "&" * (size - others - len(skua.client.wire(Request("GET", start)))))


def nested(_: Skua, depth: int) -> Request:
    """Of a signal's members that have no column."""
    return Request("POST", SIGNALS, b'{"type":"t","x":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}")


def properties(skua: Skua, count: int) -> Request:
    collection = skua.client.call("POST", COLLECTIONS, {"name": "wide", "itemType": "product"})["id"]
    built_in = len(skua.client.call("GET", f"{COLLECTIONS}/{collection}")["properties"])
    custom = {f"p{n}": {"type": "string"} for n in range(count - built_in)}
    return send("PUT", f"{COLLECTIONS}/{collection}/properties", custom)


def facets(skua: Skua, count: int) -> Request:
    faceted = {f"f{n}": FACETED for n in range(count)}
    skua.create(properties=faceted)
    return find(facet=tuple(faceted))


def replay_of(skua: Skua, count: int) -> Request:
    batch = skua.client.send(put([{"id": "A", "price": "free"}]))["statusTracker"]["trackingId"]
    return send("POST", "/batches/v1/default/replays", {"batches": [batch] * count, "dryRun": True})


def preview(_: Skua, count: int) -> Request:
    return send("POST", "/mappings/v1/default/preview", {"mappings": [], "limit": count})


def as_page(skua: Skua, request: Request) -> Request:
    wish = {"name": "page", "scopes": ["find", "signals"], "longLived": True}
    key = skua.client.call("POST", "/auth/v1/default/clients", wish)["key"]
    return Request(
        request.method, f"{request.path}{'&' if '?' in request.path else '?'}key={key}", request.body
    )


def realtime(skua: Skua, count: int) -> Request:
    skua.client.call("PUT", "/partners/v1/default/acme", {"categories": ["*"]})
    return Request(
        "GET", "/feeds/v1/default/realtime?partner=acme" + "".join(f"&id=p{n}" for n in range(count))
    )


def mapping(*sources: str, name: str = "m") -> Request:
    rules = [
        {"sourceType": "EXPRESSION", "source": text, "destination": f"d{n}"} for n, text in enumerate(sources)
    ]
    return send("PUT", f"/mappings/v1/default/{name}", {"mappings": rules, "passThrough": True})


def mapping_of(_: Skua, size: int) -> Request:
    return mapping("a".ljust(size - len(mapping("").body)))


def signals(count: int) -> Request:
    return Request("POST", SIGNALS, b'{"type":"t"}\n' * count)


def sql(text: str) -> Request:
    return send("POST", f"{SIGNALS}/sql", {"sql": text})


def dataflow(skua: Skua, number: int) -> Request:
    (folder := skua.folder / "inbox").mkdir(exist_ok=True)
    flow = {"source": str(folder), "target": {"itemType": "product"}}
    return send("PUT", f"/dataflows/v1/default/f{number}", flow)


def numbers(count: int, between: str) -> str:
    return between.join(map(str, range(count)))


WRITES = [
    Limit(
        "A body, bytes", 256 * MIB, lambda _, n: Request("PUT", put([]).path, body_of(n)), 413, is_slow=True
    ),
    Limit(
        "A body after gzip, bytes",
        256 * MIB,
        lambda _, n: Request("PUT", put([]).path, gzip.compress(b'{"id": "A"}'.ljust(n), 1)),
        413,
        is_slow=True,
    ),
    Limit(
        "A body that is no batch, bytes",
        32 * MIB,
        lambda _, n: padded(send("POST", COLLECTIONS, {"name": "c", "itemType": "product"}), n),
        413,
    ),
    Limit(
        "A record, bytes",
        16 * MIB,
        lambda _, n: Request("PUT", put([]).path, filled(n, b'{"id":"A","description":"', filler=b"ab c ")),
        413,
    ),
    Limit("An id, bytes", 512, lambda _, n: put([{"id": "i" * n}])),
    Limit(
        "A variant's name, bytes",
        512,
        lambda _, n: put([{"id": "A", "overrides": {"sku": {"s" * n: {"properties": {}}}}}, {"id": "B"}]),
        REJECTED,
    ),
    Limit("A decimal, digits", 34, lambda _, n: put([{"id": "A", "price": "7" * n}]), REJECTED),
    Limit("A decimal, exponent", 300, lambda _, n: put([{"id": "A", "price": f"1e{n}"}]), REJECTED),
    Limit("Properties", 50_000, properties),
    Limit("Regions", 20_000, lambda _, n: put([{"id": r} for r in range(n)], "region"), REJECTED),
    Limit(
        "Levels of categories",
        64,
        lambda _, n: put(
            [{"id": f"c{c}", "parent_id": f"c{c - 1}" if c else None} for c in range(n)], "category"
        ),
        REJECTED,
    ),
    Limit(
        "A name, bytes", 255, lambda _, n: send("POST", COLLECTIONS, {"name": "n" * n, "itemType": "region"})
    ),
    Limit("A site's name, bytes", 24, lambda _, n: Request("PUT", "/sites/v1/" + "s" * n)),
]

READS = [
    Limit("Address and headers, bytes", 256 * KIB, head_of, 413),
    Limit("A page of items", 10_000, lambda _, n: Request("GET", f"{VIEW}?limit={n}")),
    Limit("A page of deltas", 10_000, lambda _, n: Request("GET", f"{DELTAS}?limit={n}")),
    Limit("A page of a list", 10_000, lambda _, n: Request("GET", f"{SNAPSHOTS}?limit={n}")),
    Limit("A wait for deltas, seconds", 60, lambda _, n: Request("GET", f"{DELTAS}?wait={n}")),
    Limit("A query, bytes", 1024, lambda _, n: find(query="q" * n)),
    Limit("A query, words", 64, lambda _, n: find(query=" ".join(["shoe"] * n))),
    Limit("Filters", 64, lambda _, n: find(filter=tuple(f"-stock:{s}" for s in range(n)))),
    Limit("Values in filters", 1024, lambda _, n: find(filter=f"stock:({numbers(n, ' OR ')})")),
    Limit("Facets", 32, facets),
    Limit("A facet's bounds", 100, lambda _, n: find(facet=f"price:ranges({numbers(n, ',')})")),
    Limit("Sort keys", 8, lambda _, n: find(sort=",".join(["price asc"] * n))),
    Limit("Rows", 10_000, lambda _, n: find(rows=n)),
    Limit("Rows for an outsider", 1000, lambda skua, n: as_page(skua, find(rows=n))),
    Limit("A search's start", 100_000, lambda _, n: find(start=n)),
    Limit("Recommendations", 100, lambda _, n: Request("GET", f"/recommend/v1/default/trending?rows={n}")),
    Limit("Ids of realtime prices", 100, realtime),
]

SIGNAL_LIMITS = [
    Limit("Nesting", 64, nested, REJECTED),
    Limit(
        "A signal, bytes",
        MIB,
        lambda _, n: Request("POST", SIGNALS, filled(n, b'{"type":"t","x":"')),
        REJECTED,
    ),
    Limit("A signal's count", 10**9, lambda _, n: send("POST", SIGNALS, {"type": "t", "count": n}), REJECTED),
    Limit("Signals in a request", 1_000_000, lambda _, n: signals(n), 413, is_slow=True),
    Limit("Signals from a page", 1000, lambda skua, n: as_page(skua, signals(n)), 413),
    Limit("Signals from a page, bytes", 256 * KIB, lambda skua, n: as_page(skua, padded(signals(1), n)), 413),
    Limit(
        "A count from a page",
        100,
        lambda skua, n: as_page(skua, send("POST", SIGNALS, {"type": "t", "count": n})),
        REJECTED,
    ),
    Limit("SQL, bytes", 256 * KIB, lambda _, n: sql("SELECT 1".ljust(n)), 413),
    Limit("Rows of SQL", 100_000, lambda _, n: sql(f"FROM range({n})")),
    Limit(
        "An SQL job's name", 63, lambda _, n: send("PUT", f"{SIGNALS}/jobs/{'j' * n}", {"sql": "SELECT 1"})
    ),
    Limit(
        "SQL jobs",
        100,
        lambda _, n: send("PUT", f"{SIGNALS}/jobs/j{n}", {"sql": "SELECT 1"}),
        adds_up=True,
        is_slow=True,
    ),
]

DOCUMENTS = [
    Limit("A mapping's rules", 1000, lambda _, n: mapping(*["a"] * n)),
    Limit("A mapping's patterns", 200, lambda _, n: mapping(*(f"explode(a, 'x{p}')" for p in range(n)))),
    Limit("A mapping's name, bytes", 64, lambda _, n: mapping("a", name="m" * n)),
    Limit("Levels of an expression", 128, lambda _, n: mapping("!" * (n - 1) + "a")),
    Limit("Steps of a path", 64, lambda _, n: mapping(".".join("a" * n))),
    Limit("Mappings", 1000, lambda _, n: mapping("a", name=f"m{n}"), adds_up=True, is_slow=True),
    Limit(
        "Synonyms",
        10_000,
        lambda _, n: send("PUT", f"/find/v1/default/synonyms/s{n}", {"words": [f"a{n}", f"b{n}"]}),
        adds_up=True,
        is_slow=True,
    ),
    Limit("Records in a preview", 1000, preview),
    Limit("Batches named in a replay", 10_000, replay_of),
    Limit("A mapping, bytes", 256 * KIB, mapping_of, 413),
    Limit("Dataflows", 100, dataflow, adds_up=True),
    Limit("A partner's name, bytes", 64, lambda _, n: send("PUT", f"/partners/v1/default/{'p' * n}", {})),
]

LIMITS = WRITES + READS + SIGNAL_LIMITS + DOCUMENTS


def outcome(client: Client, request: Request) -> tuple[int, bytes, float]:
    """The status or REJECTED, the start of the reply, and the milliseconds that it took."""
    headers = {"Content-Type": request.content_type, **({} if "key=" in request.path else client.headers)}
    with contextlib.closing(http.client.HTTPConnection(HOST, client.port, timeout=CAP_SECONDS)) as connection:
        began = time.perf_counter()
        try:
            connection.request(request.method, request.path, request.body or None, headers)
            reply = connection.getresponse()
            body = reply.read()
        except (OSError, http.client.HTTPException) as error:
            raise BenchError(repr(error)) from error
        taken = 1000 * (time.perf_counter() - began)
    is_rejected = reply.status == 200 and json.loads(body).get("errors")
    return REJECTED if is_rejected else reply.status, body[:400], taken


def attempt(limit: Limit) -> list[str]:
    """A row of the table."""
    with Skua() as skua:
        resource.prlimit(skua.pid, resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
        skua.create()
        skua.write_one(
            skua.put([{"id": f"p{n}", "name": "Shoe", "price": n, "stock": n} for n in range(100)])
        )
        for size in range(1, limit.most if limit.adds_up else 0):
            skua.client.exchange(limit.request(skua, size))
        times = []
        for size, wanted in ((limit.most, 200), (limit.most + 1, limit.past)):
            status, body, taken = outcome(skua.client, limit.request(skua, size))
            expect(f"the status at {size:,}, with {body!r}", status, wanted)
            times.append(figure(taken))
        expect("the server's health afterwards", skua.healthy(), True)
        past = "Rejected" if limit.past == REJECTED else str(limit.past)
        return [limit.name, f"{limit.most:,}", times[0], past, times[1], figure(skua.peak_mb())]


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench limits", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out those that take seconds")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save the figures")
    options = parser.parse_args()
    rows, failures = [], []
    for limit in LIMITS:
        try:
            if not (options.quick and limit.is_slow):
                rows.append(attempt(limit))
        except BenchError as error:
            failures.append(f"{limit.name}: {error}")
    print(f"On {report.machine()}\n")
    print(report.table([["Limit", "At", "ms", "One more", "ms", "Peak MB"], *rows]))
    return report.finish(options.json, failures, limits=rows)


if __name__ == "__main__":
    sys.exit(main())
