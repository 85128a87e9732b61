import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE, onBothStores } from "../ledger/stores.js";
import { accessibilityFaults } from "../support/browser.js";
import { openDesk, POLICY, patiently, useTabs } from "./desk.js";

const open = useTabs();
const totalsOf = async (page) =>
  (await page.locator(".totals a").allInnerTexts()).map((text) => text.replace(/\s+[\d.]+%/, "").replace(/\s+/g, " "));

test("a record names the rule or budget that decided, with its line, its limit and the context that it read", async () => {
  const policy = `version: 1
budgets:
  spend: { limit: 100.00 USD, per: principal.id, window: 24h }
  rate: { limit: 1 calls, per: principal.id, window: 1h }
tools:
  send_payout:
    effect: once
    require:
      facts.verified: { one_of: [yes] }
      facts.region: { one_of: [eu] }
    args: { account: { type: text } }
    money: { amount: args.amount, currency: USD, unit: minor, max: 500.00 USD }
    budgets: [spend, rate]
`;
  const { as, pay } = await openDesk({ policy });
  const facts = { verified: "yes", region: "eu" };
  await pay(1, { facts: { ...facts, verified: "no" } });
  await pay(1, { facts: { ...facts, region: "mars" } });
  for (const amount of [60_000, 20_000, 2, 3]) await pay(amount, { facts });
  const { rows, go } = await open(as());
  await go("log?outcome=deny");
  await expect.poll(() => rows.count(), patiently).toBe(5);
  const details = [];
  for (const row of (await rows.all()).reverse()) {
    await row.locator("summary").click();
    details.push((await row.locator(".record-detail").innerText()).replace(/\s+/g, " "));
  }
  expect(details).toEqual(
    [
      /scopegate.yaml:9 .*facts.verified no/,
      /scopegate.yaml:10 .*facts.region mars/,
      /scopegate.yaml:12 Limit 500.00 USD Amount 600.00 USD/,
      /Budget spend Limit 100.00 USD Amount 200.00 USD/,
      /Budget rate Limit 1 call/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test("observing has a standing warning, and a call that ran is never shown as denied", async () => {
  const { as, pay } = await openDesk({ unsafeObserveOnly: true });
  await pay(900_000);
  const { page, rows, sees } = await open(as());
  await page.locator(".totals").waitFor();
  expect(await totalsOf(page)).toEqual(["Decisions 1", "Allowed 0", "Would have been denied 1"]);
  await page.getByRole("link", { name: "Would have been denied" }).click();
  await rows.locator("summary").click();
  await expect.poll(() => rows.innerText(), patiently).toMatch(/Would have been denied.*so this call ran/s);
  expect(await page.locator(".badge.bad").count()).toBe(0);
  await sees("Observing only. Every call runs");
  expect(await accessibilityFaults(page)).toEqual([]);
});

test("a freeze has a standing warning until it is lifted", async () => {
  const { as, gate } = await openDesk();
  const { page, sees } = await open(as());
  await gate.freeze({ by: "kim", tool: "send_payout", reason: "Incident 7" });
  await sees(/Calls to send_payout are frozen, even approved ones. kim ordered it just now: Incident 7/);
  await gate.unfreeze({ by: "kim", tool: "send_payout" });
  await page.getByText("frozen").waitFor({ state: "detached" });
});

test("a rejected policy can be reloaded from the page, and a service that is gone is called offline", async () => {
  const { as, gate, policyFile, stop } = await openDesk();
  writeFileSync(policyFile, POLICY.replace("effect: once", "efect: once"));
  await gate.reload().catch(() => {});
  const { page, button, sees } = await open(as());
  await button("Reload").click();
  await sees("It still has a fault.");
  await sees("efect");
  expect(await accessibilityFaults(page)).toEqual([]);
  writeFileSync(policyFile, POLICY);
  await button("Reload").click();
  await sees("The policy is reloaded.");
  await button("Reload").waitFor({ state: "detached" });
  await stop();
  await sees("Offline");
});

onBothStores((store) => {
  test("a range covers what its label says, replays count apart, and a card opens the rows that it counted", async () => {
    const { as, pay, time } = await openDesk({ store });
    for (const agoMs of [31 * DAY, 30 * DAY - 4 * HOUR, 7 * DAY - 10 * MINUTE, DAY - 15 * MINUTE, 59 * MINUTE]) {
      time.shiftMs = -agoMs;
      await pay(900_000);
    }
    time.shiftMs = 0;
    for (const _ of [1, 2, 3]) await pay(8000);
    const { page, rows, go } = await open(as());
    for (const [range, denied] of Object.entries({ "30d": 4, "7d": 3, "24h": 2, "1h": 1 })) {
      await go(`?range=${range}`);
      const expected = [`Decisions ${denied + 3}`, "Allowed 1", "Replayed 2", "Held 0", `Denied ${denied}`];
      await expect.poll(() => totalsOf(page), patiently).toEqual(expected);
      expect(await page.locator(".column .deny").count()).toBeGreaterThanOrEqual(Math.min(denied, 3));
    }
    expect(await page.locator(".legend dt").allInnerTexts()).toEqual(["Allowed", "Replayed", "Held", "Denied"]);
    await page.getByRole("link", { name: "Denied 1" }).click();
    await expect.poll(() => rows.count(), patiently).toBe(1);
    await page.getByRole("button", { name: "From" }).click();
    await expect.poll(() => rows.count(), patiently).toBe(5);
  });

  test("budgets show spent and reserved against the limit now in force, and only those in use", async () => {
    const { as, pay, gate, time, policyFile } = await openDesk({ store, policy: POLICY.replace("[100.00", "[900.00") });
    time.shiftMs = -2 * DAY;
    await pay(100, { id: "idle" });
    time.shiftMs = 0;
    await pay(12_345);
    await pay(20_000, { account: "acct_other", status: "unknown" });
    await pay(100, { id: "bob" });
    const { page, go, sees } = await open(as());
    const budgets = () => page.locator(".budget").allInnerTexts();
    await go("budgets");
    await sees("Against the limits");
    await expect.poll(budgets, patiently).toHaveLength(2);
    await page.getByRole("searchbox").fill("ann");
    await expect
      .poll(budgets, patiently)
      .toEqual([expect.stringContaining("123.45 spent and 200.00 reserved of 2,000.00 USD")]);

    writeFileSync(policyFile, POLICY.replace("2000.00", "200.00"));
    await gate.reload();
    await page.locator(".budget .bad", { hasText: "161%" }).waitFor();
    writeFileSync(policyFile, POLICY.replaceAll("daily_spend", "renamed"));
    await gate.reload();
    await sees("No budget in use matches");
  });

  test("a conversation opens as one timeline with its outcomes and answers, and leads to its holds", async () => {
    const { as, pay, gate } = await openDesk({ store });
    const { holdId } = await pay(20_000, { conversationId: "conv_2" });
    await gate.holds.approve(holdId, { by: "kim" });
    await pay(20_000, { conversationId: "conv_2", result: "po_77" });
    await pay(900_000, { conversationId: "conv_2", requestId: "r2", delegatedTo: ["planner", "payer"] });
    await pay(700, { conversationId: "conv_20" });
    const { page, rows, go, sees } = await open(as());
    await go("log?text=conv_2");
    await expect.poll(() => rows.count(), patiently).toBe(5);
    await page.getByRole("link", { name: "as a timeline" }).click();
    await sees("po_77");
    await sees("through planner › payer");
    expect(await page.locator(".timeline :is(h2, .badge)").allInnerTexts()).toEqual(
      "Request r1,Held,Approved,Allowed,Done,Request r2,Denied".split(","),
    );
    await page.getByRole("link", { name: "Open the hold" }).first().click();
    await page.getByRole("link", { name: "Its log records" }).click();
    await expect.poll(() => rows.locator(".badge").allInnerTexts(), patiently).toEqual(["Allowed", "Approved", "Held"]);
    await rows.locator("summary").last().click();
    await rows.getByRole("link", { name: holdId }).click();
    await sees("Approved and used");
  });

  test("the log is searched by words and filtered in the address, and an export follows at once", async () => {
    const { as, pay, call } = await openDesk({ store });
    await pay(8000, { memo: "Émile" });
    await pay(900_000, { id: "bob", tenant: "globex" });
    await call("=HYPERLINK(1)", {});
    const { page, rows, button, go } = await open(as());
    const exported = async (press) => {
      const [download] = await Promise.all([page.waitForEvent("download"), press()]);
      return readFileSync(await download.path(), "utf8");
    };
    await go("log");
    expect(await exported(() => button("Export CSV").click())).toContain("'=HYPERLINK(1)");
    const typeAndExport = () =>
      page.getByRole("searchbox").evaluate(async (box) => {
        box.value = "émile payout ";
        box.dispatchEvent(new Event("input"));
        await new Promise(requestAnimationFrame);
        document.querySelector(".page-header button").click();
      });
    expect((await exported(typeAndExport)).trim().split("\n")).toEqual([
      expect.any(String),
      expect.stringContaining("Émile"),
    ]);
    await expect.poll(() => rows.count(), patiently).toBe(1);

    await page.getByRole("searchbox").fill("");
    await button("Filters").click();
    await page.getByLabel("Tenant").fill("globex");
    await page.getByLabel("From").fill("2020-01-01T01:00");
    await expect.poll(() => rows.allInnerTexts(), patiently).toEqual([expect.stringContaining("bob")]);
    expect(page.url()).toContain(`#/log?tenant=globex&since=${Date.UTC(2020, 0, 1)}`);
  });

  test("a pruned log is intact and readable, and each of 20 edited records is linked and marked", async () => {
    const { as, pay, gate, time, sql } = await openDesk({ store });
    time.shiftMs = -400 * DAY;
    await pay(900_000);
    time.shiftMs = -40 * DAY;
    await pay(900_001);
    time.shiftMs = 0;
    await gate.log.prune({ payloadsMs: 30 * DAY, recordsMs: 365 * DAY });
    for (let n = 0; n < 20; n++) await pay(800_000 + n);
    const { page, rows, cards, button, go, sees } = await open(as());
    await go("log");
    await sees(/Retention has removed 1 older record/);
    await rows.filter({ hasText: "9,000.01" }).locator("summary").click();
    await sees("Not kept.");

    await sql("UPDATE scopegate_log SET args = '{broken' WHERE minor < 900000");
    await button("Verify").click();
    await expect.poll(() => page.locator(".faults a").count(), patiently).toBe(20);
    expect(await page.locator(".record.broken").count()).toBe(20);
    expect(await accessibilityFaults(page)).toEqual([]);
    // The record must not be shown unmarked while its fault is on the way.
    await page.route("**/v1/log/chain", (route) => sleep(500).then(() => route.continue().catch(() => {})));
    await page.locator(".faults a").last().click();
    expect(await cards.innerText()).toMatch(/were changed.*not whole JSON.*\{broken/s);
    await page.getByRole("link", { name: "The log" }).click();
    await expect.poll(() => cards.count(), patiently).toBe(0);
  });
});
