// The ledgers on which `console.mjs` times the views, made by real calls over 29 days.
import { hash } from "node:crypto";
import { createGate, loadPolicy } from "../dist/index.js";

const SPAN_MS = 29 * 86_400_000;
const AT_ONCE = 200;
const UNKNOWN_CALLS = 30;
const HELD_AMOUNT = 60_000;
// Only the first calls are of this tool, principal and tenant, and only they are replayed.
const EARLY = { calls: 4, tool: "get_receipt", principal: { id: "founder", tenant: "pilot" } };

const read = { effect: "read", returns: "trusted", args: { id: { type: "integer" } } };
export const policy = await loadPolicy({
  version: 1,
  holds: { max_pending: 100 },
  retention: { payloads: "90d" },
  budgets: {
    daily: { limit: "900000.00 USD", per: "principal.id", window: "24h" },
    per_order: {
      limit: { amount: "facts.total", currency: "USD", unit: "minor" },
      per: "facts.order",
      window: "forever",
    },
  },
  tools: {
    get_invoice: read,
    [EARLY.tool]: read,
    send_payout: {
      effect: "once",
      args: { account: { pattern: "acct_\\w+" }, memo: { type: "text" } },
      money: { amount: "args.amount", currency: "USD", unit: "minor", max: "900.00 USD", hold_above: "500.00 USD" },
      budgets: ["daily", "per_order"],
    },
  },
});

const scrambled = (text) => hash("sha256", text).slice(0, 14);

/** The account that a call pays. No other call has it. */
export const accountOf = (n) => `acct_${scrambled(`account ${n}`)}`;

/** Half of the holds are one tenant's, so that its page is full on every ledger. */
function principalOf(n, turn, isHeld) {
  if (n < EARLY.calls) return EARLY.principal;
  return { id: `user${turn % 500}`, tenant: `tenant${isHeld && n % 2 ? 3 : turn % 20}` };
}

/** Eight calls make one conversation. Its order has a budget account, which is its own unless orders are few. */
async function send(gate, { calls, orders }, n, amount, status = "done") {
  const turn = Math.floor(n / 8);
  const order = turn % orders;
  const total = 500_000 + (Number.parseInt(scrambled(`order ${order}`), 16) % 500_000);
  const isHeld = amount === HELD_AMOUNT;
  const request = gate.forRequest({
    principal: principalOf(n, turn, isHeld),
    facts: { order: `order_${order}`, total: total * Math.ceil(calls / 8 / orders) },
    requestId: `req_${n}`,
    conversationId: `conv_${turn}`,
    userMessage: isHeld ? `The goods for order ${order} came this morning. Please pay what is still open on it.` : [],
  });
  const call = amount
    ? { tool: "send_payout", args: { account: accountOf(n), amount, memo: `Invoice ${n}` } }
    : { tool: n < EARLY.calls ? EARLY.tool : "get_invoice", args: { id: n } };
  const ticket = await request.admit(call);
  if (ticket.status === "admitted") await ticket.settle({ status, result: { id: `po_${n}` } });
}

/** Fills a ledger, or goes on from where an earlier run was stopped. False when this one was stopped too. */
export async function fill(ledger, { records, holds, orders }, signal) {
  // Of four calls, two read, one pays and one is denied, which makes five records.
  const calls = records * 0.8;
  let agoMs = 0;
  const gate = await createGate({ policy, ledger, clock: () => Date.now() - agoMs });
  const call = (n) => {
    agoMs = SPAN_MS * Math.max(0, 1 - n / calls);
    const sent = (...how) => send(gate, { calls, orders }, n, ...how);
    if (n < calls) return sent([0, 1200, 0, 95_000][n % 4]);
    return n < calls + holds ? sent(HELD_AMOUNT) : sent(700, "unknown");
  };
  const latest = (await gate.log.search({ limit: 2 * AT_ONCE })).records;
  let next = Math.max(-1, ...latest.map(({ requestId }) => Number(requestId?.slice("req_".length) ?? -1))) + 1;
  if (next === 0) await call(1);
  const end = calls + holds + UNKNOWN_CALLS;
  while (next < end && !signal.aborted) {
    await Promise.all(Array.from({ length: Math.min(AT_ONCE, calls / 1600, end - next) }, () => call(next++)));
  }
  // As a service does that runs while the calls are made.
  if (next === end) await gate.forService.summaries.catchUp();
  await gate.close();
  return next === end;
}
