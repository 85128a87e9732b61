import { expect, test } from "vitest";
import { DAY, HOUR, onBothStores, openDesk, SAM, usd } from "./stores.js";

const refund = (invoice, amount, memo) => ({ invoice, amount, memo });

async function under(time, offsetMs, work) {
  time.now += offsetMs;
  const result = await work();
  time.now -= offsetMs;
  return result;
}

onBothStores((store) => {
  test.each([2, 365])("a call made %i days ahead counts for one window, and frees nothing early", async (days) => {
    const { time, code, usage } = await openDesk(store);
    await code("r", "refund", refund("before", 300));
    await under(time, days * DAY, () => code("r", "refund", refund("ahead", 700)));
    expect(await code("r", "refund", refund("at-once", 1))).toBe("over_budget");
    for (let day = 1; day <= 5; day++) {
      time.now += DAY;
      expect(await code("r", "refund", refund(`day-${day}`, 900)), `day ${day}`).toBe("allowed");
      expect(await code("r", "refund", refund(`more-${day}`, 101))).toBe("over_budget");
      expect(await usage()).toMatchObject({ spent: 90_000 });
    }
  });

  test("a call made under a slow clock spoils no budget either", async () => {
    const { time, code } = await openDesk(store);
    await code("r", "refund", refund("before", 600));
    await under(time, -365 * DAY, () => code("r", "refund", refund("behind", 400)));
    time.now += HOUR;
    expect(await code("r", "refund", refund("soon", 1))).toBe("over_budget");
    time.now += DAY;
    expect(await code("r", "refund", refund("later", 900))).toBe("allowed");
  });

  test.each([45, 3650])("a call made %i days ahead does not hold up retention", async (days) => {
    const { gate, time, run } = await openDesk(store);
    await run("r", "refund", refund("first", 1, "private"));
    await under(time, days * DAY, () => run("r", "refund", refund("ahead", 1, "private")));
    for (const invoice of "abc") await run("r", "refund", refund(invoice, 1, "private"));
    time.now += 50 * DAY;
    await run("r", "refund", refund("young", 1, "recent"));
    expect((await gate.log.prune({ payloadsMs: 30 * DAY })).payloads).toBe(10);
    expect((await gate.log.search({ text: "private" })).records).toEqual([]);
    expect((await gate.log.prune({ recordsMs: 30 * DAY })).records).toBe(10);
    expect((await gate.log.search({ text: "recent" })).records).toHaveLength(1);
    expect((await gate.log.verify()).faults).toEqual([]);
  });

  test("a hold or an approval from under a fast clock ends when the clock is put right, for good", async () => {
    const { gate, time, code, holdId } = await openDesk(store);
    const ahead = await under(time, 365 * DAY, async () => {
      const ids = [await holdId("r", "pay", usd(400, "a")), await holdId("r", "pay", usd(400, "b"))];
      await gate.holds.approve(ids[1], SAM);
      return ids;
    });
    const having = async (status) => (await gate.holds.list({ status })).map(({ id }) => id).sort();
    expect([await having("pending"), await having("approved"), await having("expired")]).toEqual([[], [], ahead]);
    await expect(gate.holds.approve(ahead[0], SAM)).rejects.toMatchObject({ code: "wrong_state" });
    expect(await code("r", "pay", usd(400, "b"))).toBe("over_hold_threshold");
    await gate.log.prune({});
    time.now += 365 * DAY;
    expect([await having("pending"), await having("approved")]).toEqual([[], []]);
  });

  test("calls made under a slow clock take no young record with them", async () => {
    const { gate, time, run } = await openDesk(store);
    await run("r", "refund", refund("old", 1));
    time.now += 50 * DAY;
    await run("r", "refund", refund("young", 1, "recent"));
    await under(time, -3650 * DAY, () => Promise.all([..."abcde"].map((id) => run("r", "refund", refund(id, 1)))));
    for (const _ of [1, 2]) await gate.log.prune({ payloadsMs: 30 * DAY, recordsMs: 30 * DAY });
    expect((await gate.log.search({ text: "recent" })).records).toHaveLength(1);
  });

  test("a call that was left running under a fast clock can be resolved, and is not retried unasked", async () => {
    const { gate, time, admit, run, code } = await openDesk(store);
    const { lease } = await under(time, 365 * DAY, () => admit("r", "pay", usd(1), { remote: true }));
    await under(time, 365 * DAY, () => run("r", "refund", refund("lost", 1), { status: "unknown" }));
    await gate.calls.resolve(lease.callId, { ...SAM, outcome: "no_effect" });
    expect(await code("r", "pay", usd(1))).toBe("allowed");
    expect(await code("r", "refund", refund("lost", 1))).toBe("outcome_unknown");
  });
});
