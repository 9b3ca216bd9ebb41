import { useQuery } from "@tanstack/react-query";
import { CircleCheck, Download, History, Shuffle, Trash2, Wrench } from "lucide-react";
import { Link } from "wouter";
import { download, path, remove, withQuery } from "../../lib/api";
import { plural } from "../../lib/format";
import { useAll, useApi, useService } from "../../lib/hooks";
import { Action } from "../../ui/Button";
import { Bar, Card, Page, Tabs, Time } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { ListTable, Table } from "../../ui/Table";
import { BatchTable, reasonOf } from "./parts";
import type { Mapping } from "./rules";
import { Replays } from "./Replays";

interface Cause {
  property?: string;
  code: string;
  message: string;
  count: number;
  batches: number;
  since: string;
  latest: string;
}

const NOTHING_FAILED = (
  <Empty icon={CircleCheck} title="Nothing has failed">
    A record that is rejected waits here, as it came, until you replay or discard it.
  </Empty>
);

/** The server counts, since a reason with no property takes in its code on every property. */
function Discarded({ address }: { address: string }) {
  const { data } = useQuery({
    queryKey: [address, "discarded"],
    queryFn: () => remove<{ discarded: number }>(withQuery(address, { dryRun: true })),
  });
  return <strong>{data ? plural(data.discarded, "record") : "the records"}</strong>;
}

function CauseActions({ cause }: { cause: Cause }) {
  const batches = useService("batches");
  const reason = reasonOf(cause);
  // A discard must not reach records that come after the user has looked.
  const shown = withQuery(batches, { reason, to: new Date(Date.parse(cause.latest) + 1).toISOString() });
  const text = (
    <>
      For good, with no way back: <Discarded address={shown} /> that failed with {reason}.
    </>
  );
  return (
    <>
      <Action
        small
        kind="ghost"
        icon={Download}
        label={`Download ${reason}`}
        run={() => download(withQuery(`${batches}/failed`, { reason }), "failed.jsonl")}
      />
      <Action
        small
        kind="ghost"
        icon={Trash2}
        label={`Discard ${reason}`}
        run={() => remove(shown)}
        done="Discarded"
        confirm={{ title: "Discard failed records?", text, verb: "Discard" }}
      />
      <Link className="button small" aria-label={`Repair ${reason}`} href={withQuery("/repair", { reason })}>
        <Wrench /> Repair
      </Link>
    </>
  );
}

function Causes() {
  const found = useApi<{ records: number; batches: number; causes: Cause[]; cursor: string | null }>(
    `${useService("batches")}/causes?samples=0&limit=100`,
    { every: 5000 },
  );
  const totals = found.data?.records
    ? `${plural(found.data.records, "record")} in ${plural(found.data.batches, "batch", "batches")}`
    : undefined;
  return (
    <Card title={found.data?.cursor ? "The 100 commonest causes" : "Causes"} about={totals}>
      <Loaded from={found}>
        {({ causes, records }) => (
          <Table
            rows={causes}
            keyOf={reasonOf}
            empty={NOTHING_FAILED}
            columns={[
              [
                "Cause",
                (cause) => (
                  <>
                    <strong>{reasonOf(cause)}</strong>
                    <small className="clamp">{cause.message}</small>
                  </>
                ),
              ],
              ["Records", ({ count }) => count, "number"],
              ["Share", ({ count }) => <Bar share={count / records} />],
              ["Batches", ({ batches }) => batches, "number"],
              ["Since", ({ since }) => <Time at={since} />, "tight"],
              ["Latest", ({ latest }) => <Time at={latest} />, "tight"],
              ["Actions", (cause) => <CauseActions cause={cause} />, "actions"],
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function Mappings() {
  const service = useService("mappings");
  const text = "All its versions go, and writes that name it are refused.";
  return (
    <Card title="Mappings">
      <ListTable
        from={useAll<Mapping>(service, "mappings")}
        keyOf={({ name }) => name}
        empty={
          <Empty icon={Shuffle} title="No mappings yet">
            A mapping reshapes records, at ingest or in a replay.
          </Empty>
        }
        columns={[
          ["Name", ({ name }) => <Link href={withQuery("/repair", { mapping: name })}>{name}</Link>],
          ["Version", ({ version }) => version, "number"],
          ["Saved", ({ created }) => <Time at={created} />],
          [
            "Actions",
            ({ name }) => (
              <Action
                small
                kind="ghost"
                icon={Trash2}
                label={`Delete ${name}`}
                run={() => remove(service + path`/${name}`)}
                confirm={{ title: `Delete ${name}?`, text, verb: "Delete" }}
              />
            ),
            "actions",
          ],
        ]}
      />
    </Card>
  );
}

export function Batches() {
  const batches = useService("batches");
  const editor = (
    <Link className="button" href="/repair">
      <Shuffle /> Mapping editor
    </Link>
  );
  return (
    <Page
      title="Failed batches"
      about="Rejected records are kept. Mend them with a mapping, and replay them."
      actions={editor}
    >
      <Tabs
        tabs={{
          Causes: <Causes />,
          Batches: (
            <Card>
              <BatchTable address={batches} empty={NOTHING_FAILED} />
            </Card>
          ),
          Settled: (
            <Card>
              <BatchTable
                address={`${batches}?status=settled`}
                empty={<Empty icon={History} title="No batch has been replayed or discarded" />}
              />
            </Card>
          ),
          Replays: <Replays />,
          Mappings: <Mappings />,
        }}
      />
    </Page>
  );
}
