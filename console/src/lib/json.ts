// Prices are exact decimals and integers have 64 bits, so a number that a double would round keeps its text.

declare global {
  interface JSON {
    rawJSON(text: string): Exact;
    isRawJSON?(value: unknown): value is Exact;
  }
}

export interface Exact {
  readonly rawJSON: string;
}
export type Json = null | boolean | number | string | Exact | Json[] | JsonObject;
export interface JsonObject {
  [name: string]: Json | undefined;
}

const DIGITS_OF_A_DOUBLE = 15;

export function parseJson(text: string): unknown {
  return JSON.parse(text, (_name, value: unknown, context?: { source?: string }) => {
    const source = context?.source ?? "";
    const isRounded =
      typeof value === "number" && source.length > DIGITS_OF_A_DOUBLE && String(value) !== source;
    return isRounded ? JSON.rawJSON(source) : value;
  });
}

export const isExact = (value: unknown): value is Exact => JSON.isRawJSON?.(value) ?? false;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !isExact(value);

/** A value as a table's cell shows it. */
export function textOf(value: unknown): string {
  if (value === undefined || value === null) return "";
  if (typeof value === "string") return value;
  if (Array.isArray(value) && value.every((element) => typeof element === "string")) return value.join(", ");
  return JSON.stringify(value);
}

export function valueAt(value: Json | undefined, path: string[]): Json | undefined {
  return path.reduce((at, name) => (isObject(at) && Object.hasOwn(at, name) ? at[name] : undefined), value);
}

/** The values in nested objects, such as a merge patch, each with its path. */
export function leavesOf(value: Json | undefined, path: string[] = []): { path: string[]; value: Json }[] {
  if (!isObject(value)) return value === undefined ? [] : [{ path, value }];
  return Object.entries(value).flatMap(([name, member]) => leavesOf(member, [...path, name]));
}
