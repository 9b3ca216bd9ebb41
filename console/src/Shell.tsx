import {
  Activity,
  BookOpen,
  ChartColumn,
  Compass,
  Handshake,
  Layers,
  ListTree,
  LogOut,
  Monitor,
  Moon,
  Package,
  Plus,
  Route as Road,
  Store,
  Sun,
  Upload,
  Wrench,
} from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { path, Problem, put, signOut } from "./lib/api";
import { compact, sentence } from "./lib/format";
import { useAll, useApi, useService, useSite } from "./lib/hooks";
import { lastSite, theme } from "./lib/stored";
import type { Alert } from "./lib/types";
import { ApiReference } from "./pages/api/ApiReference";
import { Batches } from "./pages/batches/Batches";
import { Repair } from "./pages/batches/Repair";
import { Trace } from "./pages/batches/Trace";
import { Compare } from "./pages/catalog/Compare";
import { Definitions } from "./pages/catalog/Definitions";
import { Snapshots } from "./pages/catalog/Snapshots";
import { Import } from "./pages/import/Import";
import { ItemPage } from "./pages/items/ItemPage";
import { Items } from "./pages/items/Items";
import { PartnerPage } from "./pages/partners/PartnerPage";
import { Partners } from "./pages/partners/Partners";
import { Pipeline } from "./pages/pipeline/Pipeline";
import { Signals } from "./pages/signals/Signals";
import { Storefront } from "./pages/storefront/Storefront";
import { Button } from "./ui/Button";
import { FormDialog } from "./ui/Dialog";
import { Input, Select } from "./ui/fields";
import { Badge, Card, Page } from "./ui/layout";
import { Boundary, Empty, Notice } from "./ui/states";
import { toast } from "./ui/Toasts";

const SECTIONS = [
  { group: "Operate", name: "Pipeline", icon: Activity, pages: { "/": Pipeline } },
  { name: "Failed batches", icon: Wrench, pages: { "/batches": Batches, "/repair": Repair } },
  { name: "Trace", icon: Road, pages: { "/trace": Trace } },
  { group: "Catalog", name: "Storefront", icon: Store, pages: { "/storefront": Storefront } },
  { name: "Items", icon: Package, pages: { "/items": Items, "/item": ItemPage } },
  { name: "Import", icon: Upload, pages: { "/import": Import } },
  { name: "Definitions", icon: ListTree, pages: { "/definitions": Definitions } },
  { name: "Snapshots", icon: Layers, pages: { "/snapshots": Snapshots, "/compare": Compare } },
  {
    group: "Connect",
    name: "Partners",
    icon: Handshake,
    pages: { "/partners": Partners, "/partner": PartnerPage },
  },
  { name: "Signals", icon: ChartColumn, pages: { "/signals": Signals } },
  { name: "API", icon: BookOpen, pages: { "/api": ApiReference } },
];

const THEMES = [
  [null, "System theme", Monitor],
  ["light", "Light theme", Sun],
  ["dark", "Dark theme", Moon],
] as const;

function SiteChoice({ ownSite }: { ownSite?: string }) {
  const site = useSite();
  const [location] = useLocation();
  const [isAdding, setAdding] = useState(false);
  const sites = useAll<{ name: string }>(ownSite ? undefined : "/sites/v1", "sites").data ?? [];
  const section = Object.keys(SECTIONS.find(({ pages }) => location in pages)?.pages ?? {})[0] ?? "/";
  const open = (name: string) => navigate(path`/console/${name}` + section);
  return (
    <div className="row site">
      <Select
        bare
        label="Site"
        value={site}
        onPick={open}
        options={[...new Set([...sites.map(({ name }) => name), ownSite ?? site, site])]}
      />
      {!ownSite && <Button icon={Plus} label="Add a site" onClick={() => setAdding(true)} />}
      {isAdding && (
        <FormDialog
          title="Add a site"
          verb="Add"
          onClose={() => setAdding(false)}
          submit={(form) => put(path`/sites/v1/${form.text("name")}`).then(() => open(form.text("name")))}
        >
          <Input
            label="Name"
            name="name"
            required
            hint="Lower-case letters and digits. A site sees nothing of another."
          />
        </FormDialog>
      )}
    </div>
  );
}

function useSearchKey() {
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      const box = document.querySelector<HTMLInputElement>("main input[type=search]");
      if (event.key !== "/" || !box || (event.target as Element).closest("input, textarea, select, dialog"))
        return;
      event.preventDefault();
      box.select();
      box.focus();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}

/** `ownSite` is the only one that a site's key may see. */
export function Shell({ ownSite }: { ownSite?: string }) {
  const site = useSite();
  const [location] = useLocation();
  const chosenTheme = theme.useValue();
  const main = useRef<HTMLElement>(null);
  const shown = useRef(location);
  const alerts = useApi<{ alerts: Alert[] }>(`${useService("alerts")}?state=firing`, { every: 3000 });
  const failed = useApi<{ records: number }>(`${useService("batches")}/causes?limit=1&samples=0`, {
    every: 15_000,
  });
  const counts: Record<string, number | undefined> = {
    Pipeline: alerts.data?.alerts.length,
    "Failed batches": failed.data?.records,
  };
  const status = alerts.error instanceof Problem ? alerts.error.status : undefined;

  useSearchKey();
  useEffect(() => {
    if (alerts.isSuccess) lastSite.set(site);
  }, [site, alerts.isSuccess]);
  useEffect(() => {
    if (shown.current === location) return;
    shown.current = location;
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [location]);

  return (
    <div className="shell">
      <aside aria-label="Skua">
        <a className="button skip" href="#main">
          Skip to the page
        </a>
        <Link className="brand" href="/">
          <img src="/assets/icon.svg" alt="" width={26} height={26} /> Skua
        </Link>
        <SiteChoice ownSite={ownSite} />
        <nav aria-label="Pages">
          {SECTIONS.map(({ group, name, icon: Icon, pages }) => [
            group && <span key={group}>{group}</span>,
            <Link
              key={name}
              href={Object.keys(pages)[0]!}
              aria-current={location in pages ? "page" : undefined}
            >
              <Icon />
              <span className="grow">{name}</span>
              {counts[name] ? <Badge tone="bad">{compact(counts[name])}</Badge> : null}
            </Link>,
          ])}
        </nav>
        <div className="row tools">
          {THEMES.map(([value, label, icon]) => (
            <Button
              key={label}
              small
              kind="ghost"
              icon={icon}
              label={label}
              aria-pressed={chosenTheme === value}
              onClick={() => theme.set(value)}
            />
          ))}
          <span className="grow" />
          <Button
            small
            kind="ghost"
            icon={LogOut}
            label="Sign out"
            onClick={() => void signOut().catch((error: Error) => toast(error.message, true))}
          />
        </div>
      </aside>
      <main id="main" ref={main} tabIndex={-1} className="stack">
        {status === 0 && <Notice tone="warn">The server does not answer. The console goes on trying.</Notice>}
        {status === 403 || status === 404 ? (
          <Missing title="No such site" text={alerts.error!.message} />
        ) : (
          <Boundary key={location}>
            <Switch>
              {SECTIONS.flatMap(({ pages }) => Object.entries<React.ComponentType>(pages as never)).map(
                ([address, Component]) => (
                  <Route key={address} path={address}>
                    <Component />
                  </Route>
                ),
              )}
              <Missing title="No such page" text="the console has nothing at this address" />
            </Switch>
          </Boundary>
        )}
      </main>
    </div>
  );
}

function Missing({ title, text }: { title: string; text: string }) {
  return (
    <Page title={title}>
      <Card>
        <Empty icon={Compass} title="Nothing here">
          {sentence(text)}.
        </Empty>
      </Card>
    </Page>
  );
}
