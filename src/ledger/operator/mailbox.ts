import type { Mailbox, Notice } from "../contract.js";
import { IS_MAILBOX, MAILBOX, noticeId } from "../rules/notice.js";
import { NOTICE_BY_ID } from "../storage/lookups.js";
import type { Statement } from "../storage/store.js";
import { META, NOTICES, type NoticeRow } from "../storage/tables.js";
import type { WorkingSet } from "../storage/working-set.js";
import { expireHolds } from "./hold-expiry.js";
import type { Access } from "./query.js";

const KEEP_MS = 7 * 86_400_000;
const UPKEEP_INTERVAL_MS = 3_600_000;
const SILENCE_INTERVAL_MS = 1000;
const SILENT_CALLS_AT_ONCE = 200;
const LOCK = "mailboxes";

const IS_UNKNOWN = `c.observed = 0 AND c.effect <> 'read'
  AND (c.status = 'unknown' OR (c.status = 'running' AND c.lease_until <= ?))`;

/** Gives up old notices, and forgets mailboxes that nobody has opened for as long. */
function mailboxUpkeep(now: number): Statement[] {
  const old = now - KEEP_MS;
  return [
    { sql: `DELETE FROM scopegate_meta WHERE ${IS_MAILBOX} AND CAST(value AS BIGINT) < ?`, params: [old] },
    { sql: "UPDATE scopegate_notices SET due_at = NULL WHERE due_at IS NOT NULL AND at < ?", params: [old] },
    {
      sql: `DELETE FROM scopegate_notices WHERE mailbox NOT IN (SELECT id FROM scopegate_meta)
        OR (due_at IS NULL AND about NOT IN (SELECT id FROM scopegate_live))`,
      params: [],
    },
  ];
}

/** For pruning, since a mailbox that no service opens any more would go on filling. */
export function pruneMailboxes({ batcher }: Access): Promise<unknown> {
  return batcher.run({ lock: LOCK, apply: (set) => set.statements.push(...mailboxUpkeep(set.now)) });
}

/** Opens the mailbox of one destination. From then on every process on the ledger puts notices in it. */
export async function openMailbox(access: Access, name: string): Promise<Mailbox> {
  const { store, batcher } = access;
  const mailbox = MAILBOX + name;
  const write = <Result>(apply: (set: WorkingSet) => Result): Promise<Result> => batcher.run({ lock: LOCK, apply });
  const change = ({ id }: Notice, apply: (set: WorkingSet, row: NoticeRow) => void): Promise<void> =>
    write((set) => {
      const row = set.get(NOTICE_BY_ID, `${mailbox} ${id}`);
      if (row) apply(set, row);
    });
  const keepUp = (set: WorkingSet): void => {
    set.add(META, { id: mailbox, value: String(set.now) });
    set.statements.push(...mailboxUpkeep(set.now));
  };

  /** A process that dies writes nothing, so its call's notice is made by whoever sees the lease run out. */
  async function noticeSilentCalls(now: number): Promise<void> {
    const calls = await store.read<{ id: string }>(
      `SELECT c.id FROM scopegate_live c WHERE ${IS_UNKNOWN} AND NOT EXISTS
         (SELECT 1 FROM scopegate_notices n WHERE n.about = c.id AND n.mailbox = ?) LIMIT ${SILENT_CALLS_AT_ONCE}`,
      [now, mailbox],
    );
    if (calls.length === 0) return;
    const sql = `INSERT INTO scopegate_notices (${NOTICES.names}) VALUES (?, ?, 'call.unknown', ?, ?, 0, 0) ON CONFLICT DO NOTHING`;
    const paramsOf = (id: string): Statement["params"] => [
      `${mailbox} ${noticeId("call.unknown", id)}`,
      mailbox,
      id,
      now,
    ];
    await write((set) => set.statements.push(...calls.map(({ id }) => ({ sql, params: paramsOf(id) }))));
  }

  await write((set) => {
    keepUp(set);
    // Whoever had taken these may have died, and the receiver may have been mended.
    set.statements.push({
      sql: "UPDATE scopegate_notices SET due_at = 0 WHERE mailbox = ? AND due_at > 0",
      params: [mailbox],
    });
  });
  const next = { upkeep: performance.now() + UPKEEP_INTERVAL_MS, silence: 0 };

  return {
    async take(limit, leaseMs) {
      const now = await store.now();
      if (performance.now() >= next.upkeep) {
        await write(keepUp);
        next.upkeep = performance.now() + UPKEEP_INTERVAL_MS;
      }
      if (performance.now() >= next.silence) {
        await noticeSilentCalls(now);
        await expireHolds(access, now);
        next.silence = performance.now() + SILENCE_INTERVAL_MS;
      }
      const due = await store.read<{ id: string }>(
        "SELECT id FROM scopegate_notices WHERE mailbox = ? AND due_at <= ? ORDER BY due_at, at LIMIT ?",
        [mailbox, now, limit],
      );
      if (due.length === 0) return [];
      return batcher.run({
        lock: LOCK,
        need(needs) {
          for (const { id } of due) needs.add(NOTICE_BY_ID, id);
        },
        apply: (set) =>
          due.flatMap(({ id }): Notice[] => {
            const row = set.get(NOTICE_BY_ID, id);
            // Another instance may have taken it since.
            if (!row || row.due_at === null || row.due_at > set.now) return [];
            set.change(NOTICES, row, { due_at: set.now + leaseMs });
            return [
              { id: id.slice(mailbox.length + 1), type: row.type, about: row.about, at: row.at, tries: row.tries },
            ];
          }),
      });
    },
    delivered: (notice) =>
      change(notice, (set, row) => {
        // It stays while its call is unknown, so that it is not made again.
        if (row.type === "call.unknown") set.change(NOTICES, row, { due_at: null });
        else set.remove(NOTICES, row);
      }),
    postpone: (notice, delayMs) =>
      change(notice, (set, row) => {
        if (row.due_at !== null)
          set.change(NOTICES, row, { due_at: set.now + Math.ceil(delayMs), tries: row.tries + 1 });
      }),
  };
}
