import type { ReactNode } from "react";
import { usePages } from "../../lib/hooks";
import type { Batch, Counts, Rejection } from "../../lib/types";
import { TraceLink } from "../../ui/catalog";
import { Stat, State, Time } from "../../ui/layout";
import { ListTable, Table } from "../../ui/Table";

export const reasonOf = ({ property, code }: { property?: string; code: string }) =>
  property ? `${property}:${code}` : code;

export function Rejections({ errors }: { errors: Rejection[] }) {
  return (
    <div className="limited">
      <Table
        rows={errors}
        columns={[
          ["Line", ({ line }) => line, "tight"],
          ["Id", ({ id }) => id],
          ["Cause", ({ message }) => message],
        ]}
      />
    </div>
  );
}

export function CountStats({ counts }: { counts: Counts }) {
  return (
    <div className="stats">
      <Stat label="Received" value={counts.received} />
      <Stat label="Changed" value={counts.changed} tone="good" />
      <Stat label="Unchanged" value={counts.unchanged} />
      <Stat label="Stale" value={counts.stale} tone="warn" />
      <Stat label="Rejected" value={counts.rejected} tone="bad" />
    </div>
  );
}

export function BatchTable({ address, empty }: { address: string; empty: ReactNode }) {
  return (
    <ListTable
      from={usePages<Batch>(address, "batches")}
      empty={empty}
      columns={[
        ["Tracking id", ({ trackingId }) => <TraceLink id={trackingId} />, "tight"],
        ["Came", ({ time }) => <Time at={time} />, "tight"],
        ["Write", ({ method, itemType }) => `${method ?? ""} ${itemType ?? ""}`, "tight"],
        ["Client", ({ client }) => client],
        ["Causes", ({ reasons }) => <code className="clamp">{reasons?.map(reasonOf).join(", ")}</code>],
        ["Received", ({ counts }) => counts.received, "number"],
        ["Still failed", ({ failed }) => failed, "number"],
        ["State", ({ status }) => status && <State of={status} />, "tight"],
      ]}
    />
  );
}
