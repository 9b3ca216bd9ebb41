import { BellOff } from "lucide-react";
import { useState } from "react";
import { useApi, useService, useSnapshots } from "../../lib/hooks";
import { sentence } from "../../lib/format";
import type { Alert, Counts } from "../../lib/types";
import { NoCatalog } from "../../ui/catalog";
import { Chart } from "../../ui/Chart";
import { Select } from "../../ui/fields";
import { Card, Page, State, Tabs, Time } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";
import { Actors, Jobs } from "./Actors";
import { Flow } from "./Flow";
import { SPAN_MILLIS, useReadings, type Reading } from "./metrics";

const clock = (time: number) => new Date(time).toLocaleTimeString();

function LiveChart({
  label,
  readings,
  of,
}: {
  label: string;
  readings: Reading[];
  of: "rates" | "lagItems" | "lagSeconds";
}) {
  const last = readings.at(-1)!;
  const sinks = Object.keys(last.lagItems).sort();
  // The span grows to its full length, so that a page that has just opened is not mostly blank.
  const start = Math.max(last.time - SPAN_MILLIS, Math.min(readings[0]!.time, last.time - SPAN_MILLIS / 4));
  return (
    <Chart
      label={label}
      points={readings.map((reading) => ({ time: reading.time, values: reading[of] }))}
      series={of === "rates" ? ["ingest", ...sinks] : sinks}
      firstColour={of === "rates" ? 0 : 1}
      span={[start, last.time]}
      formatTime={clock}
    />
  );
}

function Alerts() {
  const alerts = useApi<{ alerts: Alert[] }>(`${useService("alerts")}?limit=250`, { every: 3000 });
  return (
    <Card title="Alerts">
      <Loaded from={alerts}>
        {({ alerts: all }) => (
          <Table
            rows={[
              ...all.filter(({ resolved }) => !resolved),
              ...all.filter(({ resolved }) => resolved).slice(0, 5),
            ]}
            empty={
              <Empty icon={BellOff} title="No alerts">
                Sinks that fall behind, failed jobs and rising rejections show here.
              </Empty>
            }
            columns={[
              ["State", (alert) => <State of={alert.state} />, "tight"],
              [
                "Alert",
                (alert) => (
                  <>
                    <strong>{sentence(alert.summary)}</strong>
                    <small>{alert.message}</small>
                  </>
                ),
              ],
              ["Started", (alert) => <Time at={alert.started} />, "tight"],
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

interface Source {
  topic: string;
  state: string;
  error?: string;
  behind: number;
  counts: Counts;
}

/** Most sites have none. */
function Sources() {
  const sources = useApi<{ sources: Source[] }>(`${useService("control")}/sources`, { every: 3000 }).data
    ?.sources;
  if (!sources?.length) return null;
  return (
    <Card title="Kafka sources">
      <Table
        rows={sources}
        columns={[
          ["State", ({ state }) => <State of={state} />, "tight"],
          [
            "Topic",
            ({ topic, error }) => (
              <>
                <strong>{topic}</strong>
                <small>{error}</small>
              </>
            ),
          ],
          ["Behind", ({ behind }) => behind, "number"],
          ["Received", ({ counts }) => counts.received, "number"],
          ["Rejected", ({ counts }) => counts.rejected, "number"],
        ]}
      />
    </Card>
  );
}

function Live() {
  const readings = useReadings();
  const snapshots = useSnapshots(3000).data;
  const [lag, setLag] = useState<"lagItems" | "lagSeconds">("lagItems");
  const units = [
    ["lagItems", "Items"],
    ["lagSeconds", "Seconds"],
  ] as const;
  return (
    <>
      {snapshots?.length === 0 && (
        <Card>
          <NoCatalog />
        </Card>
      )}
      <Flow reading={readings.data?.at(-1)} snapshots={snapshots ?? []} />
      <div className="columns">
        <Card title="Throughput" about="Records received, and items taken by each sink, a second">
          <Loaded from={readings}>
            {(all) => <LiveChart label="Throughput" readings={all} of="rates" />}
          </Loaded>
        </Card>
        <Card
          title="Lag"
          about={
            lag === "lagItems"
              ? "Changed items that each sink lacks"
              : "How long the oldest change has waited"
          }
          actions={
            <Select
              bare
              label="Unit of lag"
              options={units}
              value={lag}
              onPick={(unit) => setLag(unit as typeof lag)}
            />
          }
        >
          <Loaded from={readings}>{(all) => <LiveChart label="Lag" readings={all} of={lag} />}</Loaded>
        </Card>
      </div>
      <Alerts />
      <Sources />
    </>
  );
}

export function Pipeline() {
  return (
    <Page title="Pipeline" about="Every change on its way from ingest to each sink, as it happens.">
      <Tabs tabs={{ Live: <Live />, Actors: <Actors />, Jobs: <Jobs /> }} />
    </Page>
  );
}
