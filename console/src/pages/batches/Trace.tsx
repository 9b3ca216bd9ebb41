import { Route, Wrench } from "lucide-react";
import { Link } from "wouter";
import { path, withQuery } from "../../lib/api";
import { duration, plural } from "../../lib/format";
import { useApi, useParameters, useService } from "../../lib/hooks";
import type { Batch } from "../../lib/types";
import { Button } from "../../ui/Button";
import { formOf } from "../../ui/Dialog";
import { SearchBox } from "../../ui/fields";
import { Bar, Card, Page, State, Time } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/states";
import { Table } from "../../ui/Table";
import { CountStats, reasonOf } from "./parts";

interface Status extends Batch {
  state: string;
  services: { service: string; state: string; items: number; millis: number | null }[];
}

const ROLES: Record<string, string> = {
  ingest: "Read and validated",
  engine: "Worked out what changed",
  view: "On disk, and readable",
  find: "Searchable",
  storage: "In object storage",
};

function Path({ id }: { id: string }) {
  const status = useApi<Status>(useService("streaming-status") + path`/${id}`, {
    every: 1000,
    until: ({ state }) => state === "done",
  });
  return (
    <Loaded from={status}>
      {({ state, time, method, itemType, snapshotId, client, counts, services, failed, reasons }) => {
        const longest = Math.max(...services.map(({ millis }) => millis ?? 0));
        const repair = (
          <Link className="button small" href={withQuery("/repair", { batch: id })}>
            <Wrench /> Repair
          </Link>
        );
        const origin = [method, itemType, snapshotId && `into ${snapshotId}`, client && `by ${client}`]
          .filter(Boolean)
          .join(" ");
        return (
          <>
            {counts && <CountStats counts={counts} />}
            {failed ? (
              <Notice
                tone="warn"
                action={repair}
              >{`${plural(failed, "record")} still failed: ${reasons?.map(reasonOf).join(", ")}`}</Notice>
            ) : null}
            <Card
              title="Path through the services"
              about={
                <>
                  {origin}
                  {time && (
                    <>
                      , <Time at={time} />
                    </>
                  )}
                </>
              }
              actions={<State of={state} />}
            >
              <Table
                rows={services}
                columns={[
                  [
                    "Service",
                    ({ service }) => (
                      <>
                        <strong>{service}</strong>
                        <small>{ROLES[service] ?? "Delivered"}</small>
                      </>
                    ),
                    "tight",
                  ],
                  ["State", (stage) => <State of={stage.state} />, "tight"],
                  [
                    "Time, on a logarithmic scale",
                    ({ millis }) => <Bar share={Math.log1p(10 * (millis ?? 0)) / Math.log1p(10 * longest)} />,
                  ],
                  [
                    "Since arrival",
                    ({ millis, state: own }) =>
                      millis !== null ? duration(millis) : own === "done" ? "not kept" : "",
                    "number",
                  ],
                  ["Items", ({ items }) => items, "number"],
                ]}
              />
            </Card>
          </>
        );
      }}
    </Loaded>
  );
}

export function Trace() {
  const [parameters, change] = useParameters();
  const id = parameters.get("id") ?? "";
  return (
    <Page title="Trace" about="Where a write has got to, and how long each service took.">
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault();
          change({ id: formOf(event.currentTarget).text("id") });
        }}
      >
        <SearchBox key={id} label="Tracking id" name="id" required defaultValue={id} />
        <Button type="submit" kind="primary">
          Trace
        </Button>
      </form>
      {id ? (
        <Path key={id} id={id} />
      ) : (
        <Card>
          <Empty icon={Route} title="Follow a write">
            Every write is answered with a tracking id. An item’s history and the failed batches link here
            too.
          </Empty>
        </Card>
      )}
    </Page>
  );
}
