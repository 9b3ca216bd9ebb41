import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { FileSpreadsheet, FileUp, Upload, X } from "lucide-react";
import { useState, type DragEvent } from "react";
import { call, post, withQuery } from "../../lib/api";
import { bytes, plural } from "../../lib/format";
import { useChange, useService, useSettled } from "../../lib/hooks";
import { Button } from "../../ui/Button";
import { Card, Page } from "../../ui/layout";
import { Loaded, Notice } from "../../ui/states";
import { Options, type Choices } from "./Options";
import { Imported, Rehearsal } from "./Outcome";
import type { Report } from "./report";

interface Chosen {
  file: File;
  /** Tells two choices of one file apart, since its content may have changed. */
  at: number;
}

function addressFor(
  service: string,
  file: File,
  { itemType, snapshotId, method, sync, force, mapping, ...options }: Choices,
) {
  return withQuery(service, {
    name: file.name,
    itemType,
    snapshotId,
    method,
    sync,
    force: sync && force,
    mapping,
    options: JSON.stringify(options),
  });
}

function Review({ file, at, onClear }: Chosen & { onClear: () => void }) {
  const [choices, setChoices] = useState<Choices>({ map: {} });
  const wanted = addressFor(useService("imports"), file, choices);
  const settled = useSettled(wanted, 400);
  const [address, setAddress] = useState(wanted);
  const real = useChange(() => post<Report>(address, file));
  const rehearsal = useQuery({
    queryKey: [address, at],
    queryFn: ({ signal }) =>
      call<Report>(withQuery(address, { dryRun: true }), { method: "POST", body: file, signal }),
    enabled: !real.isPending && !real.isSuccess,
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  // The server finishes a dry run even if nobody waits for it, so they take turns.
  if (address !== settled && !rehearsal.isFetching && !real.isPending) setAddress(settled);
  if (real.data) return <Imported report={real.data} name={file.name} onAnother={onClear} />;

  const isChecking = rehearsal.isFetching || address !== wanted;
  const counts = rehearsal.error ? undefined : rehearsal.data?.counts;
  const taken = counts ? counts.received - counts.rejected : 0;
  return (
    <>
      <Card>
        <div className="row wrap">
          <span className="emblem">
            <FileSpreadsheet />
          </span>
          <div className="grow">
            <strong>{file.name}</strong>
            <small role="status">
              {bytes(file.size)} ·{" "}
              {real.isPending ? "Importing…" : isChecking ? "Checking…" : "Nothing has been written yet"}
            </small>
          </div>
          <Button icon={X} disabled={real.isPending} onClick={onClear}>
            Choose another
          </Button>
          <Button
            kind={counts?.deleted ? "danger" : "primary"}
            icon={Upload}
            busy={real.isPending}
            disabled={isChecking || taken === 0}
            onClick={() => real.mutate()}
          >
            {taken ? `Import ${plural(taken, "record")}` : "Import"}
            {counts?.deleted ? ` and delete ${plural(counts.deleted, "item")}` : ""}
          </Button>
        </div>
        <Options choices={choices} onChange={setChoices} isOpen={rehearsal.isError} />
      </Card>
      {real.error && <Notice tone="bad">{real.error.message}</Notice>}
      <div className="stack" aria-busy={isChecking}>
        <Loaded from={rehearsal}>
          {(report) => <Rehearsal report={report} choices={choices} onChange={setChoices} />}
        </Loaded>
        {rehearsal.error && Object.keys(choices.map).length > 0 && (
          <div>
            <Button onClick={() => setChoices({ ...choices, map: {} })}>
              Undo my changes to the mapping
            </Button>
          </div>
        )}
      </div>
    </>
  );
}

export function Import() {
  const [chosen, setChosen] = useState<Chosen>();
  const [isOver, setOver] = useState(false);
  const [refusal, setRefusal] = useState("");
  const choose = (files: FileList | null) => {
    setRefusal(
      files && files.length > 1
        ? "Drop one file at a time, or put files that belong together in a zip archive."
        : "",
    );
    if (files?.length === 1) setChosen({ file: files[0]!, at: Date.now() });
  };
  const drag = (event: DragEvent) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    setOver(event.type === "dragover");
    if (event.type === "drop") choose(event.dataTransfer.files);
  };
  return (
    <div className="stack grow" onDragOver={drag} onDragLeave={drag} onDrop={drag}>
      <Page
        title="Import"
        about="See how a file maps to the catalog, and what it would change, before anything is written."
      >
        {refusal && <Notice tone="warn">{refusal}</Notice>}
        {chosen ? (
          <Review key={chosen.at} {...chosen} onClear={() => setChosen(undefined)} />
        ) : (
          <label className={isOver ? "empty drop over" : "empty drop"}>
            <input className="unseen" type="file" onChange={(event) => choose(event.target.files)} />
            <span className="emblem">
              <FileUp />
            </span>
            <strong>Drop a file here, or choose one</strong>
            <span className="muted">
              CSV, Excel, JSON, JSON Lines or Parquet, or an export from Shopify, WooCommerce or Google
              Merchant.
            </span>
            <small>
              Plain, gzip, zstd or zip. For very large files, use <code>skua import</code>.
            </small>
          </label>
        )}
      </Page>
    </div>
  );
}
