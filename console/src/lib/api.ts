import { parseJson } from "./json";
import { sessionToken, siteKey } from "./stored";

export class Problem extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    detail: string,
  ) {
    super(detail);
  }
}

type Scalar = string | number | boolean | null | undefined;
export type Query = Record<string, Scalar | string[]>;

/** A template whose values each become one step of a path. */
export function path(fixed: TemplateStringsArray, ...values: string[]): string {
  // A browser resolves these steps even when they are escaped, and would call another address.
  const dots = values.find((value) => value === "." || value === "..");
  if (dots) throw new Error(`A browser cannot ask for “${dots}”. Use the command line for this one.`);
  return String.raw({ raw: fixed }, ...values.map(encodeURIComponent));
}

/** Leaves out the parameters that are blank. */
export function withQuery(address: string, query: Query): string {
  const parameters = new URLSearchParams();
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) {
      if (value !== undefined && value !== null && value !== "") parameters.append(name, String(value));
    }
  }
  return parameters.size === 0 ? address : `${address}${address.includes("?") ? "&" : "?"}${parameters}`;
}

interface Options {
  method?: string;
  /** A file goes as it is, and anything else as JSON. */
  body?: unknown;
  signal?: AbortSignal;
  /** In place of the one that is signed in. */
  token?: string;
}

function forgetTokens() {
  sessionToken.set(null);
  siteKey.set(null);
}

/** Gives the response whatever its status. */
export async function exchange(address: string, { method, body, signal, token }: Options = {}) {
  const bearer = token ?? siteKey.get() ?? sessionToken.get();
  try {
    return await fetch(address, {
      method,
      signal,
      headers: bearer ? { Authorization: `Bearer ${bearer}` } : {},
      body: body instanceof Blob ? body : JSON.stringify(body),
    });
  } catch (error) {
    if (signal?.aborted) throw error;
    const cause = body instanceof File ? "The file changed since it was chosen, or the server" : "The server";
    throw new Problem(0, "unreachable", `${cause} does not answer.`);
  }
}

export async function request(address: string, options: Options = {}): Promise<Response> {
  const response = await exchange(address, options);
  if (response.ok) return response;
  if (response.status === 401 && options.token === undefined) forgetTokens();
  const problem = (await response.json().catch(() => ({}))) as { code?: string; detail?: string };
  throw new Problem(
    response.status,
    problem.code ?? "",
    problem.detail ?? `The reply was ${response.status}.`,
  );
}

export async function call<T>(address: string, options?: Options): Promise<T> {
  return parseJson(await (await request(address, options)).text()) as T;
}

export const post = <T>(address: string, body?: unknown) => call<T>(address, { method: "POST", body });
export const put = <T>(address: string, body?: unknown) => call<T>(address, { method: "PUT", body });
export const remove = <T>(address: string) => call<T>(address, { method: "DELETE" });

export async function download(address: string, name: string) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request(address)).blob());
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

/** Ends the session at the server first, so that a copy of its token is of no use. */
export async function signOut() {
  const token = sessionToken.get();
  try {
    if (token) await request("/auth/v1/console/sessions", { method: "DELETE", token });
  } catch (error) {
    if (error instanceof Problem && error.status !== 401) {
      throw new Error(`Signed out here, but a copy of the session would still work: ${error.message}`);
    }
  } finally {
    forgetTokens();
  }
}
