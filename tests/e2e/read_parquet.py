"""Prints the rows under a folder or bucket prefix as a JSON array, as pyarrow alone reads them."""

import json
import sys

import pyarrow as pa
import pyarrow.dataset as ds


def main() -> None:
    address = sys.argv[1]
    found = ds.dataset(address, partitioning="hive")
    schema = pa.unify_schemas([found.schema, *(file.physical_schema for file in found.get_fragments())])
    rows = ds.dataset(address, schema=schema, partitioning="hive").to_table().to_pylist()
    print(json.dumps(rows, default=str))


if __name__ == "__main__":
    main()
