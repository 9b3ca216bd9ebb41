import { Search } from "lucide-react";
import { useId, type ComponentProps, type ReactNode } from "react";

interface Labelled {
  label: string;
  hint?: ReactNode;
  /** Leaves the label to screen readers. */
  bare?: boolean;
}

function Field({ label, hint, bare, control }: Labelled & { control: (ids: { id: string }) => ReactNode }) {
  const id = useId();
  const ids = { id, "aria-describedby": hint ? `${id}hint` : undefined };
  return (
    <div className="field">
      <label htmlFor={id} className={bare ? "unseen" : undefined}>
        {label}
      </label>
      {control(ids)}
      {hint && <small id={`${id}hint`}>{hint}</small>}
    </div>
  );
}

export function Input({ label, hint, bare, ...rest }: Labelled & ComponentProps<"input">) {
  return (
    <Field {...{ label, hint, bare }} control={(ids) => <input autoComplete="off" {...ids} {...rest} />} />
  );
}

export function TextArea({ label, hint, bare, ...rest }: Labelled & ComponentProps<"textarea">) {
  return (
    <Field
      {...{ label, hint, bare }}
      control={(ids) => <textarea rows={2} spellCheck={false} {...ids} {...rest} />}
    />
  );
}

export type Option = string | readonly [value: string, text: string];

interface SelectProps extends Labelled, ComponentProps<"select"> {
  options: readonly Option[];
  onPick?: (value: string) => void;
}

export function Select({ label, hint, bare, options, onPick, ...rest }: SelectProps) {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  const control = (ids: { id: string }) => (
    <select onChange={(event) => onPick?.(event.target.value)} {...ids} {...rest}>
      {pairs.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
  return <Field {...{ label, hint, bare, control }} />;
}

export function Check({ label, children, ...rest }: { label: string } & ComponentProps<"input">) {
  return (
    <label className="check">
      <input type="checkbox" {...rest} />
      <span className="grow">{label}</span>
      {children}
    </label>
  );
}

/** The key `/` goes to the page's first one. */
export function SearchBox({ label, ...rest }: { label: string } & ComponentProps<"input">) {
  return (
    <div className="search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        autoComplete="off"
        spellCheck={false}
        {...rest}
      />
      <kbd aria-hidden>/</kbd>
    </div>
  );
}
