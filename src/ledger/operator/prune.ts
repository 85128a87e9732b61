import { FOREVER_MS, windowReachMs } from "../../money/window.js";
import type { Retention } from "../../policy/model.js";
import { LedgerError, type Log } from "../contract.js";
import { tenantLock } from "../storage/batcher.js";
import { notedRetention, yielding } from "../storage/retention.js";
import { IS_GUESSABLE, SCHEMA_1_NAMING } from "../storage/schema-2.js";
import type { Statement } from "../storage/store.js";
import type { Marks } from "../storage/tables.js";
import { CLOCK_SLACK_MS, idFloor } from "../storage/text.js";
import { expireHolds } from "./hold-expiry.js";
import { CHECK } from "./inputs.js";
import { pruneMailboxes } from "./mailbox.js";
import { idRuns } from "./pages.js";
import { CALL_IS_OVER, erasePayloads, HOLD_IS_OPEN, removeRecords } from "./prune-log.js";
import { type Access, conditions } from "./query.js";

/** However short the retention, a retry within this time still finds the call, or the rejection, that it repeats. */
export const MIN_KEY_RETENTION_MS = 30 * 86_400_000;
const STEP_ROWS = 100;

/** Rows to change, and how. */
interface Sweep {
  table: string;
  /** No row from this id on is due. */
  below?: string;
  when: Statement;
  /** The statements that change one row. They take the parameters of `when` and then its id, as `stillDue` does. */
  changes: (stillDue: string) => string[];
}

/** Changes each row under its tenant's lock, and only if it is still due by then. */
async function sweep({ store, batcher }: Access, { table, below, when, changes }: Sweep): Promise<number> {
  const from = `FROM scopegate_${table} WHERE ${when.sql}`;
  const statements = changes(`(SELECT id ${from} AND id = ?)`);
  let count = 0;
  for await (const run of idRuns(store, table, { below })) {
    const { sql, params } = conditions(run);
    const rows = await store.read<{ id: string; tenant: string }>(`SELECT id, tenant ${from} AND ${sql}`, [
      ...when.params,
      ...params,
    ]);
    for (let start = 0; start < rows.length; start += STEP_ROWS) {
      const steps = rows.slice(start, start + STEP_ROWS).map(({ id, tenant }) =>
        batcher.run({
          lock: tenantLock(tenant),
          apply: (set) => set.statements.push(...statements.map((sql) => ({ sql, params: [...when.params, id] }))),
        }),
      );
      await Promise.all(steps);
    }
    count += rows.length;
  }
  return count;
}

function removal(table: string, sql: string, ...params: Statement["params"]): Sweep {
  return { table, when: { sql, params }, changes: (due) => [`DELETE FROM scopegate_${table} WHERE id = ${due}`] };
}

function update(table: string, assignments: string, sql: string, ...params: Statement["params"]): Sweep {
  const changes = (due: string): string[] => [`UPDATE scopegate_${table} SET ${assignments} WHERE id = ${due}`];
  return { table, when: { sql, params }, changes };
}

/** Erases the arguments that calls and holds kept past the retention, once they no longer need them. */
function payloadSweeps(before: number): Sweep[] {
  const calls = update("live", "args = NULL", `args IS NOT NULL AND ${CALL_IS_OVER}`, before);
  const holds = update(
    "holds",
    "args = NULL, evidence = NULL, offers = NULL",
    `coalesce(args, evidence, offers) IS NOT NULL AND NOT ${HOLD_IS_OPEN}`,
  );
  return [calls, { ...holds, below: idFloor("hold", before) }];
}

/** The row stays, so that a value which is no longer found is not said to come from nowhere. */
function sourceErasure(before: number): Sweep {
  return update("sources", "body = NULL, size = 0", "size > 0 AND at < ?", before);
}

/** The digests that schema 1 made of a secret confirm a guess, so they go with the arguments. A repeat is then held. */
async function eraseGuessable(access: Access, before: number): Promise<void> {
  if ((await access.store.read(`SELECT id FROM scopegate_claims WHERE ${IS_GUESSABLE} LIMIT 1`)).length > 0) {
    const marks: Marks = { spelling: "", exact: "", identity: null, generation: 0 };
    const erasure = `naming = '${SCHEMA_1_NAMING}', effect_key = '', idempotency_key = '', marks = '${JSON.stringify(marks)}'`;
    await sweep(access, { ...update("claims", erasure, IS_GUESSABLE), below: idFloor("call", before) });
  }
  const isClosed = `has_secrets = 1 AND record IS NULL AND args_digest <> '' AND NOT ${HOLD_IS_OPEN}`;
  await sweep(access, {
    ...update("holds", "args_digest = '', subject = NULL", isClosed),
    below: idFloor("hold", before),
  });
}

function conversationExpiry(before: number): Sweep {
  return {
    table: "conversations",
    when: { sql: "touched_at < ? AND bytes > 0", params: [before] },
    changes: (due) => [
      `DELETE FROM scopegate_entries WHERE conversation = ${due}`,
      `UPDATE scopegate_conversations SET bytes = 0, incomplete = 1 WHERE id = ${due}`,
    ],
  };
}

/** Brings accounts under their budget's window where that has grown since they were last drawn on. */
function windowGrowth(windows: Retention["windows"] = {}): Sweep[] {
  return Object.entries(windows).map(([name, window]) => {
    const reachMs = windowReachMs(window);
    // A period and a zone's name have no quotes in them.
    const calendar = typeof window === "object" ? `'${JSON.stringify(window)}'` : "NULL";
    return update(
      "accounts",
      `window_ms = ${reachMs}, calendar = ${calendar}`,
      "name = ? AND window_ms < ?",
      name,
      reachMs,
    );
  });
}

/** An account keeps the total from the start of its window, and everything since. */
function accountSweeps(now: number, before: number): Sweep[] {
  const isOld = (time: string, windowMs = "window_ms"): string =>
    `${time} - skew_ms <= ? AND ${time} - skew_ms <= CAST(? AS BIGINT) - ${windowMs}`;
  // A window with no start needs only the total.
  const historyMs = `CASE WHEN window_ms < ${FOREVER_MS} THEN window_ms ELSE 0 END`;
  const newestOld = `(SELECT max(s.at) FROM scopegate_spending s
    WHERE s.account = scopegate_accounts.id AND ${isOld("s.at", historyMs)})`;
  const idle: Sweep = {
    table: "accounts",
    when: { sql: `${isOld("spent_at")} AND (reserved = '{}' OR observed = 1)`, params: [before, now] },
    changes: (due) => [
      `DELETE FROM scopegate_spending WHERE account = ${due}`,
      `DELETE FROM scopegate_accounts WHERE id = ${due}`,
    ],
  };
  const oldest = "(SELECT min(s.at) FROM scopegate_spending s WHERE s.account = scopegate_accounts.id)";
  const longHistory: Sweep = {
    table: "accounts",
    when: { sql: `${oldest} < ${newestOld}`, params: [before, now] },
    changes: () => [
      `WITH cut AS MATERIALIZED (SELECT id, ${newestOld} AS at FROM scopegate_accounts WHERE id = ?)
       DELETE FROM scopegate_spending WHERE account = (SELECT id FROM cut) AND at < (SELECT at FROM cut)`,
    ],
  };
  return [idle, longHistory];
}

/** A conversation that is forgotten starts again as trusted, so its mark stays for a retention after its expiry. */
function markRemoval(before: number, conversationsMs: number | undefined): Sweep {
  if (conversationsMs === undefined) {
    return removal("conversations", "touched_at < ? AND bytes = 0 AND incomplete = 1", before);
  }
  return removal("conversations", "touched_at < ? AND bytes = 0", Math.max(0, Math.floor(before - conversationsMs)));
}

function recordSweeps(now: number, before: number, conversationsMs: number | undefined): Sweep[] {
  return [
    { ...removal("live", CALL_IS_OVER, before), below: idFloor("call", before) },
    { ...removal("claims", "settled_at < ?", before), below: idFloor("call", before) },
    { ...removal("holds", "expires_at < ?", before), below: idFloor("hold", before) },
    removal("sources", "at < ?", before),
    removal("turns", "calls = '[]' AND touched_at < ?", before),
    markRemoval(before, conversationsMs),
    ...accountSweeps(now, before),
  ];
}

/** Erases and removes what is older than a retention, in steps that each hold up calls only briefly. */
export async function prune(access: Access, retention: Partial<Retention>): ReturnType<Log["prune"]> {
  CHECK.prune(retention);
  const { payloadsMs, conversationsMs, recordsMs } = await yielding(access.store, retention);
  if ([payloadsMs, conversationsMs, recordsMs].some((ms) => ms !== undefined && !(ms >= 0))) {
    throw new LedgerError("invalid", "A retention must be a number of milliseconds, from 0.");
  }
  const now = await access.store.now();
  const ago = (ms: number): number => Math.max(0, Math.floor(now - ms));
  const counts = { payloads: 0, conversations: 0, records: 0 };
  await expireHolds(access, now);
  await sweep(access, removal("grants", "(expires_at <= ? OR created_at > ?)", now, now + CLOCK_SLACK_MS));
  await pruneMailboxes(access);
  if (conversationsMs !== undefined)
    counts.conversations = await sweep(access, conversationExpiry(ago(conversationsMs)));
  if (recordsMs !== undefined) {
    counts.records = await removeRecords(access, { now, before: ago(recordsMs) });
    const before = ago(Math.max(recordsMs, MIN_KEY_RETENTION_MS));
    const windows = { ...(await notedRetention(access.store))?.windows, ...retention.windows };
    for (const due of windowGrowth(windows)) await sweep(access, due);
    for (const due of recordSweeps(now, before, conversationsMs)) await sweep(access, due);
  }
  // Calls outlive a short retention of records, but their arguments and results do not.
  const payloadsBefore = ago(Math.min(payloadsMs ?? Infinity, recordsMs ?? Infinity));
  if (payloadsBefore > 0) {
    counts.payloads = await erasePayloads(access, { now, before: payloadsBefore });
    for (const due of payloadSweeps(payloadsBefore)) await sweep(access, due);
    await eraseGuessable(access, payloadsBefore);
  }
  await sweep(access, sourceErasure(Math.max(payloadsBefore, ago(conversationsMs ?? Infinity))));
  access.store.dropErased();
  return counts;
}
