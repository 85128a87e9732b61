import { randomUUID } from "node:crypto";
import { ALLOWED, REPLAYED, refusal } from "../../decision/decision.js";
import type { Admission, CallEvidence, Deferral, Deferred, GatedCall, Patience, UnknownCall } from "../call.js";
import { type CallKeys, tokenDigest } from "../keys.js";
import type { Needs } from "../storage/lookups.js";
import { CLAIMS, LIVE, type LiveRow } from "../storage/tables.js";
import { label, newId, orNull, shortened } from "../storage/text.js";
import type { WorkingSet } from "../storage/working-set.js";
import { needBudgets, ROOM_ENOUGH, reserve, roomFor, spend, watchClock } from "./budget.js";
import { appendRecord, nextRecord, payloadAt } from "./chain.js";
import { decidingRule } from "./deciding-rule.js";
import { keepEvidence } from "./evidence.js";
import { freezeDenial, needFreezes } from "./freeze.js";
import { closeHolds, holdsOn, holdVerdict, joinHold, needHolds, openHold, rejection } from "./hold.js";
import { type History, historyOf, needHistory } from "./idempotency.js";
import { isOpen, triesOf } from "./live-call.js";
import { NOT_ITS_TURN, needTurns, takeTurns, turnOf } from "./turn.js";
import { type Cause, decisionOf, type Verdict } from "./verdict.js";
import { noteWaiting } from "./waiting.js";

const MAX_QUESTIONS_AT_ONCE = 8;

const NO_RULE: Cause = {
  decision: refusal("deny", "internal_error", "No rule decided this call. Trying again will not help."),
};
const RUNS: Cause = { decision: ALLOWED };
const REPLAYS: Cause = { decision: REPLAYED };

/** An admission, with the call that it started. */
export interface Admitted {
  admission: Admission | Deferred;
  live?: LiveRow;
}

/** A call that cannot be decided yet. */
interface Postponed {
  kind: "defer";
  deferral: Deferral;
  toAwait: LiveRow[];
}

/** Asks for what `judge` and `admit` usually read. */
export function needAdmission(needs: Needs, call: GatedCall): void {
  if (!call.keys) return;
  needHistory(needs, call, call.keys);
  if (call.denial) return;
  needHolds(needs, call.keys);
  needBudgets(needs, call);
  needTurns(needs, call.turns.keys());
  if (call.keys.described.kind !== "read") needFreezes(needs);
}

/** The unknown calls that a `reconcile` lookup may know of, and has not been asked about. */
function unasked({ policy }: GatedCall, unknown: LiveRow[], asked: ReadonlySet<string>): UnknownCall[] {
  return [...new Set(unknown)]
    .filter(({ id, tool }) => !asked.has(id) && policy.tools.get(tool)?.cases.some(({ reconcile }) => reconcile))
    .filter(
      (row, index, rows) => rows.findLastIndex((other) => other.idempotency_key === row.idempotency_key) === index,
    )
    .slice(-MAX_QUESTIONS_AT_ONCE)
    .map(({ id, tool, naming, marks, principal, request_id, idempotency_key }) => ({
      id,
      tool,
      naming,
      case: marks.case,
      principal,
      requestId: request_id ?? undefined,
      idempotencyKey: idempotency_key,
    }));
}

/** Decides a call and changes nothing. A replay comes first, and every denial comes before any hold. */
export function judge(set: WorkingSet, call: GatedCall): Verdict;
export function judge(set: WorkingSet, call: GatedCall, patience: Patience | undefined): Verdict | Postponed;
export function judge(set: WorkingSet, call: GatedCall, patience?: Patience): Verdict | Postponed {
  const { keys } = call;
  if (!keys) return { kind: "deny", cause: call.denial ?? NO_RULE };
  const history = historyOf(set, call, keys);
  if (history.replay) return { kind: "replay", cause: REPLAYS, claim: history.replay };
  const early = (keys.described.kind === "read" ? undefined : freezeDenial(set, call)) ?? history.denial;
  if (early) return { kind: "deny", cause: call.turns.size > 0 ? early : (call.denial ?? early) };

  const turn = turnOf(set, call, history.open);
  if (turn.missed !== undefined) {
    if (patience?.waits) return { kind: "defer", deferral: { turn: turn.missed }, toAwait: [] };
    return { kind: "deny", cause: NOT_ITS_TURN };
  }
  if (patience?.asked && history.unknown.length + turn.unknown.length > 0) {
    const unknown = unasked(call, turn.unknown.concat(history.unknown), patience.asked);
    if (unknown.length > 0) return { kind: "defer", deferral: { unknown, at: set.now }, toAwait: history.toAwait };
  }
  if (call.denial) return { kind: "deny", cause: call.denial };

  const holds = holdsOn(set, keys);
  const room = sharesDraws(history) ? ROOM_ENOUGH : roomFor(set, call);
  const denial = rejection(set, call, keys, holds) ?? room.denial;
  if (denial) return { kind: "deny", cause: denial };
  const all = turn.reasons.length > 0 ? { ...history, reasons: history.reasons.concat(turn.reasons) } : history;
  const verdict = holdVerdict(set, call, keys, { holds, history: all, room, allowed: RUNS });
  return history.toAwait.length > 0 ? { ...verdict, toAwait: history.toAwait } : verdict;
}

/** One idempotency key is spent once, so a try under an unknown call's key draws nothing more. */
function sharesDraws({ twin }: History): boolean {
  return twin !== undefined && isOpen(twin) && twin.draws.list.length > 0;
}

/** Counts one more try under an earlier call's key, and gives the count for the new call. */
function countTry(set: WorkingSet, { twin }: History, scope: string): LiveRow["retry"] {
  if (!twin) return null;
  const earlier = triesOf(twin);
  // A try that has no effect leaves no live row, so the one that stays must know of it too.
  const triedIn = earlier.keepsKey ? [...new Set([...(earlier.triedIn ?? []), scope])] : undefined;
  set.change(LIVE, twin, { retry: { ...earlier, tries: earlier.tries + 1, triedIn } });
  return { firstCall: earlier.firstCall, keyedAt: earlier.keyedAt, tries: earlier.tries + 1 };
}

function originOf({ conversationId, agents, conversation, hasSecrets, policy }: GatedCall): LiveRow["origin"] {
  const selfApproval = policy.holds.selfApproval || undefined;
  if (conversationId === null && agents === null && !conversation && !hasSecrets && !selfApproval) return null;
  return {
    conversationId,
    agents,
    conversationKey: orNull(label, conversation?.key),
    hasSecrets: Number(hasSecrets),
    selfApproval,
  };
}

/** Starts a call. The next record must be its decision. */
function start(
  set: WorkingSet,
  call: GatedCall,
  keys: CallKeys,
  { history, room }: Verdict & { kind: "run" },
  leaseMs: number,
): Admitted & { admission: Admission } {
  const { twin, generation } = history;
  const { subject } = call;
  const effect = keys.described.kind;
  const id = newId("call", set.now);
  const token = randomUUID();
  // The new call carries the count of keys on, so claims that can never matter again need not be loaded again.
  for (const claim of history.past) set.change(CLAIMS, claim, { scope: null });
  // A retry has the first try's draws, in case it is the one to spend them, and reserves nothing.
  const draws: LiveRow["draws"] =
    twin && sharesDraws(history)
      ? { state: "freed", list: twin.draws.list }
      : { state: "reserved", list: reserve(set, call, room) };
  const isStored = effect !== "read" || call.remote;
  const live: LiveRow = {
    id,
    observed: subject.observed,
    tenant: subject.tenant,
    principal: subject.principal,
    request_id: subject.request_id,
    tool: subject.tool,
    currency: subject.currency,
    minor: subject.minor,
    effect,
    naming: keys.naming,
    effect_key: keys.effect,
    marks: keys.marks(generation),
    idempotency_key: twin?.idempotency_key ?? keys.idempotencyKey(id, generation),
    record: nextRecord(set),
    status: "running",
    scope: keys.scope,
    action: effect === "once" ? keys.action : null,
    token_digest: isStored ? tokenDigest(token) : null,
    lease_until: set.now + leaseMs,
    lease_ms: leaseMs,
    draws,
    retry: countTry(set, history, keys.scope),
    origin: originOf(call),
  };
  if (effect === "read") spend(set, live.draws);
  if (call.turns.size > 0) {
    live.marks.turns = [...call.turns].flatMap(([id, { isOwn }]) => (isOwn ? id : []));
    takeTurns(set, live);
  }
  if (isStored) set.add(LIVE, live);
  const lease = { callId: id, token };
  return {
    live,
    admission: { status: "admitted", decision: ALLOWED, lease, idempotencyKey: live.idempotency_key, leaseMs },
  };
}

function act(set: WorkingSet, call: GatedCall, verdict: Verdict, leaseMs: number): Admitted & { admission: Admission } {
  const decision = decisionOf(verdict.cause);
  const keys = call.keys as CallKeys;
  if (verdict.kind === "replay") {
    const result = payloadAt(set, verdict.claim.result)?.result ?? undefined;
    return { admission: { status: "replayed", decision, callId: verdict.claim.id, result } };
  }
  if (verdict.kind === "run") {
    const started = start(set, call, keys, verdict, leaseMs);
    closeHolds(set, keys, verdict.approval, (started.live as LiveRow).id);
    return started;
  }
  if (verdict.cause.budget !== undefined) watchClock(set, call);
  if (verdict.kind === "deny" || call.subject.observed) {
    return { admission: { status: "refused", decision, holdIsNew: false } };
  }
  if (verdict.kind === "wait") joinHold(set, verdict.hold, call, keys);
  const holdId = verdict.kind === "wait" ? verdict.hold.id : openHold(set, call, keys, verdict);
  return { admission: { status: "refused", decision: { ...decision, holdId }, holdIsNew: verdict.kind === "ask" } };
}

/** Acts on a verdict: claims the call's effect, reserves its budgets, uses up its approval and logs it. */
export function admit(
  set: WorkingSet,
  call: GatedCall,
  verdict: Verdict | Postponed,
  { leaseMs, evidence }: { leaseMs: number; evidence: CallEvidence | undefined },
): Admitted {
  if (verdict.toAwait?.length) noteWaiting(set, call, call.keys as CallKeys, verdict.toAwait);
  if (verdict.kind === "defer") return { admission: { status: "deferred", deferral: verdict.deferral } };
  const admitted = act(set, call, verdict, leaseMs);
  const { decision } = admitted.admission;
  if (verdict.kind === "ask" && decision.holdId && evidence)
    keepEvidence(set, decision.holdId, call, call.keys as CallKeys, evidence);
  const { at = call.rule?.at } = verdict.cause;
  // A model can be refused any number of times at no cost, so only what runs or is to be approved is kept whole.
  const isKeptWhole = verdict.kind === "run" || verdict.kind === "ask" || call.subject.observed;
  const args = call.args === null || isKeptWhole ? call.args : shortened(call.args);
  appendRecord(set, "decision", call.subject, {
    conversation_id: call.conversationId,
    outcome: decision.outcome,
    stage: decision.stage,
    code: decision.code,
    path: orNull(label, decision.path),
    message: label(verdict.cause.decision.message),
    call_id: verdict.kind === "replay" ? verdict.claim.id : admitted.live?.id,
    hold_id: verdict.kind === "run" ? verdict.approval?.id : decision.holdId,
    policy_digest: call.policy.digest,
    details: {
      rule: at && decidingRule(call.policy, at, verdict.cause),
      agents: call.agents ?? undefined,
      argsCut: args !== call.args || undefined,
    },
    args,
    context: call.context,
  });
  return admitted;
}
