import { refusal } from "../../decision/decision.js";
import { FOREVER_MS } from "../../money/window.js";
import { IDENTITY_ADVICE, lacksIdentity } from "../../policy/identity.js";
import type { GatedCall } from "../call.js";
import type { CallKeys } from "../keys.js";
import {
  CLAIMS_IN,
  CLAIMS_ON,
  LAPSED_PAYMENTS,
  LIVE_IN,
  LIVE_ON,
  MAX_CLAIMS_LOADED,
  type Needs,
  RECENT_CLAIMS_IN,
  UNPAID_IN,
} from "../storage/lookups.js";
import type { ClaimRow, HoldRow, LiveRow } from "../storage/tables.js";
import { CLOCK_SLACK_MS } from "../storage/text.js";
import type { WorkingSet } from "../storage/working-set.js";
import { hasArguments, hasEffect, sharesItem } from "./likeness.js";
import { isOpen, statusOf, triesOf } from "./live-call.js";
import { type Cause, sameMoney } from "./verdict.js";
import { withAwaited } from "./waiting.js";

/** How often one idempotency key is tried under `retry_within` before a person is asked. */
export const MAX_TRIES = 10;
/** How long another request may be sending a failed batch's items again. Later, they may be next week's. */
const REGROUPING_MS = 24 * 3_600_000;

/** What earlier calls mean for a new one. */
export interface History {
  replay?: ClaimRow;
  denial?: Cause;
  reasons: Cause[];
  /** How many idempotency keys this request has used for the effect. */
  generation: number;
  /** Claims that were loaded and can never matter again. */
  past: ClaimRow[];
  /** The unknown calls that this one could repeat. */
  open: LiveRow[];
  /** Those of them that other requests made, and that this request does not wait for yet. */
  toAwait: LiveRow[];
  /** The unknown calls that are reasons to hold it. */
  unknown: LiveRow[];
  /** The earlier try whose key this one gets, so that a provider can tell a repeat. */
  twin?: LiveRow;
}

const NO_HISTORY: History = { reasons: [], generation: 0, past: [], open: [], toAwait: [], unknown: [] };

const STILL_RUNNING = refusal(
  "deny",
  "still_running",
  "The same action is still running. Wait for its result; do not change the arguments to start it again.",
);
const CHANGED_REPEAT = refusal(
  "hold",
  "changed_repeat",
  "This action was already done in this request, with other wording. Doing it again needs a person's approval.",
);
const OVERLAPPING_BATCH = refusal(
  "hold",
  "changed_repeat",
  "Part of this batch was already done in this request. Leave those items out; doing them again needs a person's approval.",
);
const REGROUPED_BATCH = refusal(
  "hold",
  "changed_repeat",
  "Part of this batch was in one that failed, and may have arrived all the same. Send that batch again unchanged, which is safe. " +
    "Sending its items in another needs a person's approval.",
);
export const RECENT_REPEAT = refusal(
  "hold",
  "recent_repeat",
  "This action was already carried out a short while ago. Doing it again needs a person's approval.",
);
const UNKNOWN = refusal(
  "hold",
  "outcome_unknown",
  "An earlier try at this action may or may not have worked. A person must check; do not try it another way.",
);
const UNKNOWN_PAYMENT = refusal(
  "hold",
  "outcome_unknown",
  "An earlier payment with this tool may or may not have gone through. A person must check before another is made.",
);

/** Whether a hold asks a person to repeat an unknown call, as opposed to making another one after it. */
export function asksToRepeat({ reasons }: HoldRow): boolean {
  return reasons.some(({ decision }) => decision.message === UNKNOWN.message);
}

function requestSpan({ repeatWindowMs }: GatedCall): number {
  return Math.min(Math.ceil(repeatWindowMs ?? FOREVER_MS), FOREVER_MS);
}

/** Asks for what `historyOf` reads. */
export function needHistory(needs: Needs, call: GatedCall, keys: CallKeys): void {
  const { kind, itemsOf, untextedName } = keys.described;
  if (kind === "read") return;
  if (itemsOf) needs.add(CLAIMS_IN, keys.scope);
  else needs.add(CLAIMS_ON, keys.scope, keys.naming, keys.effect);
  if (call.denial) return;
  if (itemsOf) needs.add(LIVE_IN, keys.action);
  else needs.add(LIVE_ON, keys.action, keys.naming, keys.effect);
  needs.add(LAPSED_PAYMENTS, keys.scope, requestSpan(call));
  if (untextedName !== undefined) needs.add(UNPAID_IN, keys.scope, requestSpan(call));
}

/** The claims that could bear on a call, and some that are too old to. Each call that runs lets go of those. */
function claimsFor(set: WorkingSet, call: GatedCall, { described, scope, naming, effect }: CallKeys): ClaimRow[] {
  const loaded = described.itemsOf ? set.ask(CLAIMS_IN, scope) : set.ask(CLAIMS_ON, scope, naming, effect);
  if (loaded.length >= MAX_CLAIMS_LOADED) set.find(RECENT_CLAIMS_IN, scope, requestSpan(call));
  return described.itemsOf ? set.find(CLAIMS_IN, scope) : set.find(CLAIMS_ON, scope, naming, effect);
}

function isInRequest(set: WorkingSet, call: GatedCall, keys: CallKeys, row: LiveRow): boolean {
  return row.scope === keys.scope && row.lease_until + requestSpan(call) > set.now;
}

/** The running and unknown calls that this one could repeat, of those that have its effect or one of its items. */
function couldRepeat(set: WorkingSet, call: GatedCall, keys: CallKeys, related: LiveRow[]): LiveRow[] {
  const open = related.filter((row) => {
    if (!isOpen(row)) return false;
    if (row.minor !== null || call.rule?.money || statusOf(row, set.now) === "running") return true;
    // Without money, other text in another request is other work.
    return isInRequest(set, call, keys, row) || hasArguments(set, keys, row);
  });
  const { untexted } = keys;
  if (untexted === undefined) return open;
  const isReworded = (row: LiveRow): boolean =>
    row.action !== null && statusOf(row, set.now) === "unknown" && (row.marks.untexted ?? row.effect_key) === untexted;
  return [...new Set([...set.find(UNPAID_IN, keys.scope, requestSpan(call)).filter(isReworded), ...open])];
}

function mayRetry(set: WorkingSet, call: GatedCall, keys: CallKeys, twin: LiveRow): boolean {
  const { keyedAt, tries } = triesOf(twin);
  const age = set.now - keyedAt;
  const isInTime = age > -CLOCK_SLACK_MS && age < (call.rule?.retryWithinMs ?? -Infinity);
  // The policy under which it was first tried may have promised nothing, so a renamed one is left to a person.
  return isInTime && tries < MAX_TRIES && twin.effect_key === keys.effect;
}

function repeatOf(call: GatedCall, keys: CallKeys, done: ClaimRow): Cause {
  const earlierCall = done.id;
  if (done.request_id !== call.subject.request_id) return { decision: RECENT_REPEAT, earlierCall };
  if (keys.items && !keys.isEffect(done.effect_key)) return { decision: OVERLAPPING_BATCH, earlierCall };
  return {
    decision: CHANGED_REPEAT,
    earlierCall,
    advice: call.rule && lacksIdentity(call.rule) ? IDENTITY_ADVICE : undefined,
  };
}

/** The idempotency table. Only `once` calls are found, so a `repeatable` one meets those from before an edit at most. */
export function historyOf(set: WorkingSet, call: GatedCall, keys: CallKeys): History {
  if (keys.described.kind === "read") return NO_HISTORY;
  const isBatch = keys.described.itemsOf !== undefined;
  const isOwn = (claim: ClaimRow): boolean => claim.request_id === call.subject.request_id;
  const inRequest = (claim: ClaimRow): boolean => isOwn(claim) || claim.settled_at + requestSpan(call) > set.now;
  const isRelated = (earlier: LiveRow | ClaimRow): boolean =>
    hasEffect(set, call, keys, earlier) || sharesItem(set, call, keys, earlier);

  const stored = claimsFor(set, call, keys);
  const finished = withAwaited(set, stored).filter(
    (claim) => keys.isEffect(claim.effect_key) || (inRequest(claim) && isRelated(claim)),
  );
  const done = finished.filter((claim) => claim.status === "done" && inRequest(claim));
  const replay = done.find((claim) => isOwn(claim) && keys.hasSameArguments(claim.marks));
  // A bound may deny a call only because an earlier try at it has worked.
  if (replay || (call.denial && call.turns.size === 0)) return { ...NO_HISTORY, replay };

  const live = isBatch ? set.find(LIVE_IN, keys.action) : set.find(LIVE_ON, keys.action, keys.naming, keys.effect);
  const lapsed = set.find(LAPSED_PAYMENTS, keys.scope, requestSpan(call));
  if (stored.length + live.length + lapsed.length === 0 && keys.described.untextedName === undefined) return NO_HISTORY;

  const related = live.filter(isRelated);
  const open = couldRepeat(set, call, keys, related);
  if (open.some((row) => statusOf(row, set.now) === "running")) {
    return { ...NO_HISTORY, denial: { decision: STILL_RUNNING } };
  }

  const generation = [...finished, ...open.filter(({ scope }) => scope === keys.scope)].reduce(
    (next, { marks }) => Math.max(next, marks.generation + 1),
    0,
  );
  const isSpent = (claim: ClaimRow): boolean => claim.status === "no_effect" && keys.isEffect(claim.effect_key);
  const past = stored.filter((claim) => !inRequest(claim) || isSpent(claim));
  const toAwait = open.filter(
    ({ id, scope }) => scope !== keys.scope && !stored.some(({ marks }) => marks.awaits === id),
  );
  const repeated = done.at(-1);
  const repeats = repeated ? [repeatOf(call, keys, done.findLast(isOwn) ?? repeated)] : [];
  const isTwin = (row: LiveRow): boolean => keys.hasSameArguments(row.marks) && sameMoney(row, call.subject);
  const unknownTwin = open.findLast(isTwin);
  if (unknownTwin && mayRetry(set, call, keys, unknownTwin)) {
    // A call done since the first try went under another key, so the provider would not take this one for a repeat.
    const isOvertaken = repeated !== undefined && repeated.id > triesOf(unknownTwin).firstCall;
    return { reasons: isOvertaken ? repeats : [], generation, past, open, toAwait, unknown: [], twin: unknownTwin };
  }

  const payments = lapsed.filter(
    (row) => row.effect !== "read" && !keys.isEffect(row.effect_key) && !open.includes(row),
  );
  const lastOf = (rows: LiveRow[], decision: Cause["decision"]): Cause[] =>
    rows.slice(-1).map(({ id }) => ({ decision, earlierCall: id }));
  // Only the same batch gets the kept key, without which the provider cannot tell a repeat.
  const regrouped = related.filter(
    (row) =>
      isBatch &&
      row.retry?.keepsKey === "refused" &&
      !keys.isEffect(row.effect_key) &&
      (isInRequest(set, call, keys, row) || row.lease_until + REGROUPING_MS > set.now),
  );
  const reasons = lastOf(open, UNKNOWN).concat(
    repeats,
    lastOf(regrouped, REGROUPED_BATCH),
    lastOf(payments, UNKNOWN_PAYMENT),
  );
  const kept = related.findLast((row) => row.retry?.keepsKey && (keys.isEffect(row.effect_key) || isTwin(row)));
  // The provider may be repeating a refusal that it has stored under the key, so the key is not kept for ever.
  const twin = unknownTwin ?? (kept && triesOf(kept).tries < MAX_TRIES ? kept : undefined);
  return { reasons, generation, past, open, toAwait, unknown: open.concat(payments), twin };
}
