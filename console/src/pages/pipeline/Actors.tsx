import { CornerDownRight, Pause, Play, RotateCw } from "lucide-react";
import { path, post } from "../../lib/api";
import { duration } from "../../lib/format";
import { useAll, useApi, useService } from "../../lib/hooks";
import { Action } from "../../ui/Button";
import { Card, State, Time } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { ListTable, Table } from "../../ui/Table";
import { toast } from "../../ui/Toasts";

interface Actor {
  name: string;
  state: string;
  restarts: number;
  queue: number;
  lag: number;
  lagMillis: number;
  lastCrash?: string;
  children: Actor[];
}

type Branch = Actor & { depth: number; ownName: string };

const branchesOf = (actor: Actor, parent = "", depth = 0): Branch[] => [
  { ...actor, depth, ownName: actor.name.slice(depth === 0 ? 0 : parent.length + 1) },
  ...actor.children.flatMap((child) => branchesOf(child, actor.name, depth + 1)),
];

function Controls({ actor, isSinkPaused }: { actor: Branch; isSinkPaused: boolean }) {
  const control = useService("control");
  const { name } = actor;
  const act = (action: string) => post(`${control}/actors/${action}`, { name });
  // An actor also shows as paused while its sink is.
  const resume = () =>
    Promise.all([act("resume"), isSinkPaused && post(control + path`/sinks/${actor.ownName}/resume`)]);
  const pausing = `Its messages wait until it is resumed, and so does every request that needs it.`;
  const restarting =
    "It ends as in a crash, with the actors below it, and starts again from what is on disk.";
  return (
    <>
      {actor.state === "paused" ? (
        <Action key="resume" small icon={Play} label={`Resume ${name}`} run={resume} />
      ) : (
        <Action
          key="pause"
          small
          kind="ghost"
          icon={Pause}
          label={`Pause ${name}`}
          run={() => act("pause")}
          confirm={{ title: `Pause ${name}?`, text: pausing, verb: "Pause" }}
        />
      )}
      <Action
        small
        kind="ghost"
        icon={RotateCw}
        label={`Restart ${name}`}
        run={() => act("restart")}
        confirm={{ title: `Restart ${name}?`, text: restarting, verb: "Restart" }}
      />
    </>
  );
}

export function Actors() {
  const control = useService("control");
  const tree = useApi<Actor>(`${control}/actors`, { every: 1000 });
  const sinks = useApi<{ sinks: { name: string; state: string }[] }>(`${control}/sinks`, { every: 1000 }).data
    ?.sinks;
  const isSinkPaused = (actor: Branch) =>
    sinks?.some(({ name, state }) => name === actor.ownName && state === "paused") ?? false;
  return (
    <Card title="Supervision tree" about="A parent restarts a child that crashes.">
      <Loaded from={tree}>
        {(root) => (
          <Table
            rows={branchesOf(root)}
            keyOf={(actor) => actor.name}
            columns={[
              [
                "Actor",
                (actor) => (
                  <div className="branch" style={{ paddingLeft: Math.max(0, actor.depth - 1) * 22 }}>
                    {actor.depth > 0 && <CornerDownRight />}
                    <span>
                      {actor.ownName}
                      {actor.lastCrash && <small>Last crash: {actor.lastCrash}</small>}
                    </span>
                  </div>
                ),
              ],
              ["State", (actor) => <State of={actor.state} />],
              ["Queue", (actor) => actor.queue, "number"],
              ["Items behind", (actor) => actor.lag, "number"],
              ["Waited", (actor) => duration(actor.lagMillis), "number"],
              ["Restarts", (actor) => actor.restarts, "number"],
              [
                "Actions",
                (actor) => <Controls actor={actor} isSinkPaused={isSinkPaused(actor)} />,
                "actions",
              ],
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

interface Job {
  name: string;
  state: string;
  everySeconds?: number | null;
  nextRun?: string | null;
  lastSuccess: string | null;
  history: { message?: string }[];
}

export function RunJob({ job, children }: { job: string; children: string }) {
  const address = useService("control") + path`/jobs/${job}/run`;
  const run = async () => toast((await post<{ message?: string }>(address)).message || `${job} has run`);
  return (
    <Action small icon={Play} label={`${children}: ${job}`} run={run}>
      {children}
    </Action>
  );
}

export function Jobs() {
  const jobs = useAll<Job>(`${useService("control")}/jobs`, "jobs", 3000);
  return (
    <Card title="Scheduled jobs">
      <ListTable
        from={jobs}
        keyOf={(job) => job.name}
        columns={[
          [
            "Job",
            (job) => (
              <>
                <strong>{job.name}</strong>
                <small>{job.history[0]?.message}</small>
              </>
            ),
          ],
          ["State", (job) => <State of={job.state} />, "tight"],
          ["Every", (job) => (job.everySeconds ? duration(job.everySeconds * 1000) : "on request"), "tight"],
          ["Last success", (job) => <Time at={job.lastSuccess} />, "tight"],
          ["Next run", (job) => job.nextRun && <Time at={job.nextRun} />, "tight"],
          ["Actions", (job) => <RunJob job={job.name}>Run</RunJob>, "actions"],
        ]}
      />
    </Card>
  );
}
