"""Store offers in the hundreds of millions. Products share assortments, so that bodies are quick to make."""

import random
from collections.abc import Iterator

from bench.client import Request, encode
from bench.engines.skua import INGEST, overrides
from bench.icecat import Record
from bench.workload import batches, product_id

# A prime, so that a product's assortment does not follow from its text.
ASSORTMENTS = 4999
# Every offer has at least this stock, and no product of its own has as much.
OFFER_STOCK = 1_000_000


class Assortments:
    def __init__(self, products: int, stores: int, per_product: int) -> None:
        chance = random.Random(2)
        self._products = products
        self._offers: list[dict[int, Record]] = [
            {
                store: {
                    "price": chance.randrange(99, 99_999) / 100,
                    "stock": OFFER_STOCK + chance.randrange(100),
                }
                for store in sorted(chance.sample(range(stores), per_product))
            }
            for _ in range(min(ASSORTMENTS, products))
        ]

    def of(self, n: int) -> dict[int, Record]:
        """Product n's offers by store."""
        return self._offers[n % ASSORTMENTS]

    def count_in(self, store: int) -> int:
        return sum(
            len(range(first, self._products, ASSORTMENTS))
            for first, offers in enumerate(self._offers)
            if store in offers
        )

    def requests(self) -> Iterator[Request]:
        texts = [encode(overrides(offers)) for offers in self._offers]
        for batch in batches(range(self._products)):
            lines = (f'{{"id":"{product_id(n)}","overrides":{texts[n % ASSORTMENTS]}}}\n' for n in batch)
            yield Request("PATCH", f"{INGEST}/product", "".join(lines).encode())
