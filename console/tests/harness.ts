// Drives the built program in Debian's Chromium, as a user would.

import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { chromium, type Browser, type Locator, type Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, beforeEach, expect } from "vitest";

const PROGRAM = process.env.SKUA_PROGRAM ?? "../build/release/skua";
const SAMPLE = process.env.SKUA_SAMPLE ?? "../sample";

let child: ChildProcess;
let browser: Browser;
let sites = 0;
export let server: { url: string; token: string };
export let page: Page;
/** Each test has a site of its own. */
export let site: string;
/** Script errors, breaches of the content security policy, and requests to other hosts. None may be left. */
export let faults: string[];

export function skua(...words: string[]) {
  const env = { ...process.env, SKUA_URL: server.url, SKUA_TOKEN: server.token };
  return execFileSync(PROGRAM, [...words, "--site", site], { env, encoding: "utf8", stdio: "pipe" }).trim();
}

/** `{site}` in the path is the test's. */
export async function api<T = Record<string, unknown>>(method: string, path: string, body?: unknown) {
  const headers = { Authorization: `Bearer ${server.token}` };
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const response = await fetch(server.url + path.replace("{site}", site), { method, headers, body: text });
  const reply = (await response.json()) as T;
  expect(response.status, JSON.stringify(reply)).toBe(200);
  return reply;
}

export async function write(method: "PUT" | "PATCH", records: unknown, query = "wait=find") {
  const address = `/streaming-ingest/v1/{site}/product?${query}`;
  return (await api<{ statusTracker: { trackingId: string } }>(method, address, records)).statusTracker
    .trackingId;
}

export const product = (id: string) => api("GET", `/streaming-view/v1/{site}/product/${id}`);

export function importSample() {
  skua("import", "--type", "region", `${SAMPLE}/stores.jsonl`);
  skua("import", "--type", "category", `${SAMPLE}/categories.jsonl`);
  skua("import", `${SAMPLE}/products.jsonl`);
}

export const visit = (address: string) => page.goto(`${server.url}/console/${site}${address}`);

export async function signIn(address?: string) {
  await page.goto(skua("console"));
  await heading("Pipeline").waitFor();
  if (address) await visit(address);
}

const named =
  (role: Parameters<Page["getByRole"]>[0]) =>
  (name: string, within: Page | Locator = page) =>
    within.getByRole(role, { name, exact: true });
export const button = named("button");
export const link = named("link");
export const tab = named("tab");
export const heading = named("heading");
export const card = named("region");
export const field = (label: string) => page.getByLabel(label, { exact: true });
export const dialog = () => page.getByRole("dialog");
export const row = (text: string) => page.getByRole("row").filter({ hasText: text });

/** For assertions on text that is still on its way. */
export const textIn = (locator: Locator) =>
  expect.poll(async () => (await locator.allInnerTexts()).join(" ").replace(/\s+/g, " "));
export const stat = (label: string) => textIn(named("group")(label).locator("strong"));

beforeAll(async () => {
  child = spawn(PROGRAM, ["serve", "--ephemeral"], { stdio: ["ignore", "pipe", "ignore"] });
  const [line] = (await once(createInterface(child.stdout!), "line")) as [string];
  server = JSON.parse(line) as typeof server;
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
});

afterAll(async () => {
  child.kill();
  await Promise.all([once(child, "exit"), browser.close()]);
});

beforeEach(async () => {
  site = `shop${++sites}`;
  await api("PUT", "/sites/v1/{site}");
  page = await (await browser.newContext({ locale: "en-US", reducedMotion: "reduce" })).newPage();
  faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
      faults.push(message.text());
  });
  page.on("request", (request) => {
    if (!request.url().includes(`${server.url}/`)) faults.push(`asked for ${request.url()}`);
  });
});

afterEach(async () => {
  await page.context().close();
  expect(faults).toEqual([]);
});
