import { LedgerError, type QueueQuery } from "../contract.js";
import type { Dialect, Statement, Store } from "../storage/store.js";
import { composed, conditions, limitOf, verbatim } from "./query.js";
import { joinedText, wordSearch, wordsOf } from "./text-search.js";

/** Narrow copies of some of a queue's rows, which are quicker to read. */
export interface QueueSummaries {
  /** A table with the queue's alias, the columns that it is filtered by, and the `plainText` of what is searched as `words`. */
  from: string;
  /** SQL that selects the ids of the rows that have no copy. */
  lacking: string;
}

/** The rows that a queue is made of. */
export interface QueueSource {
  /** A table and its alias. */
  from: string;
  where: Statement;
  searched: readonly string[];
  summaries?: QueueSummaries | undefined;
}

/** The names and ids that every call and hold has. */
export const CALL_NAMES = ["id", "tool", "principal", "tenant", "request_id", "currency"];

/** Selects the id of every row that matches. */
function matching(dialect: Dialect, { from, where, searched, summaries }: QueueSource, query: QueueQuery): Statement {
  const filter = composed`${where} AND ${conditions({
    "tenant = ?": query.tenant,
    "tenant IN (?)": query.tenants,
    "principal = ?": query.principal,
    "tool = ?": query.tool,
  })}`;
  const rows = composed`FROM ${verbatim(from)} WHERE ${filter} ${verbatim(summaries ? `AND id IN (${summaries.lacking})` : "")}`;
  // The offset makes the database put each row's text together only once.
  const whole =
    wordsOf(query.text).length === 0
      ? composed`SELECT id ${rows}`
      : composed`SELECT id
          FROM (SELECT id, minor, ${verbatim(joinedText(searched))} AS words ${rows} LIMIT ${Number.MAX_SAFE_INTEGER} OFFSET 0) listed
          WHERE ${wordSearch(dialect, () => ["words"], query.text)}`;
  if (!summaries) return whole;
  const hasWords = wordSearch(dialect, () => ({ plain: "words" }), query.text);
  return composed`SELECT id FROM ${verbatim(summaries.from)} WHERE ${filter} AND ${hasWords} UNION ALL ${whole}`;
}

/** The ids on one page of a queue, and how many match in all. */
export async function queuePage(
  store: Store,
  source: QueueSource,
  query: QueueQuery,
): Promise<{ ids: string[]; total: number }> {
  const { offset = 0, order } = query;
  const limit = limitOf(query.limit);
  if (!(Number.isSafeInteger(offset) && offset >= 0)) {
    throw new LedgerError("invalid", "An offset must be a whole number from 0.");
  }
  const { sql, params } = matching(store.dialect, source, query);
  // These have to look at every row for their total, so they count as they go.
  const readsAll = source.summaries !== undefined || wordsOf(query.text).length > 0;
  const found = `WITH found AS ${readsAll ? "" : "NOT"} MATERIALIZED (${sql})`;
  const rows = await store.read<{ id: string; total?: number }>(
    `${found} SELECT id${readsAll ? ", (SELECT count(*) FROM found) AS total" : ""}
     FROM found ORDER BY id ${order === "oldest" ? "" : "DESC"} LIMIT ? OFFSET ?`,
    [...params, limit, offset],
  );
  const ids = rows.map(({ id }) => id);
  if (ids.length < limit && (ids.length > 0 || offset === 0)) return { ids, total: offset + ids.length };
  const [counted] =
    readsAll && ids.length > 0
      ? rows
      : await store.read<{ total: number }>(`${found} SELECT count(*) AS total FROM found`, params);
  return { ids, total: counted?.total ?? 0 };
}

/** Rows in the order of their ids. One that has gone meanwhile is left out. */
export function inOrder<Row extends { id: string }>(ids: readonly string[], rows: readonly Row[]): Row[] {
  const byId = new Map(rows.map((row) => [row.id, row]));
  return ids.flatMap((id) => byId.get(id) ?? []);
}
