// What operators and hosts do beside calling tools, on a ledger that already has many of everything.
import { microsPerCall } from "./measure.mjs";

const BY = { id: "operator" };
const PRINCIPAL = { id: "busy" };
const TOOLS = Array.from({ length: 20 }, (_, at) => `tool_${at}`);

export const POLICY = {
  version: 1,
  budgets: { spend: { limit: "9000000.00 USD", per: "principal.id", window: "24h" } },
  holds: { max_pending: 100_000 },
  tools: {
    pay: {
      effect: "once",
      args: { invoice: { pattern: "[a-z0-9_]+" } },
      money: { amount: "args.amount", currency: "USD", unit: "major", max: "100.00 USD" },
      budgets: ["spend"],
      reconcile: { lookup: "transfer", after: "1m" },
    },
    mail: {
      effect: "once",
      args: { to: { domains: ["example.com"], otherwise: "hold", remember: { by: "value", for: "30d" } } },
    },
  },
};

/** The provider has every payment that the gate asks about. */
export const transfer = () => "done";

const contextOf = (name, principal = PRINCIPAL) => ({ principal, requestId: name });
const mail = (name) => ({ tool: "mail", args: { to: `${name}@example.net` } });
const payment = (name) => ({ tool: "pay", args: { invoice: name, amount: 1 } });
const run = (request, { tool, args }, body = () => "ok") => request.guard(tool, body)(args);

/** Makes a call that must be held, and gives the hold's id. */
async function held(gate, name) {
  const refusal = await run(gate.forRequest(contextOf(name)), mail(name)).catch((error) => error);
  if (!refusal.decision?.holdId) throw new Error(`${name} was not held`, { cause: refusal });
  return refusal.decision.holdId;
}

async function approved(gate, name, remember = false) {
  const id = await held(gate, name);
  await gate.holds.approve(id, { by: BY, remember });
  return id;
}

/** Each is another principal's, since an unknown payment holds those like it. */
async function unknown(gate, name) {
  const context = contextOf(name, { id: name });
  const ticket = await gate.forRequest(context).admit(payment(name));
  await ticket.settle({ status: "unknown" });
  return { context, call: payment(name), id: ticket.lease.callId };
}

/** Makes `count` each of waiting holds, grants, payments on one budget and budgets, and a tenth of unknown calls and freezes. */
export async function fill(gate, count) {
  await microsPerCall(count, 64, async (at) => {
    await held(gate, `waiting_${at}`);
    await approved(gate, `granted_${at}`, true);
    await run(gate.forRequest(contextOf(`paid_${at}`)), payment(`paid_${at}`));
    await run(gate.forRequest(contextOf("first", { id: `user_${at}` })), payment(`own_${at}`));
    if (at % 10 > 0) return;
    await unknown(gate, `unknown_${at}`);
    await gate.freeze({ by: BY, tenant: `frozen_${at}` });
  });
}

async function frozen(gate, tenant) {
  await gate.freeze({ by: BY, tenant });
  return tenant;
}

/**
 * `prepare` makes the subject of one try, given a name that no other has, and is not timed. Each other key is a way in:
 * `HTTP` gives a path, a body and a token, and `command` the arguments.
 */
export const OPERATOR_JOBS = {
  "Freeze a tenant": {
    library: (gate, tenant) => gate.freeze({ by: BY, tenant }),
    HTTP: (tenant) => ["freeze", { tenant }],
    command: (tenant) => ["freeze", "--tenant", tenant, "--as", BY.id],
  },
  "Unfreeze it": {
    prepare: frozen,
    library: (gate, tenant) => gate.unfreeze({ by: BY, tenant }),
    HTTP: (tenant) => ["unfreeze", { tenant }],
    command: (tenant) => ["unfreeze", "--tenant", tenant, "--as", BY.id],
  },
  "Reverse a payment on a busy budget": {
    library: (gate) => gate.budgets.adjust("spend", { by: BY, amount: "-1.00 USD", per: [PRINCIPAL.id] }),
    HTTP: () => ["budgets/spend/adjust", { amount: "-1.00 USD", per: [PRINCIPAL.id] }],
    command: () => ["budgets", "adjust", "spend", "--per", PRINCIPAL.id, "--reverse", "1.00 USD", "--as", BY.id],
  },
  "List the fullest budgets": {
    library: (gate) => gate.budgets.list(),
    HTTP: () => ["budgets"],
    command: () => ["budgets"],
  },
  "Find an old payment in the log": {
    library: (gate) => gate.log.search({ text: "own_7 user_7" }),
    HTTP: () => ["log?text=own_7+user_7"],
    command: () => ["log", "show", "--text", "own_7 user_7"],
  },
  "List waiting holds": {
    library: (gate) => gate.holds.list({ status: "pending" }),
    HTTP: () => ["holds?status=pending"],
    command: () => ["holds", "list"],
  },
  "Show a hold with its evidence": {
    prepare: held,
    library: (gate, id) => gate.holds.get(id),
    HTTP: (id) => [`holds/${id}`],
    command: (id) => ["holds", "show", id],
  },
  "Approve a hold and remember it": {
    prepare: held,
    library: (gate, id) => gate.holds.approve(id, { by: BY, remember: true }),
    HTTP: (id) => [`holds/${id}/approve`, { remember: true }],
    command: (id) => ["holds", "approve", id, "--remember", "--as", BY.id],
  },
  "Make an approver's link": {
    prepare: held,
    library: (gate, id) => gate.holds.link(id, { by: BY }),
    command: (id) => ["holds", "link", id, "--as", BY.id],
  },
  "Approve by that link": {
    prepare: async (gate, name) => /[\w-]+$/.exec(await gate.holds.link(await held(gate, name), { by: BY }))[0],
    HTTP: (token) => ["link/approve", {}, token],
  },
  "List grants": {
    library: (gate) => gate.grants.list(),
    HTTP: () => ["grants"],
    command: () => ["grants"],
  },
  "Revoke a grant": {
    async prepare(gate, name) {
      await approved(gate, name, true);
      return (await gate.grants.list({ limit: 1 }))[0].id;
    },
    library: (gate, id) => gate.grants.revoke(id, { by: BY }),
    HTTP: (id) => [`grants/${id}/revoke`, {}],
    command: (id) => ["grants", "revoke", id, "--as", BY.id],
  },
  "Resolve an unknown call": {
    prepare: async (gate, name) => (await unknown(gate, name)).id,
    library: (gate, id) => gate.calls.resolve(id, { by: BY, outcome: "done" }),
    HTTP: (id) => [`calls/${id}/resolve`, { outcome: "done" }],
    command: (id) => ["calls", "resolve", id, "--outcome", "done", "--as", BY.id],
  },
};

/** Each prepares what `hostDoes` is given. The Python worker reads the same. */
export const HOST_JOBS = {
  "A payment beside the freezes": (_, name) => ({ context: contextOf(name), call: payment(name) }),
  "A call that is held": (_, name) => ({ context: contextOf(name), call: mail(name), isHeld: true }),
  "A call that a grant allows": async (gate, name) => {
    await approved(gate, name, true);
    return { context: contextOf(`${name}_again`), call: mail(name) };
  },
  "Wait for an approved hold and resume it": async (gate, name) => ({
    context: contextOf(name),
    holdId: await approved(gate, name),
  }),
  "A retry that is reconciled": unknown,
  "A sub-agent's payment, 3 deep": (_, name, times) => ({
    context: contextOf(name),
    call: payment(name),
    delegations: Array.from({ length: 3 * times }, (_, at) => ({ agent: `agent_${at}`, tools: [...TOOLS, "pay"] })),
  }),
};

/** Does a host's job through a gate, local or remote. It rejects unless the job ends as it should. */
export async function hostDoes(gate, { context, delegations = [], call, holdId, isHeld }) {
  const request = delegations.reduce((parent, to) => parent.delegate(to), gate.forRequest(context));
  if (holdId) return request.waitFor(holdId).then(() => request.resume(holdId, () => "ok"));
  if (!isHeld) return run(request, call);
  const { decision } = await run(request, call).catch((refusal) => refusal);
  if (decision?.outcome !== "hold") throw new Error("The call was not held.");
}
