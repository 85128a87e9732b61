import type { HoldStatus } from "../../approval/answer.js";
import type { AnsweredHold, HoldChanges } from "../contract.js";
import { holdStatus } from "../rules/hold.js";
import type { HoldRow } from "../storage/tables.js";
import { type Access, conditions } from "./query.js";

const IDS_AT_ONCE = 500;

/** What a process reads to learn of answers that others took. */
export function holdChangesOf({ store }: Access): HoldChanges {
  return {
    now: () => store.now(),
    answeredSince: (since) =>
      store.read<AnsweredHold>(
        `SELECT id AS "holdId", CASE WHEN status = 'rejected' THEN status ELSE 'approved' END AS status,
           answered_by AS "by", tool, tenant, principal, request_id AS "requestId", conversation_id AS "conversationId"
         FROM scopegate_holds WHERE answered_at >= ? ORDER BY answered_at`,
        [since],
      ),
    async statuses(ids) {
      const now = await store.now();
      const found = new Map<string, HoldStatus>();
      for (let from = 0; from < ids.length; from += IDS_AT_ONCE) {
        const { sql, params } = conditions({ "id IN (?)": ids.slice(from, from + IDS_AT_ONCE) });
        const rows = await store.read<HoldRow>(
          `SELECT id, status, expires_at, created_at, answered_at FROM scopegate_holds WHERE ${sql}`,
          params,
        );
        for (const row of rows) found.set(row.id, holdStatus(row, now));
      }
      return found;
    },
  };
}
