import type { Lease, ProviderReport, Settlement } from "../call.js";
import { LedgerError } from "../contract.js";
import { tokenDigest } from "../keys.js";
import {
  ACCOUNT_BY_ID,
  CLAIM_BY_ID,
  HOLDS_AWAITING,
  LIVE_BY_ID,
  LIVE_CHANGES,
  type Needs,
} from "../storage/lookups.js";
import { CLAIMS, type ClaimRow, type KeptKey, LIVE, type LiveRow } from "../storage/tables.js";
import { CLOCK_SLACK_MS, label, timeOfId } from "../storage/text.js";
import type { WorkingSet } from "../storage/working-set.js";
import { release, spend } from "./budget.js";
import { appendRecord, nextRecord, type RecordFields } from "./chain.js";
import { moveHold } from "./hold.js";
import { asksToRepeat } from "./idempotency.js";
import { isOpen, otherTries, statusOf, triesOf } from "./live-call.js";
import { endTurns, needTurns } from "./turn.js";
import { noteKeyPaid, noteWaitingOfSchema1 } from "./waiting.js";

/** How a call finished, and who says so. */
interface Ending extends Partial<Pick<ClaimRow, "resolved_by" | "result">> {
  status: "done" | "no_effect";
  keepsKey?: KeptKey;
}

/** Asks for what settling a known call usually reads. */
export function needSettlement(needs: Needs, call: LiveRow): void {
  needs.add(LIVE_CHANGES, call.id);
  needs.add(HOLDS_AWAITING, call.id);
  for (const [account] of call.draws.list) needs.add(ACCOUNT_BY_ID, account);
  if (call.marks.turns) needTurns(needs, call.marks.turns);
}

/** The call, if the lease is its own and has not been settled. */
export function leasedCall<Row extends LiveRow>(call: Row | undefined, { token }: Lease): Row {
  if (call?.token_digest === tokenDigest(token)) return call;
  throw new LedgerError("bad_token", "This token is not that call's, or the call has been settled already.");
}

function claim(set: WorkingSet, call: LiveRow, { status, resolved_by = null, result = null }: Ending): void {
  const scope = call.effect === "once" ? call.scope : null;
  const earlier = isOpen(call) ? undefined : set.get(CLAIM_BY_ID, call.id);
  if (earlier) {
    set.change(CLAIMS, earlier, { status, scope, settled_at: set.now, result });
    return;
  }
  set.add(CLAIMS, {
    id: call.id,
    observed: call.observed,
    tenant: call.tenant,
    principal: call.principal,
    request_id: call.request_id,
    tool: call.tool,
    currency: call.currency,
    minor: call.minor,
    effect: call.effect,
    naming: call.naming,
    effect_key: call.effect_key,
    marks: call.marks,
    idempotency_key: call.idempotency_key,
    record: call.record,
    status,
    scope,
    settled_at: set.now,
    resolved_by,
    result,
  });
}

function finish(set: WorkingSet, call: LiveRow, ending: Ending): void {
  const { status, keepsKey = false } = ending;
  const heir = status === "no_effect" ? otherTries(set, call).find(isOpen) : undefined;
  if (
    heir &&
    call.draws.state === "reserved" &&
    hasAmounts(call) &&
    !(heir.draws.state === "reserved" && hasAmounts(heir))
  ) {
    // A retry that may yet pay takes over the reservation.
    set.change(LIVE, heir, { draws: { ...call.draws } });
    call.draws.state = "freed";
  }
  release(set, call.draws);
  claim(set, call, ending);
  endTurns(set, call, status);
  call.status = status;
  if (keepsKey || call.retry?.keepsKey) call.retry = { ...triesOf(call), keepsKey };
  keepIfNeeded(set, call);
  for (const hold of set.find(HOLDS_AWAITING, call.id)) {
    if (status === "done" && hold.gist === null && asksToRepeat(hold)) noteWaitingOfSchema1(set, hold, call);
    // Whoever approved running it again was told that it might not have happened. Other approvals stand.
    if (hold.status === "pending" || (status === "done" && asksToRepeat(hold))) moveHold(set, hold, "expired");
  }
}

/** A finished call stays until its own process has reported, and for as long as it keeps a key. */
function keepIfNeeded(set: WorkingSet, call: LiveRow): void {
  if (call.token_digest === null && !call.retry?.keepsKey) set.remove(LIVE, call);
  else set.change(LIVE, call);
}

function hasAmounts({ draws }: LiveRow): boolean {
  return draws.list.some(([, , amount]) => amount > 0);
}

/** One idempotency key is spent once, whichever of its tries drew, and however late each is heard of. */
function spendOnce(set: WorkingSet, tries: LiveRow[]): void {
  const inState = (state: string): LiveRow | undefined =>
    tries.find((row) => row.draws.state === state && hasAmounts(row));
  const payer = tries.some(({ draws }) => draws.state === "spent")
    ? undefined
    : (inState("reserved") ?? inState("freed"));
  if (payer) spend(set, payer.draws);
  for (const row of tries) {
    release(set, row.draws);
    row.draws.state = "spent";
    set.change(LIVE, row);
  }
}

/** Ends a call, and with it the unknown tries under its key. */
function finishTries(set: WorkingSet, call: LiveRow, ending: Ending): void {
  const others = otherTries(set, call);
  if (ending.status === "done") {
    spendOnce(set, [call, ...others]);
    for (const kept of others.filter(({ retry }) => retry?.keepsKey)) noteKeyPaid(set, kept, call);
  }
  const endsToo = (other: LiveRow): boolean =>
    statusOf(other, set.now) === "unknown" || (ending.status === "done" && other.retry?.keepsKey === true);
  for (const row of [call, ...others.filter(endsToo)]) finish(set, row, ending);
  if (ending.status === "done") dropKeptKey(set, call);
}

/** Lets go of a key that an earlier try kept, since the provider may have stored an answer under it. */
function dropKeptKey(set: WorkingSet, call: LiveRow): void {
  for (const kept of otherTries(set, call).filter(({ retry }) => retry?.keepsKey)) {
    kept.retry = { ...triesOf(kept), keepsKey: false };
    keepIfNeeded(set, kept);
  }
}

function about({ id, origin }: LiveRow): RecordFields {
  const details = origin?.agents ? { agents: origin.agents } : undefined;
  return { call_id: id, conversation_id: origin?.conversationId, details, outcome: null, result: null, operator: null };
}

/** It speaks for this try only: an earlier one under the same key may have paid. */
function endWithNoEffect(set: WorkingSet, call: LiveRow, { keyIsUnused, repeatsKey }: Settlement): void {
  const others = otherTries(set, call);
  const kept = others.filter(({ retry }) => retry?.keepsKey);
  // A user who is told that a payment failed asks again in a new request, so its key outlasts this one.
  const isPayment = call.minor !== null && call.action !== null;
  if (repeatsKey && !isPayment) call.marks = { ...call.marks, generation: call.marks.generation - 1 };
  const keepsKey = repeatsKey && isPayment && kept.length === 0 && !others.some(isOpen) && "refused";
  finish(set, call, { status: "no_effect", keepsKey });
  if (keyIsUnused) {
    // Tries are counted in case the provider is repeating a stored refusal, and this was none.
    for (const row of kept) set.change(LIVE, row, { retry: { ...triesOf(row), tries: triesOf(row).tries - 1 } });
  } else if (!repeatsKey) dropKeptKey(set, call);
}

/** Records what the tool's own process reports, however late. Only `done` overrules what a person said meanwhile. */
export function settle(set: WorkingSet, settlement: Settlement, result: string | null): void {
  const { lease, outcome } = settlement;
  const call = leasedCall(set.get(LIVE_BY_ID, lease.callId), lease);
  if (call.effect === "read") {
    set.remove(LIVE, call);
    return;
  }
  call.token_digest = null;
  if (outcome === "done") {
    finishTries(set, call, { status: "done", result: result === null ? null : nextRecord(set) });
  } else if (!isOpen(call)) {
    keepIfNeeded(set, call);
  } else if (outcome === "no_effect") {
    endWithNoEffect(set, call, settlement);
  } else {
    // Nothing waits for a person here, so a reservation would be kept for ever.
    if (call.effect !== "once" && call.minor === null) spend(set, call.draws);
    set.change(LIVE, call, { status: "unknown", lease_until: set.now });
  }
  appendRecord(set, "settled", call, Object.assign(about(call), { outcome, result }));
}

/** A live process renews the lease of a tool that hangs, so such a call never becomes unknown by itself. */
function isOverdue({ id, lease_ms }: LiveRow, now: number): boolean {
  const age = now - timeOfId(id);
  return age >= lease_ms || age < -CLOCK_SLACK_MS;
}

/** Records what a person found out about a call that is unknown, or has run for longer than a lease. */
export function resolve(set: WorkingSet, id: string, outcome: "done" | "no_effect", operator: string): void {
  const call = set.get(LIVE_BY_ID, id);
  const status = call ? statusOf(call, set.now) : (set.get(CLAIM_BY_ID, id)?.status ?? "removed");
  if (!call || !(status === "unknown" || (status === "running" && isOverdue(call, set.now)))) {
    const rule = "Only a call that is unknown, or has run for longer than its lease, can be resolved.";
    throw new LedgerError("wrong_state", `Call ${id} is ${status}. ${rule}`);
  }
  finishTries(set, call, { status: outcome, resolved_by: operator });
  dropKeptKey(set, call);
  appendRecord(set, "resolved", call, Object.assign(about(call), { outcome, operator }));
}

/**
 * Records what a provider said of an unknown call, and gives the outcome if it is believed. A provider that shows
 * nothing may be late, so that counts only once the delay has passed since the last try under the key ended.
 */
export function reconcile(set: WorkingSet, { callId, answer, askedAt, how }: ProviderReport): ProviderReport["answer"] {
  const call = set.get(LIVE_BY_ID, callId);
  if (!call || statusOf(call, set.now) !== "unknown") return undefined;
  const isRecent = ({ lease_until }: LiveRow): boolean => lease_until + how.afterMs > askedAt;
  const isEarly = answer === "no_effect" && [call, ...otherTries(set, call).filter(isOpen)].some(isRecent);
  const outcome = isEarly ? undefined : answer;
  const operator = label(`lookups.${how.lookup}`);
  if (outcome) finishTries(set, call, { status: outcome, resolved_by: operator, keepsKey: outcome === "no_effect" });
  const message = `The lookup answered ${answer ?? "nothing"}${isEarly ? ", too soon to be believed" : ""}.`;
  appendRecord(
    set,
    "reconciled",
    call,
    Object.assign(about(call), {
      outcome: outcome ?? "unknown",
      operator,
      message,
      result: JSON.stringify(answer ?? null),
    }),
  );
  return outcome;
}

/** Extends a lease. One that had run out lives again, since its holder has proved to be alive. */
export function renew(set: WorkingSet, lease: Lease, leaseMs: number): void {
  const call = leasedCall(set.get(LIVE_BY_ID, lease.callId), lease);
  if (call.status === "running") set.change(LIVE, call, { lease_until: set.now + leaseMs });
}
