import type { Grants } from "../../approval/grant.js";
import { actsFor } from "../../approval/operator.js";
import { LedgerError } from "../contract.js";
import { endGrant, grantOf, grantsLike } from "../rules/grant.js";
import { tenantLock } from "../storage/batcher.js";
import type { Cell } from "../storage/columns.js";
import { GRANT_BY_ID } from "../storage/lookups.js";
import type { Statement, Store } from "../storage/store.js";
import { GRANTS, type GrantRow } from "../storage/tables.js";
import { CLOCK_SLACK_MS } from "../storage/text.js";
import { CHECK } from "./inputs.js";
import { type Access, conditions, limitOf, operatorOf } from "./query.js";

// For a call that could match more, it is as quick to read all that the principal has.
const MAX_SOUGHT = 256;
// One that was made under a fast clock ends when the clock is put right.
const IS_NOT_AHEAD = `created_at - ${CLOCK_SLACK_MS} <= ?`;

async function select(store: Store, { sql, params }: Statement, limit: number): Promise<GrantRow[]> {
  const rows = await store.read<Record<string, Cell>>(
    `SELECT ${GRANTS.names} FROM scopegate_grants WHERE ${sql} ORDER BY id DESC LIMIT ?`,
    [...params, limit],
  );
  return rows.map((row) => GRANTS.read(row));
}

/** The keys of the grants that a principal has now, in a conversation or in all of them. */
export async function grantKeys(
  store: Store,
  whose: { tenant: string; principal: string; conversationId: string | undefined },
  sought: readonly string[],
): Promise<Set<string>> {
  const { sql, params } = conditions({
    "tenant = ?": whose.tenant,
    "principal = ?": whose.principal,
    "grant_key IN (?)": sought.length <= MAX_SOUGHT ? sought : undefined,
    // Without the sign, SQLite takes the index on the expiry and reads all of the principal's grants.
    [`+expires_at > ? AND ${IS_NOT_AHEAD}`]: await store.now(),
    "conversation_id IS NULL OR conversation_id = ?": whose.conversationId ?? "",
  });
  const rows = await store.read<{ grant_key: string }>(`SELECT grant_key FROM scopegate_grants WHERE ${sql}`, params);
  return new Set(rows.map((row) => row.grant_key));
}

/** Lists and revokes remembered approvals. */
export function grantsOf({ store, batcher }: Access): Grants {
  return {
    async list(filter = {}) {
      CHECK.grantList(filter);
      const { tenant, tenants, principal, limit } = filter;
      const where = conditions({
        "tenant = ?": tenant,
        "tenant IN (?)": tenants,
        "principal = ?": principal,
        [`expires_at > ? AND ${IS_NOT_AHEAD}`]: await store.now(),
      });
      return (await select(store, where, limitOf(limit))).map(grantOf);
    },
    async revoke(id, answer) {
      CHECK.revoke(answer);
      const operator = operatorOf(answer);
      const notFound = new LedgerError("not_found", "There is no grant with this id in force.");
      const [stored] = await select(store, conditions({ "id = ?": String(id) }), 1);
      if (!stored || !actsFor(operator, stored.tenant)) throw notFound;
      return batcher.run({
        lock: tenantLock(stored.tenant),
        need: (needs) => needs.add(GRANT_BY_ID, stored.id),
        apply(set) {
          const row = set.get(GRANT_BY_ID, stored.id);
          if (!row || row.expires_at <= set.now) throw notFound;
          for (const alike of grantsLike(set, row)) endGrant(set, alike, operator.id);
          return grantOf({ ...row, expires_at: set.now });
        },
      });
    },
  };
}
