import { readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { DAY, onBothStores, openDesk, payments, sqliteStore, usd } from "./stores.js";

const FIRST_PRUNE_MS = 10_000;
const PRUNE_INTERVAL_MS = 3_600_000;

/** Opens an observing gate whose `prune` runs the pass that its timer would, to the end. */
async function openObserver(store, options) {
  const timers = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => timers.mockRestore());
  const policy = { ...payments(), retention: { payloads: "1d", conversations: "1d", records: "1d" } };
  const desk = await openDesk(store, { ...options, policy, unsafeObserveOnly: true });
  const timerFor = (delayMs) => timers.mock.calls.findLast(([, ms]) => ms === delayMs)?.[0];
  const pass = timerFor(FIRST_PRUNE_MS);
  const prune = () => {
    timers.mockClear();
    pass();
    return vi.waitUntil(() => timerFor(PRUNE_INTERVAL_MS), 20_000);
  };
  return { ...desk, prune };
}

onBothStores((store) => {
  test("an observer keeps to the retention of the gate that enforces", async () => {
    const { gate, target, time, run, code } = await openDesk(store);
    await Promise.all([run("r1", "pay", usd(1)), run("r1", "pay", usd(2))]);
    const observer = await openObserver(store, { target, time });
    await observer.run("r1", "pay", usd(3));
    time.now += 60 * DAY;
    await observer.prune();
    expect(await gate.log.verify()).toMatchObject({ intact: true, pruned: 0 });
    expect(await code("r1", "pay", usd(1))).toBe("replayed");
    time.now += 400 * DAY;
    await observer.prune();
    expect(await observer.gate.calls.list()).toEqual([]);
  });

  test("a default retention erases nothing that another policy asked to keep, and a stated one does", async () => {
    const withRetention = (retention) => ({ ...payments(), retention });
    const { target, time, run } = await openDesk(store, {
      policy: withRetention({ payloads: "900d", records: "900d" }),
    });
    await run("r1", "pay", usd(1));
    const pruneAs = async (policy) => {
      const { gate, run } = await openDesk(store, { target, time, policy });
      await run("r2", "pay", usd(2));
      return gate.log.prune(gate.policy.retention);
    };
    time.now += 500 * DAY;
    expect(await pruneAs(payments())).toMatchObject({ payloads: 0, records: 0 });
    expect(await pruneAs(withRetention({ payloads: "30d" }))).toMatchObject({ payloads: 2, records: 0 });
    expect(await pruneAs(withRetention({ records: "400d" }))).toMatchObject({ records: 2 });
  });

  test("a ledger that is only observed is pruned to the observer's retention", async () => {
    const { gate, time, run, prune } = await openObserver(store);
    await run("r1", "pay", usd(1));
    time.now += 60 * DAY;
    await prune();
    expect(await gate.log.verify()).toMatchObject({ intact: true, pruned: 2 });
    expect(await gate.calls.list()).toEqual([]);
  });

  test.each([
    ["a longer one of conversations", { recordsMs: 30 * DAY, conversationsMs: 365 * DAY }],
    ["the same one of conversations", { recordsMs: 30 * DAY, conversationsMs: 30 * DAY }],
    ["none of conversations", { recordsMs: 30 * DAY }],
  ])("a short retention of records, with %s, leaves a conversation untrusted", async (_, retention) => {
    const policy = payments();
    policy.tools.notify.after_untrusted = "hold";
    const { gate, target, time } = await openDesk(store, { policy });
    const context = { principal: { id: "ann" }, requestId: "r1", conversationId: "chat" };
    await gate.forRequest(context).guard("search", () => "news")({ text: "x" });
    time.now += 31 * DAY;
    await gate.log.prune(retention);
    const later = await openDesk(store, { policy, target, time });
    const decision = await later.gate.forRequest(context).preview({ tool: "notify", args: { text: "x" } });
    expect(decision.code).toBe("after_untrusted");
    time.now += 400 * DAY;
    await gate.log.prune({ conversationsMs: DAY, ...retention });
    expect(await later.sql("SELECT id FROM scopegate_conversations")).toEqual([]);
  });

  test("a call's claims go when it can no longer matter, and when it is removed", async () => {
    const { gate, time, run, sql } = await openDesk(store);
    const claimants = async () =>
      (await sql("SELECT id FROM scopegate_claims WHERE scope IS NOT NULL")).map((row) => row.id);
    await run("r1", "pay", usd(1), { status: "no_effect" });
    const { lease } = await run("r1", "pay", usd(1));
    expect(await claimants()).toEqual([lease.callId]);
    time.now += 31 * DAY;
    await gate.log.prune({ recordsMs: DAY });
    expect(await claimants()).toEqual([]);
  });

  test("a result that came after its call's arguments were erased is erased in turn", async () => {
    const { gate, time, admit, sql } = await openDesk(store);
    const { lease } = await admit("r1", "pay", usd(1), { remote: true });
    time.now += DAY;
    await gate.calls.resolve(lease.callId, { by: "sam", outcome: "done" });
    time.now += 2 * DAY;
    await gate.log.prune({ payloadsMs: DAY });
    await gate.settle(lease, { status: "done", result: "receipt" });
    time.now += 2 * DAY;
    await gate.log.prune({ payloadsMs: DAY });
    expect(await sql("SELECT seq FROM scopegate_log WHERE args IS NOT NULL OR result IS NOT NULL")).toEqual([]);
    expect(await gate.calls.list()).toMatchObject([{ args: null }]);
    expect(await admit("r1", "pay", usd(1))).toMatchObject({ status: "replayed", result: undefined });
  });
});

test("erased text is in none of SQLite's files while the gate is still open", async () => {
  const { gate, time, run, target } = await openDesk(sqliteStore);
  const stored = () => ["", "-wal"].map((suffix) => readFileSync(target + suffix, "latin1")).join("");
  await run("r1", "pay", usd(1, "invoice-to-forget"));
  expect(stored()).toContain("invoice-to-forget");
  time.now += 2 * DAY;
  await gate.log.prune({ payloadsMs: DAY });
  expect(stored().includes("invoice-to-forget")).toBe(false);
});
