"""The Icecat products and their rated queries, in the shape that every benchmark uses."""

import csv
import gzip
import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

Record = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("SKUA_BENCH_DATA", ROOT.parent / "shared" / "data"))


def files() -> list[Path]:
    found = sorted(DATA.glob("icecat/products-*.json.gz"))
    if not found:
        raise SystemExit(f"There is no icecat/products-*.json.gz in {DATA}. Set SKUA_BENCH_DATA.")
    return found


def load() -> list[Record]:
    """The records as Icecat has them."""
    return [record for file in files() for record in json.loads(gzip.decompress(file.read_bytes()))]


def to_product(record: Record) -> Record:
    product = {
        "id": record["id"],
        "name": record["title"],
        "description": record.get("short_description"),
        "brand": record["supplier"],
        "price": record["price"] / 100,
        "stock": int(record["id"]) % 100,
        "colour": record.get("attr_t_product_colour"),
        "attributes": [value for key, value in record.items() if key.startswith("attr_t_")][:12],
        "image_url": record["img_high"],
        "link_url": f"https://shop.example/products/{record['id']}",
    }
    return {key: value for key, value in product.items() if value not in (None, "", [])}


def rated_queries() -> dict[str, dict[str, int]]:
    """For each query, the ratings by product id."""
    ratings: dict[str, dict[str, int]] = {}
    with (DATA / "icecat-ratings" / "ratings.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            ratings.setdefault(row["query"], {})[row["docid"]] = int(row["rating"])
    return ratings


def judged_queries() -> dict[str, dict[str, int]]:
    """The rated queries that have a product rated above 0. For the others, nDCG is undefined."""
    return {query: ratings for query, ratings in rated_queries().items() if any(ratings.values())}


def ndcg(ids: Sequence[str], ratings: Mapping[str, int], depth: int = 10) -> float:
    """Normalised discounted cumulative gain, with linear gain. An unrated product counts 0."""

    def gain(grades: Sequence[int]) -> float:
        return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(grades[:depth]))

    ideal = gain(sorted(ratings.values(), reverse=True))
    return gain([ratings.get(found, 0) for found in ids]) / ideal if ideal else 0.0
