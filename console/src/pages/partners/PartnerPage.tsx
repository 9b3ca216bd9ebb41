import { Download, Files, KeyRound, Pause, Pencil, Play, ShieldCheck, Trash2 } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { path, post, remove, withQuery } from "../../lib/api";
import { bytes, sentence, webAddress } from "../../lib/format";
import { useApi, useParameters, useService } from "../../lib/hooks";
import { Action, Button } from "../../ui/Button";
import { Card, Facts, Page, Stat, State, Tabs, Time } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";
import { RunJob } from "../pipeline/Actors";
import {
  Credentials,
  ENTITLEMENTS,
  listed,
  PartnerEditor,
  Standing,
  type Entitlement,
  type Partner,
} from "./PartnerEditor";

interface Result {
  passed: boolean;
  time: string;
  message: string;
}

const CHECKS: Record<string, string> = {
  files: "Files are well formed",
  anomaly: "No sudden change",
  realtime: "Deltas agree with realtime prices",
  reconcile: "Snapshot plus deltas equals the catalog",
  late: "Feeds are on time",
  run: "The last run ended",
};

function Checks({ address }: { address: string }) {
  const checks = useApi<{ checks: (Result & { check: string; history: Result[] })[] }>(`${address}/checks`, {
    every: 5000,
  });
  const strip = (history: Result[]) => (
    <span
      className="strip"
      role="img"
      aria-label={`${history.filter(({ passed }) => !passed).length} of ${history.length} failed`}
    >
      {history
        .slice(0, 20)
        .toReversed()
        .map(({ passed, time, message }, index) => (
          <i
            key={index}
            className={passed ? "good" : "bad"}
            title={`${new Date(time).toLocaleString()}: ${message}`}
          />
        ))}
    </span>
  );
  const actions = (
    <>
      <RunJob job="quality.check">Check now</RunJob>
      <RunJob job="quality.reconcile">Reconcile</RunJob>
    </>
  );
  return (
    <Card title="Quality checks" actions={actions}>
      <Loaded from={checks}>
        {(found) => (
          <Table
            rows={found.checks}
            empty={
              <Empty icon={ShieldCheck} title="No checks yet">
                They begin with the partner’s first snapshot, which opening one of its feeds makes.
              </Empty>
            }
            columns={[
              ["Result", ({ passed }) => <State of={passed ? "passed" : "failed"} />, "tight"],
              [
                "Check",
                ({ check, message }) => (
                  <>
                    <strong>{CHECKS[check] ?? check}</strong>
                    <small>{sentence(message)}</small>
                  </>
                ),
              ],
              ["History", ({ history }) => strip(history)],
              ["When", ({ time }) => <Time at={time} />, "tight"],
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function Feed({ partner, feed }: { partner: string; feed: "products" | "price-availability" | "deltas" }) {
  type File = { name: string; url: string; category?: string; hour?: string; records: number; bytes: number };
  const listing = useApi<{ snapshotDate?: string; files: File[] }>(
    withQuery(`${useService("feeds")}/${feed}`, { partner }),
  );
  const isDeltas = feed === "deltas";
  return (
    <Card
      title={isDeltas ? "Deltas since the snapshot" : "The latest snapshot"}
      about={
        listing.data?.snapshotDate && (
          <>
            Made <Time at={listing.data.snapshotDate} />
          </>
        )
      }
      actions={<RunJob job={isDeltas ? "feeds.delta" : "feeds.snapshot"}>Publish now</RunJob>}
    >
      <Loaded from={listing}>
        {({ files }) => (
          <Table
            rows={files}
            empty={
              <Empty
                icon={Files}
                title={isDeltas ? "No change has been published" : "The partner sees no products"}
              />
            }
            columns={[
              [
                "File",
                ({ name, url }) => (
                  <a href={webAddress(url)?.href} download rel="noreferrer">
                    {name}
                  </a>
                ),
              ],
              [isDeltas ? "Hour (UTC)" : "Category", ({ hour, category }) => hour ?? category],
              ["Records", ({ records }) => records, "number"],
              ["Size", (file) => bytes(file.bytes), "number"],
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function Fetches({ address }: { address: string }) {
  const log = useApi<{
    totals: { kind: string; count: number; bytes: number }[];
    fetches: { time: string; kind: string; what: string; bytes: number; address: string }[];
  }>(`${address}/fetches`, { every: 5000 });
  return (
    <Card title="What it has fetched">
      <Loaded from={log}>
        {({ totals, fetches }) => (
          <>
            {totals.length > 0 && (
              <div className="stats">
                {totals.map((total) => (
                  <Stat
                    key={total.kind}
                    label={sentence(total.kind)}
                    value={total.count}
                    note={bytes(total.bytes)}
                  />
                ))}
              </div>
            )}
            <Table
              rows={fetches}
              empty={<Empty icon={Download} title="No listing or file yet" />}
              columns={[
                ["When", ({ time }) => <Time at={time} />, "tight"],
                ["Kind", ({ kind }) => kind],
                ["What", ({ what }) => what],
                ["From", (fetch) => fetch.address, "tight"],
                ["Size", (fetch) => bytes(fetch.bytes), "number"],
              ]}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
}

export function PartnerPage() {
  const name = useParameters()[0].get("name") ?? "";
  const [, navigate] = useLocation();
  const address = useService("partners") + path`/${name}`;
  const partner = useApi<Partner>(name ? address : undefined);
  const [isEditing, setEditing] = useState(false);
  const [rotated, setRotated] = useState<Partner>();
  const isSuspended = partner.data?.suspended;
  const actions = partner.data && (
    <>
      <Button icon={Pencil} onClick={() => setEditing(true)}>
        Edit
      </Button>
      <Action
        icon={isSuspended ? Play : Pause}
        run={() => post(`${address}/${isSuspended ? "resume" : "suspend"}`)}
      >
        {isSuspended ? "Resume" : "Suspend"}
      </Action>
      <Action
        icon={KeyRound}
        run={() => post<Partner>(`${address}/rotate`).then(setRotated)}
        confirm={{
          title: "Replace the secret?",
          text: "The old one and its tokens end at once.",
          verb: "Replace",
        }}
      >
        New secret
      </Action>
      <Action
        icon={Trash2}
        label={`Remove ${name}`}
        run={() => remove(address).then(() => navigate("/partners"))}
        confirm={{
          title: `Remove ${name}?`,
          text: "Its credentials and records go for good.",
          verb: "Remove",
        }}
      />
    </>
  );
  return (
    <Page title={name || "Partner"} back={["/partners", "Partners"]} actions={actions}>
      <Loaded from={partner}>
        {(found) => (
          <>
            <Card>
              <div className="columns">
                <Facts
                  of={[
                    ["State", <Standing partner={found} />],
                    ["Client id", <code>{found.clientId}</code>],
                    ["Format", found.format],
                    ["Last deltas", <Time at={found.lastDelta} />],
                    ["Last fetch", <Time at={found.lastFetch} />],
                  ]}
                />
                <Facts
                  of={Object.entries(ENTITLEMENTS).map(([member, [label]]) => [
                    label,
                    <span className="clamp">{listed(found[member as Entitlement])}</span>,
                  ])}
                />
              </div>
            </Card>
            <Tabs
              tabs={{
                Checks: <Checks address={address} />,
                Products: <Feed partner={name} feed="products" />,
                "Prices and stock": <Feed partner={name} feed="price-availability" />,
                Deltas: <Feed partner={name} feed="deltas" />,
                Fetches: <Fetches address={address} />,
              }}
            />
            {isEditing && <PartnerEditor old={found} onClose={() => setEditing(false)} />}
            {rotated && (
              <Credentials partner={{ ...found, ...rotated }} onClose={() => setRotated(undefined)} />
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
