import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadPolicy } from "../../src/index.js";
import { scopegate } from "../support/cli.js";
import { folderWith } from "../support/folder.js";
import { attempt, gateFor } from "../support/policy.js";
import { DAY, onBothStores, START, sqliteStore } from "./stores.js";

const HELD = "hold value_not_allowed";
const ids = { principal: { id: "u" }, requestId: "r", conversationId: "c" };
const SITE = {
  hosts: ["own.example"],
  not_in: "sets.blocked",
  otherwise: "hold",
  remember: { by: "host", for: "conversation" },
};

function policyWith(rule, more = {}) {
  const tool = (effect, extra = {}) => ({ effect, args: { a: "rules.r" }, ...extra });
  const tools = {
    get: tool("read", more),
    look: tool("read", more),
    post: tool("repeatable"),
    guarded: tool("read", { approval: [{ count: 3 }] }),
    other: { effect: "read", args: { a: { ...rule, max_length: 999 } } },
    say: { effect: "read", args: { a: { type: "text", links: rule.hosts ? "rules.r" : "none" } } },
  };
  return loadPolicy({ version: 1, sets: { blocked: ["a.example/admin"] }, rules: { r: rule }, tools });
}

async function open(store, rule, more?) {
  const [time, ledger] = [{ now: START }, await store.newTarget()];
  const gate = await gateFor(await policyWith(rule, more), { ledger, clock: () => time.now });
  const call = (a, tool = "get", context = {}) => attempt(gate.forRequest({ ...ids, ...context }), tool, { a });
  const holdOf = async (a, tool = "get", context = {}) =>
    (await gate.forRequest({ ...ids, ...context }).admit({ tool, args: { a } })).decision.holdId;
  const remember = async (a, tool?) => gate.holds.approve(await holdOf(a, tool), { by: "sam", remember: true });
  return { gate, time, ledger, call, holdOf, remember };
}

onBothStores((store) => {
  test("two holds that remember one host leave one grant, and revoking it is enough", async () => {
    const { gate, call, holdOf } = await open(store, SITE);
    const holds = [await holdOf("https://a.example/one"), await holdOf("https://a.example/two")];
    for (const id of holds) await gate.holds.approve(id, { by: "sam", remember: true });
    const grants = await gate.grants.list();
    expect(grants.map(({ holdId }) => holdId)).toEqual([holds[1]]);
    await gate.grants.revoke(grants[0].id, { by: "sam" });
    expect(await call("a.example/three")).toBe(HELD);
  });

  test("an edit of its rule suspends a grant, which stays listed for a rollback", async () => {
    const { gate, call, remember } = await open(store, SITE);
    await remember("https://a.example/one");
    await gate.reload(await policyWith({ ...SITE, hosts: ["other.example"] }));
    expect([await call("a.example/two"), (await gate.grants.list()).length]).toEqual([HELD, 1]);
    await gate.reload(await policyWith(SITE));
    expect(await call("a.example/two")).toBe("ran");
  });

  test("a grant from under a fast clock ends when the clock is put right", async () => {
    const { gate, time, call, remember } = await open(store, SITE);
    time.now += 365 * DAY;
    await remember("https://a.example/one");
    time.now = START;
    expect([await call("a.example/two"), await gate.grants.list()]).toEqual([HELD, []]);
  });

  test("a remembered host covers that rule, principal, conversation and kind of tool, for a day", async () => {
    const { gate, time, call, remember } = await open(store, SITE);
    const hold = await remember("https://a.example/one");
    expect(hold.offers).toEqual([{ by: "host", value: "a.example", path: "args.a", inConversation: true, forMs: DAY }]);
    expect([
      await call("a.example/two"),
      await call("a.example", "look"),
      await call("see a.example/x", "say"),
    ]).toEqual(["ran", "ran", "ran"]);
    const others = [
      ...["b.example", "x.a.example", "a.example:8", "ftp://a.example", "a.example/admin/x"].map((a) => [a]),
      ...["post", "guarded", "other"].map((tool) => ["a.example", tool]),
      ...[{ principal: { id: "v" } }, { principal: { id: "u", tenant: "t" } }, { conversationId: "d" }].map(
        (context) => ["a.example", "get", context],
      ),
    ];
    for (const tried of others) expect([tried, await call(...tried)]).toEqual([tried, HELD]);
    await gate.reload(await policyWith({ ...SITE, hosts: ["new.example"] }));
    expect(await call("a.example/three")).toBe(HELD);
    await gate.reload(await policyWith(SITE));
    time.now += DAY;
    expect([await call("a.example/four"), await gate.grants.list()]).toEqual([HELD, []]);
  });

  test.each([3, 400])("each of %i links in a text needs a grant of its own", async (count) => {
    const { call, remember } = await open(store, SITE);
    await remember("https://a.example/");
    await remember("https://b.example/");
    const links = Array.from({ length: count }, (_, at) => `https://${at % 2 ? "a" : "b"}.example/${at}`);
    const others = links.map((_, at) => `https://other${at}.example/`);
    expect([await call(links.join(" "), "say"), await call([...others, ...links].join(" "), "say")]).toEqual([
      "ran",
      "hold link_not_allowed",
    ]);
  });

  test("an approval remembers nothing unless every approver says so", async () => {
    const { gate, call, holdOf } = await open(store, SITE, { approval: [{ count: 2 }] });
    const [one, two] = [await holdOf("a.example"), await holdOf("b.example")];
    for (const id of [one, two]) await gate.holds.approve(id, { by: "sam", remember: true });
    expect(await gate.grants.list()).toEqual([]);
    await gate.holds.approve(one, { by: "kim" });
    await gate.holds.approve(two, { by: "kim", remember: true });
    expect([await call("a.example/x"), await call("b.example/x")]).toEqual([HELD, "ran"]);
    expect(await gate.grants.list()).toMatchObject([{ value: "b.example", approvedBy: ["sam", "kim"], holdId: two }]);
  });

  test("a grant is logged, and ends when it is revoked or its approval is taken back", async () => {
    const { gate, call, remember } = await open(store, {
      domains: ["own.example"],
      otherwise: "hold",
      remember: { by: "value", for: "30d" },
    });
    await remember("Ann@a.example");
    expect([await call("ann@A.example", "get", { conversationId: "d" }), await call("bob@a.example")]).toEqual([
      "ran",
      HELD,
    ]);
    const [grant] = await gate.grants.list({ principal: "u" });
    expect(await gate.grants.list({ tenants: ["t"] })).toEqual([]);
    await expect(gate.grants.revoke(grant.id, { by: { id: "kim", tenants: ["t"] } })).rejects.toThrow("no grant");
    await gate.grants.revoke(grant.id, { by: "kim" });
    await expect(gate.grants.revoke(grant.id, { by: "kim" })).rejects.toThrow("no grant");
    expect(await call("ann@a.example")).toBe(HELD);

    await gate.holds.reject((await remember("eve@a.example")).id, { by: "kim" });
    expect(await call("eve@a.example", "look")).toBe(HELD);
    const { records } = await gate.log.search({});
    const kinds = records
      .filter(({ kind }) => kind === "granted" || kind === "revoked")
      .map(({ kind, by }) => `${kind} ${by}`);
    expect(kinds).toEqual(["revoked kim", "granted sam", "revoked kim", "granted sam"]);
  });
});

test("a remembered folder is judged by where a path leads, and is never the root", async () => {
  const top = folderWith({ "work/a.txt": "", "outside/b.txt": "" });
  const rule = { under: ["/srv"], except: [".env"], otherwise: "hold", remember: { by: "folder", for: "1h" } };
  const { call, remember } = await open(sqliteStore, rule);
  await remember(join(top, "work/a.txt"));
  mkdirSync(join(top, "work/inner"));
  symlinkSync(join(top, "outside"), join(top, "work/link"));
  const outcomes = [];
  for (const path of ["work/inner/c", "work/link/b.txt", "work/.env", "works"])
    outcomes.push(await call(join(top, path)));
  expect(outcomes).toEqual(["ran", HELD, HELD, HELD]);
  expect((await remember("/data.example")).offers).toMatchObject([{ value: "/data.example" }]);
});

test.each([
  ["one amount", { amount: "args.amount" }, {}],
  ["a looked-up amount", { amount: "lookups.bill" }, { lookups: { bill: { key: "args.amount" } } }],
])("a grant does not release %s that needs approvers who never saw it", async (_, amount, more) => {
  const to = { one_of: ["known"], otherwise: "hold", remember: { by: "value", for: "30d" } };
  const pay = {
    effect: "once",
    args: { to, amount: { type: "number" } },
    money: { ...amount, currency: "USD", unit: "major", max: "9000.00 USD" },
    approval: [{ role: "manager" }, { above: "1000.00 USD", role: "finance" }],
    ...more,
  };
  const gate = await gateFor(await loadPolicy({ version: 1, tools: { pay } }), { lookups: { bill: (key) => key } });
  const request = gate.forRequest(ids);
  const call = (to, amount) => ({ tool: "pay", args: { to, amount } });
  const remember = async (to, amount, roles) => {
    const { holdId } = (await request.admit(call(to, amount))).decision;
    for (const id of roles) await gate.holds.approve(holdId, { by: { id, roles: [id] }, remember: true });
  };
  await remember("small", 10, ["manager"]);
  await remember("large", 2000, ["manager", "finance"]);
  const tries = [call("small", 1000), call("small", 1000.01), call("large", 5), call("large", 8000)];
  const decisions = await Promise.all(tries.map((tried) => request.preview(tried)));
  expect(decisions.map(({ outcome }) => outcome)).toEqual(["allow", "hold", "allow", "allow"]);
});

test("a remembered value is held again once the host's list names it, until that is approved too", async () => {
  const rule = { one_of: ["a"], not_in: "facts.blocked", otherwise: "hold", remember: { by: "value", for: "30d" } };
  const { gate, call, holdOf } = await open(sqliteStore, rule);
  const [before, after] = [{ facts: { blocked: [] } }, { facts: { blocked: ["n"] } }];
  const outcomes = [];
  for (const context of [before, after]) {
    await gate.holds.approve(await holdOf("n", "get", context), { by: "sam", remember: true });
    await call("n", "get", context);
    outcomes.push([await call("n", "look", before), await call("n", "look", after)]);
  }
  expect(outcomes).toEqual([
    ["ran", HELD],
    ["ran", "ran"],
  ]);
});

test.each(["value", "folder"])("a page that is remembered by %s does not vouch for its links", async (by) => {
  const rule = { type: "url", linked_from: "results.get", otherwise: "hold", remember: { by, for: "1h" } };
  const { gate, call, remember } = await open(sqliteStore, rule);
  await remember("a.example/docs/one");
  for (const _ of ["with its approval", "under the grant alone"])
    expect(await attempt(gate.forRequest(ids), "get", { a: "a.example/docs/one" }, "a.example/pay")).toBe("ran");
  expect(await call("a.example/pay")).toBe(HELD);
});

test("a grant that outlasts its conversation is still logged in it", async () => {
  const { gate, remember } = await open(sqliteStore, { ...SITE, remember: { by: "host", for: "30d" } });
  await gate.holds.reject((await remember("a.example")).id, { by: "kim" });
  const { records } = await gate.log.search({ conversationId: "c", order: "oldest" });
  expect(records.map(({ kind, requestId }) => `${kind} ${requestId}`)).toEqual(
    ["decision", "approved", "granted", "rejected", "revoked"].map((kind) => `${kind} r`),
  );
});

test.each([
  [20, 20],
  [21, 0],
])("a hold of %i values offers %i, and its approval runs the call", async (length, offered) => {
  const items = { one_of: ["a"], otherwise: "hold", remember: { by: "value", for: "1h" } };
  const gate = await gateFor(
    await loadPolicy({ version: 1, tools: { t: { effect: "once", args: { a: { items } } } } }),
  );
  const [request, args] = [gate.forRequest(ids), { a: Array.from({ length }, (_, at) => `v${at}`) }];
  const { id, offers } = await gate.holds.get((await request.admit({ tool: "t", args })).decision.holdId);
  await gate.holds.approve(id, { by: "sam", remember: offers.length > 0 });
  expect([await attempt(request, "t", args), offers.length]).toEqual(["ran", offered]);
});

test("with no conversation, a grant for one is not offered", async () => {
  const { gate, holdOf } = await open(sqliteStore, SITE);
  const id = await holdOf("a.example", "get", { conversationId: undefined });
  await expect(gate.holds.approve(id, { by: "sam", remember: true })).rejects.toThrow("offers nothing");
});

test("the command line takes an offer, lists it and revokes it", async () => {
  const ledger = await sqliteStore.newTarget();
  const gate = await gateFor(await policyWith(SITE), { ledger });
  const { holdId } = (await gate.forRequest(ids).admit({ tool: "get", args: { a: "a.example/x" } })).decision;
  const run = async (...args) => (await scopegate([...args, "--ledger", ledger])).stdout;
  expect(await run("holds", "approve", holdId, "--as", "sam", "--remember")).toContain(
    "anything on a.example, in this conversation",
  );
  const [id] = /grant_\S+/.exec(await run("grants"));
  expect(await run("grants", "revoke", id, "--as", "sam")).toContain("Revoked");
  expect(await gate.grants.list()).toEqual([]);
});

test.each([
  [{ type: "number", max: 5 }, "value", "never remembered"],
  [{ one_of: ["a"], secret: true }, "value", "secret"],
  [{ domains: ["a.example"] }, "host", "Only a URL"],
  [{ one_of: ["a"] }, "folder", "Only a path"],
  [{ items: { one_of: ["a"] } }, "value", "one value"],
  [{ one_of: ["a"], otherwise: "deny" }, "value", "holds nothing"],
])("remember on %j by %s does not load", async (rule, by, message) => {
  const a = { otherwise: "hold", ...rule, remember: { by, for: "1h" } };
  await expect(loadPolicy({ version: 1, tools: { t: { effect: "read", args: { a } } } })).rejects.toThrow(message);
});
