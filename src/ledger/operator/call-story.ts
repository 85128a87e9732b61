import type { CallRecord, CallStory } from "../contract.js";
import { holdStatus } from "../rules/hold.js";
import { statusOf } from "../rules/live-call.js";
import { pointsTo } from "../storage/record-pointer.js";
import type { Store } from "../storage/store.js";
import type { HoldRow, LiveRow } from "../storage/tables.js";
import { timeOfId } from "../storage/text.js";
import { conditions } from "./query.js";

type Try = Pick<LiveRow, "id" | "status" | "lease_until" | "idempotency_key"> & { conversation_id: string | null };

/** Adds to calls how their outcome became unknown, their retries and the holds that they caused. */
export async function storiesOf(store: Store, calls: readonly CallRecord[], now: number): Promise<CallStory[]> {
  if (calls.length === 0) return [];
  const ids = calls.map(({ id }) => id);
  const tries = (table: "live" | "claims", tests: Parameters<typeof conditions>[0]): Promise<Try[]> => {
    const { sql, params } = conditions(tests);
    return store.read(
      `SELECT id, status, ${table === "live" ? "lease_until" : "0 AS lease_until"}, idempotency_key,
         (SELECT l.conversation_id FROM scopegate_log l WHERE ${pointsTo(store.dialect, "c.record")}) AS conversation_id
       FROM scopegate_${table} c WHERE ${sql}`,
      params,
    );
  };
  const caused = conditions({ "earlier_call IN (?)": ids });
  const holds = await store.read<HoldRow>(
    `SELECT id, status, expires_at, created_at, answered_at, earlier_call, used_by FROM scopegate_holds WHERE ${caused.sql} ORDER BY id`,
    caused.params,
  );
  const open = await tries("live", { "idempotency_key IN (?)": calls.map(({ idempotencyKey }) => idempotencyKey) });
  const finished = await tries("claims", { "id IN (?)": [...ids, ...holds.flatMap(({ used_by }) => used_by ?? [])] });
  const known = new Map([...open, ...finished].map((row) => [row.id, row]));

  return calls.map((call) => {
    const own = known.get(call.id);
    return {
      ...call,
      conversationId: own?.conversation_id ?? null,
      doubt:
        own && call.status === "unknown"
          ? { cause: own.status === "running" ? "silent" : "failed", at: own.lease_until }
          : null,
      retries: [...known.values()]
        .filter(({ id, idempotency_key }) => idempotency_key === call.idempotencyKey && id > call.id)
        .sort((a, b) => (a.id < b.id ? -1 : 1))
        .map((row) => ({ id: row.id, status: statusOf(row, now), at: timeOfId(row.id) })),
      holds: holds
        .filter(({ earlier_call }) => earlier_call === call.id)
        .map((hold) => ({ id: hold.id, status: holdStatus(hold, now) })),
    };
  });
}
