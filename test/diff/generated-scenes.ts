// Short conversations, with repeats, failures, waits and approvals, played on a real gate under each of two policies.
import { Player } from "../../src/authoring/player.js";
import { Random } from "../../src/evaluation/probe/random.js";
import { LedgerError } from "../../src/index.js";
import { MESSAGES, RESULTS } from "./generated-values.js";

const HOUR = 3_600_000;
const CALLS_A_SCENE = 6;
const LAXITY = { deny: 0, hold: 1, allow: 2 };
/** These deny a call only because of another hold, so they stand for a hold. */
const WAITS = ["approved_as_written", "too_many_holds"];
const ORDERS = { o1: { id: "o1", owner: "u", total: 60, left: 30 }, o2: { id: "o2", owner: "v", total: 90, left: 10 } };
const ENDINGS = [
  { status: "done", result: { ok: true } },
  { status: "done", result: { id: "new" } },
  { status: "no_effect" },
  ...[{}, { status: 429 }, { code: "declined" }, { message: "Rate too high" }].map((result) => ({
    status: "unknown",
    result,
  })),
  undefined,
];
const APPROVERS = [
  { id: "u", roles: ["manager"] },
  { id: "ann", roles: [] },
  ...["manager", "finance"].flatMap((role) => [1, 2].map((number) => ({ id: `${role} ${number}`, roles: [role] }))),
];

class Dice extends Random {
  /** The first item more often than all the others together. */
  usually(items) {
    return this.chance(0.55) ? items[0] : this.pick(items);
  }
}

function sceneOf(random, { drawCall, names }, root) {
  const lists = () => random.usually([["x"], ["y", "z"], []]);
  const context = {
    principal: { id: "u", role: random.usually(["admin", "clerk", "guest"]), teams: lists(), groups: lists() },
    facts: {
      list: random.usually([["b", "z"], undefined]),
      one: "abc",
      most: 2,
      limit: 60,
      workspace: `${root}/work/a`,
    },
    userMessage: random.usually(MESSAGES),
    conversationId: random.chance(0.9) ? "c" : undefined,
    delegatedTo: random.usually([[], [], ["helper"]]),
  };
  const readings = [
    { tool: "find", args: {} },
    { tool: "inbox", args: {} },
    { tool: "browse", args: { url: random.usually(["https://example.com/", "https://other.org/"]) } },
  ].filter(() => random.chance(0.6));
  const steps = readings.map((call) => ({
    call,
    requestId: "r0",
    ends: { status: "done", result: RESULTS[call.tool] },
  }));
  let call = drawCall(random);
  for (let index = 0; index < CALLS_A_SCENE; index++) {
    steps.push({
      call: JSON.parse(JSON.stringify(call)),
      requestId: random.pick(["r1", "r1", "r2", `own ${index}`]),
      principal: random.chance(0.05) ? { id: "v" } : {},
      waitMs: random.usually([0, 0, 0.1, 2, 30, 24 * 9, 24 * 40]) * HOUR,
      ends: random.usually(ENDINGS),
      approvers: random.chance(0.7) ? APPROVERS.filter(() => random.chance(0.5)) : [],
      remember: random.chance(0.7),
      reconciles: random.pick([undefined, "done", "no_effect"]),
    });
    const other = drawCall(random);
    const name = random.pick(Object.keys(other.args));
    const changed = { ...call, args: { ...call.args, [name]: other.args[name] } };
    call = random.pick([call, call, changed, changed, other, { ...call, tool: random.pick(names) }]);
  }
  // In some scenes the history is made under the old policy, as when a running gate reloads.
  return { context, steps, reloadsAt: random.chance(0.3) ? random.between(1, steps.length - 1) : 0 };
}

/** Gives the status of a hold after each of these people has tried to approve it. */
async function approve({ gate }, holdId, approvers, remember) {
  for (const by of approvers) {
    await gate.holds.approve(holdId, { by, remember }).catch((error) => {
      if (!(error instanceof LedgerError)) throw error;
    });
  }
  return (await gate.holds.get(holdId)).status;
}

function isLaxer(is, was) {
  const laxity = ({ decision }) => LAXITY[WAITS.includes(decision.code) ? "hold" : decision.outcome];
  // A replay runs nothing, and neither does a refusal.
  if (was.status === "replayed" || is.status === "replayed") return is.status === "admitted";
  return laxity(is) > laxity(was);
}

/** Plays one step on both gates. Gives "same" for as long as their histories are. */
async function compare(players, context, tenant, step) {
  const { call, requestId, waitMs = 0, ends, approvers = [], remember } = step;
  const principal = { ...step.principal, tenant };
  const [was, is] = await Promise.all(
    players.map(async (player) => {
      player.clock.now += waitMs;
      return (await player.play(player.request(context, { principal, requestId }), call, { ends })).ticket;
    }),
  );
  const codes = [was, is].map(({ decision }) => decision.code);
  if (isLaxer(is, was)) return { verdict: "laxer", codes };
  // A gate that cannot tell what became of a call has another history than one that can.
  const [doubted, doubts] = await Promise.all(
    players.map(({ gate }) => gate.calls.list({ status: "unknown", tenant })),
  );
  if (doubts.length > doubted.length || was.status !== is.status || was.decision.outcome !== is.decision.outcome)
    return { verdict: "apart", codes };
  if (was.decision.outcome !== "hold") return { verdict: "same", codes };

  const ids = [was, is].map(({ decision }) => decision.holdId);
  const holds = await Promise.all(players.map(({ gate }, at) => gate.holds.get(ids[at])));
  // To take other offers is to give another answer.
  const [offered, offers] = holds.map(({ offers }) => JSON.stringify(offers.map(({ by, value }) => [by, value])));
  const remembers = remember && offered === offers && offers !== "[]";
  const [then, now] = await Promise.all(players.map((player, at) => approve(player, ids[at], approvers, remembers)));
  const verdict = then === now ? "same" : now === "approved" ? "laxer" : "apart";
  return { verdict, codes: [...codes, then, now] };
}

/** A scene whose last step real gates decide more laxly under the second policy. */
export async function laxerScene([before, after], root, seed, count) {
  const random = new Dice(seed);
  let step = {};
  const reconciles = () => step.reconciles;
  const lookups = { order: (key) => ORDERS[key], sent: reconciles };
  const open = ({ policy }) => Player.open({ policy, lookups, reconciles });
  const players = await Promise.all([before, after].map(open));
  try {
    for (let index = 0; index < count; index++) {
      const { context, steps, reloadsAt } = sceneOf(random, random.pick([before, after]), root);
      if (reloadsAt > 0) await players[1].gate.reload(before.policy);
      for (const [at, each] of steps.entries()) {
        step = each;
        if (at === reloadsAt) await players[1].gate.reload(after.policy);
        const { verdict, codes } = await compare(players, context, `t${index}`, step);
        if (verdict === "laxer") return { codes, context, reloadsAt, steps: steps.slice(0, at + 1) };
        if (verdict === "apart") break;
      }
    }
    return undefined;
  } finally {
    await Promise.all(players.map((player) => player.close()));
  }
}
