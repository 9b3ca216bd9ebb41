"""The work that the engines are given. Product n is a pure function of n, so nothing needs to be kept.

Each kind of write puts `stock` in a band of its own. One filtered count then shows that all of them arrived.
"""

import itertools
import random
import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import TypeVar

from bench import icecat
from bench.icecat import Record

BATCH = 2000

T = TypeVar("T")


class Band(IntEnum):
    LOADED = 0
    RESENT = 100
    PATCHED = 200
    OFFERED = 300
    OFFER_PATCHED = 400


def batches(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch


def spread(count: int, most: int) -> range:
    """Numbers below `count`, evenly apart: about `most` of them, or all."""
    return range(0, count, max(1, count // most) | 1)


def product_id(n: int) -> str:
    return f"p{n}"


def model_number(n: int) -> str:
    """A word that only product n has."""
    return f"sk{n:07d}"


def store_id(store: int) -> str:
    return f"s{store}"


class Workload:
    def __init__(self) -> None:
        self.originals = [icecat.to_product(record) for record in icecat.load()]
        self.ratings = icecat.rated_queries()

    def values(self, n: int, band: int, store: int = 0) -> Record:
        """The price and stock of product n, which differ from band to band and from store to store."""
        copy, original = divmod(n, len(self.originals))
        cents = round(self.originals[original]["price"] * 100) + copy + band + 7 * store
        return {"price": cents / 100, "stock": band + (n + store) % 100}

    def product(self, n: int, band: int = Band.LOADED) -> Record:
        original = self.originals[n % len(self.originals)]
        own = {"id": product_id(n), "name": f"{original['name']} {model_number(n).upper()}"}
        return original | own | self.values(n, band)

    def patch(self, n: int, band: int) -> Record:
        return {"id": product_id(n)} | self.values(n, band)

    def queries(self) -> list[str]:
        """The rated queries, and 1,000 pairs of words that share a title."""
        chance = random.Random(1)
        pairs: list[str] = []
        while len(pairs) < 1000:
            title = chance.choice(self.originals)["name"].lower()
            words = sorted({word for word in title.split() if re.fullmatch("[a-z]{3,}", word)})
            if len(words) >= 2:
                pairs.append(" ".join(chance.sample(words, 2)))
        queries = [*self.ratings, *pairs]
        chance.shuffle(queries)
        return queries
