import { useMutation } from "@tanstack/react-query";
import { Play, Table2 } from "lucide-react";
import { useState } from "react";
import { post } from "../../lib/api";
import { duration, plural } from "../../lib/format";
import { useService } from "../../lib/hooks";
import { textOf, type Json } from "../../lib/json";
import { stored } from "../../lib/stored";
import { Button } from "../../ui/Button";
import { TextArea } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { Empty, Notice } from "../../ui/states";
import { Table, type Column } from "../../ui/Table";

const EXAMPLES = {
  "Signals by type": "SELECT type, count(*) AS signals\nFROM signals\nGROUP BY ALL\nORDER BY signals DESC",
  "Revenue by product": `SELECT s.doc_id, sum(s.count_i * p.effective_price) AS revenue
FROM signals s
ASOF JOIN prices p ON s.doc_id = p.id AND s.timestamp_tdt >= p.time
WHERE s.type = 'purchase'
GROUP BY ALL ORDER BY revenue DESC LIMIT 20`,
  "Latest price changes": "FROM prices ORDER BY time DESC LIMIT 50",
  Tables: "SHOW TABLES",
  Columns: "DESCRIBE signals",
};

const draft = stored("sql", sessionStorage);
const isNumeric = (type = "") =>
  /^(U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|DOUBLE|FLOAT|DECIMAL\(.*\))$/.test(type);

export function Sql() {
  const address = `${useService("signals")}/sql`;
  const [sql, setSql] = useState(draft.get() ?? EXAMPLES["Signals by type"]);
  const { mutate, data, error, isPending } = useMutation({
    mutationFn: async (text: string) => {
      const start = performance.now();
      const reply = await post<{ columns: string[]; types: string[]; rows: Json[][] }>(address, {
        sql: text,
      });
      return { ...reply, millis: performance.now() - start };
    },
  });
  const type = (text: string) => {
    setSql(text);
    draft.set(text);
  };
  return (
    <>
      <Card title="Query" about="One SELECT in DuckDB’s SQL, over the tables signals, catalog and prices.">
        <TextArea
          bare
          label="SQL"
          className="mono"
          rows={7}
          value={sql}
          onChange={(event) => type(event.target.value)}
          onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && mutate(sql)}
        />
        <div className="row wrap">
          {Object.entries(EXAMPLES).map(([name, text]) => (
            <Button key={name} small onClick={() => type(text)}>
              {name}
            </Button>
          ))}
          <span className="grow" />
          <kbd>Ctrl + Enter</kbd>
          <Button kind="primary" icon={Play} busy={isPending} onClick={() => mutate(sql)}>
            Run
          </Button>
        </div>
      </Card>
      {error && (
        <Notice tone="bad">
          <span className="mono lines">{error.message}</span>
        </Notice>
      )}
      {data && (
        <Card title="Result" about={`${plural(data.rows.length, "row")} in ${duration(data.millis)}`}>
          <Table
            rows={data.rows}
            empty={<Empty icon={Table2} title="No rows" />}
            columns={data.columns.map((name, index): Column<Json[]> => [
              name,
              (row) => (row[index] === null ? <em className="muted">null</em> : textOf(row[index])),
              isNumeric(data.types[index]) ? "number" : undefined,
            ])}
          />
        </Card>
      )}
    </>
  );
}
