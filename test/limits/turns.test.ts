import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { onBothStores, SAM } from "../ledger/stores.js";
import { openShop } from "./shop.js";

const unbudgeted = ({ tools }) => {
  tools.refund.budgets = [];
  tools.credit = structuredClone(tools.refund);
};

/** Refunds from an order whose lookup is all that knows what is left. Gives "ran" or the refusal's code. */
function refund({ request, orders }, amount, { tool = "refund", order = "o1", id = "ann" } = {}) {
  const run = async () => {
    await sleep(20);
    orders.o1 = { refundable: orders.o1.refundable - amount };
    return "ran";
  };
  const guarded = request(`r${amount}`, { id, tenant: "acme" }).guard(tool, run);
  return guarded({ order, amount }).catch((error) => error.decision.code);
}

onBothStores((store) => {
  const twoShops = async (options) => {
    const orders = { o1: { refundable: 90 } };
    const first = await openShop(store, unbudgeted, { orders, ...options });
    return [first, await openShop(store, unbudgeted, { orders, target: first.target, ...options })];
  };

  test("with 90 left, 60 and 70 run one, across gates, tools, principals and spellings", async () => {
    const [a, b] = await twoShops();
    const codes = await Promise.all([refund(a, 60), refund(b, 70, { tool: "credit", order: "#O1", id: "bob" })]);
    expect(codes.sort()).toEqual(["out_of_range", "ran"]);
  });

  test("refunds that fit all run, and each reads the lookup a few times at most", async () => {
    let reads = 0;
    const orders = { o1: { refundable: 210 } };
    const order = () => ++reads && orders.o1;
    const shop = await openShop(store, unbudgeted, { orders, lookups: { order } });
    const codes = await Promise.all(Array.from({ length: 20 }, (_, index) => refund(shop, index + 1)));
    expect(new Set(codes)).toEqual(new Set(["ran"]));
    expect(orders.o1.refundable).toBe(0);
    expect(reads).toBeLessThanOrEqual(60);
    expect((await shop.gate.log.search({ kind: "decision" })).records).toHaveLength(20);
  });

  test("an answer that arrives after another refund has come and gone is read again", async () => {
    const orders = { o1: { refundable: 90 } };
    let overtake = () => refund(shop, 60);
    const order = async () => {
      const [answer, other] = [orders.o1, overtake];
      overtake = undefined;
      await other?.();
      return answer;
    };
    const shop = await openShop(store, unbudgeted, { orders, lookups: { order } });
    expect(await refund(shop, 70)).toBe("out_of_range");
    expect(orders.o1.refundable).toBe(30);
  });

  test("a bound that dips while another refund is under way does not deny", async () => {
    const [shop] = await twoShops();
    const failing = await shop.admit("r1", "refund", { order: "o1", amount: 60 });
    shop.orders.o1 = { refundable: 30 };
    const waiting = refund(shop, 70);
    await sleep(50);
    shop.orders.o1 = { refundable: 90 };
    await failing.settle({ status: "no_effect" });
    expect(await waiting).toBe("ran");
  });

  test("an unknown refund holds the next on its order alone, until it is resolved", async () => {
    const [a, b] = await twoShops();
    await a.run("r1", "refund", { order: "o1", amount: 60 }, { status: "unknown" });
    expect(await refund(b, 10, { tool: "credit", id: "bob" })).toBe("outcome_unknown");
    expect(await b.code("r2", "refund", { order: "o2", amount: 10 })).toBe("allowed");
    expect(await b.code("r2", "refund", { order: "o1", amount: 10 }, { principal: { id: "ann" } })).toBe("allowed");
    await a.gate.calls.resolve((await a.unknownCall()).id, { ...SAM, outcome: "no_effect" });
    expect(await refund(b, 10, { tool: "credit", id: "bob" })).toBe("ran");
  });

  test.each(["gains", "loses"])("an unknown refund still holds the next when its tool %s a secret", async (change) => {
    vi.stubEnv("SCOPEGATE_SECRET_KEY", "k".repeat(32));
    onTestFinished(() => void vi.unstubAllEnvs());
    const withPin = (policy) => {
      unbudgeted(policy);
      policy.tools.refund.args.pin = { type: "text", secret: true, optional: true };
    };
    const [before, after] = change === "gains" ? [unbudgeted, withPin] : [withPin, unbudgeted];
    const orders = { o1: { refundable: 90 } };
    const first = await openShop(store, before, { orders });
    await first.run("r1", "refund", { order: "o1", amount: 60 }, { status: "unknown" });
    const second = await openShop(store, after, { orders, target: first.target });
    expect(await refund(second, 70, { id: "bob" })).toBe("outcome_unknown");
  });

  test("a repeat of the running refund, and a preview, do not wait", async () => {
    const [shop] = await twoShops();
    await shop.admit("r1", "refund", { order: "o1", amount: 60 });
    expect(await shop.code("r1", "refund", { order: "o1", amount: 60 })).toBe("still_running");
    const other = await shop.request("r2").preview({ tool: "refund", args: { order: "o1", amount: 10 } });
    expect(other.code).toBe("still_running");
  });

  test("a call that waits runs the arguments that it came with", async () => {
    const [shop] = await twoShops();
    const first = await shop.admit("r1", "refund", { order: "o1", amount: 60 });
    const args = { order: "o1", amount: 10 };
    const second = shop.admit("r2", "refund", args);
    args.amount = 20;
    await sleep(30);
    await first.settle({ status: "done" });
    expect((await second).args.amount).toBe(10);
  });
});
