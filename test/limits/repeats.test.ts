import { expect, test } from "vitest";
import { DAY, MINUTE, onBothStores, SAM } from "../ledger/stores.js";
import { batch, mail, openShop } from "./shop.js";

const unknown = { status: "unknown" };
const five = { amount: 5 };

onBothStores((store) => {
  test("under identity: all a second message is new work, and by default it waits", async () => {
    const { code } = await openShop(store);
    await code("r1", "mail", mail("one"));
    expect(await code("r1", "mail", mail("one", "ANN@example.com"))).toBe("replayed");
    expect(await code("r1", "mail", mail("two"))).toBe("allowed");

    const strict = await openShop(store, ({ tools }) => delete tools.mail.identity);
    await strict.code("r1", "mail", mail("one"));
    const { decision } = await strict.run("r1", "mail", mail("two"));
    expect(decision).toMatchObject({ code: "changed_repeat", message: expect.not.stringContaining("identity") });
    expect(JSON.stringify(await strict.gate.holds.get(decision.holdId))).toContain("identity: all");
  });

  test.each(["all", undefined, "to"])(
    "an unknown message blocks only what could repeat it (identity: %s)",
    async (identity) => {
      const { code } = await openShop(store, ({ tools }) => Object.assign(tools.mail, { identity, budgets: [] }));
      await code("r1", "mail", mail("one"), unknown);
      expect(await code("r2", "mail", mail("one"))).toBe("outcome_unknown");
      expect(await code("r1", "mail", mail("two"))).toBe("outcome_unknown");
      expect(await code("r1", "mail", mail("two", "bob@example.com"))).toBe("allowed");
      expect(await code("r3", "mail", mail("three"))).toBe("allowed");
    },
  );

  test("no_effect_on frees the effect and the budget, and never an earlier unknown try", async () => {
    const { run, code, totals, request, gate } = await openShop(store, ({ tools }) => {
      Object.assign(tools.pay, { no_effect_on: { status: 429 }, retry_within: "1h" });
    });
    const tooMany = Object.assign(new Error("Slow down"), { statusCode: 429 });
    const pay = (body) => request("r1").guard("pay", body)(five);
    await expect(pay(() => Promise.reject(tooMany))).rejects.toBe(tooMany);
    expect((await pay(() => new Response("", { status: 429 }))).status).toBe(429);
    const remote = await run("r1", "pay", five, { status: "unknown", result: { status: 429 }, remote: true });
    expect(remote.status).toBe("admitted");
    expect(await totals()).toEqual({});

    await code("r1", "pay", five, unknown);
    await expect(pay(() => Promise.reject(tooMany))).rejects.toBe(tooMany);
    expect(await totals()).toEqual({ daily: 5 });
    expect(await gate.calls.list({ status: "unknown" })).toHaveLength(1);
  });

  const naming = { status: [400, 402, 403, 429], code: ["card_declined", "busy"], text_starts_with: "Invalid" };
  const failing = async () => {
    const shop = await openShop(store, ({ tools }) => {
      for (const tool of [tools.pay, tools.mail]) tool.no_effect_on = naming;
    });
    const keyOf = async (request, result, args = five, tool = "pay") =>
      (await shop.run(request, tool, args, result && { status: "unknown", result })).idempotencyKey;
    return { ...shop, keyOf };
  };

  test.each([
    [{ status: 429 }, true],
    [{ status: 403 }, true],
    [{ code: "busy" }, true],
    [{ status: 400, code: "ThrottlingException" }, true],
    [{ status: 400 }, false],
    [{ status: 402 }, false],
    [{ code: "card_declined" }, false],
    [{ status: 403, code: "insufficient_funds" }, false],
    [{ message: "Invalid memo" }, false],
    [{ message: "Invalid API key" }, true],
    [{ status: 403, code: "insufficient_scope" }, true],
  ])(
    "after %o, which could hide a time-out: %s, a payment's retry keeps its key in any request",
    async (error, keeps) => {
      const { keyOf, totals } = await failing();
      const first = await keyOf("r1", error);
      const later = [await keyOf("r1", error, { ...five, memo: "reworded" }), await keyOf("r2")];
      expect(later.map((key) => key === first)).toEqual([keeps, keeps]);
      expect(await totals()).toEqual({ daily: 5 });
      expect(await keyOf("r3")).not.toBe(first);
    },
  );

  test("once a kept key has paid, the requests that failed under it wait for a person", async () => {
    const { keyOf, run, code, totals, gate } = await failing();
    const first = await keyOf("r1", { status: 429 });
    expect([await keyOf("r2", { status: 429 }), await keyOf("r3")]).toEqual([first, first]);
    expect([await code("r1", "pay", five), await code("r3", "pay", five)]).toEqual(["recent_repeat", "replayed"]);
    expect(await totals()).toEqual({ daily: 5 });

    const { decision } = await run("r2", "pay", five);
    expect(decision.code).toBe("recent_repeat");
    await gate.holds.approve(decision.holdId, SAM);
    expect(await run("r2", "pay", five)).toMatchObject({
      status: "admitted",
      idempotencyKey: expect.not.stringContaining(first),
    });
    expect(await code("r2", "pay", five)).toBe("replayed");
    expect(await totals()).toEqual({ daily: 10 });
  });

  test("a batch that another request paid under its kept key does not go again, whole or in parts", async () => {
    const { run, code } = await openShop(store, ({ tools }) => {
      tools.batch.no_effect_on = naming;
    });
    await run("r1", "batch", batch("a 1", "b 2"), { status: "unknown", result: { status: 429 } });
    expect(await code("r2", "batch", batch("a 1", "b 2"))).toBe("allowed");
    expect(await code("r1", "batch", batch("a 1", "b 2"))).toBe("recent_repeat");
    expect(await code("r1", "batch", batch("b 2"))).toBe("recent_repeat");
    expect(await code("r1", "batch", batch("c 3"))).toBe("allowed");
  });

  test("a rate-limited batch goes again whole under its key, and its items do not go under another", async () => {
    const { run, code, totals } = await openShop(store, ({ tools }) => {
      tools.batch.no_effect_on = naming;
    });
    const first = await run("r1", "batch", batch("a 1", "b 2"), { status: "unknown", result: { status: 429 } });
    expect(await code("r1", "batch", batch("a 1"))).toBe("changed_repeat");
    expect(await code("r1", "batch", batch("a 1", "b 2", "c 3"))).toBe("changed_repeat");
    expect(await code("r1", "batch", batch("c 3"))).toBe("allowed");
    expect((await run("r1", "batch", batch("b 2", "a 1"))).idempotencyKey).toBe(first.idempotencyKey);
    expect(await totals()).toEqual({ "per_payee a": 1, "per_payee b": 2, "per_payee c": 3 });

    await run("r2", "batch", batch("a 4", "b 5"), { status: "unknown", result: { status: 400 } });
    expect(await code("r2", "batch", batch("a 4"))).toBe("allowed");
  });

  test("for a day, another request does not send a rate-limited batch's items under another key", async () => {
    const { run, code, time } = await openShop(store, ({ tools }) => {
      tools.batch.no_effect_on = naming;
    });
    await run("r1", "batch", batch("a 1", "b 2"), { status: "unknown", result: { status: 429 } });
    time.now += DAY - MINUTE;
    expect(await code("r2", "batch", batch("a 1"))).toBe("changed_repeat");
    time.now += 2 * MINUTE;
    expect(await code("r3", "batch", batch("b 2"))).toBe("allowed");
  });

  test("rate limits never use up a key, and other errors do after ten tries", async () => {
    for (const [status, keys] of [
      [429, 1],
      [403, 2],
    ]) {
      const { keyOf } = await failing();
      const given = new Set();
      for (let tries = 0; tries < 12; tries++) given.add(await keyOf(`r${tries}`, { status }));
      expect(given.size).toBe(keys);
    }
  });

  const reconciling = async (transfer) => {
    const edit = ({ tools }) => {
      for (const tool of [tools.pay, tools.refund]) tool.reconcile = { lookup: "transfer", after: "2m" };
    };
    return openShop(store, edit, { lookups: { transfer } });
  };

  test("reconcile: done replays the repeat, in any request, and is logged", async () => {
    const asked = [];
    const { run, code, totals, gate } = await reconciling((key) => asked.push(key) && "done");
    const { idempotencyKey } = await run("r1", "pay", five, unknown);
    expect(await code("r2", "pay", five)).toBe("replayed");
    expect(await code("r1", "pay", five)).toBe("replayed");
    expect(asked).toEqual([idempotencyKey]);
    expect(await totals()).toEqual({ daily: 5 });
    expect(await gate.holds.list()).toEqual([]);
    expect((await gate.log.search({ kind: "reconciled" })).records).toMatchObject([
      { outcome: "done", by: "lookups.transfer" },
    ]);
  });

  test("reconcile: no_effect is believed only after the delay, and the retry keeps the first key", async () => {
    const { run, code, time, totals, gate } = await reconciling(() => "no_effect");
    const first = await run("r1", "pay", five, unknown);
    time.now += 2 * MINUTE - 1;
    expect(await code("r1", "pay", five)).toBe("outcome_unknown");
    time.now += 1;
    expect(await code("r1", "pay", { amount: 7 })).toBe("allowed");
    expect(await totals()).toEqual({ daily: 7 });
    expect((await run("r2", "pay", five, unknown)).idempotencyKey).toBe(first.idempotencyKey);
    expect(await code("r2", "pay", five)).toBe("outcome_unknown");
    time.now += 2 * MINUTE;
    expect((await run("r2", "pay", five)).idempotencyKey).toBe(first.idempotencyKey);
    expect(await code("r1", "pay", five)).toBe("replayed");
    expect(await totals()).toEqual({ daily: 12 });
    expect(await gate.holds.list({ status: "pending" })).toEqual([]);
    expect((await run("r3", "pay", five)).idempotencyKey).not.toBe(first.idempotencyKey);
  });

  test("reconcile: the delay must have passed when the question was asked", async () => {
    const shop = await reconciling(() => {
      shop.time.now += 3 * MINUTE;
      return "no_effect";
    });
    await shop.run("r1", "pay", five, unknown);
    expect(await shop.code("r1", "pay", five)).toBe("outcome_unknown");
  });

  test.each([
    ["nothing", () => undefined],
    ["another word", () => "DONE"],
    ["true", () => true],
    ["an error", () => Promise.reject(new Error("down"))],
  ])("reconcile: %s leaves the call to a person", async (_, transfer) => {
    const { run, code, time, totals } = await reconciling(transfer);
    await run("r1", "pay", five, unknown);
    time.now += 5 * MINUTE;
    expect(await code("r1", "pay", five)).toBe("outcome_unknown");
    expect(await totals()).toEqual({ daily: 5 });
  });

  test("reconcile frees a turn and a full budget, and a late done under the kept key counts once", async () => {
    const { admit, code, time, totals, gate } = await reconciling(() => "no_effect");
    const all = { order: "o1", amount: 100 };
    const late = await admit("r1", "refund", all, { remote: true });
    time.now += 3 * MINUTE;
    expect(await code("r2", "refund", all)).toBe("allowed");
    await gate.settle(late.lease, { status: "done" });
    expect(await totals()).toEqual({ "per_order o1": 100 });

    await code("r1", "refund", { order: "o2", amount: 100 }, unknown);
    time.now += 3 * MINUTE;
    expect(await code("r3", "refund", { order: "o2", amount: 99 }, { principal: { id: "bob", tenant: "acme" } })).toBe(
      "allowed",
    );
  });

  test("confirming a payment replays its held retries, long after their holds expired", async () => {
    const { code, gate, time, unknownCall, totals } = await openShop(store);
    await code("r1", "pay", five, unknown);
    expect(await code("r2", "pay", five)).toBe("outcome_unknown");
    expect(await code("r3", "pay", { ...five, memo: "again" })).toBe("outcome_unknown");
    time.now += 3000 * MINUTE;
    await gate.calls.resolve((await unknownCall()).id, { ...SAM, outcome: "done" });
    expect(await code("r2", "pay", five)).toBe("replayed");
    expect(await code("r3", "pay", { ...five, memo: "again" })).toBe("changed_repeat");
    expect(await totals()).toEqual({ daily: 5 });
    expect(await gate.calls.list()).toHaveLength(1);
    expect(await code("r4", "pay", five)).toBe("allowed");
  });

  test.each(["done", "unknown"])("an approved retry that ends %s spends its key once", async (status) => {
    const { code, holdId, gate, totals, unknownCall } = await openShop(store);
    const most = { amount: 500 };
    await code("r0", "pay", { amount: 400 });
    await code("r1", "pay", most, unknown);
    await gate.holds.approve(await holdId("r2", "pay", most), SAM);
    expect(await code("r2", "pay", most, { status })).toBe("allowed");
    if (status === "unknown") await gate.calls.resolve((await unknownCall()).id, { ...SAM, outcome: "done" });
    expect(await unknownCall()).toBeUndefined();
    expect(await totals()).toEqual({ daily: 900 });
    expect([await code("r1", "pay", most), await code("r2", "pay", most)]).toEqual(["replayed", "replayed"]);
  });

  test.each(["done", "no_effect"])(
    "resolving as %s decides waiting holds afresh, and keeps other approvals",
    async (outcome) => {
      const { code, holdId, gate, unknownCall } = await openShop(store, ({ tools }) => {
        tools.pay.money = { ...tools.pay.money, hold_above: "100.00 USD" };
      });
      await code("r1", "pay", five, unknown);
      await gate.holds.approve(await holdId("r1", "pay", { amount: 200 }), SAM);
      await code("r1", "pay", { amount: 6 });
      await gate.calls.resolve((await unknownCall()).id, { ...SAM, outcome });
      expect(await gate.holds.list({ status: "pending" })).toEqual([]);
      expect(await code("r1", "pay", { amount: 200 })).toBe("allowed");
      expect(await code("r1", "pay", { amount: 6 })).toBe("allowed");
    },
  );
});
