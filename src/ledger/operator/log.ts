import type { Decision } from "../../decision/decision.js";
import { LedgerError, type Log, type LogRecord } from "../contract.js";
import type { RecordDetails } from "../rules/chain.js";
import { moneyOf } from "../rules/verdict.js";
import type { LogRow } from "../storage/tables.js";
import type { Summaries } from "../summaries/summaries.js";
import { countDecisions } from "./counts.js";
import { CHECK } from "./inputs.js";
import { indexedPart, mayMatch, whereOf } from "./log-filter.js";
import { logPages, type PlacedRow } from "./pages.js";
import { prune } from "./prune.js";
import { type Access, limitOf } from "./query.js";
import { type LogRange, logBounds } from "./stretches.js";
import { headText, readChains, verify } from "./verify.js";

// How long a partial search goes on, once it has found something and while it has not.
const PARTIAL_MS = { found: 20, empty: 100 };

function decisionOf({ kind, outcome, stage, code, path, message, hold_id }: LogRow): Decision | null {
  if (kind !== "decision") return null;
  return { outcome, stage, code, path, message, holdId: outcome === "hold" ? hold_id : null } as Decision;
}

/** Details that were tampered with must not keep the rest of the log from being read. `verify` reports them. */
function detailsOf({ details }: LogRow): RecordDetails {
  try {
    return JSON.parse(details ?? "{}") ?? {};
  } catch {
    return {};
  }
}

function recordOf(row: LogRow): LogRecord {
  const { rule = null, agents = null, argsCut = false } = detailsOf(row);
  return {
    chain: row.chain,
    seq: row.seq,
    hash: row.hash,
    at: row.at,
    kind: row.kind,
    observed: row.observed === 1,
    tenant: row.tenant,
    principal: row.principal,
    requestId: row.request_id,
    conversationId: row.conversation_id,
    agents,
    tool: row.tool,
    decision: decisionOf(row),
    rule,
    outcome: row.kind === "decision" ? null : (row.outcome as LogRecord["outcome"]),
    money: moneyOf(row),
    callId: row.call_id,
    holdId: row.hold_id,
    by: row.operator,
    policyDigest: row.policy_digest,
    args: row.args,
    argsCut,
    result: row.result,
    context: row.context,
  };
}

/** A cursor is the id to go on from. It may also have the lowest id that can match, which is costly to find again. */
function parseCursor(cursor: string | undefined): { from?: number; floor?: number } {
  if (cursor === undefined) return {};
  const [, from, floor] = /^(\d{1,15})(?:-(-?\d{1,16}))?$/.exec(cursor) ?? [];
  if (from === undefined) throw new LedgerError("invalid", "That cursor did not come from a search of the log.");
  return { from: Number(from), floor: floor === undefined ? undefined : Number(floor) };
}

function cursorOf({ low, high, newestFirst, indexed }: LogRange): string {
  if (!newestFirst) return `${low}`;
  return indexed ? `${high}` : `${high}-${low}`;
}

/** Reads, checks and prunes the log. */
export function logOf(access: Access, summaries: Summaries): Log {
  const { store } = access;
  const { dialect } = store;

  return {
    async search(query = {}) {
      CHECK.logSearch(query);
      const { limit, cursor, order, partial, ...filter } = query;
      const [count, newestFirst, started] = [limitOf(limit), order !== "oldest", performance.now()];
      const { from, floor } = parseCursor(cursor);
      const bounds = await (newestFirst ? logBounds(store, floor, from) : logBounds(store, from));
      const range = { ...bounds, newestFirst, indexed: floor === undefined ? indexedPart(dialect, filter) : undefined };
      const { sql, params } = mayMatch(dialect, filter);
      const pages = logPages(store, whereOf(dialect, filter), range, {
        pageRows: count + 1,
        // A summary does not know the places of its records.
        summaries: filter.record ? undefined : summaries.select({ sql: `NOT ${sql} AS ruled_out`, params }),
      });
      const rows: PlacedRow[] = [];
      for await (const page of pages) {
        rows.push(...page.rows);
        const isLate = performance.now() - started > PARTIAL_MS[rows.length > 0 ? "found" : "empty"];
        if (rows.length > count) return { records: rows.slice(0, count).map(recordOf), next: `${rows[count]?.id}` };
        if (partial && isLate && page.rest.low <= page.rest.high) {
          return { records: rows.map(recordOf), next: cursorOf(page.rest) };
        }
      }
      return { records: rows.map(recordOf) };
    },
    // An export is evidence, so it relies on no summary: `verify` does not cover those.
    async *stream(filter = {}) {
      CHECK.logStream(filter);
      const range = { ...(await logBounds(store)), indexed: indexedPart(dialect, filter) };
      for await (const { rows } of logPages(store, whereOf(dialect, filter), range)) yield* rows.map(recordOf);
    },
    counts: (range) => countDecisions(store, summaries, range),
    now: () => store.now(),
    head: async () => headText(await readChains(store)),
    verify: (options) => verify(store, options),
    prune: (retention) => prune(access, retention),
  };
}
