import { ChartColumn, FlaskConical, SearchCheck } from "lucide-react";
import { Link } from "wouter";
import { withQuery, type Query } from "../../lib/api";
import { percent } from "../../lib/format";
import { useApi, useParameters, useService } from "../../lib/hooks";
import { Chart, type Point } from "../../ui/Chart";
import { Select } from "../../ui/fields";
import { Badge, Bar, Card, Stat, Tabs } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";

interface Rate {
  value: number;
  low: number;
  high: number;
}

interface Row {
  query: string;
  experiment?: string | null;
  variant?: string | null;
  searches: number;
  shoppers: number;
  noResults: number;
  clickRate?: Rate | null;
  conversionRate?: Rate | null;
  clickRateChange?: Rate;
  conversionRateChange?: Rate;
}

const DAY = 86_400_000;
const MOST_TYPES = 5;
const PERIODS = [7, 30, 90];
const dateOf = (time: number) => new Date(time).toISOString().slice(0, 10);
const shortDate = (time: number) =>
  new Date(time).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
const valueOf = (rate?: Rate | null) => (rate ? percent(rate.value) : "–");
const intervalOf = (rate?: Rate | null) =>
  rate ? `${percent(rate.low)} to ${percent(rate.high)}` : undefined;

function useReport(name: string, days: number[], query: Query = {}) {
  return useApi<{ rows: Row[] }>(
    withQuery(`${useService("signals")}/reports/${name}`, { from: dateOf(days[0]!), ...query }),
    { costly: true },
  );
}

function Rates({ days }: { days: number[] }) {
  return (
    <Loaded from={useReport("rates", days)}>
      {({ rows: [all] }) => (
        <div className="stats">
          <Stat label="Searches" value={all?.searches ?? 0} />
          <Stat label="Shoppers" value={all?.shoppers ?? 0} />
          <Stat label="Found nothing" value={all?.searches ? percent(all.noResults / all.searches) : "–"} />
          <Stat
            label="Led to a click"
            value={all?.searches ? valueOf(all.clickRate) : "–"}
            note={all?.searches ? intervalOf(all.clickRate) : undefined}
          />
          <Stat
            label="Led to a purchase"
            value={all?.searches ? valueOf(all.conversionRate) : "–"}
            note={all?.searches ? intervalOf(all.conversionRate) : undefined}
          />
        </div>
      )}
    </Loaded>
  );
}

function Daily({ days }: { days: number[] }) {
  const sql = `
    WITH daily AS (SELECT epoch_ms(timestamp_tdt) // ${DAY} * ${DAY} AS start, type_key(type) AS kind, sum(count_i) AS n
                   FROM signals WHERE timestamp_tdt >= '${dateOf(days[0]!)}' GROUP BY ALL),
         top AS (SELECT kind FROM daily GROUP BY kind ORDER BY sum(n) DESC LIMIT ${MOST_TYPES})
    SELECT start::DOUBLE, CASE WHEN kind NOT IN (FROM top) THEN 'other' WHEN kind = 'response' THEN 'search' ELSE kind END,
           sum(n)::DOUBLE AS total
    FROM daily GROUP BY ALL ORDER BY total DESC`;
  const counts = useApi<{ rows: [number, string, number][] }>(`${useService("signals")}/sql`, {
    body: { sql },
    costly: true,
  });
  return (
    <Card title="Signals a day" about="By type, with days in UTC">
      <Loaded from={counts}>
        {({ rows }) => {
          const pointAt = (time: number): Point => ({
            time,
            values: Object.fromEntries(
              rows.filter(([start]) => start === time).map(([, kind, count]) => [kind, count]),
            ),
          });
          return rows.length > 0 ? (
            <Chart
              label="Signals a day"
              points={days.map(pointAt)}
              series={[...new Set(rows.map(([, kind]) => kind))]}
              formatTime={shortDate}
            />
          ) : (
            <Empty icon={ChartColumn} title="No signals in this period">
              Find records your shop’s searches by itself. Post clicks and purchases to{" "}
              <code>/signals/v1</code>, and search learns from them.
            </Empty>
          );
        }}
      </Loaded>
    </Card>
  );
}

function Queries({ report, days }: { report: string; days: number[] }) {
  return (
    <Loaded from={useReport(report, days, { limit: 25 })}>
      {({ rows }) => {
        const count = (row: Row) => (report === "no-results" ? row.noResults : row.searches);
        return (
          <Table
            rows={rows}
            empty={<Empty icon={SearchCheck} title="No such searches in this period" />}
            columns={[
              ["Query", ({ query }) => <Link href={withQuery("/storefront", { query })}>{query}</Link>],
              ["Searches", count, "number"],
              ["Share", (row) => <Bar share={count(row) / Math.max(...rows.map(count))} />],
              ["Shoppers", ({ shoppers }) => shoppers, "number"],
              ["Click rate", ({ clickRate }) => valueOf(clickRate), "number"],
              ["Purchase rate", ({ conversionRate }) => valueOf(conversionRate), "number"],
            ]}
          />
        );
      }}
    </Loaded>
  );
}

function Experiments({ days }: { days: number[] }) {
  const change = (rate?: Rate) =>
    rate && (
      <>
        <Badge tone={rate.low > 0 ? "good" : rate.high < 0 ? "bad" : undefined}>
          {(rate.value > 0 ? "+" : "") + percent(rate.value)}
        </Badge>
        <small>{intervalOf(rate)}</small>
      </>
    );
  return (
    <Loaded from={useReport("rates", days, { by: "variant" })}>
      {({ rows }) => (
        <Table
          rows={rows.filter(({ variant }) => variant)}
          empty={
            <Empty icon={FlaskConical} title="No experiments in this period">
              Pass <code>experiment</code> and <code>variant</code> with each search to compare them here.
            </Empty>
          }
          columns={[
            ["Experiment", ({ experiment }) => experiment],
            ["Variant", ({ variant }) => <strong>{variant}</strong>],
            ["Searches", ({ searches }) => searches, "number"],
            ["Click rate", ({ clickRate }) => valueOf(clickRate), "number"],
            ["Against the baseline", ({ clickRateChange }) => change(clickRateChange), "number"],
            ["Purchase rate", ({ conversionRate }) => valueOf(conversionRate), "number"],
            ["Against the baseline", ({ conversionRateChange }) => change(conversionRateChange), "number"],
          ]}
        />
      )}
    </Loaded>
  );
}

export function Reports() {
  const [parameters, change] = useParameters();
  const length = PERIODS.find((period) => String(period) === parameters.get("days")) ?? 30;
  const today = Math.floor(Date.now() / DAY) * DAY;
  const days = Array.from({ length }, (_, index) => today - (length - 1 - index) * DAY);
  return (
    <>
      <div className="row">
        <Select
          bare
          label="Period"
          value={length}
          options={PERIODS.map((period) => [String(period), `The last ${period} days`])}
          onPick={(picked) => change({ days: picked })}
        />
        <span className="muted">Ranges are 95% intervals.</span>
      </div>
      <Rates days={days} />
      <Daily days={days} />
      <Card>
        <Tabs
          name="report"
          tabs={{
            "Top queries": <Queries report="top-queries" days={days} />,
            "No results": <Queries report="no-results" days={days} />,
            "No clicks": <Queries report="no-clicks" days={days} />,
            Experiments: <Experiments days={days} />,
          }}
        />
      </Card>
    </>
  );
}
