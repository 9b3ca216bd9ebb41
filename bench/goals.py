"""The rows of the side-by-side table, and what Skua has to reach in each."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from bench.report import figure, table

# For each engine by name, its figures by row.
Results = Mapping[str, Mapping[str, float]]


class Lead(Enum):
    """How Skua's lead over a peer is taken."""

    TIMES_MORE = auto()
    TIMES_LESS = auto()
    MORE_BY = auto()

    def of(self, ours: float, theirs: float) -> float:
        if self is Lead.MORE_BY:
            return ours - theirs
        return ours / theirs if self is Lead.TIMES_MORE else theirs / ours

    def show(self, lead: float) -> str:
        return f"{lead:+.3f}" if self is Lead.MORE_BY else f"{figure(lead)}x"


@dataclass(frozen=True)
class Row:
    key: str
    label: str
    # None for a row that only shows that the engines did like work.
    goal: float | None = None
    lead: Lead = Lead.TIMES_MORE
    peers: tuple[str, ...] = ("OpenSearch", "Meilisearch")

    def verdict(self, results: Results) -> list[str]:
        """The lead over the better peer, the goal, and whether it is met, which takes all the row's peers."""
        if self.goal is None:
            return ["", "", ""]
        value = {engine: figures[self.key] for engine, figures in results.items() if self.key in figures}
        leads = [self.lead.of(value["Skua"], value[p]) for p in self.peers if {p, "Skua"} <= value.keys()]
        if not leads:
            return ["", self.lead.show(self.goal), ""]
        met = "NO" if min(leads) < self.goal else "yes" if len(leads) == len(self.peers) else ""
        return [self.lead.show(min(leads)), self.lead.show(self.goal), met]


ROWS = (
    Row("load", "Load new products, a second", 5),
    Row("resend", "Resend all with 1% changed, a second", 10),
    Row("patch", "Patch price and stock, a second", 10),
    Row("offers", "Load store offers, a second", 5),
    Row("offer_patch", "Patch one store's offer, a second", 20),
    Row("search", "Faceted searches a second", 5),
    Row("search_p99", "Search p99 under that load, ms", 4, Lead.TIMES_LESS),
    Row("freshness", "One write until searchable, p99, ms", 10, Lead.TIMES_LESS),
    Row("memory", "Resident memory before the offers, MB", 5, Lead.TIMES_LESS),
    Row("restart", "kill -9 until searching, s (against OpenSearch)", 25, Lead.TIMES_LESS, ("OpenSearch",)),
    Row("ndcg", "nDCG@10", 0.03, Lead.MORE_BY),
    Row("answered", "Searches with a hit, %"),
    Row("hits", "Matches a search, mean"),
)


def comparison(results: Results) -> str:
    rows = [
        [row.label, *(figure(figures.get(row.key)) for figures in results.values()), *row.verdict(results)]
        for row in ROWS
        if any(row.key in figures for figures in results.values())
    ]
    columns = None if "Skua" in results and len(results) > 1 else 1 + len(results)
    return table([row[:columns] for row in [["", *results, "Skua's lead", "Goal", "Met"], *rows]])
