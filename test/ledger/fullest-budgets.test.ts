import { expect, test } from "vitest";
import { loadPolicy } from "../../src/index.js";
import { DAY, HOUR, onBothStores, openDesk, SAM } from "./stores.js";

const policyWith = (daily) => ({
  version: 1,
  budgets: {
    daily: { limit: daily, per: "principal.id", window: "24h" },
    monthly: { limit: "40 calls", per: "principal.id", window: { calendar: "month", zone: "Asia/Tokyo" } },
    order: {
      limit: { amount: "facts.total", currency: "facts.currency", unit: "minor" },
      per: "facts.order",
      window: "forever",
    },
  },
  tools: {
    pay: {
      effect: "once",
      money: { amount: "args.amount", currency: "args.currency", unit: "minor", max: ["90.00 USD", "9000 JPY"] },
      args: {},
      budgets: ["daily", "monthly", "order"],
    },
  },
});

onBothStores((store) => {
  test("the fullest budgets are those that a reading of each one gives", async () => {
    const { gate, time } = await openDesk(store, { policy: policyWith(["300.00 USD", "50000 JPY"]) });
    const pay = async (n) => {
      const principal = { id: `user${n % 110}`, tenant: `tenant${n % 2}` };
      const facts = { order: `Order${n}`, total: 9000 + ((n * 7919) % 90_000) };
      const args = { amount: 1 + ((n * 104_729) % 8999), currency: n % 3 === 0 ? "JPY" : "USD" };
      const ticket = await gate
        .forRequest({ principal, facts: { ...facts, currency: args.currency }, requestId: `r${n}` })
        .admit({ tool: "pay", args });
      await ticket.settle({ status: n % 37 === 0 ? "unknown" : n % 11 === 0 ? "no_effect" : "done" });
    };
    for (let start = 0; start < 400; start += 100) {
      time.now += 13 * HOUR;
      await Promise.all(Array.from({ length: 100 }, (_, index) => pay(start + index)));
    }
    await gate.budgets.adjust("order", { ...SAM, tenant: "tenant1", per: "Order1", amount: "-50.00 USD" });
    const accounts = await gate.budgets.list({ limit: 10_000 });
    expect(accounts).toHaveLength(620);

    for (const change of [
      () => {},
      async () => gate.reload(await loadPolicy(policyWith(["20.00 USD", "900000 JPY"]))),
      () => (time.now += 40 * DAY),
      () => (time.now -= 41 * DAY),
    ]) {
      await change();
      const each = await Promise.all(accounts.map(({ tenant, name, per }) => gate.budgets.list({ tenant, name, per })));
      const all = each.flat().sort((a, b) => b.used - a.used);
      for (const [filter, keeps] of [
        [{}, () => true],
        [{ inUse: true, name: "daily" }, ({ name, used }) => name === "daily" && used > 0],
        [{ tenants: ["tenant1"] }, ({ tenant }) => tenant === "tenant1"],
        [{ text: "ORDER1 tenant0" }, ({ per, tenant }) => per.startsWith("Order1") && tenant === "tenant0"],
      ]) {
        for (const limit of [1, 30, 500]) {
          const used = (usages) => usages.map((usage) => usage.used);
          expect(used(await gate.budgets.list({ ...filter, limit }))).toEqual(used(all.filter(keeps).slice(0, limit)));
        }
      }
    }
  });

  test("a policy with thousands of budgets is listed too", async () => {
    const policy = policyWith(["300.00 USD", "50000 JPY"]);
    for (let n = 0; n < 6000; n++) policy.budgets[`b${n}`] = { limit: "10.00 USD", window: "1h" };
    const { gate } = await openDesk(store, { policy });
    for (const n of [1, 3, 2]) await gate.budgets.adjust(`b${n}`, { ...SAM, amount: `${n}.00 USD` });
    expect(await gate.budgets.list({ inUse: true, limit: 2 })).toMatchObject([{ name: "b3" }, { name: "b2" }]);
  });
});
