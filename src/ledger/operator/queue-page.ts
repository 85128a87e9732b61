import { LedgerError, type QueueQuery } from "../contract.js";
import type { Dialect, Statement, Store } from "../storage/store.js";
import { composed, conditions, limitOf, verbatim } from "./query.js";
import { joinedText, wordSearch, wordsOf } from "./text-search.js";

/** The rows that a queue is made of. */
export interface QueueSource {
  /** A table and its alias. */
  from: string;
  where: Statement;
  /** What is searched beside the names and ids that every call has. */
  searched: readonly string[];
}

const SEARCHED = ["id", "tool", "principal", "tenant", "request_id", "currency"];

/** Keeps the rows that have every word. The offset makes the database put each row's text together only once. */
function withWords(
  dialect: Dialect,
  rows: Statement,
  searched: readonly string[],
  text: string | undefined,
): Statement {
  const texts = verbatim(joinedText([...SEARCHED, ...searched]));
  return composed`FROM (SELECT id, minor, ${texts} AS words ${rows} LIMIT ${Number.MAX_SAFE_INTEGER} OFFSET 0) listed
    WHERE ${wordSearch(dialect, () => ["words"], text)}`;
}

/** The ids on one page of a queue, and how many match in all. */
export async function queuePage(
  store: Store,
  { from, where, searched }: QueueSource,
  query: QueueQuery,
): Promise<{ ids: string[]; total: number }> {
  const { offset = 0, order } = query;
  const limit = limitOf(query.limit);
  if (!(Number.isSafeInteger(offset) && offset >= 0)) {
    throw new LedgerError("invalid", "An offset must be a whole number from 0.");
  }
  const filtered = composed`FROM ${verbatim(from)} WHERE ${where} AND ${conditions({
    "tenant = ?": query.tenant,
    "tenant IN (?)": query.tenants,
    "principal = ?": query.principal,
    "tool = ?": query.tool,
  })}`;
  const isSearch = wordsOf(query.text).length > 0;
  const { sql, params } = isSearch ? withWords(store.dialect, filtered, searched, query.text) : filtered;
  // A search has to look at every row's text for its total, so it counts as it goes.
  const rows = await store.read<{ id: string; total?: number }>(
    `SELECT id${isSearch ? ", count(*) OVER () AS total" : ""} ${sql} ORDER BY id ${order === "oldest" ? "" : "DESC"} LIMIT ? OFFSET ?`,
    [...params, limit, offset],
  );
  const ids = rows.map(({ id }) => id);
  if (ids.length < limit && (ids.length > 0 || offset === 0)) return { ids, total: offset + ids.length };
  const [counted] =
    isSearch && ids.length > 0 ? rows : await store.read<{ total: number }>(`SELECT count(*) AS total ${sql}`, params);
  return { ids, total: counted?.total ?? 0 };
}

/** Rows in the order of their ids. One that has gone meanwhile is left out. */
export function inOrder<Row extends { id: string }>(ids: readonly string[], rows: readonly Row[]): Row[] {
  const byId = new Map(rows.map((row) => [row.id, row]));
  return ids.flatMap((id) => byId.get(id) ?? []);
}
