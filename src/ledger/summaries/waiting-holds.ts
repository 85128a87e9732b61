import { holdTexts } from "../operator/hold-text.js";
import { composed, conditions, verbatim } from "../operator/query.js";
import type { QueueSummaries } from "../operator/queue-page.js";
import { joinedText, plainText } from "../operator/text-search.js";
import { type Batcher, tenantLock } from "../storage/batcher.js";
import { pointedSql, pointsTo } from "../storage/record-pointer.js";
import type { Dialect, Statement, Store } from "../storage/store.js";
import { HOLD_SUMMARIES } from "../storage/summary-tables.js";

/** Holds that are summarized in one step. Fewer are searched quickly as they are, so a short queue gets no summaries. */
export const STEP_HOLDS = 64;
/** A step keeps its tenants' calls waiting, so a hold with more text than this is left as it is. */
export const MAX_HOLD_BYTES = 16_384;
/** PostgreSQL cannot index a name that is much longer. */
const MAX_TENANT_BYTES = 2048;

const WAITING = "FROM scopegate_holds h WHERE status = 'pending'";

/** Where a search finds the summaries of waiting holds. */
export const WAITING_HOLDS: QueueSummaries = {
  from: `${HOLD_SUMMARIES.name} h`,
  lacking: `SELECT id ${WAITING} EXCEPT SELECT id FROM ${HOLD_SUMMARIES.name} ORDER BY id`,
};

/** The database makes each summary from the hold as it then stands, so none can be out of date. */
function summarizing(dialect: Dialect, ids: string[]): Statement {
  const made: Record<string, string> = {
    log_id: pointedSql(dialect, "h.record", "id"),
    words: plainText(dialect, joinedText(holdTexts(dialect))),
  };
  const select = `SELECT ${HOLD_SUMMARIES.names.map((name) => made[name] ?? name)} ${WAITING}`;
  return composed`${verbatim(HOLD_SUMMARIES.insertSql(select))} AND ${conditions({ "id IN (?)": ids })} ON CONFLICT DO NOTHING`;
}

/** Summarizes the waiting holds that have no summary, oldest first. */
export async function summarizeHolds(store: Store, batcher: Batcher, pause?: () => Promise<void>): Promise<void> {
  // Through `argumentsSql`, SQLite would load each text to measure it.
  const logged = `(SELECT octet_length(l.args) FROM scopegate_log l WHERE ${pointsTo(store.dialect, "h.record")})`;
  const lacking = await store.read<{ id: string; tenant: string }>(
    `SELECT id, tenant FROM scopegate_holds h WHERE id IN (${WAITING_HOLDS.lacking}) AND octet_length(tenant) <= ${MAX_TENANT_BYTES}
     AND coalesce(octet_length(h.args), ${logged}, 0) + coalesce(octet_length(evidence), 0) <= ${MAX_HOLD_BYTES} ORDER BY id`,
  );
  for (let end = STEP_HOLDS; end <= lacking.length; end += STEP_HOLDS) {
    await pause?.();
    const holds = lacking.slice(end - STEP_HOLDS, end);
    // Under its tenant's lock, nobody answers a hold between its reading and its summary.
    const steps = [...new Set(holds.map(({ tenant }) => tenant))].map((tenant) => {
      const ids = holds.filter((hold) => hold.tenant === tenant).map(({ id }) => id);
      return batcher.run({
        lock: tenantLock(tenant),
        apply: (set) => set.statements.push(summarizing(store.dialect, ids)),
      });
    });
    await Promise.all(steps);
  }
}
