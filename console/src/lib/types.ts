// The replies that several pages read.

import type { Json, JsonObject } from "./json";

export const ITEM_TYPES = ["product", "category", "content", "region"] as const;
export type ItemType = (typeof ITEM_TYPES)[number];

export interface Counts {
  received: number;
  changed: number;
  unchanged: number;
  stale: number;
  rejected: number;
}

export interface Rejection {
  line?: number;
  id?: string;
  property?: string;
  code: string;
  message: string;
}

export interface Snapshot {
  id: string;
  name: string;
  type: "product" | "place";
  state: "creating" | "complete" | "active" | "archive";
  createdAt: string;
  collections: Partial<Record<ItemType, string>>;
  counts?: Partial<Record<ItemType, number>>;
}

export interface Definition {
  name: string;
  origin: "canonical" | "derived" | "custom";
  type: string;
  list: boolean;
  required: boolean;
  public: boolean;
  default: Json;
  findAttributeSettings: Record<
    "searchable" | "filterable" | "facetable" | "sortable" | "storable",
    boolean
  > & {
    weight: number;
  };
}

export interface Collection {
  id: string;
  name: string;
  itemType: ItemType;
  state: "creating" | "published";
  properties: Record<string, Definition>;
}

export type Item = JsonObject & { id: string };

export interface Batch {
  trackingId: string;
  time?: string;
  client?: string;
  method?: string;
  itemType?: string;
  snapshotId?: string;
  counts: Counts;
  status?: string;
  failed?: number;
  reasons?: { property?: string; code: string; count: number }[];
}

export interface Alert {
  id: number;
  state: "firing" | "resolved";
  summary: string;
  message: string;
  started: string;
  resolved?: string;
}
