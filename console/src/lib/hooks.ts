import {
  keepPreviousData,
  useInfiniteQuery,
  useMutation,
  useQuery,
  useQueryClient,
} from "@tanstack/react-query";
import { createContext, use, useEffect, useState } from "react";
import { navigate, useSearch } from "wouter/use-browser-location";
import { toast } from "../ui/Toasts";
import { call, path, withQuery, type Query } from "./api";
import type { Collection, Snapshot } from "./types";

export const SiteContext = createContext("default");
export const useSite = () => use(SiteContext);

/** The address of a service for the present site, such as `/find/v1/default`. */
export const useService = (service: string) => path`/${service}/v1/${useSite()}`;

interface Reading<T> {
  /** Milliseconds between polls. */
  every?: number;
  /** Ends the polling. */
  until?: (reply: T) => boolean;
  /** Shows the last address's reply until the next has come. */
  keep?: boolean;
  /** Makes it a POST, which must change nothing. */
  body?: unknown;
  /** The reply serves for a minute, since the server works hard for it. */
  costly?: boolean;
}

/** With no address, it waits. */
export function useApi<T>(
  address: string | undefined,
  { every, keep, body, costly, until }: Reading<T> = {},
) {
  return useQuery({
    queryKey: [address, JSON.stringify(body)],
    queryFn: ({ signal }) => call<T>(address!, { signal, body, method: body ? "POST" : "GET" }),
    enabled: address !== undefined,
    refetchInterval: ({ state: { data, error } }) => (until && (data ? until(data) : error) ? false : every),
    staleTime: costly ? 60_000 : 0,
    placeholderData: keep ? keepPreviousData : undefined,
  });
}

type Page = Record<string, unknown> & { cursor: string | null };

/** Every element of a short list, which is the `member` of each page. */
export function useAll<T>(address: string | undefined, member: string, every?: number) {
  return useQuery({
    queryKey: [address, "all"],
    queryFn: async ({ signal }) => {
      const all: T[] = [];
      let cursor: string | null = null;
      do {
        const page: Page = await call(withQuery(address!, { cursor, limit: 1000 }), { signal });
        all.push(...(page[member] as T[]));
        cursor = page.cursor;
      } while (cursor);
      return all;
    },
    enabled: address !== undefined,
    refetchInterval: every,
  });
}

/** A long list, a page at a time. */
export function usePages<T>(address: string, member: string, limit = 25) {
  return useInfiniteQuery({
    queryKey: [address, "pages", limit],
    queryFn: ({ signal, pageParam }) =>
      call<Page>(withQuery(address, { cursor: pageParam, limit }), { signal }),
    initialPageParam: "",
    getNextPageParam: (page) => page.cursor,
    select: ({ pages }) => pages.flatMap((page) => page[member] as T[]),
  });
}

/** A change on the server, after which all that is shown is read again. */
export function useChange<Result, Input = void>(change: (input: Input) => Promise<Result>, done?: string) {
  const client = useQueryClient();
  return useMutation({
    mutationFn: change,
    onSuccess: () => done && toast(done),
    onSettled: () => void client.invalidateQueries(),
  });
}

/** The page's state, kept in its address so that it can be shared. A change keeps the other parameters. */
export function useParameters() {
  const parameters = new URLSearchParams(useSearch());
  const change = (changes: Query, replace = false) => {
    const present = new URLSearchParams(location.search);
    const kept = Object.fromEntries([...present.keys()].map((name) => [name, present.getAll(name)]));
    navigate(withQuery(location.pathname, { ...kept, ...changes }), { replace });
  };
  return [parameters, change] as const;
}

/** The text, once it has stopped changing. */
export function useSettled(text: string, millis = 250) {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), millis);
    return () => clearTimeout(timer);
  }, [text, millis]);
  return settled;
}

export const useSnapshots = (every?: number) =>
  useAll<Snapshot>(`${useService("streaming-snapshot")}/snapshots`, "snapshots", every);

export const useCollections = () =>
  useAll<Omit<Collection, "properties">>(`${useService("streaming-property")}/collections`, "collections");

export function useCollection(id: string | undefined) {
  const service = useService("streaming-property");
  return useApi<Collection>(id && service + path`/collections/${id}`);
}

export function useRegions() {
  return useAll<{ id: string; name?: string; currency_code?: string }>(
    `${useService("streaming-view")}/region`,
    "items",
  );
}
