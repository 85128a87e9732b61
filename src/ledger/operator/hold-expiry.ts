// A hold runs out with no write, so whoever notices it ends it.
import { holdStatus, moveHold } from "../rules/hold.js";
import { tenantLock } from "../storage/batcher.js";
import { HOLD_BY_ID } from "../storage/lookups.js";
import { CLOCK_SLACK_MS, idFloor } from "../storage/text.js";
import { type Access, conditions } from "./query.js";

const HOLDS_AT_ONCE = 200;

/** SQL that is true of a hold `h` whose stored status no longer stands, as `holdStatus` has it. `?` is the time. */
export function hasLapsedSql(status: "pending" | "approved", now: number): string {
  // The id says when it was made, and is in the index.
  const isAhead =
    status === "pending"
      ? `h.id >= '${idFloor("hold", now + CLOCK_SLACK_MS + 1)}'`
      : `h.answered_at > ${now + CLOCK_SLACK_MS}`;
  return `(h.expires_at <= ? OR ${isAhead})`;
}

/** Marks the holds and approvals that have run out as expired, which tells the webhooks. */
export async function expireHolds({ store, batcher }: Access, now: number): Promise<void> {
  for (const status of ["pending", "approved"] as const) {
    const { sql, params } = conditions({ [`h.status = '${status}' AND ${hasLapsedSql(status, now)}`]: now });
    for (let after = "", isFull = true; isFull; ) {
      const due = await store.read<{ id: string; tenant: string }>(
        `SELECT id, tenant FROM scopegate_holds h WHERE ${sql} AND id > ? ORDER BY id LIMIT ${HOLDS_AT_ONCE}`,
        [...params, after],
      );
      const steps = due.map(({ id, tenant }) =>
        batcher.run({
          lock: tenantLock(tenant),
          need: (needs) => needs.add(HOLD_BY_ID, id),
          apply(set) {
            const hold = set.get(HOLD_BY_ID, id);
            if (hold?.status === status && holdStatus(hold, set.now) === "expired") moveHold(set, hold, "expired");
          },
        }),
      );
      await Promise.all(steps);
      [after, isFull] = [due.at(-1)?.id ?? "", due.length === HOLDS_AT_ONCE];
    }
  }
}
