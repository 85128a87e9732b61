import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { LedgerModel } from "./ledger-model.js";
import { DAY, failNextCommit, HOUR, onBothStores, openDesk, SAM, START, usd } from "./stores.js";

// A failure prints its seed, and the shortest list of steps that still fails.
const SEED = Number(process.env.SCOPEGATE_SEED ?? 2027);
const RUNS = Number(process.env.SCOPEGATE_RUNS ?? 20);
const AMOUNTS = { small: 50, medium: 150, large: 310 };

const payment = fc.record({
  invoice: fc.constantFrom(...Object.keys(AMOUNTS)),
  request: fc.constantFrom("r1", "r2", "r3"),
  memo: fc.constantFrom("rent", "rent", "the rent"),
});
const recent = fc.constantFrom(1, 1, 1, 2, 2, 3, 5);
const step = (weight, kind, fields = {}) => ({ weight, arbitrary: fc.record({ kind: fc.constant(kind), ...fields }) });
const steps = fc.array(
  fc.oneof(
    step(10, "admit", { payments: fc.array(payment, { minLength: 1, maxLength: 3 }) }),
    step(8, "settle", { recent, outcome: fc.constantFrom("done", "done", "no_effect", "unknown") }),
    step(1, "renew", { recent }),
    step(3, "resolve", { recent, outcome: fc.constantFrom("done", "no_effect") }),
    step(5, "answer", { recent, approves: fc.constantFrom(true, true, true, true, false) }),
    step(3, "wait", { ms: fc.constantFrom(1, 29_999, 30_000, HOUR, DAY / 2) }),
    step(1, "lose", { payment, when: fc.constantFrom("before", "after") }),
    step(1, "prune"),
  ),
  { minLength: 1, maxLength: 120, size: "max" },
);

// Too rare to leave to chance: the held request comes back after another has used its approval.
const admitMedium = (request, memo) => ({ kind: "admit", payments: [{ invoice: "medium", request, memo }] });
const APPROVAL_USED_ELSEWHERE = [
  admitMedium("r1", "rent"),
  { kind: "settle", recent: 1, outcome: "unknown" },
  admitMedium("r1", "the rent"),
  { kind: "answer", recent: 1, approves: true },
  admitMedium("r2", "the rent"),
  { kind: "resolve", recent: 2, outcome: "no_effect" },
  { kind: "settle", recent: 1, outcome: "no_effect" },
  admitMedium("r1", "the rent"),
];

function codeOf(promise) {
  return promise.then(
    () => "ok",
    (error) => error.code,
  );
}

/** Takes each step on the real gate and on the model, and compares their answers and their whole state. */
async function simulate(store, { target, time, tenant, seen }, plan) {
  const model = new LedgerModel(time);
  let desk = await openDesk(store, { target, time });
  const priced = (asked) => ({ ...asked, amount: AMOUNTS[asked.invoice] });
  const admit = ({ request, invoice, memo }) =>
    desk.admit(request, "pay", usd(AMOUNTS[invoice], invoice, { memo }), {
      remote: true,
      principal: { id: "a", tenant },
    });
  const onCall = (act) => async (taken) => {
    const call = model.calls.filter(({ lease }) => lease).at(-taken.recent);
    if (call) await act(call, taken.outcome);
  };

  const actions = {
    async admit({ payments }) {
      const answered = await Promise.all(payments.map(async (asked) => ({ asked, ...(await admit(asked)) })));
      // Only the log knows the order: a call that is to be held steps aside while its evidence is gathered.
      const { records } = await desk.gate.log.search({ tenant, kind: "decision", limit: payments.length });
      expect(records).toHaveLength(payments.length);
      for (const { requestId: request, args, decision } of records.toReversed()) {
        const { invoice, memo } = JSON.parse(args);
        const isLogged = (one) =>
          isDeepStrictEqual({ ...one.asked }, { request, invoice, memo }) && one.decision.code === decision.code;
        expect(answered.some(isLogged)).toBe(true);
        const [{ asked, lease }] = answered.splice(answered.findIndex(isLogged), 1);
        expect(decision.code).toBe(model.admit(priced(asked)));
        if (lease) model.calls.at(-1).lease = lease;
        seen.add(decision.code);
      }
    },
    settle: onCall(async (call, status) =>
      expect(await codeOf(desk.gate.settle(call.lease, { status }))).toBe(model.settle(call, status)),
    ),
    renew: onCall(async (call) => expect(await codeOf(desk.gate.renew(call.lease))).toBe(model.renew(call))),
    resolve: onCall(async (call, outcome) => {
      const answer = await codeOf(desk.gate.calls.resolve(call.lease.callId, { ...SAM, outcome }));
      expect(answer).toBe(model.resolve(call, outcome));
    }),
    async answer({ recent, approves }) {
      const hold = (await desk.gate.holds.list({ tenant })).at(recent - 1);
      if (!hold) return;
      const answer = await codeOf(desk.gate.holds[approves ? "approve" : "reject"](hold.id, SAM));
      expect(answer).toBe(model.answer(model.holds.at(-recent), approves ? "approved" : "rejected"));
    },
    wait({ ms }) {
      time.now += ms;
    },
    async lose({ payment, when }) {
      const args = usd(AMOUNTS[payment.invoice], payment.invoice, { memo: payment.memo });
      const { outcome, holdId } = await desk
        .request(payment.request, { id: "a", tenant })
        .preview({ tool: "pay", args });
      // The first transaction of a new hold only finds out that it needs evidence, and writes nothing.
      const writes = when === "after" && !(outcome === "hold" && holdId === null);
      failNextCommit(when);
      expect((await admit(payment)).decision.code).toBe("ledger_unavailable");
      if (writes && model.admit(priced(payment)) === "allowed") model.settle(model.calls.at(-1), "no_effect");
      await desk.gate.close();
      desk = await openDesk(store, { target, time });
    },
    prune: () => desk.gate.log.prune({ payloadsMs: 0, recordsMs: HOUR }),
  };

  try {
    for (const taken of plan) {
      await actions[taken.kind](taken);
      const statuses = async (view) => (await view.list({ tenant, limit: 1000 })).map(({ status }) => status).reverse();
      expect(await statuses(desk.gate.calls)).toEqual(model.calls.map(model.callStatus));
      expect(await statuses(desk.gate.holds)).toEqual(model.holds.map(model.holdStatus));
      const { spent = 0, reserved = 0 } = (await desk.gate.budgets.list({ tenant }))[0]?.lines[0] ?? {};
      expect({ spent: spent / 100, reserved: reserved / 100 }).toEqual(model.usage());
    }
    expect((await desk.gate.log.verify()).faults).toEqual([]);
  } finally {
    await desk.gate.close();
  }
}

onBothStores((store) => {
  test(`the ledger agrees with its model (seed ${SEED})`, { timeout: RUNS * 10_000 }, async () => {
    const world = { target: await store.newTarget(), time: { now: START }, seen: new Set() };
    let runs = 0;
    const property = fc.asyncProperty(steps, (plan) => simulate(store, { ...world, tenant: `t${runs++}` }, plan));
    await fc.assert(property, { seed: SEED, numRuns: RUNS + 1, examples: [[APPROVAL_USED_ELSEWHERE]] });
    if (process.env.SCOPEGATE_SEED || process.env.SCOPEGATE_RUNS) return;
    // The standard run must reach every answer, or agreement would say little.
    expect([...world.seen].sort()).toEqual([
      "allowed",
      "approval_rejected",
      "approved_as_written",
      "changed_repeat",
      "outcome_unknown",
      "over_budget",
      "over_hold_threshold",
      "recent_repeat",
      "replayed",
      "still_running",
    ]);
  });
});
