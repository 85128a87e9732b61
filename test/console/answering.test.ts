import { describe, expect, test } from "vitest";
import { onBothStores } from "../ledger/stores.js";
import { accessibilityFaults, PHONE } from "../support/browser.js";
import { openDesk, POLICY, patiently, tokenOf, useTabs } from "./desk.js";

const open = useTabs();

async function onHolds(address: string, viewport?) {
  const tab = await open(address, viewport);
  await tab.go("holds");
  await tab.page.getByRole("heading", { name: "Holds" }).waitFor();
  return tab;
}

onBothStores((store) => {
  test("a held payout appears without a reload, shows markup as text, is approved and runs exactly once", async () => {
    const { as, pay, gate } = await openDesk({ store });
    const memo = '<img src=x onerror="alert(1)"><script>alert(2)</script><b>paid</b>';
    const agentTries = async () => (await pay(25_000, { memo: `${memo}\u202e p\u0430y`, pin: "83921" })).status;
    const { page, cards, button, confirm, sees } = await onHolds(as());
    await sees("When the policy holds a call");
    expect(page.url()).not.toContain("token");

    await agentTries();
    const shown = await cards.innerText();
    for (const part of ["250.00 USD", "acct_main", "scopegate.yaml:12", `${memo}<U+202E> p<U+0430>y`, "are masked"]) {
      expect(shown).toContain(part);
    }
    expect(shown).not.toContain("83921");
    expect(await cards.locator("img, script, b").count()).toBe(0);

    await button("Approve").dblclick();
    expect(await agentTries()).toBe("refused");
    await confirm("Approve");
    await sees("When the policy holds a call");
    expect([await agentTries(), await agentTries()]).toEqual(["admitted", "replayed"]);
    expect((await gate.log.search({ kind: "approved" })).records).toMatchObject([{ by: "sam" }]);
  });

  test("a dialog notices a colleague's answer on another instance, and a stale Reject changes nothing", async () => {
    const desk = await openDesk({ store });
    const other = await openDesk({ store, ledger: desk.ledger });
    const [first, second] = [await desk.pay(20_000), await desk.pay(20_001)];
    const { page, dialog, button, confirm } = await onHolds(desk.as());

    await button("Reject").first().click();
    await other.gate.holds.approve(first.holdId, { by: "kim" });
    await dialog.getByText("Already approved by kim. You have changed nothing.").waitFor();
    expect(await dialog.getByRole("button").allInnerTexts()).toEqual(["Close"]);
    await confirm("Close");

    await expect.poll(() => button("Reject").count(), patiently).toBe(1);
    await page.route("**/reject", async (route) => {
      await other.gate.holds.approve(second.holdId, { by: "kim" });
      await route.continue();
    });
    await button("Reject").click();
    await confirm("Reject");
    await dialog.getByText("Already approved by kim").waitFor();
    expect((await desk.gate.holds.list()).map(({ status }) => status)).toEqual(["approved", "approved"]);
  });

  test("each of 150 holds and 120 unknown calls is counted and can be reached, oldest first", async () => {
    const { as, pay, call } = await openDesk({ store });
    const calls = [];
    for (let n = 1; n <= 150; n++) await pay(20_000 + n, { memo: `Invoice N${n}x`, id: `user${n % 2}` });
    for (let n = 1; n <= 120; n++) calls.push(pay(n, { memo: `Lost N${n}x`, id: `payer${n}`, status: "unknown" }));
    await Promise.all([...calls, call("run", { input: 1 })]);
    const { page, cards, button, go, sees } = await onHolds(as());
    const only = async (text: string) => {
      await expect.poll(() => cards.allInnerTexts(), patiently).toEqual([expect.stringContaining(text)]);
    };

    await sees("1 to 25 of 151 holds, oldest first");
    expect(await cards.nth(6).innerText()).toContain("N7x");
    expect(await page.locator(".count").allInnerTexts()).toEqual(["151", "120"]);
    await page.getByRole("link", { name: "Last" }).click();
    await only("Every call to this tool");
    await page.getByRole("searchbox").fill("invoice n7x");
    await only("N7x");
    await page.getByRole("searchbox").fill("200.08");
    await only("N8x");
    await page.getByRole("searchbox").fill("");
    await button("Filters").click();
    await page.getByLabel("Principal").fill("user1");
    await sees("of 75 holds");
    await go("holds?code=approval_required");
    await only("Every call to this tool");

    await go("unknown?page=5");
    await sees("101 to 120 of 120 calls");
    await page.getByRole("searchbox").fill("n119x");
    await only("N119x");
  });

  test("an unknown call says how it came about and what waits on it, and one key is spent once", async () => {
    const { as, pay, gate, time } = await openDesk({ store });
    const failed = await pay(8000, { status: "unknown" });
    const retry = await pay(8000, { requestId: "r2" });
    await pay(700, { status: "silent", id: "bob" });
    time.shiftMs = 60_000;
    const { page, cards, button, confirm, go, sees } = await onHolds(as());

    await page.getByRole("link", { name: "Resolve the earlier call" }).click();
    await sees("The tool failed");
    expect(await cards.allInnerTexts()).toEqual([expect.stringContaining(retry.holdId)]);
    await gate.holds.approve(retry.holdId, { by: "kim" });
    expect((await pay(8000, { requestId: "r2" })).idempotencyKey).toBe(failed.idempotencyKey);
    await sees("Retried with its key");
    expect(await cards.innerText()).toMatch(/Retried with its key\s+Done/);
    await go("budgets?text=ann");
    await sees("80.00 spent of 2,000.00 USD");

    await go("unknown");
    await sees("Its host went silent");
    await button("It took effect").click();
    await confirm("It took effect");
    await sees("Every outcome is known");
    await page.getByRole("link", { name: "Resolved" }).click();
    await sees("said sam");
  });

  test.each([
    ["Nothing happened", "What it reserved is freed.", "No effect", "admitted"],
    ["It took effect", "It counts as done", "Done", "replayed"],
  ])("after %j, the holds that waited on the call are up to date", async (verb, news, status, retried) => {
    const { as, pay, gate } = await openDesk({ store });
    const lost = await pay(8000, { status: "unknown" });
    const retry = await pay(8000);
    const other = await pay(30_000, { account: "acct_other" });
    await gate.holds.approve(other.holdId, { by: "kim" });
    const { cards, button, confirm, go, sees } = await open(as());

    await go(`unknown/${lost.lease.callId}`);
    await button(verb).click();
    await confirm(verb);
    await sees(new RegExp(`^Resolved. ${news}.*decided afresh`));
    await go(`holds/${retry.holdId}`);
    await cards.filter({ hasText: "The earlier call" }).getByText(status, { exact: true }).waitFor();
    expect(await cards.getByRole("button").count()).toBe(0);
    expect((await pay(8000)).status).toBe(retried);
    expect((await pay(30_000, { account: "acct_other" })).status).toBe("admitted");
  });
});

describe("a dialog's result is true", () => {
  test("tries that a provider deduplicates by key are shown together, and resolved and spent once", async () => {
    const { as, pay } = await openDesk({
      policy: POLICY.replace("effect: once", "effect: once\n    retry_within: 23h"),
    });
    await pay(8000, { status: "unknown" });
    const retry = await pay(8000, { status: "unknown" });
    const { cards, button, confirm, go, sees } = await open(as());
    await go("unknown");
    expect(await cards.first().innerText()).toMatch(
      new RegExp(`Retried with its key\\s+Unknown ${retry.lease.callId}`),
    );
    await button("It took effect").first().click();
    await confirm("It took effect");
    await sees("Every outcome is known");
    await go("budgets");
    await sees("80.00 spent of 2,000.00 USD");
  });

  test("once sent, an answer cannot be cancelled by button, Escape or Back, and its failure is shown", async () => {
    const { as, pay, gate } = await openDesk();
    const { holdId } = await pay(20_000);
    await gate.holds.approve(holdId, { by: "kim" });
    const { page, dialog, button, confirm, go, sees } = await onHolds(as());
    await go("holds?status=approved");
    await sees(/by kim, just now/);
    await button("Take back").click();
    await page.goBack();
    await dialog.waitFor({ state: "detached" });
    await page.goForward();

    let deliver: () => void;
    const delayed = new Promise<void>((resolve) => {
      deliver = resolve;
    });
    await page.route("**/reject", (route) => delayed.then(() => route.continue()));
    await button("Take back").click();
    expect(await dialog.getByRole("heading").first().innerText()).toBe("Take back this approval?");
    await confirm("Take back");
    expect(await dialog.getByRole("button", { name: "Cancel" }).isDisabled()).toBe(true);
    for (const _ of [1, 2, 3]) await page.keyboard.press("Escape");
    await page.goBack();
    await pay(20_000);
    deliver();
    await dialog.getByText("Already approved by kim, and the call has run.").waitFor();
  });

  test("when a reply or a request is lost, the page finds out what was recorded", async () => {
    const { as, pay } = await openDesk();
    await pay(20_000);
    const { page, dialog, button, confirm, sees } = await onHolds(as());
    await page.route("**/approve", (route) => route.abort(), { times: 1 });
    await button("Approve").click();
    await confirm("Approve");
    await dialog.getByText("Your answer has not been recorded").waitFor();
    await page.route("**/approve", (route) => route.fetch().then(() => route.abort()));
    await confirm("Approve");
    await sees("Approved. The gate checks the call again");
    expect(await dialog.count()).toBe(0);
  });

  test("no run is promised that a full budget or a rejection will deny", async () => {
    const { as, pay, gate } = await openDesk();
    await pay(90_000);
    for (let n = 0; n < 12; n++) await pay(10_000, { account: `acct_${n}` });
    const lost = await pay(500, { id: "bob", status: "unknown" });
    await gate.holds.reject((await pay(500, { id: "bob" })).holdId, { by: "kim" });
    const { dialog, button, confirm, go, sees } = await onHolds(as());

    await button("Approve").click();
    await dialog.getByText("daily_spend has no room for it now").waitFor();
    await confirm("Approve");
    await sees("Approved, but daily_spend has no room");
    expect((await pay(90_000)).code).toBe("over_budget");

    await go(`unknown/${lost.lease.callId}`);
    await button("Nothing happened").click();
    await confirm("Nothing happened");
    await sees(/^Resolved.*rejected meanwhile stays denied/);
    expect((await pay(500, { id: "bob" })).code).toBe("approval_rejected");
  });

  test("a slow service is not called live, and the page is live again as soon as it answers", async () => {
    const { as, pay } = await openDesk();
    const { page, cards, sees } = await onHolds(as());
    await sees("Nothing is waiting");
    // The page's own clock jumps while its requests wait, as if the service had paused for that long.
    await page.clock.install();
    const waiting = [];
    await page.route("**/v1/**", (route) => void waiting.push(route));
    await expect.poll(() => waiting.length, patiently).toBeGreaterThan(0);
    await page.clock.fastForward(12_000);
    await page.locator(".status").getByText("Waiting").waitFor();
    await page.unrouteAll();
    await Promise.all(waiting.map((route) => route.continue().catch(() => {})));
    await pay(20_000);
    await cards.waitFor();
    await page.locator(".status").getByText("Live").waitFor();
  });
});

describe("who answers", () => {
  test("by keyboard alone: a host's token is refused, a pasted header signs in, and focus moves on", async () => {
    const { url, pay, gate } = await openDesk();
    const holds = [await pay(20_001), await pay(20_002), await pay(20_003)];
    const { page, dialog, cards, sees } = await open(`${url}/#/holds`);
    const tabTo = async (name: string) => {
      for (let presses = 0; presses < 40; presses++) {
        await page.keyboard.press("Tab");
        if ((await page.evaluate("document.activeElement.id || document.activeElement.textContent")) === name) return;
      }
      throw new Error(`Tab never reaches ${name}`);
    };
    const signIn = async (token: string) => {
      await page.keyboard.press("ControlOrMeta+A");
      await page.keyboard.insertText(token);
      await page.keyboard.press("Enter");
    };

    await tabTo("token");
    await signIn(tokenOf("host"));
    await sees("not an operator's token");
    await signIn(`Bearer ${tokenOf("sam")} `);
    await cards.first().waitFor();
    await tabTo("Reject");
    await tabTo("Reject");
    await page.keyboard.press("Enter");
    await dialog.getByLabel("A note for the agent").fill("Paid by card");
    await tabTo("Reject");
    await page.keyboard.press("Enter");
    await expect.poll(() => cards.count(), patiently).toBe(2);
    expect(await page.evaluate("document.activeElement.closest('article').innerText")).toContain(holds[2].holdId);
    expect(await gate.holds.get(holds[1].holdId)).toMatchObject({ status: "rejected", note: "Paid by card" });
  });

  test("routine holds are approved together, each shown, and the others are left out", async () => {
    const { as, pay, call, gate } = await openDesk();
    const holds = [await pay(20_001), await pay(20_002), await pay(20_003)];
    const odd = await call("send_email", { to: ["eve@evil.test"], body: "Hi" });
    const { page, dialog, button, confirm, sees } = await onHolds(as());
    await button("Choose the 3 routine ones").click();
    await page.getByLabel(odd.holdId).check();
    await sees("1 cannot be approved in a group");
    await button("Approve 3").click();
    expect(await dialog.locator(".amount").allInnerTexts()).toEqual(["200.01 USD", "200.02 USD", "200.03 USD"]);
    await gate.holds.reject(holds[1].holdId, { by: "kim" });
    await dialog.getByText("Already rejected by kim").waitFor();
    await confirm("Approve all 3");
    await dialog.getByText("2 of 3 recorded. 1 can no longer be answered.").waitFor();
    expect((await gate.holds.list()).map(({ status }) => status)).toEqual([
      "pending",
      "approved",
      "rejected",
      "approved",
    ]);
  });

  test("nobody is offered their own hold, and a second approver answers by a link on a phone", async () => {
    const { as, pay, gate, url } = await openDesk();
    const { holdId } = await pay(120_000);
    const own = await onHolds(as("ann"));
    await own.sees("This call is your own");
    expect(await own.button("Approve").count()).toBe(0);

    const first = await onHolds(as("sam"));
    await first.button("Approve").click();
    await first.confirm("Approve");
    await first.sees("Your approval is recorded. Approvers still needed: 1 with the role finance.");
    await first.sees("You have approved it.");

    const link = await gate.holds.link(holdId, { by: { id: "lee", roles: ["finance"] }, baseUrl: url });
    const second = await open(link, PHONE);
    await second.sees(/by sam \(finance\)/);
    expect(await second.page.getByRole("link").count()).toBe(0);
    expect(await accessibilityFaults(second.page)).toEqual([]);
    await second.button("Approve").click();
    await second.confirm("Approve");
    await second.sees("Approved. The gate checks");
    expect(await gate.holds.get(holdId)).toMatchObject({ status: "approved", answeredBy: "lee" });
  });

  test("an approver can have an approval remembered, and revoke it", async () => {
    const policy = POLICY.replace("otherwise: hold", "otherwise: hold, remember: { by: value, for: 30d }");
    const { as, call } = await openDesk({ policy });
    const mail = async (requestId) =>
      (await call("send_email", { to: ["bo@other.test"], body: "Hi" }, { requestId })).status;
    await mail("r1");
    const { page, dialog, button, confirm, sees } = await onHolds(as());
    await button("Approve").click();
    await dialog.getByLabel("Also allow bo@other.test for 30 d").check();
    await confirm("Approve");
    await sees("Nothing is waiting");
    expect([await mail("r1"), await mail("r2")]).toEqual(["admitted", "admitted"]);

    await page.getByRole("link", { name: "Remembered" }).click();
    await sees("bo@other.test, in any conversation");
    expect(await accessibilityFaults(page)).toEqual([]);
    await button("Revoke").click();
    await confirm("Revoke");
    await sees("No approval is remembered");
    expect(await mail("r3")).toBe("refused");
  });

  test("an operator who is limited to a tenant sees only that, in every view", async () => {
    const { as, pay } = await openDesk();
    for (const tenant of ["acme", "globex"]) {
      await pay(20_000, { tenant, conversationId: "c1" });
      await pay(500, { tenant, id: "bob", status: "unknown" });
    }
    const { page, go } = await open(as("gus"));
    const views = { holds: "article", "": ".budget", unknown: "article", log: "summary", "conversations/c1": ".turn" };
    for (const [view, content] of Object.entries(views)) {
      await go(view);
      await page.locator(content, { hasText: "globex" }).first().waitFor();
      expect(await page.locator("body").innerText()).not.toContain("acme");
      expect(await page.getByRole("alert").count()).toBe(0);
    }
    expect(await page.locator(".count").allInnerTexts()).toEqual(["1", "1"]);
  });
});
