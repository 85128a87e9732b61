import { expect, test } from "vitest";
import { DAY, HOUR, onBothStores, openDesk, payments, SAM, usd } from "./stores.js";

const LARGE = usd(400, "a", { memo: "rent" });
const REWORDED = { ...LARGE, memo: "the rent" };

onBothStores((store) => {
  test("a repeated call meets one hold, which shows what would run and reserves nothing", async () => {
    const events = [];
    const { gate, time, holdId } = await openDesk(store, { onEvent: (event) => events.push(event.type) });
    const ids = await Promise.all(["r1", "r1", "r2"].map((id) => holdId(id, "pay", LARGE)));
    expect(new Set(ids).size).toBe(1);
    expect(events.filter((type) => type === "hold")).toHaveLength(1);
    const [hold, ...others] = await gate.holds.list({ status: "pending" });
    expect(others).toEqual([]);
    expect(hold).toMatchObject({
      id: ids[0],
      principal: "ann",
      money: { currency: "USD", minor: 40_000 },
      reasons: [{ code: "over_hold_threshold" }],
      expiresAt: time.now + DAY,
    });
    expect(JSON.parse(hold.args)).toEqual(LARGE);
    expect(await gate.budgets.list()).toEqual([]);
  });

  test("an approval is used once, by a later request of the same principal only", async () => {
    const { gate, code, holdId } = await openDesk(store);
    const { id } = await gate.holds.approve(await holdId("r1", "pay", LARGE), SAM);
    expect(await code("r1", "pay", LARGE, { principal: { id: "bob", tenant: "acme" } })).toBe("over_hold_threshold");
    expect(await code("r2", "pay", LARGE)).toBe("allowed");
    expect(await gate.holds.get(id)).toMatchObject({ status: "used", answeredBy: "sam" });
    // The request that was held is retried: whoever is asked next sees that the payment was made.
    const again = await gate.holds.get(await holdId("r1", "pay", LARGE));
    expect(again).toMatchObject({ status: "pending", earlierCall: { status: "done", args: again.args } });
  });

  test("an approval covers the exact arguments, secrets included", async () => {
    const { gate, code, holdId } = await openDesk(store);
    const approved = { ...LARGE, pin: "1111" };
    await gate.holds.approve(await holdId("r1", "pay", approved), SAM);
    expect(await code("r1", "pay", { ...approved, memo: "rent " })).toBe("approved_as_written");
    expect(await code("r1", "pay", { ...approved, pin: "2222" })).toBe("over_hold_threshold");
    expect(await code("r1", "pay", approved)).toBe("allowed");
    expect(await gate.holds.list({ status: "pending" })).toEqual([]);
  });

  test("an approval does not cover a sum that a lookup has changed since", async () => {
    const policy = payments();
    policy.tools.settle = {
      effect: "once",
      hold: "always",
      args: { invoice: { pattern: "[a-z]+" } },
      lookups: { invoice: { key: "args.invoice" } },
      money: { amount: "lookups.invoice.total", currency: "USD", unit: "major", max: "900.00 USD" },
    };
    let total = 10;
    const { gate, code, holdId } = await openDesk(store, { policy, lookups: { invoice: () => ({ total }) } });
    await gate.holds.approve(await holdId("r1", "settle", { invoice: "a" }), SAM);
    total = 800;
    expect(await code("r1", "settle", { invoice: "a" })).toBe("approval_required");
    expect(await gate.holds.list({ status: "pending" })).toMatchObject([{ money: { minor: 80_000 } }]);
  });

  test("what the approver is reading never changes", async () => {
    const policy = payments();
    policy.tools.pay.identity = ["invoice"];
    const { gate, run, holdId } = await openDesk(store, { policy });
    const first = await holdId("r1", "pay", LARGE);
    const { decision } = await run("r1", "pay", REWORDED);
    expect(decision).toMatchObject({ holdId: first, message: expect.stringContaining("other arguments") });
    expect(JSON.parse((await gate.holds.get(first)).args)).toEqual(LARGE);

    const second = await holdId("r2", "pay", { ...LARGE, amount: 450 });
    await expect(gate.holds.approve(first, SAM)).rejects.toThrow("is expired");
    expect(await gate.holds.list({ status: "pending" })).toMatchObject([{ id: second }]);
  });

  test("an approval does not cover an unknown payment that came after it", async () => {
    const { gate, run, code, holdId } = await openDesk(store);
    await gate.holds.approve(await holdId("r1", "pay", LARGE), SAM);
    await run("r1", "pay", usd(5, "b"), { status: "unknown" });
    const hold = await gate.holds.get(await holdId("r1", "pay", LARGE));
    expect(hold.reasons.map((reason) => reason.code)).toEqual(["outcome_unknown", "over_hold_threshold"]);
    await gate.holds.approve(hold.id, SAM);
    expect(await code("r1", "pay", LARGE)).toBe("allowed");
  });

  test("approving the repeat of an unknown call runs it once more, under the same key", async () => {
    const { gate, run, code, holdId } = await openDesk(store);
    const first = await run("r1", "pay", usd(10), { status: "unknown" });
    await gate.holds.approve(await holdId("r1", "pay", usd(10)), SAM);
    expect((await run("r1", "pay", usd(10), { status: "unknown" })).idempotencyKey).toBe(first.idempotencyKey);
    expect(await code("r1", "pay", usd(10))).toBe("outcome_unknown");
  });

  test("a call over budget is denied, before and after approval", async () => {
    const { gate, code, holdId } = await openDesk(store);
    const { id } = await gate.holds.approve(await holdId("r1", "pay", LARGE), SAM);
    await code("r1", "refund", { invoice: "z", amount: 700 });
    expect(await code("r1", "pay", LARGE)).toBe("over_budget");
    expect(await code("r1", "pay", usd(500, "b"))).toBe("over_budget");
    expect(await gate.holds.list()).toMatchObject([{ id, status: "approved" }]);
  });

  test("a rejection sticks for the requests that waited, in any wording, and spares their other holds", async () => {
    const { gate, time, code, holdId } = await openDesk(store);
    const id = await holdId("r1", "pay", LARGE);
    await holdId("r2", "pay", LARGE);
    await gate.holds.approve(await holdId("r1", "pay", usd(400, "b")), SAM);
    await gate.holds.reject(id, { by: "ann" });
    expect(await code("r1", "pay", usd(400, "b"))).toBe("allowed");
    time.now += 20 * DAY;
    await gate.log.prune({ recordsMs: 0 });
    expect(await code("r1", "pay", REWORDED)).toBe("approval_rejected");
    expect(await code("r2", "pay", LARGE)).toBe("approval_rejected");
    expect(await code("r3", "pay", LARGE)).toBe("over_hold_threshold");
    await expect(gate.holds.approve(id, SAM)).rejects.toMatchObject({ code: "wrong_state" });
  });

  test("holds and approvals expire, and an approval can be taken back", async () => {
    const { gate, time, code, holdId } = await openDesk(store);
    const unanswered = await holdId("r1", "pay", LARGE);
    time.now += DAY;
    await expect(gate.holds.approve(unanswered, SAM)).rejects.toThrow("is expired");
    const unused = await gate.holds.approve(await holdId("r1", "pay", LARGE), SAM);
    time.now += HOUR;
    expect((await gate.holds.list({ status: "expired" })).map(({ id }) => id)).toEqual([unused.id, unanswered]);
    const regretted = await gate.holds.approve(await holdId("r1", "pay", LARGE), SAM);
    await gate.holds.reject(regretted.id, SAM);
    expect(await code("r1", "pay", LARGE)).toBe("approval_rejected");
  });

  test("nobody approves a hold of their own, unless the policy allows it", async () => {
    const { gate, holdId } = await openDesk(store);
    const id = await holdId("r1", "pay", LARGE);
    for (const by of ["ann", " Ann "]) {
      await expect(gate.holds.approve(id, { by })).rejects.toMatchObject({ code: "self_approval" });
    }
    await expect(gate.holds.approve(id, { by: " " })).rejects.toMatchObject({ code: "invalid" });
    await expect(gate.holds.approve("hold_x", SAM)).rejects.toMatchObject({ code: "not_found" });

    const personal = await openDesk(store, { policy: { ...payments(), holds: { self_approval: true } } });
    const own = await personal.holdId("r1", "pay", LARGE);
    expect((await personal.gate.holds.approve(own, { by: "ann" })).status).toBe("approved");
  });

  test("pending holds are capped per principal, and reads are held too", async () => {
    const { gate, time, run, code } = await openDesk(store, { policy: { ...payments(), holds: { max_pending: 2 } } });
    const tickets = await Promise.all([..."abc"].map((text) => run(undefined, "export", { text })));
    const codes = tickets.map(({ decision }) => decision.code);
    expect(codes.toSorted()).toEqual(["approval_required", "approval_required", "too_many_holds"]);
    // Calls that run side by side reach the ledger in any order.
    const held = codes.indexOf("approval_required");
    expect(await code("r", "export", { text: "c" }, { principal: { id: "bob" } })).toBe("approval_required");
    await gate.holds.approve(tickets[held].decision.holdId, SAM);
    expect(await code(undefined, "export", { text: "abc"[held] })).toBe("allowed");
    expect(await code(undefined, "export", { text: "abc"[held] })).toBe("approval_required");
    time.now += DAY;
    expect(await code("r", "export", { text: "c" })).toBe("approval_required");
  });

  test("resuming runs the stored arguments once, and only after approval", async () => {
    const { gate, request, holdId } = await openDesk(store);
    const ran = [];
    const id = await holdId("r1", "pay", LARGE);
    const resume = () => request("r2").resume(id, (args) => ran.push(args));
    await expect(resume()).rejects.toMatchObject({ decision: { code: "hold_not_resumable" } });
    await gate.holds.approve(id, SAM);
    expect([await resume(), await resume()]).toEqual([1, 1]);
    expect(ran).toEqual([LARGE]);
  });
});
