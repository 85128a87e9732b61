import type { HoldAnswer } from "../../approval/answer.js";
import { ANY_OPERATOR, stillNeeded } from "../../approval/quorum.js";
import { refusal } from "../../decision/decision.js";
import type { GatedCall } from "../call.js";
import type { CallKeys } from "../keys.js";
import { HOLDS_ON, type Needs, PENDING_HOLDS } from "../storage/lookups.js";
import { HOLDS, type HoldRow, type Reason } from "../storage/tables.js";
import { CLOCK_SLACK_MS, label, newId } from "../storage/text.js";
import type { WorkingSet } from "../storage/working-set.js";
import type { Room } from "./budget.js";
import { nextRecord, payloadAt } from "./chain.js";
import { offersOf } from "./grant.js";
import { type History, RECENT_REPEAT } from "./idempotency.js";
import { notify } from "./notice.js";
import { type Cause, sameMoney, type Verdict } from "./verdict.js";

const MAX_SCOPES = 64;
const MAX_TOLD_ARGUMENTS = 16_384;

const REJECTED: Cause = {
  decision: refusal(
    "deny",
    "approval_rejected",
    "A person rejected this action. Do not try it again, with these arguments or others. Tell the user.",
  ),
};
const NOT_RESUMABLE: Cause = {
  decision: refusal(
    "deny",
    "hold_not_resumable",
    "This hold has no approval that covers the call: it is unanswered, expired or used, or the amount has changed.",
  ),
};
const TOO_MANY: Cause = {
  decision: refusal(
    "deny",
    "too_many_holds",
    "This call needs a person's approval, and too many are waiting already. Try again once they are answered.",
  ),
  at: ["holds", "max_pending"],
};

function secretCopied(path: string): Cause {
  const fault = "repeats a secret that this or an earlier call carried, so it cannot be shown to an approver";
  const advice = "Leave the secret out of it and try again. If the call needs that value, tell the user.";
  return { decision: refusal("deny", "invalid_value", `${path} ${fault}. ${advice}`, path) };
}
const APPROVED_AS_WRITTEN = refusal(
  "deny",
  "approved_as_written",
  "A person approved this action as it was first worded, and this call words it differently. " +
    "Send exactly the approved arguments.",
);
const OTHER_ARGUMENTS =
  "This action already waits for a person, with other arguments. An approval will cover only those, " +
  "so repeat the first call exactly once it is approved.";

/** A hold's status at a time. One that was made or approved under a fast clock ends when the clock is put right. */
export function holdStatus({ status, expires_at, created_at, answered_at }: HoldRow, now: number): HoldRow["status"] {
  const isAhead = (answered_at ?? created_at) > now + CLOCK_SLACK_MS;
  return isOpen(status) && (expires_at <= now || isAhead) ? "expired" : status;
}

function isOpen(status: HoldRow["status"]): boolean {
  return status === "pending" || status === "approved";
}

/** Every answer to a hold. Schema 1 kept only the last. */
export function answersOf({ answers, status, answered_by, answered_at }: HoldRow, note: string | null): HoldAnswer[] {
  if (answers) return answers.map((given) => (given.answer === "rejected" ? { ...given, note } : given));
  if (answered_by === null || answered_at === null) return [];
  return [{ answer: status === "rejected" ? status : "approved", by: answered_by, roles: [], at: answered_at, note }];
}

/** The note in the payload of a rejection's log record. */
export function noteIn(payload: string | null | undefined): string | null {
  return payload ? (JSON.parse(payload) as { note: string }).note : null;
}

/** Asks for what `holdsOn` reads. */
export function needHolds(needs: Needs, keys: CallKeys): void {
  for (const subject of keys.holdSubjects) needs.add(HOLDS_ON, subject);
}

/** The holds that bear on an effect, oldest first. */
export function holdsOn(set: WorkingSet, keys: CallKeys): HoldRow[] {
  const [subject, former] = keys.holdSubjects;
  const holds = set.find(HOLDS_ON, subject);
  return former === undefined ? holds : set.find(HOLDS_ON, former).concat(holds);
}

/** Whether the call's request has met this hold. Calls with no request id count as one request for a while. */
function hasMet(hold: HoldRow, call: GatedCall, { scope }: CallKeys, now: number): boolean {
  const windowMs = call.repeatWindowMs ?? (call.subject.request_id === null ? hold.approval_valid_ms : Infinity);
  return hold.scopes.includes(scope) && (hold.answered_at ?? hold.created_at) + windowMs > now;
}

function covers(hold: HoldRow, reasons: Reason[]): boolean {
  const nameOf = ({ decision, earlierCall }: Reason): string => `${decision.code} ${earlierCall} ${decision.path}`;
  const covered = new Set(hold.reasons.map(nameOf));
  return reasons.every((reason) => covered.has(nameOf(reason)));
}

/** The denial for an effect that a person rejected in this request. */
export function rejection(set: WorkingSet, call: GatedCall, keys: CallKeys, holds: HoldRow[]): Cause | undefined {
  const sticks = (hold: HoldRow): boolean =>
    hold.status === "rejected" && (hold.id === call.resumes || hasMet(hold, call, keys, set.now));
  const rejected = holds.findLast(sticks);
  const note = rejected && noteIn(payloadAt(set, rejected.note)?.result);
  return note ? { ...REJECTED, told: `Their note: ${note}` } : rejected && REJECTED;
}

/** The model may have lost the first wording. Another conversation is not shown it, since an outsider may have chosen it. */
function asFirstWorded(set: WorkingSet, call: GatedCall, hold: HoldRow): Cause {
  const args = hold.conversation_id === call.conversationId ? payloadAt(set, hold.record)?.args : undefined;
  const told =
    args && args.length <= MAX_TOLD_ARGUMENTS ? `They are: ${args}` : "If you do not have them, tell the user.";
  return { decision: APPROVED_AS_WRITTEN, told };
}

function pendingCount(set: WorkingSet, owner: string): number {
  return (set.ask(PENDING_HOLDS, owner)[0]?.count ?? 0) + (set.pendingChanges.get(owner) ?? 0);
}

function countPending(set: WorkingSet, owner: string, change: number): void {
  set.pendingChanges.set(owner, (set.pendingChanges.get(owner) ?? 0) + change);
}

/** For a call that nothing else denies, finds the approval that lets it run, or the hold that it must wait for. */
export function holdVerdict(
  set: WorkingSet,
  call: GatedCall,
  keys: CallKeys,
  { holds, history, room, allowed }: { holds: HoldRow[]; history: History; room: Room; allowed: Cause },
): Verdict {
  const isPlain = holds.length + history.reasons.length + call.holds.length + room.reasons.length === 0;
  if (isPlain && call.resumes === undefined) return { kind: "run", cause: allowed, approval: undefined, history, room };

  const having = (status: HoldRow["status"]): HoldRow[] => holds.filter((hold) => holdStatus(hold, set.now) === status);
  const isExact = (hold: HoldRow): boolean => keys.isArgsDigest(hold.args_digest) && sameMoney(hold, call.subject);

  const reasons = history.reasons.concat(call.holds, room.reasons);
  const spent = having("used").findLast((hold) => hasMet(hold, call, keys, set.now));
  if (spent?.used_by) reasons.push({ decision: RECENT_REPEAT, earlierCall: spent.used_by });

  const approved = having("approved").filter((hold) => isExact(hold) && (call.resumes ?? hold.id) === hold.id);
  if (call.resumes !== undefined && approved.length === 0) return { kind: "deny", cause: NOT_RESUMABLE };
  // A reload may ask for more approvers than the hold had.
  const hasApprovers = (hold: HoldRow): boolean => stillNeeded(call.approval, answersOf(hold, null)).length === 0;
  const approval = approved.find((hold) => covers(hold, reasons) && hasApprovers(hold));
  const [cause] = reasons;
  if (approval || !cause) return { kind: "run", cause: allowed, approval, history, room };
  // The mask would keep part of the call from the approver, and the model chooses which part.
  if (call.secretCopyAt) return { kind: "deny", cause: secretCopied(call.secretCopyAt) };

  // A hold of schema 1 has no gist, and by default an effect's name is its gist.
  const isReworded = (hold: HoldRow): boolean =>
    !keys.isArgsDigest(hold.args_digest) &&
    sameMoney(hold, call.subject) &&
    (hold.gist === null ? !call.rule?.identity : hold.gist === keys.gist);
  const original = approved.length === 0 ? having("approved").findLast(isReworded) : undefined;
  if (original) return { kind: "deny", cause: asFirstWorded(set, call, original) };

  const [pending] = having("pending");
  const asksEnough = pending && JSON.stringify(pending.approval ?? ANY_OPERATOR) === JSON.stringify(call.approval);
  if (pending && isExact(pending) && covers(pending, reasons) && asksEnough)
    return { kind: "wait", cause, hold: pending };
  // Nothing withdraws what a person may be reading, but a later request that has changed its mind about a value.
  if (
    pending &&
    !keys.isArgsDigest(pending.args_digest) &&
    (isReworded(pending) || hasMet(pending, call, keys, set.now))
  ) {
    const decision = { ...cause.decision, message: OTHER_ARGUMENTS };
    return { kind: "wait", cause: { ...cause, decision }, hold: pending };
  }
  if (!pending && !call.subject.observed && pendingCount(set, keys.owner) >= call.policy.holds.maxPending) {
    return { kind: "deny", cause: TOO_MANY };
  }
  const stale = holds.filter((hold) => isOpen(hold.status) && holdStatus(hold, set.now) === "expired");
  return { kind: "ask", cause, reasons, replaces: [...stale, ...approved, ...(pending ? [pending] : [])] };
}

/** Changes the status of a hold that is pending or approved, and takes it out of the lookups that it has left. */
export function moveHold(set: WorkingSet, hold: HoldRow, status: HoldRow["status"], change?: Partial<HoldRow>): void {
  if (hold.pending_owner !== null && holdStatus(hold, set.now) === "pending") countPending(set, hold.pending_owner, -1);
  if (status === "expired") notify(set, "hold.expired", hold.id);
  set.change(HOLDS, hold, {
    status,
    pending_owner: null,
    subject: status === "approved" || status === "rejected" ? hold.subject : null,
    awaited_call: status === "approved" ? hold.awaited_call : null,
    expires_at: status === "expired" ? Math.min(hold.expires_at, set.now) : hold.expires_at,
    ...change,
  });
}

/** Makes a hold, in place of those that no longer describe the call. The next record must be its decision. */
export function openHold(
  set: WorkingSet,
  call: GatedCall,
  keys: CallKeys,
  { reasons, replaces }: Verdict & { kind: "ask" },
): string {
  const { observed: _, ...whose } = call.subject;
  const settings = call.policy.holds;
  const { owner } = keys;
  for (const hold of replaces) moveHold(set, hold, "expired");
  const id = newId("hold", set.now);
  countPending(set, owner, 1);
  set.add(HOLDS, {
    id,
    ...whose,
    status: "pending",
    subject: keys.holdSubjects[0],
    pending_owner: owner,
    awaited_call: reasons.find(({ decision }) => decision.code === "outcome_unknown")?.earlierCall ?? null,
    earlier_call: reasons.find(({ earlierCall }) => earlierCall)?.earlierCall ?? null,
    used_by: null,
    scopes: [keys.scope],
    args_digest: keys.argsDigest,
    reasons: reasons.map(({ decision, earlierCall, advice }) => ({
      decision: advice ? { ...decision, message: `${decision.message} ${advice}` } : decision,
      earlierCall,
    })),
    has_secrets: Number(call.hasSecrets),
    self_approval: Number(settings.selfApproval),
    approval_valid_ms: Math.ceil(settings.approvalValidMs),
    created_at: set.now,
    expires_at: set.now + Math.ceil(settings.expiresAfterMs),
    answered_by: null,
    answered_at: null,
    record: nextRecord(set),
    conversation_id: call.conversationId,
    agents: call.agents,
    effect_key: keys.holdSubjects[0],
    gist: keys.gist,
    approval: call.approval,
    answers: null,
    note: null,
    tool_calls: call.toolCallId === undefined ? null : [label(call.toolCallId)],
    links: null,
    offers: offersOf(call),
  });
  notify(set, "hold.created", id);
  return id;
}

/** Notes that one more request waits for a hold, so that a rejection sticks there too. */
export function joinHold(set: WorkingSet, hold: HoldRow, { toolCallId }: GatedCall, { scope }: CallKeys): void {
  const joined = (list: string[], item: string): string[] => [...list.slice(0, MAX_SCOPES - 1), item];
  if (!hold.scopes.includes(scope)) set.change(HOLDS, hold, { scopes: joined(hold.scopes, scope) });
  if (toolCallId === undefined || hold.tool_calls?.includes(label(toolCallId))) return;
  set.change(HOLDS, hold, { tool_calls: joined(hold.tool_calls ?? [], label(toolCallId)) });
}

/** Uses up the approval of a call that now runs. The effect's other holds were asked before it ran, and lapse. */
export function closeHolds(set: WorkingSet, keys: CallKeys, approval: HoldRow | undefined, callId: string): void {
  for (const hold of holdsOn(set, keys)) {
    if (hold !== approval) {
      // Without money, other text is other work, which says nothing of the unknown call that a hold is about.
      const isOtherWork = hold.awaited_call !== null && hold.minor === null && !keys.isArgsDigest(hold.args_digest);
      if (isOpen(hold.status) && !isOtherWork) moveHold(set, hold, "expired");
      continue;
    }
    // If another request that waited for this hold is retried, its approver must see that the action has been done.
    const scopes = keys.described.kind === "once" ? hold.scopes.filter((scope) => scope !== keys.scope) : [];
    moveHold(set, hold, "used", { used_by: callId, subject: scopes.length > 0 ? hold.subject : null, scopes });
  }
}
