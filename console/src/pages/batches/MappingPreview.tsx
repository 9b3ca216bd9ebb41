import { CircleCheck } from "lucide-react";
import { useState } from "react";
import { useApi, useService, useSettled } from "../../lib/hooks";
import { isObject, parseJson, type Json } from "../../lib/json";
import type { Rejection } from "../../lib/types";
import { TextArea } from "../../ui/fields";
import { Badge, Card } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/states";

interface Previewed {
  counts: { passed: number; failed: number };
  records: { before: Json; after: Json; errors: Rejection[] }[];
}

/** A record with a member on each line. Those that the other side lacks, or has otherwise, stand out. */
function Side({ record, other, mark: Mark }: { record: Json; other: Json; mark: "del" | "ins" }) {
  const linesOf = (value: Json) =>
    isObject(value)
      ? Object.entries(value)
          .filter(([name]) => name !== "_errors")
          .map(([name, member]) => `${name}: ${JSON.stringify(member)}`)
      : [JSON.stringify(value)];
  const same = new Set(linesOf(other));
  return (
    <pre tabIndex={0} className="record">
      {linesOf(record).map((line, index) =>
        same.has(line) ? <span key={index}>{line}</span> : <Mark key={index}>{line}</Mark>,
      )}
    </pre>
  );
}

function ownRecords(text: string) {
  try {
    return { records: text.trim() === "" ? undefined : [parseJson(text)].flat() };
  } catch (error) {
    return { fault: (error as Error).message };
  }
}

export function MappingPreview({ definition, selection }: { definition: object; selection: object }) {
  const [own, setOwn] = useState("");
  const { records, fault } = ownRecords(own);
  const body = useSettled(
    JSON.stringify({ ...definition, ...(records ? { records } : { ...selection, limit: 5 }) }),
  );
  const preview = useApi<Previewed>(`${useService("mappings")}/preview`, {
    body: parseJson(body),
    keep: true,
  });
  const counts = preview.data?.counts;
  const verdict = counts && counts.passed + counts.failed > 0 && (
    <Badge tone={counts.failed ? "bad" : "good"}>
      {counts.passed} of {counts.passed + counts.failed} pass
    </Badge>
  );
  return (
    <Card
      title="Preview"
      about="As it came, and as the rules leave it. It follows your typing, and stores nothing."
      actions={<span role="status">{verdict}</span>}
    >
      <details>
        <summary>Try a product of your own</summary>
        <TextArea
          bare
          label="A record, as JSON"
          className="mono"
          rows={3}
          placeholder='{"id": "A1", "price": {"amount": 12.5}}'
          value={own}
          onChange={(event) => setOwn(event.target.value)}
          hint={fault}
        />
      </details>
      <Loaded from={preview}>
        {({ records: tried }) =>
          tried.length === 0 ? (
            <Empty icon={CircleCheck} title="No failed records are left to try it on" />
          ) : (
            tried.map(({ before, after, errors }, index) => (
              <div className="stack close ruled" key={index}>
                <div className="columns">
                  <Side record={before} other={after} mark="del" />
                  <Side record={after} other={before} mark="ins" />
                </div>
                {errors.length > 0 && (
                  <Notice tone="warn">{errors.map(({ message }) => message).join("; ")}</Notice>
                )}
              </div>
            ))
          )
        }
      </Loaded>
    </Card>
  );
}
