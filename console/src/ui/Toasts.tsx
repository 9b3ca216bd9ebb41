import { CircleAlert, CircleCheck, X } from "lucide-react";
import { useEffect, useState } from "react";
import { sentence } from "../lib/format";

interface Toast {
  id: number;
  text: string;
  isError: boolean;
}

const SHOWN_MILLIS = 5000;
let show: ((toast: Toast) => void) | undefined;
let count = 0;

/** An error stays until it is dismissed. */
export function toast(text: string, isError = false) {
  show?.({ id: ++count, text, isError });
}

export function Toasts() {
  const [toasts, setToasts] = useState<Toast[]>([]);
  const dismiss = (id: number) => setToasts((all) => all.filter((other) => other.id !== id));
  useEffect(() => {
    show = (added) => {
      setToasts((all) => [...all.slice(-2), added]);
      if (!added.isError) setTimeout(() => dismiss(added.id), SHOWN_MILLIS);
    };
  }, []);
  return (
    <div className="toasts" role="status">
      {toasts.map(({ id, text, isError }) => (
        <div key={id} className="toast">
          {isError ? <CircleAlert className="bad" /> : <CircleCheck className="good" />}
          <span className="grow">{sentence(text)}</span>
          <button className="button ghost small icon" aria-label="Dismiss" onClick={() => dismiss(id)}>
            <X />
          </button>
        </div>
      ))}
    </div>
  );
}
