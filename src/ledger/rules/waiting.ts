// A request that met another's unknown call is a retry of it. If that call proves to be done, it is done for both.
import type { GatedCall } from "../call.js";
import type { CallKeys } from "../keys.js";
import { CLAIM_BY_ID } from "../storage/lookups.js";
import { CLAIMS, type ClaimRow, type HoldRow, type LiveRow, type Subject } from "../storage/tables.js";
import { newId } from "../storage/text.js";
import type { WorkingSet } from "../storage/working-set.js";

/** A request's claims, with each call that it waited for and that is now done as if it were its own. */
export function withAwaited(set: WorkingSet, claims: ClaimRow[]): ClaimRow[] {
  if (!claims.some(({ marks }) => marks.awaits)) return claims;
  return claims.flatMap((claim) => {
    if (!claim.marks.awaits) return claim;
    const awaited = set.get(CLAIM_BY_ID, claim.marks.awaits);
    return awaited?.status === "done" ? { ...awaited, request_id: claim.request_id } : [];
  });
}

function addNote(
  set: WorkingSet,
  subject: Subject,
  where: Pick<LiveRow, "scope" | "naming" | "effect_key">,
  awaits: string,
): void {
  const { observed, tenant, principal, request_id, tool, currency, minor } = subject;
  set.add(CLAIMS, {
    id: newId("call", set.now),
    observed,
    tenant,
    principal,
    request_id,
    tool,
    currency,
    minor,
    effect: "once",
    naming: where.naming,
    effect_key: where.effect_key,
    marks: { spelling: "", exact: "", identity: null, generation: 0, awaits },
    idempotency_key: "",
    record: null,
    status: "waiting",
    scope: where.scope,
    settled_at: set.now,
    resolved_by: null,
    result: null,
  });
}

/** Notes that a call's request waits for these calls of other requests. */
export function noteWaiting(
  set: WorkingSet,
  { subject }: GatedCall,
  keys: CallKeys,
  awaited: readonly LiveRow[],
): void {
  for (const { id } of awaited)
    addNote(set, subject, { scope: keys.scope, naming: keys.naming, effect_key: keys.effect }, id);
}

/**
 * Tells the other requests that tried under a kept key that a call has now paid under it. Each was told that its try
 * failed, so its next one may be a repeat or a payment of its own. The note keeps the payer's request, so a person is asked.
 */
export function noteKeyPaid(set: WorkingSet, kept: LiveRow, paid: LiveRow): void {
  for (const scope of new Set([kept.scope, ...(kept.retry?.triedIn ?? [])]))
    if (scope !== paid.scope) addNote(set, paid, { ...kept, scope }, paid.id);
}

/** In schema 1, only its hold said that a request waited. */
export function noteWaitingOfSchema1(set: WorkingSet, hold: HoldRow, awaited: LiveRow): void {
  const [scope = awaited.scope] = hold.scopes;
  if (scope !== awaited.scope) addNote(set, { ...hold, observed: 0 }, { ...awaited, scope }, awaited.id);
}
