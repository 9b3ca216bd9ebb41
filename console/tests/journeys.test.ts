import axe from "axe-core";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { describe, expect, test } from "vitest";
import {
  api,
  button,
  card,
  dialog,
  faults,
  field,
  heading,
  importSample,
  link,
  page,
  product,
  row,
  server,
  signIn,
  site,
  skua,
  stat,
  tab,
  textIn,
  visit,
  write,
} from "./harness";

const names = () => card("Results").getByRole("heading", { level: 3 });
const alert = () => page.getByRole("alert");

describe("signing in", () => {
  test("a link works once, and leaves neither its code nor the admin token in the browser", async () => {
    const address = skua("console");
    await page.goto(address);
    await heading("Pipeline").waitFor();
    expect(page.url()).toBe(`${server.url}/console/${site}/`);
    expect(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).not.toContain(
      server.token,
    );
    await page.reload();
    const copy = await page.evaluate(() => localStorage.getItem("skua.session"));
    const useCopy = () => fetch(`${server.url}/sites/v1`, { headers: { Authorization: `Bearer ${copy}` } });
    expect((await useCopy()).status).toBe(200);
    await button("Sign out").click();
    await heading("Sign in to Skua").waitFor();
    expect((await useCopy()).status).toBe(401);
    await page.goto(address);
    await textIn(alert()).toBe("This link has been used or has expired; skua console prints a new one");
  });

  test("a wrong token is refused, and a site's key opens only that site", async () => {
    const { key } = await api<{ key: string }>("POST", "/auth/v1/{site}/clients", {
      name: "Ann",
      scopes: ["admin"],
      longLived: true,
    });
    await page.goto(server.url);
    await field("Or paste a token").fill("guess");
    await page.keyboard.press("Enter");
    await textIn(alert()).toContain("The token is wrong");
    await field("Or paste a token").fill(key);
    await page.keyboard.press("Enter");
    await textIn(field("Site")).toBe(site);
    await page.goto(`${server.url}/console/default/items`);
    await textIn(page.getByRole("main")).toContain("The token is for another site");
  });
});

test("a dropped file is rehearsed, mapped and imported", async () => {
  await signIn("/import");
  const content = "sku;Title;Price;Maker\n007;Tea;3,50;Leaf\n008;Mug;9,00;Clay\n009;Pot;free;Clay\n";
  const dataTransfer = await page.evaluateHandle((text) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], "stock list.csv"));
    return transfer;
  }, content);
  await page.getByText("Drop a file here").dispatchEvent("drop", { dataTransfer });
  await stat("Would be added").toBe("2");
  await textIn(card("Rejected records")).toContain("free");
  expect(await field("Property for title").inputValue()).toBe("name");
  await field("Property for maker").fill("pottery");
  await page.keyboard.press("Enter");
  await textIn(card("The first records, as they would be sent")).toContain('"pottery": "Leaf"');
  expect(await api("GET", "/streaming-snapshot/v1/{site}/snapshots")).toMatchObject({ snapshots: [] });

  await button("Import 2 records").click();
  await stat("Added or changed").toBe("2");
  expect(await product("007")).toMatchObject({ name: "Tea", price: 3.5, pottery: "Leaf" });

  await button("Import another").click();
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "b.csv", mimeType: "text/csv", buffer: Buffer.from('id,price\n007,"1,234"\n') });
  await textIn(alert()).toContain("--decimal-mark");
  await field("Decimal mark").selectOption("point");
  await stat("Would change").toBe("1");
});

test("the storefront searches, filters, prices by store, and takes rules and synonyms", async () => {
  importSample();
  await signIn("/storefront");
  await field("Search products").fill("apples");
  await textIn(page.getByRole("listitem").filter({ has: heading("Apples") })).toContain("from €1.49");
  await field("Store").selectOption("Berlin");
  await textIn(page.getByRole("listitem").filter({ has: heading("Apples") })).toContain("from €1.29");

  await field("Search products").fill("oat milk");
  await textIn(names().first()).toBe("Oat milk");
  await button("Why this rank: Barista oat milk").click();
  await textIn(dialog()).toContain("In the name: what it is");
  await button("Pin").click();
  await button("Save").click();
  await textIn(names().first()).toBe("Barista oat milk");
  await button("Why this rank: Barista oat milk").click();
  await stat("Score").toBe("Pinned");
  await page.keyboard.press("Escape");
  await page.getByRole("checkbox", { name: "Pantry" }).check();
  await textIn(card("Results").getByRole("heading", { level: 2 })).toBe("1 product");
  await button("Clear").click();

  await tab("Synonyms").click();
  await button("New synonyms").click();
  await field("Name").fill("fruit");
  await field("Words").fill("plantain");
  await button("Save").click();
  await textIn(alert()).toContain("at least two");
  await field("Words").fill("plantain\nbanana");
  await button("Save").click();
  await row("plantain ⇄ banana").waitFor();
  await tab("Preview").click();
  await field("Search products").fill("plantain");
  await textIn(names()).toContain("Organic bananas");
  expect((await api("POST", "/signals/v1/{site}/sql", { sql: "SELECT count(*) FROM signals" })).rows).toEqual(
    [[0]],
  );
});

test("catalog text stays text, and pictures load only when asked for", async () => {
  const referrers: (string | undefined)[] = [];
  const pictures = createServer((request, response) => {
    referrers.push(request.headers.referer);
    response.writeHead(200, { "Content-Type": "image/svg+xml", Connection: "close" });
    response.end('<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>');
  }).listen(0, "127.0.0.1");
  await once(pictures, "listening");
  const picture = `http://127.0.0.1:${(pictures.address() as AddressInfo).port}/a.svg`;
  const name = "<script>window.ran = 1</script>";
  const script = "javascript:window.ran = 1";
  importSample();
  await write("PUT", [
    {
      id: "a/b?c#%41",
      name,
      brand: '<img src=x onerror="window.ran = 1">"\\',
      description: "trap",
      link_url: script,
      image_url: script,
    },
    { id: "pictured", name: "Pictured", description: "trap", image_url: picture, link_url: picture },
  ]);

  await signIn("/storefront?query=trap");
  await link(name).waitFor();
  expect(await page.locator("main img, main script").count()).toBe(0);
  expect(faults).toEqual([]);
  await button("Show pictures").click();
  await expect
    .poll(() => page.locator("main img").evaluate((image: HTMLImageElement) => image.naturalWidth))
    .toBe(7);
  expect(referrers).toEqual([undefined]);
  expect(faults.splice(0)).toEqual([`asked for ${picture}`]);
  pictures.close();

  await page.getByRole("checkbox", { name: "<img" }).check();
  await textIn(names()).toBe(name);
  await link(name).click();
  await heading(name).waitFor();
  await page.getByText(script).first().click();
  expect(await page.locator('[href^="javascript"], [src^="javascript"]').count()).toBe(0);
  await tab("History").click();
  await row(name).waitFor();
  expect(await page.evaluate(() => "ran" in window)).toBe(false);

  // Even a fault in the console could not turn text into markup.
  await expect(page.evaluate((markup) => (document.body.innerHTML = markup), name)).rejects.toThrow(
    "TrustedHTML",
  );
  expect(faults.splice(0).join()).toContain("TrustedHTML");
});

test("an item shows its variants, store prices and history, which leads to a write's path", async () => {
  importSample();
  const trackingId = await write("PATCH", '{"id": "apples", "price": 1234567890.123456789012}');
  await signIn("/items");
  await field("Open an item by its id").fill("apples");
  await page.keyboard.press("Enter");
  await tab("Variants").click();
  await textIn(row("apples-2-kg")).toContain("€4.79");
  await tab("Store prices").click();
  await textIn(row("Dublin").filter({ hasText: "apples-1-kg" })).toContain("€3.09");
  await tab("History").click();
  await textIn(row(trackingId)).toContain("price 1234567890.123456789012");
  await link(trackingId).click();
  await textIn(row("Searchable")).toMatch(/find Searchable done [\d.]+ m?s 1/);
});

test("the pipeline shows throughput and lag, and pauses and resumes sinks and actors", async () => {
  importSample();
  await signIn();
  const find = page.getByRole("group", { name: "Sink find" });
  await textIn(card("Throughput")).toContain("ingest find storage");
  await button("Pause find").click();
  await textIn(find).toContain("paused");
  await write(
    "PUT",
    Array.from({ length: 400 }, (_, index) => ({ id: `p${index}` })),
    "",
  );
  await textIn(find).toContain("400 items behind");
  // The axes grow with the curves.
  await textIn(card("Lag")).toMatch(/\b[4-9]00\b/);
  await textIn(card("Throughput")).toMatch(/\b[1-9]\d0\b/);
  await write("PUT", Array(20).fill({ id: "bad", price: "free" }), "");
  await textIn(card("Alerts")).toContain("firing Records are being rejected");
  await button("Resume find").click();
  await textIn(find).toMatch(/running .* up to date/);

  await tab("Actors").click();
  await button(`Pause ${site}/checkpointer`).click();
  await button("Pause", dialog()).click();
  await textIn(row("checkpointer")).toContain("paused");
  await button(`Resume ${site}/checkpointer`).click();
  await textIn(row("checkpointer")).toContain("running");
});

test("a changed definition goes live in a snapshot, which is compared, activated and rolled back", async () => {
  importSample();
  await signIn("/definitions");
  await button("Copy").click();
  await field("Name").fill("next");
  await button("Create").click();
  await button("Edit diet").click();
  await field("sortable").check();
  await button("Save").click();
  await button("Publish").click();
  await button("Publish", dialog()).click();
  await textIn(card("c5 next")).toContain("published");

  await link("Snapshots").click();
  await row("52 products").waitFor();
  await button("New snapshot").click();
  await field("Name").fill("spring");
  await field("Definitions: product").selectOption("c5");
  await button("Create").click();
  await button("Complete s3").click();
  await write("PATCH", { id: "apples", name: "Spring apples" }, "snapshotId=s3");
  await link("Compare s3").click();
  await textIn(row("diet")).toMatch(/changed .*sortable/);
  await textIn(row("apples")).toContain("changed name Apples Spring apples");

  await page.goBack();
  await button("Activate s3").click();
  await stat("Changed").toBe("1");
  await button("Activate", dialog()).click();
  await textIn(row("spring")).toContain("active");
  expect((await product("apples")).name).toBe("Spring apples");
  await button("Roll back s2").click();
  await button("Roll back", dialog()).click();
  await textIn(row("spring")).toContain("archived");
  expect((await product("apples")).name).toBe("Apples");
});

test("the guard stops an activation that would empty the catalog, until it is forced", async () => {
  importSample();
  skua("snapshot", "create", "bare");
  await signIn("/snapshots");
  await button("Complete s3").click();
  await button("Activate s3").click();
  await textIn(dialog()).toContain("would fall from 52 to 0");
  expect(await button("Activate", dialog()).isDisabled()).toBe(true);
  await page.keyboard.press("Escape");
  expect(await page.locator(":focus").getAttribute("aria-label")).toBe("Activate s3");
  await page.keyboard.press("Enter");
  await field("That is meant: force it").check();
  await button("Activate", dialog()).click();
  await textIn(row("bare")).toContain("active");
});

test("failed records are mended in the mapping editor, and replayed", async () => {
  importSample();
  await write(
    "PUT",
    Array.from({ length: 30 }, (_, index) => ({ id: `p${index}`, price: { cents: 100 + index } })),
  );
  await write("PUT", { id: "typo", wieght: 2 });
  await signIn("/batches");
  await button("Discard wieght:undefined_property").click();
  await textIn(dialog()).toContain("1 record that");
  await button("Discard", dialog()).click();
  await textIn(row("price:wrong_type")).toContain("30");
  await link("Repair price:wrong_type").click();
  await textIn(card("Preview")).toContain("0 of 5 pass");
  await field("Kind of source 1").selectOption("Expression");
  await field("Source 1").fill("price.cents /");
  await textIn(alert()).toContain("column");
  await field("Source 1").fill("price.cents / 100");
  await textIn(card("Preview")).toMatch(/5 of 5 pass.*price: 1.04/);
  await button("Save and replay").click();
  await textIn(card("Replay 1")).toMatch(/done .*30 of 30/);
  expect((await product("p29")).price).toBe(1.29);
  await link("Failed batches", page.getByRole("main")).click();
  await page.getByText("Nothing has failed").waitFor();
});

test("a new partner gets credentials that work, feeds and checks", async () => {
  importSample();
  await signIn("/partners");
  await button("New partner").click();
  await field("Name").fill("acme");
  await field("Categories").fill("fruit");
  await button("Save").click();
  const shown = (name: string) => page.getByRole("group", { name }).locator("code").innerText();
  const grant = {
    grant_type: "client_credentials",
    client_id: await shown("Client id"),
    client_secret: await shown("Client secret"),
  };
  expect(
    (await fetch(await shown("Token address"), { method: "POST", body: new URLSearchParams(grant) })).status,
  ).toBe(200);
  await button("Done").click();
  await link("acme").click();
  await tab("Products").click();
  const [file] = await Promise.all([page.waitForEvent("download"), row("fruit").getByRole("link").click()]);
  expect(await file.failure()).toBeNull();
  await tab("Checks").click();
  await button("Reconcile: quality.reconcile").click();
  await textIn(row("Snapshot plus deltas equals the catalog").last()).toContain("passed");
});

test("signals show in reports and a chart, and answer SQL", async () => {
  const search = (user_id: string, query: string, hits: number) => ({
    type: "search",
    timestamp: Date.now() - 2000,
    params: { query, hits, user_id },
  });
  const click = {
    type: "click",
    timestamp: Date.now(),
    params: { query: "tea", doc_id: "a", user_id: "ann" },
  };
  await api("POST", "/signals/v1/{site}", [
    search("ann", "tea", 3),
    search("bob", "tea", 3),
    search("bob", "yuzu", 0),
    search("cy", "tea", 3),
    click,
  ]);
  await signIn("/signals");
  await stat("Led to a click").toBe("25%");
  await expect.poll(() => card("Signals a day").locator(".recharts-rectangle").count()).toBe(2);
  await tab("No results").click();
  await textIn(page.getByRole("row").getByRole("link")).toBe("yuzu");
  await tab("SQL").click();
  await page.getByRole("textbox").press("Control+Enter");
  await textIn(card("Result")).toContain("search 4 click 1");
  await page.getByRole("textbox").fill("SELECT nothing_here FROM signals");
  await button("Run").click();
  await textIn(alert()).toContain("nothing_here");
});

test("the API's description can be browsed and tried, by keyboard alone", async () => {
  await signIn();
  await page.keyboard.press("Tab");
  await textIn(page.locator(":focus")).toBe("Skip to the page");
  while ((await page.locator(":focus").innerText()) !== "API") await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await field("Filter the operations").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("get /control/v1/{site}/sinks");
  for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await field("Address").press("Enter");
  await textIn(page.locator("pre").last()).toContain('"name": "find"');
});

test("a server that stops answering is reported, and the page recovers", async () => {
  await signIn();
  await page.context().setOffline(true);
  await link("Partners").click();
  await textIn(alert()).toContain("does not answer");
  await page.context().setOffline(false);
  await page.getByText("No partners yet").waitFor();
});

test("every page passes axe's checks: empty in the light theme, and filled in the dark", async () => {
  const check = async (address: string) => {
    await page.evaluate((target) => history.pushState(null, "", target), `/console/${site}${address}`);
    await expect.poll(() => field("Loading").count()).toBe(0);
    const { violations } = await page.evaluate(() =>
      (window as unknown as { axe: typeof axe }).axe.run({ preload: false, resultTypes: ["violations"] }),
    );
    expect
      .soft(
        violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html}`),
        address,
      )
      .toEqual([]);
    await textIn(alert()).toBe("");
    expect.soft(await page.evaluate(() => document.body.scrollWidth - innerWidth), address).toBeLessThan(1);
  };
  const pages = [
    "/",
    "/batches",
    "/repair",
    "/trace",
    "/storefront?query=oat",
    "/items?type=region",
    "/import",
    "/definitions?id=c1",
    "/snapshots",
    "/partners",
  ];
  await page.addInitScript(axe.source);
  await signIn();
  for (const address of [...pages, "/signals", "/api?service=Find"]) await check(address);

  importSample();
  await write("PUT", { id: "bad", price: "free" });
  await api("PUT", "/partners/v1/{site}/acme", { categories: ["*"] });
  await button("Dark theme").click();
  await visit("/");
  await heading("Pipeline").waitFor();
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe("rgb(13, 17, 23)");
  await page.setViewportSize({ width: 390, height: 800 });
  for (const address of [...pages, "/api?service=Snapshots", "/item?id=apples", "/partner?name=acme"])
    await check(address);
});
