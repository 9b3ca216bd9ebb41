"""Reports Skua's nDCG@10 on the rated Icecat queries, in all and for each query."""

import argparse
import statistics
import sys

from bench import icecat
from bench.client import BenchError
from bench.engines.base import Query
from bench.engines.skua import Skua
from bench.workload import batches


def measure() -> dict[str, float]:
    with Skua() as skua:
        skua.create()
        skua.write([skua.put(batch) for batch in batches(map(icecat.to_product, icecat.load()))])
        return {
            text: icecat.ndcg([doc["id"] for doc in skua.search(Query(text, all_words=False)).docs], ratings)
            for text, ratings in icecat.judged_queries().items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench relevance", description=__doc__)
    parser.add_argument("--each", action="store_true", help="also list every query, the worst first")
    options = parser.parse_args()
    try:
        scores = measure()
    except BenchError as error:
        sys.exit(str(error))
    if options.each:
        for text, score in sorted(scores.items(), key=lambda entry: entry[1]):
            print(f"{score:.3f}  {text}")
    print(f"nDCG@10 {statistics.fmean(scores.values()):.3f} over {len(scores)} queries")


if __name__ == "__main__":
    main()
