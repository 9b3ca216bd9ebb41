import { CircleAlert, CircleCheck, Info, TriangleAlert, type LucideIcon } from "lucide-react";
import { Component, type ReactNode } from "react";
import { sentence } from "../lib/format";
import { Button } from "./Button";

const ICONS = { info: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };
export type Tone = keyof typeof ICONS;

export function Notice({
  tone = "info",
  action,
  children,
}: {
  tone?: Tone;
  action?: ReactNode;
  children: ReactNode;
}) {
  const Icon = ICONS[tone];
  return (
    <div className={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon />
      <div className="grow">{typeof children === "string" ? sentence(children) : children}</div>
      {action}
    </div>
  );
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, action, children }: EmptyProps) {
  return (
    <div className="empty">
      <span className="emblem">
        <Icon />
      </span>
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

export interface Loading<T> {
  data: T | undefined;
  error: Error | null;
  refetch: () => unknown;
}

/** Shows a skeleton, the error, or the data. Data that is there stays while it cannot be read again. */
export function Loaded<T>({ from, children }: { from: Loading<T>; children: (data: T) => ReactNode }) {
  const retry = (
    <Button small onClick={() => from.refetch()}>
      Try again
    </Button>
  );
  return (
    <>
      {from.error && (
        <Notice tone="bad" action={retry}>
          {from.error.message}
        </Notice>
      )}
      {from.data !== undefined && children(from.data)}
      {from.data === undefined && !from.error && (
        <div className="skeleton" role="progressbar" aria-label="Loading">
          <i />
          <i />
          <i />
        </div>
      )}
    </>
  );
}

export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    const { error } = this.state;
    return error ? (
      <Notice tone="bad">This page cannot be shown. {error.message}</Notice>
    ) : (
      this.props.children
    );
  }
}
