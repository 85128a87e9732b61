import { expect, test } from "vitest";
import { DAY, HOUR, onBothStores, SAM } from "../ledger/stores.js";
import { batch, mail, openShop } from "./shop.js";

const as = (id, more) => ({ principal: { id, tenant: "acme", ...more } });
const unknown = { status: "unknown" };

onBothStores((store) => {
  test("an order's refunds stay within its total, however its id is spelled, and pruning frees nothing", async () => {
    const { code, time, gate } = await openShop(store);
    expect(await code("r1", "refund", { order: "o1", amount: 60 })).toBe("allowed");
    expect(await code("r2", "refund", { order: "#O1", amount: 40.01 }, as("bob"))).toBe("over_budget");
    expect(await code("r2", "refund", { order: "o2", amount: 100 })).toBe("allowed");
    time.now += 5000 * DAY;
    await gate.log.prune({ payloadsMs: 0, recordsMs: 0 });
    expect(await code("r3", "refund", { order: "o1", amount: 40.01 })).toBe("over_budget");
    expect(await code("r3", "refund", { order: "o1", amount: 40 })).toBe("allowed");
  });

  test("a limit from the host that is absent, no amount or in another currency denies", async () => {
    const { code, orders } = await openShop(store);
    const refund = (order) => {
      orders.o1 = order;
      return code("r1", "refund", { order: "o1", amount: 0.3 });
    };
    for (const total of [undefined, null, "", "lots", -1, Number.NaN, Infinity, [100], true, 100.001]) {
      expect(await refund({ total }), String(total)).toBe("missing_context");
    }
    expect(await refund({ currency: undefined })).toBe("missing_context");
    expect(await refund({ id: undefined })).toBe("missing_context");
    expect(await refund({ currency: "EUR" })).toBe("currency_not_allowed");
    expect(await refund({ total: 0 })).toBe("over_budget");
    expect(await refund({ total: "0.29" })).toBe("over_budget");
    expect(await refund({ total: 0.1 + 0.2 })).toBe("allowed");
  });

  test("a count can come from the principal, and a budget be kept by several values", async () => {
    const { code, totals } = await openShop(store, ({ budgets, tools }) => {
      budgets.mail = { limit: { calls: "principal.quota" }, per: ["principal.id", "args.to"], window: "1h" };
      tools.mail.args.to = { type: "email", one_of: ["ann@example.com", "bob@example.com"] };
    });
    const send = (body, to, id = "ann") => code("r1", "mail", mail(body, to), as(id, { quota: 1 }));
    expect(await send("one", "bob@example.com")).toBe("allowed");
    expect(await send("two", "BOB@Example.com")).toBe("over_budget");
    expect(await send("two", "ann@example.com")).toBe("allowed");
    expect(await send("two", "bob@example.com", "cy")).toBe("allowed");
    expect(await totals()).toMatchObject({ 'mail ["ann","bob@example.com"]': 1 });
  });

  test("hold_above sends refunds of 99, 98 and 97 to a person, and an approval does not lift the limit", async () => {
    const { code, holdId, gate } = await openShop(store, ({ budgets }) => {
      budgets.daily = { limit: "250.00 USD", hold_above: "100.00 USD", window: "24h" };
    });
    expect(await code("r1", "pay", { amount: 99 })).toBe("allowed");
    expect(await code("r1", "pay", { amount: 1 })).toBe("allowed");
    for (const amount of [98, 97]) {
      expect(await code("r1", "pay", { amount })).toBe("over_hold_threshold");
      await gate.holds.approve(await holdId("r1", "pay", { amount }), SAM);
    }
    expect(await code("r1", "pay", { amount: 98 })).toBe("allowed");
    expect(await code("r1", "pay", { amount: 97 })).toBe("over_budget");
  });

  test("a month ends at midnight in its zone, and pruning keeps the whole of it", async () => {
    const time = { now: Date.parse("2027-02-28T22:59:59.999Z") };
    const { code, gate, totals } = await openShop(store, undefined, { time });
    expect(await code("r1", "batch", batch("a 300"))).toBe("allowed");
    expect(await code("r2", "batch", batch("a 250"))).toBe("over_budget");
    time.now += 1;
    expect(await code("r2", "batch", batch("a 250"))).toBe("allowed");
    time.now = Date.parse("2027-03-31T21:59:59.999Z");
    await gate.log.prune({ payloadsMs: 0, recordsMs: 0 });
    expect(await totals()).toEqual({ "per_payee a": 250 });
    expect(await code("r3", "batch", batch("a 251"))).toBe("over_budget");
    time.now += 1;
    expect(await totals()).toEqual({});
    expect(await code("r3", "batch", batch("a 251"))).toBe("allowed");
  });

  test("pruning goes by the window now in force, though nothing has drawn under it", async () => {
    const first = await openShop(store);
    await first.run("r1", "pay", { amount: 500 });
    const forever = ({ budgets }) => Object.assign(budgets.daily, { window: "forever", limit: "400.00 USD" });
    const { gate, time, code } = await openShop(store, forever, { target: first.target, time: first.time });
    await code("r1", "status", {});
    time.now += 900 * DAY;
    await first.gate.log.prune({ payloadsMs: 0, recordsMs: 0 });
    expect(await gate.budgets.list()).toMatchObject([{ window: "forever", used: 1.25 }]);
    expect(await code("r2", "pay", { amount: 1 })).toBe("over_budget");
  });

  test("an unknown call leaves a count of calls with the window, also when its process died", async () => {
    const { code, admit, time, totals, gate, unknownCall } = await openShop(store);
    await code("r1", "mail", mail("one"), unknown);
    await code("r2", "mail", mail("two"), unknown);
    await admit("r3", "mail", mail("three"), { remote: true });
    time.now += HOUR - 1;
    expect(await code("r4", "mail", mail("four"))).toBe("over_budget");
    time.now += 1;
    expect(await totals()).toEqual({ mail: 1 });
    expect(await code("r4", "mail", mail("four"))).toBe("allowed");
    time.now += 30_000;
    for (const body of ["five", "six"]) expect(await code("r4", "mail", mail(body))).toBe("allowed");
    expect(await code("r4", "mail", mail("seven"))).toBe("over_budget");
    await gate.calls.resolve((await unknownCall()).id, { ...SAM, outcome: "no_effect" });
    expect(await totals()).toEqual({ mail: 3 });
  });

  test("an opening balance counts, and a reversal gives back no more than the window holds", async () => {
    const { code, gate, time, totals } = await openShop(store);
    const adjust = (amount, more) => gate.budgets.adjust("daily", { ...SAM, tenant: "acme", amount, ...more });
    await adjust("900.00 USD", { reason: "Paid by hand" });
    expect(await code("r1", "pay", { amount: 101 })).toBe("over_budget");
    time.now += 23 * HOUR;
    await expect(adjust("-900.01 USD")).rejects.toMatchObject({ code: "wrong_state" });
    expect((await adjust("-400.00 USD")).lines).toMatchObject([{ spent: 50_000 }]);
    expect(await code("r1", "pay", { amount: 500 })).toBe("allowed");
    // The reversal leaves the window with what it reversed, and so makes no room of its own.
    time.now += HOUR;
    expect(await totals()).toEqual({ daily: 500 });
    expect(await code("r2", "pay", { amount: 500 })).toBe("allowed");
    expect(await code("r3", "pay", { amount: 0.01 })).toBe("over_budget");
    expect((await gate.log.search({ kind: "adjusted" })).records).toMatchObject([
      { by: "sam", tenant: "acme", money: { currency: "USD", minor: -40_000 } },
      { by: "sam", money: { minor: 90_000 }, args: expect.stringContaining("Paid by hand") },
    ]);
    expect((await gate.log.verify()).intact).toBe(true);
  });

  test("an opening balance is not taken for a limit that the host has yet to give", async () => {
    const { code, gate } = await openShop(store);
    const listed = () => gate.budgets.list({ name: "per_order", inUse: true });
    await gate.budgets.adjust("per_order", { ...SAM, tenant: "acme", per: "o1", amount: "40.00 USD" });
    expect(await listed()).toMatchObject([{ used: 0, lines: [{ spent: 4000, limit: null }] }]);
    expect(await code("r1", "refund", { order: "o1", amount: 10 })).toBe("allowed");
    expect(await listed()).toMatchObject([{ used: 0.5, lines: [{ spent: 5000, limit: 10_000 }] }]);
  });

  test("an adjustment reaches the budget that calls draw on, or says what is wrong", async () => {
    const { code, gate } = await openShop(store);
    const adjust = (name, more) => gate.budgets.adjust(name, { ...SAM, tenant: "acme", amount: "90.00 USD", ...more });
    await adjust("per_order", { per: "o1" });
    expect(await code("r1", "refund", { order: "o1", amount: 10.01 })).toBe("over_budget");
    await adjust("per_payee", { per: ["A"], amount: "500.00 USD" });
    expect(await code("r1", "batch", batch("a 1"))).toBe("over_budget");
    await adjust("mail", { amount: "3 calls" });
    expect(await code("r1", "mail", mail("one"))).toBe("over_budget");

    await expect(adjust("dialy")).rejects.toThrow(/no budget "dialy"/);
    await expect(adjust("per_payee")).rejects.toThrow(/each.payee/);
    await expect(adjust("daily", { per: "ann" })).rejects.toThrow(/no per/);
    await expect(adjust("daily", { amount: "5.00 EUR" })).rejects.toThrow(/EUR/);
    await expect(adjust("daily", { amount: "5 calls" })).rejects.toThrow(/calls/);
    await expect(adjust("daily", { amount: "1,000 USD" })).rejects.toThrow(/ambiguous/);
    await expect(adjust("daily", { by: " " })).rejects.toThrow(/name/);
  });

  test("a freeze denies writes in every gate from the next call, within its tool and tenant", async () => {
    const first = await openShop(store);
    const { code, holdId, gate } = await openShop(store, undefined, { target: first.target, time: first.time });
    const elsewhere = { principal: { id: "ann", tenant: "other" } };
    await code("r1", "pay", { amount: 1 });
    await gate.holds.approve(await holdId("r1", "batch", batch("a 301")), SAM);

    await first.gate.freeze({ ...SAM, tool: "pay", tenant: "acme", reason: "Audit" });
    expect(await code("r1", "pay", { amount: 2 })).toBe("frozen");
    expect(await code("r1", "pay", { amount: 2 }, elsewhere)).toBe("allowed");
    expect(await code("r1", "mail", mail("one"))).toBe("allowed");
    await first.gate.freeze(SAM);
    expect(await code("r1", "mail", mail("two"), elsewhere)).toBe("frozen");
    expect(await code("r1", "batch", batch("a 301"))).toBe("frozen");
    expect(await code("r1", "status", {})).toBe("allowed");
    expect(await code("r1", "pay", { amount: 1 })).toBe("replayed");
    await expect(first.gate.unfreeze({ ...SAM, tool: "mail" })).rejects.toMatchObject({ code: "wrong_state" });

    await first.gate.unfreeze(SAM);
    expect(await code("r1", "batch", batch("a 301"))).toBe("allowed");
    expect(await code("r1", "pay", { amount: 2 })).toBe("frozen");
    expect(await gate.freezes()).toMatchObject([{ tool: "pay", tenant: "acme", by: "sam", reason: "Audit" }]);
    expect((await gate.log.search({ kind: "frozen" })).records).toMatchObject([
      { by: "sam" },
      { by: "sam", tool: "pay" },
    ]);
    expect((await gate.log.search({ kind: "unfrozen" })).records).toMatchObject([{ by: "sam" }]);
    await expect(gate.freeze({ ...SAM, tools: "pay" })).rejects.toThrow(/tools/);
  });
});
