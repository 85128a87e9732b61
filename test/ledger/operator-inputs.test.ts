import { expect, test } from "vitest";
import { openDesk, payments, SAM, sqliteStore, usd } from "./stores.js";

async function desk() {
  const opened = await openDesk(sqliteStore);
  const { holds, grants, calls, budgets, log, freeze, unfreeze, freezes } = opened.gate;
  const hold = await opened.holdId("r", "pay", usd(400));
  const methods = {
    "holds.list": holds.list,
    "holds.search": holds.search,
    "holds.approve": (more) => holds.approve(hold, { ...SAM, ...more }),
    "holds.reject": (more) => holds.reject(hold, { ...SAM, ...more }),
    "holds.link": (more) => holds.link(hold, { ...SAM, baseUrl: "https://gate.example.com", ...more }),
    "grants.list": grants.list,
    "grants.revoke": (more) => grants.revoke("grant_1", { ...SAM, ...more }),
    "calls.list": calls.list,
    "calls.search": (more) => calls.search({ status: "unknown", ...more }),
    "calls.resolve": (more) => calls.resolve("call_1", { ...SAM, outcome: "done", ...more }),
    "budgets.list": budgets.list,
    "budgets.adjust": (more) => budgets.adjust("daily", { ...SAM, amount: "1.00 USD", per: "ann", ...more }),
    freeze: (more) => freeze({ ...SAM, ...more }),
    unfreeze: (more) => unfreeze({ ...SAM, ...more }),
    freezes,
    "log.search": log.search,
    "log.stream": (more) => log.stream(more)[Symbol.asyncIterator]().next(),
    "log.counts": (more) => log.counts({ since: 0, bucketMs: 1000, ...more }),
    "log.verify": log.verify,
    "log.prune": log.prune,
  };
  return { ...opened, methods };
}

const refusal = (message) => ({ code: "invalid", message: expect.stringContaining(message) });

test("every list and order refuses a key that it does not know, and changes nothing", async () => {
  const { gate, methods } = await desk();
  const head = await gate.log.head();
  for (const [name, method] of Object.entries(methods)) {
    await expect(method({ tennant: "acme" }), name).rejects.toMatchObject(refusal('Unknown key "tennant". Use '));
  }
  expect(await gate.log.head()).toBe(head);
});

test("a value that could match nothing is refused with what to write", async () => {
  const { methods } = await desk();
  for (const [name, given, message] of [
    ["holds.list", { status: "waiting" }, "status must be one of pending, approved"],
    ["holds.list", "pending", "Give an object."],
    ["holds.search", { order: "asc" }, "order must be one of newest, oldest"],
    ["holds.search", { code: "%" }, "code must be one of"],
    ["holds.approve", { remember: "yes" }, "remember must be one of true, false"],
    ["calls.list", { status: "resolved" }, "status must be one of running, done"],
    ["calls.search", { status: undefined }, "status must be one of unknown, running, resolved"],
    ["grants.list", { principal: { id: "ann" } }, "principal must be text"],
    ["freezes", { tenants: "acme" }, "tenants must be a list"],
    ["budgets.list", { tenants: null }, "tenants must be a list"],
    ["log.search", { outcome: "denied" }, "outcome must be one of allow, replay, hold, deny"],
    ["log.stream", { since: "2027-01-01" }, "since must be a number"],
  ]) {
    await expect(methods[name](given), name).rejects.toMatchObject(refusal(message));
  }
  expect(await methods["holds.list"]({ status: undefined, principal: "ann" })).toHaveLength(1);
});

test("a freeze names a tool of the policy, or one that another policy on the ledger has run", async () => {
  const { gate, target, run } = await openDesk(sqliteStore);
  await expect(gate.freeze({ ...SAM, tool: "pya" })).rejects.toMatchObject(refusal('has a tool "pya"'));
  expect(await gate.freezes()).toEqual([]);
  await gate.freeze({ ...SAM, tool: "refund" });

  await run("r", "pay", usd(1));
  const policy = payments();
  delete policy.tools.pay;
  const other = await openDesk(sqliteStore, { target, policy });
  expect(await other.gate.freeze({ ...SAM, tool: "pay" })).toMatchObject({ tool: "pay" });
});
