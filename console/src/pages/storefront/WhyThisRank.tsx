import { ArrowDownToLine, EyeOff, Pin, TrendingUp } from "lucide-react";
import { useState } from "react";
import { number } from "../../lib/format";
import { textOf } from "../../lib/json";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Badge, Bar, Stat } from "../../ui/layout";
import { Notice } from "../../ui/states";
import { Table } from "../../ui/Table";
import { useDocuments } from "./Documents";
import { RuleEditor, type Step } from "./Rules";
import type { Doc, Explanation } from "./search";

const ROLES: Record<string, string> = {
  head: "In the name: what it is",
  inner: "In the name: perhaps what it is",
  modifier: "In the name: describes it",
  aside: "In the name: only mentioned",
};
const MOVES = [
  ["pin", "Pin", Pin],
  ["boost", "Boost", TrendingUp],
  ["bury", "Bury", ArrowDownToLine],
  ["hide", "Hide", EyeOff],
] as const;

function causeOf({ cause, name }: Explanation["adjustments"][number]) {
  if (cause === "learned") return "Shoppers chose it for this search";
  return cause === "category" ? `The search names its category, ${name}` : `The ${cause} “${name}”`;
}

export function WhyThisRank({
  doc,
  rank,
  query,
  isSorted,
  onClose,
}: {
  doc: Doc;
  rank: number;
  query: string;
  isSorted: boolean;
  onClose: () => void;
}) {
  const [action, setAction] = useState<Step["action"]>();
  const rules = useDocuments<{ name: string; queries?: string[] }>("rules").data;
  const { score, words, name, missing, adjustments } = doc._explain;
  const best = Math.max(...words.map((word) => word.score + word.phrase));
  const isPinned = adjustments.some((effect) => effect.action === "pin");
  const asked = query.trim().toLowerCase();

  if (action) {
    const rule = rules?.find(({ queries }) => queries?.length === 1 && queries[0] === asked);
    const draft = { name: asked.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 40) || "browse", queries: [asked] };
    return (
      <RuleEditor
        rule={rule}
        draft={draft}
        added={{ action, by: "ids", text: doc.id, factor: "2" }}
        onClose={onClose}
      />
    );
  }
  return (
    <Dialog wide title={`Why this rank: ${textOf(doc.name) || doc.id}`} onClose={onClose}>
      <div className="stats">
        <Stat label="Rank" value={rank} />
        {isPinned ? (
          <Stat label="Score" value="Pinned" note="A rule sets its place" />
        ) : (
          <Stat label="Score" value={score} note="After boosts" />
        )}
        <Stat label="Bonus for the name" value={name} note="More if it has few other words" />
      </div>
      {isSorted && (
        <Notice>The results are sorted by a property, so the score does not decide the order.</Notice>
      )}
      {asked === "" && <Notice>The search has no words, so only rules tell the products apart.</Notice>}
      {words.length > 0 && (
        <Table
          rows={words}
          columns={[
            ["Word", (word) => <strong>{word.word}</strong>],
            ["Match", (word) => <Badge tone={word.match === "exact" ? "good" : "info"}>{word.match}</Badge>],
            [
              "Where",
              (word) =>
                (ROLES[word.inName ?? ""] ?? "Outside the name") +
                (word.inCategory ? "; in its category" : ""),
            ],
            ["Rarity", (word) => word.rarity, "number"],
            ["Score", (word) => word.score, "number"],
            ["Phrase", (word) => word.phrase, "number"],
            ["Share", (word) => <Bar share={(word.score + word.phrase) / best} />],
          ]}
        />
      )}
      {missing.length > 0 && <Notice tone="warn">{`It lacks “${missing.join("”, “")}”.`}</Notice>}
      {adjustments.map((effect, index) => (
        <div className="row" key={index}>
          <Badge tone="info">{effect.factor ? `× ${number(effect.factor)}` : effect.action}</Badge>{" "}
          {causeOf(effect)}
        </div>
      ))}
      <div className="row wrap">
        <span className="lead muted">For this search:</span>
        {MOVES.map(([move, text, icon]) => (
          <Button key={move} icon={icon} disabled={!rules} onClick={() => setAction(move)}>
            {text}
          </Button>
        ))}
      </div>
    </Dialog>
  );
}
