import { useQuery, useQueryClient } from "@tanstack/react-query";
import { request } from "../../lib/api";
import { useSite } from "../../lib/hooks";
import type { Point } from "../../ui/Chart";

export const SPAN_MILLIS = 120_000;
/** Polling rests while the tab is hidden, and a rate across such a gap would say little. */
const LONGEST_STEP_MILLIS = 10_000;

type Values = Point["values"];

export interface Reading {
  time: number;
  /** Under `ingest`, `rejected` and each sink's name. */
  totals: Values;
  rates: Values;
  lagItems: Values;
  lagSeconds: Values;
}

/** One site's series in Prometheus's text. The labels that are read here never need escaping. */
export function readMetrics(text: string, site: string, time: number, before?: Reading): Reading {
  const reading: Reading = {
    time,
    totals: { ingest: 0, rejected: 0 },
    rates: {},
    lagItems: {},
    lagSeconds: {},
  };
  const { totals } = reading;
  for (const [, name, labels, figure] of text.matchAll(/^skua_(\w+)\{(.*)\} (\S+)$/gm)) {
    const label = (wanted: string) => new RegExp(`\\b${wanted}="([^"]*)"`).exec(labels!)?.[1] ?? "";
    if (name!.startsWith("http") || label("site") !== site) continue;
    const value = Number(figure);
    if (name === "records_total") totals.ingest! += value;
    if (name === "records_total" && label("outcome") === "rejected") totals.rejected = value;
    if (name === "sink_items_total") totals[label("sink")] = value;
    if (name === "sink_lag_items") reading.lagItems[label("sink")] = value;
    if (name === "sink_lag_seconds") reading.lagSeconds[label("sink")] = value;
  }
  if (before && time - before.time < LONGEST_STEP_MILLIS) {
    for (const [name, total = 0] of Object.entries(totals)) {
      // A counter starts again when its site does.
      const added = total < (before.totals[name] ?? 0) ? total : total - (before.totals[name] ?? 0);
      reading.rates[name] = Math.round((added * 10_000) / (time - before.time)) / 10;
    }
  }
  return reading;
}

/** The readings of the last two minutes, a second apart. */
export function useReadings() {
  const site = useSite();
  const client = useQueryClient();
  const queryKey = ["readings", site];
  return useQuery({
    queryKey,
    queryFn: async ({ signal }) => {
      const text = await (await request("/metrics", { signal })).text();
      const now = Date.now();
      const kept = (client.getQueryData<Reading[]>(queryKey) ?? []).filter(
        ({ time }) => time > now - SPAN_MILLIS,
      );
      // A change elsewhere on the page asks again at once, and so short a step would show as a spike.
      if (now - (kept.at(-1)?.time ?? 0) < 500) return kept;
      return [...kept, readMetrics(text, site, now, kept.at(-1))];
    },
    refetchInterval: 1000,
    structuralSharing: false,
  });
}
