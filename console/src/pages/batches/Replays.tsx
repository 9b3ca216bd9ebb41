import { useQueryClient } from "@tanstack/react-query";
import { Pause, Play, Repeat, Square } from "lucide-react";
import { useEffect } from "react";
import { post } from "../../lib/api";
import { number } from "../../lib/format";
import { useAll, useApi, useService } from "../../lib/hooks";
import type { Counts, Rejection } from "../../lib/types";
import { Action } from "../../ui/Button";
import { Badge, Card, State, Time } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/states";
import { ListTable } from "../../ui/Table";
import { CountStats, Rejections } from "./parts";

export interface Replay {
  id: string;
  state: "running" | "paused" | "cancelled" | "done" | "failed";
  dryRun: boolean;
  created: string;
  mapping?: string;
  total: number;
  counts: Counts;
  error?: string;
  errors: Rejection[];
}

const isOpen = (replay: Replay) => replay.state === "running" || replay.state === "paused";

function Progress({ replay: { id, counts, total } }: { replay: Replay }) {
  return (
    <div className="row">
      <progress
        className="grow"
        aria-label={`Replay ${id}`}
        value={total ? counts.received : 1}
        max={total || 1}
      />
      <span className="muted tight">
        {number(counts.received)} of {number(total)}
      </span>
    </div>
  );
}

function Controls({ replay }: { replay: Replay }) {
  const address = `${useService("batches")}/replays/${replay.id}`;
  const isPaused = replay.state === "paused";
  return (
    isOpen(replay) && (
      <>
        <Action
          small
          icon={isPaused ? Play : Pause}
          run={() => post(`${address}/${isPaused ? "resume" : "pause"}`)}
        >
          {isPaused ? "Resume" : "Pause"}
        </Action>{" "}
        <Action small icon={Square} run={() => post(`${address}/cancel`)}>
          Cancel
        </Action>
      </>
    )
  );
}

export function ReplayCard({ id }: { id: string }) {
  const address = `${useService("batches")}/replays/${id}`;
  const client = useQueryClient();
  const replay = useApi<Replay>(address, { every: 400, until: (found) => !isOpen(found) });
  const state = replay.data?.state;
  useEffect(() => {
    if (state === "done") void client.invalidateQueries();
  }, [client, state]);
  const actions = replay.data && (
    <>
      <State of={replay.data.state} /> <Controls replay={replay.data} />
    </>
  );
  return (
    <Card
      title={replay.data?.dryRun ? `Dry run ${id}` : `Replay ${id}`}
      about={replay.data?.dryRun && "Nothing is written."}
      actions={actions}
    >
      <Loaded from={replay}>
        {(found) => (
          <>
            <Progress replay={found} />
            {found.error && <Notice tone="bad">{found.error}</Notice>}
            <CountStats counts={found.counts} />
            {found.errors.length > 0 && <Rejections errors={found.errors} />}
          </>
        )}
      </Loaded>
    </Card>
  );
}

export function Replays() {
  const replays = useAll<Replay>(`${useService("batches")}/replays`, "replays", 1000);
  return (
    <Card title="Replays">
      <ListTable
        from={{ ...replays, data: replays.data?.toSorted((one, other) => Number(other.id) - Number(one.id)) }}
        keyOf={({ id }) => id}
        empty={
          <Empty icon={Repeat} title="No replays yet">
            Repair a cause to start one.
          </Empty>
        }
        columns={[
          [
            "Replay",
            ({ id, dryRun }) => (
              <>
                {id} {dryRun && <Badge>dry run</Badge>}
              </>
            ),
            "tight",
          ],
          ["State", ({ state }) => <State of={state} />, "tight"],
          [
            "Progress",
            (replay) => (
              <>
                <Progress replay={replay} />
                <small className="bad">{replay.error}</small>
              </>
            ),
          ],
          ["Mapping", ({ mapping }) => mapping],
          ["Changed", ({ counts }) => counts.changed, "number"],
          ["Stale", ({ counts }) => counts.stale, "number"],
          ["Failed again", ({ counts }) => counts.rejected, "number"],
          ["Started", ({ created }) => <Time at={created} />, "tight"],
          ["Actions", (replay) => <Controls replay={replay} />, "actions"],
        ]}
      />
    </Card>
  );
}
