import { coverText, type Grant } from "../../approval/grant.js";
import type { KeyedOffer } from "../../decision/offer.js";
import type { GatedCall } from "../call.js";
import { GRANTS_OF_HOLD, GRANTS_ON } from "../storage/lookups.js";
import { GRANTS, type GrantRow, type HoldRow } from "../storage/tables.js";
import { newId, storable } from "../storage/text.js";
import type { WorkingSet } from "../storage/working-set.js";
import { appendRecord, NOBODY } from "./chain.js";

/** What the approver of a call's hold may choose to remember, each once. */
export function offersOf({ holds }: GatedCall): KeyedOffer[] | null {
  const offers = holds.flatMap(({ cause }) =>
    cause?.offer ? { ...cause.offer, value: storable(cause.offer.value) } : [],
  );
  return offers.length > 0 ? [...new Map(offers.map((offer) => [offer.key, offer])).values()] : null;
}

/** A grant as operators see it. */
export function grantOf(row: GrantRow): Grant {
  const { id, tenant, principal, tool, value, path } = row;
  return {
    ...{ id, tenant, principal, tool, by: row.covers, value, path },
    conversationId: row.conversation_id,
    holdId: row.hold_id,
    approvedBy: row.approved_by,
    createdAt: row.created_at,
    expiresAt: row.expires_at,
  };
}

/**
 * Logs that a grant began or was ended, in the conversation of the `answered` hold if an answer did it. What it covers
 * is a payload, which retention erases.
 */
function logGrant(
  set: WorkingSet,
  kind: "granted" | "revoked",
  row: GrantRow,
  operator: string,
  answered?: HoldRow,
): void {
  const { id, tenant, principal, tool, by, value, expiresAt } = grantOf(row);
  appendRecord(
    set,
    kind,
    { ...NOBODY, tenant, principal, tool, request_id: answered?.request_id ?? null },
    {
      hold_id: row.hold_id,
      operator,
      conversation_id: (answered ?? row).conversation_id,
      path: row.path,
      message: `${kind === "granted" ? "Remembered an approval as" : "Revoked"} ${id}.`,
      args: JSON.stringify({ covers: coverText({ by, value }), until: new Date(expiresAt).toISOString() }),
    },
  );
}

/** The stored grants that allow just what this one does. */
export function grantsLike(set: WorkingSet, { tenant, principal, grant_key, conversation_id }: GrantRow): GrantRow[] {
  const isAlike = (row: GrantRow): boolean => row.tenant === tenant && row.conversation_id === conversation_id;
  return set.find(GRANTS_ON, principal, grant_key).filter(isAlike);
}

/** Ends a grant now. */
export function endGrant(set: WorkingSet, row: GrantRow, operator: string, answered?: HoldRow): void {
  set.remove(GRANTS, row);
  if (row.expires_at > set.now) logGrant(set, "revoked", { ...row, expires_at: set.now }, operator, answered);
}

/** Ends what an approval granted, when that approval is taken back. */
export function revokeGrantsOf(set: WorkingSet, hold: HoldRow, operator: string): void {
  for (const row of set.find(GRANTS_OF_HOLD, hold.id)) endGrant(set, row, operator, hold);
}

/** Takes up the offers of a hold that has just been approved, if every one of its approvers chose to. */
export function grantOffers(set: WorkingSet, hold: HoldRow): void {
  const answers = hold.answers ?? [];
  if (hold.status !== "approved" || !answers.every(({ remember }) => remember)) return;
  for (const { key, by, value, path, inConversation, forMs } of hold.offers ?? []) {
    const row: GrantRow = {
      id: newId("grant", set.now),
      ...{ tenant: hold.tenant, principal: hold.principal, tool: hold.tool },
      ...{ grant_key: key, covers: by, value, path },
      conversation_id: inConversation ? hold.conversation_id : null,
      hold_id: hold.id,
      approved_by: answers.map((answer) => answer.by),
      created_at: set.now,
      expires_at: set.now + Math.ceil(forMs),
    };
    // One in force at a time, so that revoking it is enough.
    for (const earlier of grantsLike(set, row)) endGrant(set, earlier, hold.answered_by ?? "", hold);
    set.add(GRANTS, row);
    logGrant(set, "granted", row, hold.answered_by ?? "", hold);
  }
}
