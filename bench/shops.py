"""Prints the Best Buy or the makeup data set as JSON Lines for `skua import`."""

import argparse
import ast
import csv
import json
from collections.abc import Iterator

from bench.icecat import DATA, Record


def bestbuy() -> Iterator[Record]:
    """The records have no ids, so each gets its position."""
    records = json.loads((DATA / "bestbuy" / "ecommerce.json").read_bytes())
    for number, record in enumerate(records, 1):
        kept = {name: record.get(name) for name in ("name", "description", "brand", "price", "popularity")}
        path = " > ".join(record["categories"])
        yield {"id": f"bb{number}", **kept, "categories": path, "image_url": record["image"]}


def makeup() -> Iterator[Record]:
    """Each shade becomes a variant. The file's lists are Python literals."""
    with (DATA / "makeup" / "dataset_products.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            shades = [
                (shade["colour_name"] or "").strip() for shade in ast.literal_eval(row["product_colors"])
            ]
            variants = {
                f"{row['id']}-{number}": {"properties": {"shade": shade}}
                for number, shade in enumerate(shades, 1)
                if shade
            }
            levels = (row["product_type"], row["category"])
            yield {
                **{name: row[name].strip() for name in ("id", "name", "description", "brand", "currency")},
                "price": float(row["price"]) if row["price"] else None,
                "categories": " > ".join(level.replace("_", " ").capitalize() for level in levels if level),
                "tags": ast.literal_eval(row["tag_list"]),
                "image_url": row["image_link"],
                "link_url": row["product_link"],
                "overrides": {"sku": variants} if variants else None,
            }


def filled(record: Record) -> Record:
    return {name: value for name, value in record.items() if value not in (None, "", [])}


def main() -> None:
    shops = {"bestbuy": bestbuy, "makeup": makeup}
    parser = argparse.ArgumentParser(prog="python3 -m bench.shops", description=__doc__)
    parser.add_argument("shop", choices=shops)
    for record in shops[parser.parse_args().shop]():
        print(json.dumps(filled(record)))


if __name__ == "__main__":
    main()
