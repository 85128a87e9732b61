import type { QueueQuery } from "../contract.js";
import { LedgerError } from "../contract.js";
import type { Statement, Store } from "../storage/store.js";
import { allOf, conditions, limitOf } from "./query.js";
import { wordSearch } from "./text-search.js";

/** The rows that a queue is made of. */
export interface QueueSource {
  /** A table and its alias. */
  from: string;
  where: Statement;
  /** What is searched beside the names and ids that every call has. */
  searched: readonly string[];
}

const SEARCHED = ["id", "tool", "principal", "tenant", "request_id", "currency"];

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
  const { sql, params } = allOf(
    where,
    conditions({
      "tenant = ?": query.tenant,
      "tenant IN (?)": query.tenants,
      "principal = ?": query.principal,
      "tool = ?": query.tool,
    }),
    wordSearch(store.dialect, [...SEARCHED, ...searched], query.text),
  );
  const select = `SELECT id FROM ${from} WHERE ${sql} ORDER BY id ${order === "oldest" ? "" : "DESC"}`;
  // Counting takes a look at every row, and one look at their text is enough.
  if (query.text?.trim()) {
    const all = await store.read<{ id: string }>(select, params);
    return { ids: all.slice(offset, offset + limit).map(({ id }) => id), total: all.length };
  }
  const rows = await store.read<{ id: string }>(`${select} LIMIT ? OFFSET ?`, [...params, limit, offset]);
  const ids = rows.map(({ id }) => id);
  if (ids.length < limit && (ids.length > 0 || offset === 0)) return { ids, total: offset + ids.length };
  const [counted] = await store.read<{ total: number }>(`SELECT count(*) AS total FROM ${from} WHERE ${sql}`, params);
  return { ids, total: counted?.total ?? 0 };
}

/** Rows in the order of their ids. One that has gone meanwhile is left out. */
export function inOrder<Row extends { id: string }>(ids: readonly string[], rows: readonly Row[]): Row[] {
  const byId = new Map(rows.map((row) => [row.id, row]));
  return ids.flatMap((id) => byId.get(id) ?? []);
}
