"""Each case makes the data that it needs, and times its features. All follow `catalog`."""

import json
from collections.abc import Iterator

from bench import learning, pull, replay
from bench.client import Request, expect, json_lines
from bench.engines.skua import VIEW, find
from bench.features.trial import Trial, products
from bench.icecat import Record
from bench.learning import SIGNALS
from bench.replay import BATCHES, MAPPING
from bench.workload import batches, product_id

CONTROL = "/control/v1/default"
SIGNALS_A_PRODUCT = 10
RECORDS_A_BATCH = 50


def settle(trial: Trial) -> None:
    """So that no sink is at work during what is timed next."""
    trial.skua.client.call("PATCH", "/streaming-ingest/v1/default/product?wait=all", {"id": product_id(0)})


def catalog(trial: Trial) -> None:
    skua = trial.skua
    file = trial.file("products.jsonl", products(trial.size))
    trial.cli(
        "Import the catalog", ["import", "--json", str(file)], f'"changed":{trial.size},', repeats=False
    )
    settle(trial)
    trial.tab.load(skua.command("console").strip(), "Pipeline")
    prices = iter(range(1, 9))
    trial.time(
        "One write with wait=all",
        "HTTP",
        lambda: skua.client.call(
            "PATCH", "/streaming-ingest/v1/default/product?wait=all", {"id": "p0", "price": next(prices)}
        ),
        repeats=True,
    )
    trial.console("Search", "/storefront?query=lipstick", "Lipstick")
    trial.console("List items", "/items", "p0")
    trial.console("List snapshots", "/snapshots", f"{trial.size:,}")


def failures(trial: Trial) -> None:
    skua, size = trial.skua, trial.size

    def fail(amount: int) -> None:
        wrong = ({"id": product_id(n), "price": {"amount": amount}} for n in range(size))
        requests = [skua.patch(batch) for batch in batches(wrong, RECORDS_A_BATCH)]
        trial.time("Reject records", "HTTP", lambda: skua.client.send_all(requests))

    fail(7001)
    trial.http("List failed batches", BATCHES, "wrong_type")
    trial.cli("List failed batches", ["batches"], "wrong_type")
    trial.console("List failed batches", "/batches", "wrong_type")
    trial.http("Sum up their causes", f"{BATCHES}/causes", f'"records":{size},')
    trial.cli("Sum up their causes", ["batches", "causes"], "price:wrong_type")
    trial.http("Download failed records", f"{BATCHES}/failed", f'"{product_id(size - 1)}"')
    trial.cli("Download failed records", ["batches", "download"], f'"{product_id(size - 1)}"')
    skua.client.call("PUT", "/mappings/v1/default/fix", MAPPING)
    trial.http("Preview a mapping", "/mappings/v1/default/fix/preview", '"passed":10', {})
    trial.cli("Preview a mapping", ["mapping", "preview", "fix"], "7001")
    trial.console("Preview a mapping", "/repair?mapping=fix", "7001")
    trial.time(
        "Replay",
        "HTTP",
        lambda: expect("changes", replay.finished(skua, {"mapping": "fix"})["changed"], size),
    )
    fail(7002)
    trial.cli("Replay", ["batches", "replay", "--mapping", "fix"], " 0 failed again", repeats=False)
    junk = Request("PUT", "/streaming-ingest/v1/default/product", b"1\n" * min(size, 500_000))
    trial.time("Reject lines of junk", "HTTP", lambda: skua.client.send(junk))
    skua.client.call("DELETE", f"{BATCHES}?all=true")
    settle(trial)


def dataflows(trial: Trial) -> None:
    """A file for each 1,000 products."""

    def deliver(stock: int) -> None:
        for n, numbers in enumerate(batches(range(trial.size), 1000)):
            trial.file(f"feed/{n}.jsonl", ({"id": product_id(each), "stock": stock} for each in numbers))

    def stocked(stock: int) -> None:
        settle(trial)
        found = trial.skua.client.send(find(filter=f"stock:{stock}", rows=0))["numFound"]
        expect("the products that the dataflow changed", found, trial.size)

    flow = "/dataflows/v1/default/stock"
    folder = trial.skua.folder / "feed"
    folder.mkdir()
    target = {"itemType": "product", "method": "PATCH"}
    trial.skua.client.call("PUT", flow, {"source": str(folder), "target": target, "settle": "1ms"})
    trial.skua.command("dataflow", "run", "stock")
    deliver(1)
    trial.http("Run a dataflow", f"{flow}/runs", "", {}, repeats=False)
    stocked(1)
    deliver(2)
    trial.cli("Run a dataflow", ["dataflow", "run", "stock"], "", repeats=False)
    stocked(2)
    trial.http("List its files", f"{flow}/files", "0.jsonl")
    trial.cli("List its files", ["dataflow", "files", "stock"], "0.jsonl")


def feeds(trial: Trial) -> None:
    skua = trial.skua

    def add_partner() -> None:
        partner.update(skua.client.call("PUT", "/partners/v1/default/acme", {"categories": ["*"]}))
        skua.client.call("GET", "/feeds/v1/default/products?partner=acme")

    partner: Record = {}
    trial.time("A partner's first snapshot", "HTTP", add_partner)
    trial.http("List a feed", "/feeds/v1/default/products?partner=acme", "sha256")
    trial.console("List a feed", "/partner?name=acme", "jsonl")
    skua.write([skua.patch([{"id": product_id(n), "price": 7003} for n in range(0, trial.size, 100)])])
    trial.http(
        "Publish deltas, of 1% of prices", f"{CONTROL}/jobs/feeds.delta/run", "acme", {}, repeats=False
    )
    ids = ",".join(map(product_id, range(100)))
    trial.http("Look up 100 prices", f"/feeds/v1/default/realtime?partner=acme&id={ids}", '"price":7003')
    trial.time(
        "Pull the feeds",
        "CLI",
        lambda: expect(
            "products", pull.pull(skua, partner, skua.folder / "copy")[2]["lines"]["products"], trial.size
        ),
    )
    trial.cli("Reconcile them", ["jobs", "run", "quality.reconcile"], "acme", repeats=False)


def signals(trial: Trial) -> None:
    """Half come by HTTP, and half from a file."""
    skua, count = trial.skua, trial.size * SIGNALS_A_PRODUCT
    requests = list(learning.history(count, count // 20))
    posted, filed = requests[::2], requests[1::2]
    trial.time("Take signals", "HTTP", lambda: skua.client.send_all(posted))
    skua.client.close()
    skua.client.send(Request("POST", f"{SIGNALS}?wait=all", b"[]"))
    file = skua.folder / "signals.jsonl"
    file.write_bytes(b"\n".join(request.body for request in filed))
    trial.cli("Take signals", ["signals", "import", str(file)], "", repeats=False)
    trial.http("Compact them", f"{CONTROL}/jobs/signals.compact/run", "message", {}, repeats=False)
    trial.http("Learn from them", f"{CONTROL}/jobs/signals.aggregate/run", "afresh", {}, repeats=False)
    trial.http("Recommend", "/recommend/v1/default/trending", '"id"')
    trial.cli("Recommend", ["recommend", "trending"], "p")
    trial.http("Report top queries", f"{SIGNALS}/reports/top-queries", '"some query 1"')
    trial.cli("Report top queries", ["report", "top-queries"], "some query 1")
    trial.console("Report top queries", "/signals", "some query 1")
    trial.http("Report rates", f"{SIGNALS}/reports/rates", "clickRate")
    text = "SELECT count(*), count(DISTINCT user_id) FROM signals WHERE user_id IS NOT NULL"
    trial.http("SQL", f"{SIGNALS}/sql", f"[[{count},", {"sql": text})
    trial.cli("SQL", ["sql", text], str(count))
    # The signals are older than the catalog.
    joined = """SELECT sum(price) > 0 FROM signals ASOF JOIN prices
                ON doc_id = prices.id AND timestamp_tdt + INTERVAL 31 DAY >= time WHERE type = 'purchase'"""
    trial.http("SQL that joins prices", f"{SIGNALS}/sql", "[[true]]", {"sql": joined})


def copies(trial: Trial) -> None:
    skua = trial.skua

    def pages() -> Iterator[int]:
        cursor = ""
        while cursor is not None:
            page = skua.client.exchange(Request("GET", f"{VIEW}?limit=10000{cursor and '&cursor=' + cursor}"))
            yield page.count(b'{"id":"p')
            cursor = json.loads(b"{" + page[page.rindex(b'"cursor":') :])["cursor"]

    trial.time("Export", "HTTP", lambda: expect("the products", sum(pages()), trial.size))
    for name in ("jsonl", "csv", "parquet"):
        feature = "Export" if name == "jsonl" else f"Export as {name}"
        trial.cli(feature, ["export", str(skua.folder / f"export.{name}")], "", repeats=False)
    with (skua.folder / "export.jsonl").open("rb") as lines:
        expect("the exported products", sum(1 for _ in lines), trial.size)
    backup = str(skua.folder / "backup.tar.zst")
    trial.time("Back up", "HTTP", lambda: skua.client.exchange(Request("POST", "/control/v1/backup")))
    trial.cli("Back up", ["backup", backup], "1 site", repeats=False)
    trial.cli(
        "Restore", ["restore", backup, "--data", str(skua.folder / "restored")], "1 site", repeats=False
    )


def watching(trial: Trial) -> None:
    """A dataflow for each 2,500 products. Each is a job, and has an alert for a file that cannot be read."""
    skua = trial.skua
    folder = skua.folder / "broken"
    folder.mkdir()
    (folder / "cut.json").write_bytes(json_lines([{"name": "No id"}]))
    for n in range(min(99, trial.size // 2500 + 1)):
        flow = {"source": str(folder), "target": {"itemType": "product"}, "settle": "1ms"}
        skua.client.call("PUT", f"/dataflows/v1/default/broken{n}", flow)
    skua.wait_for("alert", lambda: f"broken{n}" in str(skua.client.call("GET", "/alerts/v1/default")))
    trial.http("Metrics", "/metrics", "skua_job_failures")
    trial.http("List alerts", "/alerts/v1/default", "broken0")
    trial.cli("List alerts", ["alerts"], "broken0")
    trial.http("List jobs", f"{CONTROL}/jobs", "broken0")
    trial.cli("List jobs", ["jobs"], "broken0")
    trial.console("List jobs", "/", "broken0")


CASES = {case.__name__: case for case in (failures, dataflows, feeds, signals, copies, watching)}
