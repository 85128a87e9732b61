import type { Statement, Store } from "../storage/store.js";
import { STRETCH_IDS } from "../storage/summary-tables.js";

// A number cannot count past this. To `verify`, a record that was moved beyond it is missing.
const MAX_ID = Number.MAX_SAFE_INTEGER;
// Most searches end in their first few stretches, so summaries are read in windows that grow.
const WINDOW = { first: 4, growth: 16, most: 1024 };
/** The newest stretches, and those that were just pruned, have no summary yet. */
const USUALLY_MISSING = 4;

/** Some of the log, by its ids. */
export interface LogRange {
  low: number;
  high: number;
  newestFirst?: boolean;
  /** A condition of every wanted record that an index can answer. It stands in where summaries are missing. */
  indexed?: Statement;
}

/** Where a walk finds what it wants to know of each stretch. */
export interface SummarySource<Summary> {
  between(first: number, last: number): Promise<(Summary & { id: number })[]>;
  /** Told when more are missing than is usual. */
  lacking?(): void;
}

/** The part of a range that lies in one stretch. */
export interface Stretch<Summary> {
  number: number;
  low: number;
  high: number;
  summary: Summary | undefined;
  /** What is left of the range, with this part. */
  left: LogRange;
}

/** The lowest and highest id in a range of the log; the first is the greater when the range is empty. */
export async function logBounds(store: Store, low = -MAX_ID, high = MAX_ID): Promise<{ low: number; high: number }> {
  const from = "FROM scopegate_log WHERE id BETWEEN ? AND ?";
  const [bounds] = await store.read<{ low: number; high: number }>(
    `SELECT coalesce((SELECT min(id) ${from}), 1) AS low, coalesce((SELECT max(id) ${from}), 0) AS high`,
    [low, high, low, high],
  );
  return bounds as { low: number; high: number };
}

async function narrowed(store: Store, { indexed, ...range }: LogRange & { indexed: Statement }): Promise<LogRange> {
  // The sums keep the planner on the condition's index.
  const [found] = await store.read<{ low: number | null; high: number | null }>(
    `SELECT min(id + 0) AS low, max(id + 0) AS high FROM scopegate_log WHERE ${indexed.sql}`,
    indexed.params,
  );
  return { ...range, low: Math.max(range.low, found?.low ?? 1), high: Math.min(range.high, found?.high ?? 0) };
}

/** What is left of a range once it has been read up to an id. */
export function past(range: LogRange, id: number): LogRange {
  return range.newestFirst ? { ...range, high: id - 1 } : { ...range, low: id + 1 };
}

/** Walks a range a stretch at a time, so that no statement holds up calls for long. */
export async function* stretchesIn<Summary>(
  store: Store,
  range: LogRange,
  source?: SummarySource<Summary>,
): AsyncGenerator<Stretch<Summary>> {
  let left = range;
  for (let size = WINDOW.first; left.low <= left.high; size = Math.min(size * WINDOW.growth, WINDOW.most)) {
    const { newestFirst, indexed } = left;
    const [lowest, highest] = [Math.floor(left.low / STRETCH_IDS), Math.floor(left.high / STRETCH_IDS)];
    const count = Math.min(size, highest - lowest + 1);
    const first = newestFirst ? highest - count + 1 : lowest;
    const summaries = new Map((await source?.between(first, first + count - 1))?.map((row) => [row.id, row]));
    if (count - summaries.size > USUALLY_MISSING) {
      source?.lacking?.();
      if (indexed) {
        left = await narrowed(store, { ...left, indexed });
        continue;
      }
    }
    for (let step = 0; step < count; step++) {
      const number = newestFirst ? highest - step : lowest + step;
      const low = Math.max(left.low, number * STRETCH_IDS);
      const high = Math.min(left.high, (number + 1) * STRETCH_IDS - 1);
      yield { number, low, high, summary: summaries.get(number), left };
      left = past(left, newestFirst ? low : high);
    }
    // Tampering can leave a gap in the ids that is too wide to walk.
    if (left.low <= left.high) left = { ...left, ...(await logBounds(store, left.low, left.high)) };
  }
}
