import {
  Archive,
  ArrowDownToLine,
  Cpu,
  Database,
  Pause,
  Play,
  Radio,
  RefreshCw,
  Search,
  ShieldCheck,
  type LucideIcon,
} from "lucide-react";
import type { ReactNode } from "react";
import { path, post } from "../../lib/api";
import { number, plural } from "../../lib/format";
import { useApi, useService } from "../../lib/hooks";
import type { ItemType, Snapshot } from "../../lib/types";
import { Action } from "../../ui/Button";
import { State } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { toast } from "../../ui/Toasts";
import type { Reading } from "./metrics";

interface Sink {
  name: string;
  state: string;
  error?: string;
  lag: { items: number };
  setAside: number;
}

const ICONS: Record<string, LucideIcon> = {
  find: Search,
  opensearch: Search,
  storage: Archive,
  kafka: Radio,
};

function Stage({
  icon: Icon,
  name,
  figure,
  unit,
  children,
}: {
  icon: LucideIcon;
  name: string;
  figure: number;
  unit: string;
  children: ReactNode;
}) {
  return (
    <div className="node stage" role="group" aria-label={name}>
      <span className="row">
        <Icon /> <strong>{name}</strong>
      </span>
      <p>
        <b>{number(figure)}</b> {unit}
      </p>
      <small>{children}</small>
    </div>
  );
}

function SinkNode({ sink, rate }: { sink: Sink; rate: number }) {
  const address = useService("control") + path`/sinks/${sink.name}`;
  const Icon = ICONS[sink.name] ?? Database;
  const isPaused = sink.state === "paused";
  const verb = isPaused ? "Resume" : "Pause";
  const compare = async (action: "verify" | "resync") => {
    const { compared, differing } = await post<{ compared: number; differing: number }>(
      `${address}/${action}`,
    );
    const outcome = `${number(differing)} ${action === "verify" ? "differ" : "mended"}`;
    toast(
      `${sink.name}: ${number(compared)} compared with the store, ${outcome}`,
      action === "verify" && differing > 0,
    );
  };
  return (
    <div className="node sink" role="group" aria-label={`Sink ${sink.name}`}>
      <Icon />
      <div className="grow">
        <span className="row">
          <strong>{sink.name}</strong> <State of={sink.state} />
        </span>
        <small>
          {number(rate)} a second ·{" "}
          {sink.lag.items ? `${plural(sink.lag.items, "item")} behind` : "up to date"}
          {sink.setAside > 0 && ` · ${number(sink.setAside)} set aside`}
        </small>
        {sink.error && <small className="bad">{sink.error}</small>}
      </div>
      <Action
        small
        kind="ghost"
        icon={ShieldCheck}
        label={`Verify ${sink.name}`}
        run={() => compare("verify")}
      />
      <Action
        small
        kind="ghost"
        icon={RefreshCw}
        label={`Resync ${sink.name}`}
        run={() => compare("resync")}
      />
      <Action
        small
        icon={isPaused ? Play : Pause}
        label={`${verb} ${sink.name}`}
        run={() => post(`${address}/${verb.toLowerCase()}`)}
      >
        {verb}
      </Action>
    </div>
  );
}

export function Flow({ reading, snapshots }: { reading?: Reading; snapshots: Snapshot[] }) {
  const sinks = useApi<{ sinks: Sink[] }>(`${useService("control")}/sinks`, { every: 1000 });
  const rate = (name: string) => Math.round(reading?.rates[name] ?? 0);
  const count = (type: ItemType) =>
    snapshots.find(({ state, counts }) => state === "active" && counts?.[type])?.counts?.[type] ?? 0;
  return (
    <div className={rate("ingest") > 0 ? "flow moving" : "flow"}>
      <Stage icon={ArrowDownToLine} name="Ingest" figure={rate("ingest")} unit="records a second">
        {number(reading?.totals.ingest ?? 0)} since the start, {number(reading?.totals.rejected ?? 0)}{" "}
        rejected
      </Stage>
      <i className="wire" />
      <Stage icon={Cpu} name="Engine" figure={count("product")} unit="products">
        {plural(count("category"), "category", "categories")}, {plural(count("region"), "store")}
      </Stage>
      <i className="wire" />
      <div className="sinks">
        <Loaded from={sinks}>
          {(all) => all.sinks.map((sink) => <SinkNode key={sink.name} sink={sink} rate={rate(sink.name)} />)}
        </Loaded>
      </div>
    </div>
  );
}
