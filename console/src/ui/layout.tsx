import { ArrowLeft } from "lucide-react";
import { useId, type ReactNode } from "react";
import { Link } from "wouter";
import { ago, number } from "../lib/format";
import { useParameters } from "../lib/hooks";
import type { Tone } from "./states";

interface Titled {
  title: string;
  about?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, about, actions, back, children }: Titled & { back?: [string, string] }) {
  return (
    <>
      <title>{`${title} · Skua`}</title>
      <header className="heading">
        <div className="grow">
          {back && (
            <Link className="back" href={back[0]}>
              <ArrowLeft /> {back[1]}
            </Link>
          )}
          <h1>{title}</h1>
          {about && <p>{about}</p>}
        </div>
        <div className="row wrap">{actions}</div>
      </header>
      {children}
    </>
  );
}

export function Card({ title, about, actions, children }: Partial<Titled>) {
  const heading = useId();
  return (
    <section className="card" aria-labelledby={title ? heading : undefined}>
      {title && (
        <header>
          <div className="grow">
            <h2 id={heading}>{title}</h2>
            {about && <p>{about}</p>}
          </div>
          <div className="row">{actions}</div>
        </header>
      )}
      {children}
    </section>
  );
}

export function Stat({
  label,
  value,
  note,
  tone,
}: {
  label: string;
  value: number | string;
  note?: string;
  tone?: Tone;
}) {
  return (
    <div className="stat" role="group" aria-label={label}>
      <span>{label}</span>
      <strong className={value === 0 ? undefined : tone}>
        {typeof value === "number" ? number(value) : value}
      </strong>
      {note && <small>{note}</small>}
    </div>
  );
}

/** Of Markdown, the server's own sentences use only code spans. */
export function Prose({ text = "" }: { text?: string }) {
  return text.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

export function Badge({ tone, children }: { tone?: Tone; children: ReactNode }) {
  return <span className={`badge ${tone ?? ""}`}>{children}</span>;
}

const STATES: Record<Tone, string[]> = {
  good: ["running", "active", "done", "published", "passed", "resolved", "replayed", "succeeded", "added"],
  info: ["complete", "pending", "changed"],
  warn: ["paused", "restarting", "retrying", "creating", "suspended"],
  bad: ["down", "failed", "firing", "deleted"],
};

export function State({ of }: { of: string }) {
  const tone = (Object.keys(STATES) as Tone[]).find((candidate) => STATES[candidate].includes(of));
  return <span className={`badge dot ${tone ?? ""}`}>{of === "archive" ? "archived" : of}</span>;
}

export function Time({ at }: { at: string | null | undefined }) {
  if (!at) return <span className="muted">never</span>;
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {ago(at)}
    </time>
  );
}

/** The chosen tab is in the page's address. */
export function Tabs({ name = "tab", tabs }: { name?: string; tabs: Record<string, ReactNode> }) {
  const [parameters, change] = useParameters();
  const id = useId();
  const labels = Object.keys(tabs);
  const chosen = Math.max(0, labels.indexOf(parameters.get(name) ?? ""));
  const choose = (index: number) => {
    const next = (index + labels.length) % labels.length;
    change({ [name]: next === 0 ? "" : labels[next] }, true);
    document.getElementById(id + next)?.focus();
  };
  return (
    <>
      <div
        className="tabs"
        role="tablist"
        onKeyDown={({ key }) => {
          const target = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: -1 }[key];
          if (target !== undefined) choose(target);
        }}
      >
        {labels.map((label, index) => (
          <button
            key={label}
            id={id + index}
            role="tab"
            aria-selected={index === chosen}
            tabIndex={index === chosen ? 0 : -1}
            onClick={() => choose(index)}
          >
            {label}
          </button>
        ))}
      </div>
      <div key={chosen} className="stack" role="tabpanel" aria-labelledby={id + chosen}>
        {tabs[labels[chosen]!]}
      </div>
    </>
  );
}

export function Code({ value }: { value: unknown }) {
  return <pre tabIndex={0}>{typeof value === "string" ? value : JSON.stringify(value, null, 2)}</pre>;
}

export function Facts({ of }: { of: [string, ReactNode][] }) {
  return (
    <dl className="facts">
      {of.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** A bar that repeats a figure beside it. `share` runs from 0 to 1. */
export function Bar({ share }: { share: number }) {
  return (
    <span className="bar">
      <i style={{ width: `${100 * (share || 0)}%` }} />
    </span>
  );
}
