import { X } from "lucide-react";
import { useId, useLayoutEffect, useRef, type ReactNode } from "react";
import { createPortal } from "react-dom";
import { useChange } from "../lib/hooks";
import { Button } from "./Button";
import { Notice } from "./states";

interface Props {
  title: ReactNode;
  wide?: boolean;
  onClose: () => void;
  children: ReactNode;
}

/** Open for as long as it is rendered. The browser keeps the focus inside, and gives it back. */
export function Dialog({ title, wide, onClose, children }: Props) {
  const element = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const dialog = element.current!;
    dialog.showModal();
    return () => dialog.close();
  }, []);
  return createPortal(
    <dialog ref={element} className={wide ? "wide" : undefined} aria-labelledby={heading} onCancel={onClose}>
      <h2 id={heading}>{title}</h2>
      {children}
      <div className="close">
        <Button small kind="ghost" icon={X} label="Close" onClick={onClose} />
      </div>
    </dialog>,
    document.body,
  );
}

interface FormProps extends Props {
  verb: string;
  danger?: boolean;
  disabled?: boolean;
  submit: (form: Form) => Promise<unknown>;
  done?: string;
}

export interface Form {
  text: (name: string) => string;
  has: (name: string) => boolean;
}

export function formOf(element: HTMLFormElement): Form {
  const data = new FormData(element);
  return { text: (name) => ((data.get(name) as string | null) ?? "").trim(), has: (name) => data.has(name) };
}

/** It stays open, with all that was typed, if the server refuses. */
export function FormDialog({ verb, danger, disabled, submit, done, children, ...dialog }: FormProps) {
  const change = useChange(submit, done);
  return (
    <Dialog {...dialog}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          change.mutate(formOf(event.currentTarget), { onSuccess: dialog.onClose });
        }}
      >
        {children}
        {change.error && <Notice tone="bad">{change.error.message}</Notice>}
        <div className="row end">
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Button
            type="submit"
            kind={danger ? "danger" : "primary"}
            busy={change.isPending}
            disabled={disabled}
          >
            {verb}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
