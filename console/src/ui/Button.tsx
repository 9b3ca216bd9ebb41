import { Check, Copy, LoaderCircle, type LucideIcon } from "lucide-react";
import { useState, type ComponentProps, type ReactNode } from "react";
import { useChange } from "../lib/hooks";
import { FormDialog } from "./Dialog";
import { toast } from "./Toasts";

interface Props extends ComponentProps<"button"> {
  kind?: "primary" | "danger" | "ghost";
  small?: boolean;
  icon?: LucideIcon;
  /** Names a button that shows only its icon, or whose text repeats in each row. */
  label?: string;
  busy?: boolean;
}

export function Button({ kind, small, icon, label, busy, children, onClick, ...rest }: Props) {
  const Icon = busy ? LoaderCircle : icon;
  return (
    <button
      type="button"
      className={["button", kind, small && "small", !children && "icon"].filter(Boolean).join(" ")}
      aria-label={label}
      title={children ? undefined : label}
      // A disabled button would lose the keyboard's focus.
      aria-busy={busy}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {Icon && <Icon className={busy ? "spin" : undefined} />}
      {children}
    </button>
  );
}

interface ActionProps extends Props {
  run: () => Promise<unknown>;
  /** What to say once it has worked. */
  done?: string;
  confirm?: { title: string; text: ReactNode; verb: string };
}

/** A button that changes something on the server, and reports how that went. */
export function Action({ run, done, confirm, ...button }: ActionProps) {
  const [isAsking, setAsking] = useState(false);
  const change = useChange(run, done);
  const start = () => change.mutate(undefined, { onError: (error) => toast(error.message, true) });
  return (
    <>
      <Button {...button} busy={change.isPending} onClick={confirm ? () => setAsking(true) : start} />
      {confirm && isAsking && (
        <FormDialog
          danger
          title={confirm.title}
          verb={confirm.verb}
          submit={run}
          done={done}
          onClose={() => setAsking(false)}
        >
          <p>{confirm.text}</p>
        </FormDialog>
      )}
    </>
  );
}

/** A text to take elsewhere. Browsers offer the clipboard only over TLS or on loopback. */
export function Copyable({ text, label }: { text: string; label: string }) {
  const [copied, setCopied] = useState("");
  const copy = () => void navigator.clipboard.writeText(text).then(() => setCopied(text));
  return (
    <div className="copyable">
      <code>{text}</code>
      {isSecureContext && (
        <Button
          small
          kind="ghost"
          icon={copied === text ? Check : Copy}
          label={`Copy ${label}`}
          onClick={copy}
        />
      )}
    </div>
  );
}
