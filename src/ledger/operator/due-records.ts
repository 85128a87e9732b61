import type { Store } from "../storage/store.js";
import type { LogRow } from "../storage/tables.js";
import { CLOCK_SLACK_MS } from "../storage/text.js";

const STEP_ROWS = 2000;
const STEP_BYTES = 16 * 2 ** 20;

/** A record, as much as pruning needs of it. */
export type Candidate = Pick<LogRow, "chain" | "seq" | "hash" | "at"> & { id: number; bytes: number };

/** Records from before `before` are due. */
export interface Cutoff {
  now: number;
  before: number;
}

/**
 * How many of these records, from the first, are due. One that was written under a fast clock looks young, but is as
 * old as those written after it. A slow clock looks the same from the other side, so only two signs are trusted: a
 * time that is still to come, and a longer run of due records that goes on from where the last one (`floor`) left off.
 */
function dueCount(rows: readonly Candidate[], { now, before }: Cutoff, lastDueAt: number | undefined): number {
  let floor = lastDueAt;
  let count = 0;
  let young = 0;
  let followers = 0;
  for (const [index, { at }] of rows.entries()) {
    if (at > now + CLOCK_SLACK_MS) continue;
    if (at >= before) young++;
    else if (young > 0 && !(floor !== undefined && at >= floor)) break;
    else if (++followers > young) [count, floor, young, followers] = [index + 1, Math.max(at, floor ?? at), 0, 0];
  }
  return count;
}

/** The next run of records that are all due. Pruning never skips one, so no chain gets a gap. */
export async function dueRun(
  store: Store,
  afterId: number,
  cutoff: Cutoff,
  lastDueAt: number | undefined,
): Promise<Candidate[]> {
  const size = ["args", "result", "context"].map((column) => `coalesce(octet_length(${column}), 0)`).join(" + ");
  const select = `SELECT id, chain, seq, hash, at, ${size} AS bytes FROM scopegate_log WHERE id > ?`;
  const rows = await store.read<Candidate>(`${select} ORDER BY id LIMIT ${STEP_ROWS}`, [afterId]);
  const latest = cutoff.now + CLOCK_SLACK_MS;
  // The first record past a long run from the future decides for all of them.
  const beyond =
    rows.length === STEP_ROWS && rows.every(({ at }) => at > latest)
      ? await store.read<Candidate>(`${select} AND +at <= ? ORDER BY id LIMIT 1`, [afterId, latest])
      : [];
  let bytes = 0;
  return rows.slice(0, dueCount(rows.concat(beyond), cutoff, lastDueAt)).filter((row) => {
    const fits = bytes < STEP_BYTES;
    bytes += row.bytes;
    return fits;
  });
}

/** The time of the newest record in a run that is due by its own time. */
export function lastDueAt(
  run: readonly Candidate[],
  { before }: Cutoff,
  earlier: number | undefined,
): number | undefined {
  return run.reduce((last, { at }) => (at < before ? Math.max(at, last ?? at) : last), earlier);
}
