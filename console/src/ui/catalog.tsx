// Values from the catalog, which anyone may have written.

import { ImageOff, PackageOpen, Upload } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { withQuery } from "../lib/api";
import { webAddress } from "../lib/format";
import { useSite } from "../lib/hooks";
import { leavesOf, textOf, valueAt, type Json } from "../lib/json";
import { stored } from "../lib/stored";
import type { Item } from "../lib/types";
import { Button } from "./Button";
import { Empty, Notice } from "./states";

export function ItemLink({
  id,
  type,
  snapshot,
  children,
}: {
  id: string;
  type?: string;
  snapshot?: string;
  children?: React.ReactNode;
}) {
  return (
    <Link href={withQuery("/item", { id, type: type === "product" ? "" : type, snapshot })}>
      {children ?? id}
    </Link>
  );
}

export function TraceLink({ id }: { id: string }) {
  return (
    <Link className="mono" href={withQuery("/trace", { id })}>
      {id}
    </Link>
  );
}

/** Text, and a link only if it is a web address. */
export function Value({ of }: { of: Json | undefined }) {
  const url = webAddress(of);
  if (typeof of === "string" && of.startsWith("data:")) return <span className="clamp muted">{of}</span>;
  if (!url) return textOf(of);
  return (
    <a href={url.href} target="_blank" rel="noopener noreferrer">
      {textOf(of)}
    </a>
  );
}

export function NoCatalog() {
  const action = (
    <Link className="button primary" href="/import">
      <Upload /> Import a file
    </Link>
  );
  return (
    <Empty icon={PackageOpen} title="This site has no products yet" action={action}>
      Import a CSV, Excel, JSON or Parquet file, or a shop’s export. Skua sets up the rest.
    </Empty>
  );
}

const CHANGES_SHOWN = 6;

/** What a merge patch sets, and with `before` what it replaces. */
export function Changes({ patch, before }: { patch: Json; before?: Json }) {
  const [isWhole, setWhole] = useState(false);
  const leaves = leavesOf(patch).filter(({ path }) => path.join() !== "id");
  return (
    <div className="changes">
      {leaves.slice(0, isWhole ? undefined : CHANGES_SHOWN).map(({ path, value }, index) => {
        const old = textOf(valueAt(before, path));
        return (
          <div key={index}>
            <span className="muted">
              {path
                .filter((step, at) => path[0] !== "overrides" || (at > 0 && step !== "properties"))
                .join(" › ")}
            </span>{" "}
            {old && <del>{old}</del>}{" "}
            {value === null ? <em className="muted">removed</em> : <ins>{textOf(value)}</ins>}
          </div>
        );
      })}
      {!isWhole && leaves.length > CHANGES_SHOWN && (
        <button className="link" onClick={() => setWhole(true)}>
          and {leaves.length - CHANGES_SHOWN} more
        </button>
      )}
    </div>
  );
}

/** Pictures are the only thing that may come from another host, and only once the user has said so. */
function useRemotePictures() {
  const choice = stored(`pictures.${useSite()}`);
  return [choice.useValue() === "shown", (isShown: boolean) => choice.set(isShown ? "shown" : null)] as const;
}

export function PictureChoice({ items }: { items: Item[] }) {
  const [isShown, setShown] = useRemotePictures();
  const hosts = [...new Set(items.flatMap((item) => webAddress(item.image_url)?.host ?? []))];
  if (hosts.length === 0) return null;
  const action = (
    <Button small onClick={() => setShown(!isShown)}>
      {isShown ? "Hide pictures" : "Show pictures"}
    </Button>
  );
  return (
    <Notice action={action}>
      {isShown
        ? "Your browser loads this site’s pictures from"
        : "Nothing is loaded from other hosts unless you ask. These pictures are at"}{" "}
      {hosts.slice(0, 2).join(", ")}
      {hosts.length > 2 && " and elsewhere"}.
    </Notice>
  );
}

export function Picture({ item }: { item: Item }) {
  const [isShown] = useRemotePictures();
  const [broken, setBroken] = useState("");
  const address = textOf(item.image_url);
  const source = address.startsWith("data:image/")
    ? address
    : isShown
      ? webAddress(address)?.href
      : undefined;
  const name = textOf(item.name) || item.id;
  const hue = [...(textOf(item.categories) || name)].reduce(
    (sum, letter) => (sum * 31 + letter.codePointAt(0)!) % 360,
    0,
  );
  if (source && source !== broken) {
    return (
      <img
        className="picture"
        src={source}
        alt=""
        loading="lazy"
        referrerPolicy="no-referrer"
        onError={() => setBroken(source)}
      />
    );
  }
  return (
    <div
      className="picture blank"
      style={{ "--hue": hue } as React.CSSProperties}
      title={source && "The picture did not load"}
      aria-hidden
    >
      {source ? <ImageOff /> : (name.match(/[\p{L}\p{N}]{1,2}/u)?.[0] ?? "")}
    </div>
  );
}
