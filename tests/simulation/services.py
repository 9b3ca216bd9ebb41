"""The sinks that are other programs. Each run has a part of each to itself, under its own name."""

import ctypes
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from bench.client import HOST, BenchError, Client
from bench.postgres import Database
from tests.simulation.server import ViolationError
from tests.simulation.sinks import SHOWN, Products, apply_delta, essence


@dataclass(frozen=True)
class Mirror:
    # Its section of the server's config.
    settings: dict[str, Any]
    read: Callable[[], Products]


@contextmanager
def postgres(server: Database, name: str) -> Iterator[Mirror]:
    own = replace(server, url=f"{server.url.rpartition('/')[0]}/{name}")

    def read() -> Products:
        columns = ", ".join(f"p.{column}" for column in ("id", *SHOWN, "effective_price"))
        rows = own.run(
            f"SELECT json_agg(r) FROM (SELECT {columns}, o.price AS north FROM skua_default.products p "
            "LEFT JOIN skua_default.overrides o USING (id)) r"
        )
        return {row.pop("id"): row for row in json.loads(rows or "[]")}

    server.run(f"CREATE DATABASE {name} STRATEGY file_copy")
    yield Mirror({"url": own.url}, read)
    server.run(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def opensearch(port: int, name: str) -> Iterator[Mirror]:
    def read() -> Products:
        try:
            client.call("POST", f"/{name}-default-products/_refresh")
            hits = client.call("GET", f"/{name}-default-products/_search?size=1000")["hits"]["hits"]
        except BenchError as error:
            raise BenchError(f"OpenSearch has no copy yet: {error}") from error
        products = {}
        for document in (hit["_source"] for hit in hits):
            offers = {offer["_region"]: {"properties": offer} for offer in document.get("overrides", [])}
            products[document["id"]] = document | {"overrides": {"region": offers}}
        return essence(products)

    with closing(Client(port, {})) as client:
        yield Mirror({"url": f"http://{HOST}:{port}", "prefix": name}, read)
        client.call("DELETE", f"/{name}-*")


class Message(ctypes.Structure):
    """The start of rd_kafka_message_t."""

    _fields_ = (
        ("error", ctypes.c_int),
        ("topic", ctypes.c_void_p),
        ("partition", ctypes.c_int32),
        ("payload", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
    )


def messages_in(brokers: str, topic_name: str) -> Iterator[tuple[int, Any]]:
    """The committed ones, with their partitions, through the librdkafka that the server uses."""
    partitions, from_start, end_of_partition = range(12), ctypes.c_int64(-2), -191
    library = ctypes.CDLL("librdkafka.so.1")

    def call(name: str, *arguments: object) -> ctypes.c_void_p:
        function = getattr(library, f"rd_kafka_{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    config = call("conf_new")
    for key, value in {
        "bootstrap.servers": brokers,
        "enable.partition.eof": "true",
        "log_level": "3",
    }.items():
        call("conf_set", config, key.encode(), value.encode(), None, ctypes.c_size_t(0))
    consumer = call("new", 1, config, None, ctypes.c_size_t(0))
    topic, queue = call("topic_new", consumer, topic_name.encode(), None), call("queue_new", consumer)
    unread = set(partitions)
    for partition in partitions:
        call("consume_start_queue", topic, partition, from_start, queue)
    try:
        while unread:
            if not (address := call("consume_queue", queue, 10_000)).value:
                raise BenchError("Kafka is silent")
            message = Message.from_address(address.value)
            if message.error == end_of_partition:
                unread.discard(message.partition)
            elif not message.error:
                yield message.partition, json.loads(ctypes.string_at(message.payload, message.size))
            call("message_destroy", address)
    finally:
        for partition in partitions:
            call("consume_stop", topic, partition)
        for destroy, handle in ("queue_destroy", queue), ("topic_destroy", topic), ("destroy", consumer):
            call(destroy, handle)


def consume(messages: list[Any]) -> Products:
    """One partition's, as docs/kafka.md tells a consumer to."""
    products: Products = {}
    unconfirmed: set[str] = set()
    for message in messages:
        op, key = message["op"], message.get("id")
        if op == "resync_begin":
            unconfirmed = set(products)
        elif op == "resync_end":
            products = {key: item for key, item in products.items() if key not in unconfirmed}
        elif message["itemType"] == "product":
            unconfirmed.discard(key)
            if op == "state":
                products.pop(key, None)
            apply_delta(products, op, key, message.get("changes"))
    cursors = [message["cursor"] for message in messages if message["op"] == "upsert"]
    if len(cursors) != len(set(cursors)):
        raise ViolationError(f"Kafka has a delta twice: {Counter(cursors).most_common(1)}")
    return products


@contextmanager
def kafka(brokers: str, name: str) -> Iterator[Mirror]:
    def read() -> Products:
        partitions = defaultdict(list)
        for partition, message in messages_in(brokers, name):
            if message["site"] == "default":
                partitions[partition].append(message)
        return essence(
            {key: item for messages in partitions.values() for key, item in consume(messages).items()}
        )

    yield Mirror({"brokers": brokers, "prefix": name, "out_topic": name}, read)
