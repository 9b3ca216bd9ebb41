import type { Json } from "../../lib/json";
import type { Counts, Rejection } from "../../lib/types";

export interface Placement {
  column: string;
  records: number;
  property: string | null;
  type?: string;
  isNew: boolean;
}

export interface Report {
  counts: Counts & { added?: number; deleted: number };
  errors: Rejection[];
  problems: string[];
  notes: string[];
  columns: Placement[];
  failedBatches: string[];
  trackingId?: string;
  examples?: Record<"added" | "changed" | "deleted", string[]>;
  samples?: Json[];
}
