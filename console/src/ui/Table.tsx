import { useState, type ReactNode } from "react";
import { number } from "../lib/format";
import { Button } from "./Button";
import { Loaded, type Loading } from "./states";

/** `actions` has its heading only for screen readers. */
export type Column<Row> = [
  heading: string,
  cell: (row: Row) => ReactNode,
  kind?: "number" | "actions" | "tight",
];

interface Props<Row> {
  columns: Column<Row>[];
  /** Tells rows apart, if their cells have state. */
  keyOf?: (row: Row) => string | number;
  empty?: ReactNode;
}

const ROWS_AT_A_TIME = 100;

export function Table<Row>({
  rows,
  columns,
  keyOf,
  empty,
  whole,
}: Props<Row> & { rows: Row[]; whole?: boolean }) {
  const [shown, setShown] = useState(whole ? Infinity : ROWS_AT_A_TIME);
  if (rows.length === 0 && empty) return empty;
  return (
    <>
      <div className="table" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {columns.map(([heading, , kind], index) => (
                <th key={index} className={kind}>
                  <span className={kind === "actions" ? "unseen" : undefined}>{heading}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(0, shown).map((row, place) => (
              <tr key={keyOf?.(row) ?? place}>
                {columns.map(([, cell, kind], index) => {
                  const content = cell(row);
                  return (
                    <td key={index} className={kind}>
                      {typeof content === "number" ? number(content) : content}
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length > shown && (
        <div className="row center">
          <span className="muted">
            {number(shown)} of {number(rows.length)}
          </span>
          <Button small onClick={() => setShown(shown * 2)}>
            Show more
          </Button>
        </div>
      )}
    </>
  );
}

interface Paged {
  hasNextPage?: boolean;
  isFetchingNextPage?: boolean;
  fetchNextPage?: () => unknown;
}

/** A table of rows from the server, with their loading, their error and their next page. */
export function ListTable<Row>({ from, ...table }: Props<Row> & { from: Loading<Row[]> & Paged }) {
  return (
    <>
      <Loaded from={from}>
        {(rows) => <Table rows={rows} whole={"fetchNextPage" in from} {...table} />}
      </Loaded>
      {from.hasNextPage && (
        <div className="row center">
          <Button small busy={from.isFetchingNextPage} onClick={() => from.fetchNextPage?.()}>
            Show more
          </Button>
        </div>
      )}
    </>
  );
}
