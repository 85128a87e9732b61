import { setImmediate as nextTurn } from "node:timers/promises";
import { type DecisionCount, LedgerError, type Log } from "../contract.js";
import type { Statement, Store } from "../storage/store.js";
import { keyOf, label } from "../storage/text.js";
import type { Summaries } from "../summaries/summaries.js";
import { CHECK } from "./inputs.js";
import { OUTCOME_SQL, timeTests } from "./log-filter.js";
import { conditions } from "./query.js";
import { logBounds, stretchesIn } from "./stretches.js";

type Range = Parameters<Log["counts"]>[0];

/** What a count reads of a summary. `counts` is JSON text of some lists, and null where the tenants have none. */
interface Counted {
  first_at: number;
  last_at: number;
  grain_ms: number;
  counts: string | null;
}

/** Counts, added up in buckets of a size and put in order. */
export function merged(rows: readonly DecisionCount[], bucketMs: number): DecisionCount[] {
  const totals = new Map<string, DecisionCount>();
  for (const { at: time, outcome, stage, observed, count } of rows) {
    const at = time - (time % bucketMs);
    const key = `${at} ${outcome} ${stage} ${observed ? true : undefined}`;
    const total = totals.get(key);
    if (total) total.count += count;
    else totals.set(key, { at, outcome, stage, count, ...(observed ? { observed: true } : {}) });
  }
  return [...totals].sort(([keyA, a], [keyB, b]) => a.at - b.at || (keyA < keyB ? -1 : 1)).map(([, row]) => row);
}

/** Counts the decisions between two ids from their records, apart by some more columns. Pass them through `merged`. */
export function decisionsIn<Apart extends "tenant" = never>(
  store: Store,
  { low, high }: { low: number; high: number },
  range: Pick<Range, "bucketMs"> & Partial<Range>,
  ...apart: Apart[]
): Promise<(DecisionCount & Record<Apart, string>)[]> {
  const { sql, params } = conditions({ ...timeTests(range, "+at"), "tenant IN (?)": range.tenants });
  const columns = ["stage", "observed", ...apart];
  return store.read(
    `SELECT at - at % ? AS at, ${OUTCOME_SQL} AS outcome, ${columns}, count(*) AS count FROM scopegate_log
     WHERE id BETWEEN ? AND ? AND ${sql} AND kind = 'decision' GROUP BY 1, 2, ${columns}`,
    [range.bucketMs, low, high, ...params],
  );
}

function countedColumns(range: Range): Statement {
  const isInside = conditions(timeTests({ since: range.since }, "s.first_at"));
  const theirs = conditions({ "tenant_key IN (?)": range.tenants?.map((tenant) => keyOf(label(tenant))) });
  const counts = range.tenants
    ? `(SELECT string_agg(t.counts, ',') FROM scopegate_summary_tenants t WHERE t.summary = s.id AND ${theirs.sql})`
    : "s.counts";
  return {
    sql: `s.first_at, s.last_at, s.grain_ms, CASE WHEN ${isInside.sql} THEN ${counts} END AS counts`,
    params: [...isInside.params, ...theirs.params],
  };
}

/** Counts decisions from the summaries, and from the records where a summary is missing or does not fit the range. */
export async function countDecisions(store: Store, summaries: Summaries, asked: Range): Promise<DecisionCount[]> {
  CHECK.counts(asked);
  const { since, until = Number.MAX_SAFE_INTEGER } = asked;
  if (!(asked.bucketMs >= 1 && [asked.bucketMs, since, until].every(Number.isFinite))) {
    throw new LedgerError("invalid", "Counting needs a start time, and buckets of at least 1 ms.");
  }
  const bucketMs = Math.floor(asked.bucketMs);
  const range = { ...asked, bucketMs };
  const ids = { ...(await logBounds(store)), newestFirst: true, indexed: conditions(timeTests(range, "at")) };
  const rows: DecisionCount[][] = [];
  for await (const stretch of stretchesIn(store, ids, summaries.select<Counted>(countedColumns(range)))) {
    const { summary } = stretch;
    if (summary && (summary.last_at < since || summary.first_at > until)) continue;
    if (summary && summary.first_at >= since && summary.last_at <= until && bucketMs % summary.grain_ms === 0) {
      rows.push(JSON.parse(`[${summary.counts ?? ""}]`).flat());
    } else {
      rows.push(await decisionsIn(store, stretch, range));
      await nextTurn();
    }
  }
  return merged(rows.flat(), bucketMs);
}
