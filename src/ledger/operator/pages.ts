import { setImmediate as nextTurn } from "node:timers/promises";
import type { Statement, Store } from "../storage/store.js";
import type { LogRow } from "../storage/tables.js";
import { type LogRange, past, type SummarySource, stretchesIn } from "./stretches.js";

const RUN_ROWS = 4000;
const PAGE_ROWS = 1000;
const PAGE_BYTES = 8 * 2 ** 20;

/** A log record with its place in the table. Within a tenant or a chain, ids follow the order of events. */
export type PlacedRow = LogRow & { id: number };

/**
 * Cuts a table with text ids into short runs, each as the tests for `conditions` that select it.
 * Calls go on between two runs, however large the table.
 */
export async function* idRuns(
  store: Store,
  table: string,
  { below = "~", newestFirst = false, rows = RUN_ROWS } = {},
): AsyncGenerator<Record<string, string>> {
  const sql = `SELECT id FROM scopegate_${table} WHERE id > ? AND id < ?
    ORDER BY id ${newestFirst ? "DESC" : ""} LIMIT 1 OFFSET ${rows - 1}`;
  for (let [after, before] = ["", below]; ; await nextTurn()) {
    const [end] = await store.read<{ id: string }>(sql, [after, before]);
    if (!end) return yield { "id > ?": after, "id < ?": before };
    yield newestFirst ? { "id >= ?": end.id, "id < ?": before } : { "id > ?": after, "id <= ?": end.id };
    [after, before] = newestFirst ? [after, end.id] : [end.id, before];
  }
}

/** The matching records at the start of a range, and the id up to which it has been read. */
async function firstPage(
  store: Store,
  where: Statement,
  { low, high, newestFirst }: LogRange,
  limit: number,
): Promise<{ rows: PlacedRow[]; end: number }> {
  const from = `FROM scopegate_log WHERE id BETWEEN ? AND ? AND ${where.sql} ORDER BY id ${newestFirst ? "DESC" : ""}`;
  const size = "coalesce(octet_length(args), 0) + coalesce(octet_length(result), 0)";
  const sizes = await store.read<{ id: number; bytes: number }>(`SELECT id, ${size} AS bytes ${from} LIMIT ?`, [
    low,
    high,
    ...where.params,
    limit,
  ]);
  let bytes = 0;
  const full =
    sizes.find((row) => {
      bytes += row.bytes;
      return bytes >= PAGE_BYTES;
    }) ?? sizes[limit - 1];
  const end = full?.id ?? (newestFirst ? low : high);
  const ids = [sizes[0], full ?? sizes.at(-1)].flatMap((row) => row?.id ?? []);
  if (ids.length === 0) return { rows: [], end };
  // By range, since SQLite keeps a statement that lists every id in memory until it is collected.
  return { rows: await store.read(`SELECT * ${from}`, [Math.min(...ids), Math.max(...ids), ...where.params]), end };
}

/**
 * The matching log records of a range, in pages that are bounded in rows, in bytes and in how many ids they span, so
 * that one can be empty. `rest` is what is left to read. A stretch that its summary rules out is not read.
 */
export async function* logPages(
  store: Store,
  where: Statement,
  range: LogRange,
  { pageRows = PAGE_ROWS, summaries }: { pageRows?: number; summaries?: SummarySource<{ ruled_out: unknown }> } = {},
): AsyncGenerator<{ rows: PlacedRow[]; rest: LogRange }> {
  for await (const { low, high, summary, left } of stretchesIn(store, range, summaries)) {
    if (summary?.ruled_out) continue;
    for (let part: LogRange = { ...left, low, high }; part.low <= part.high; await nextTurn()) {
      const { rows, end } = await firstPage(store, where, part, Math.min(pageRows, PAGE_ROWS));
      part = past(part, end);
      yield { rows, rest: past(left, end) };
    }
  }
}
