import { type AnyTable, type Cell, int, key, optional, Shape, type Table, text } from "./columns.js";
import { argumentsSql, pointsTo } from "./record-pointer.js";
import type { Dialect } from "./store.js";
import {
  ACCOUNTS,
  CLAIMS,
  type ClaimRow,
  CONVERSATIONS,
  GRANTS,
  type GrantRow,
  HOLDS,
  type HoldRow,
  LIVE,
  type LiveRow,
  META,
  NOTICES,
  TURNS,
  totals,
} from "./tables.js";
import { CLOCK_SLACK_MS } from "./text.js";

/** The values that a lookup is asked for. */
export type Key = readonly (string | number)[];

/** What a lookup's SQL can use beside its key. */
export interface Syntax {
  dialect: Dialect;
  now: string;
}

/** Something that a transaction can load: an index search whose cost does not grow with the ledger. */
export interface Lookup<Row, Asked extends Key> {
  readonly name: string;
  readonly shape: Shape<Row>;
  readonly keyTypes: readonly ("key" | "int")[];
  sql(key: { [Index in keyof Asked]: string }, syntax: Syntax): string;
}

/** A lookup of whole rows. `matches` says in code what its SQL says, so that it also finds rows not yet written. */
export interface RowLookup<Row, Asked extends Key> extends Lookup<Row, Asked> {
  readonly shape: Table<Row>;
  matches(row: Row, key: Asked, now: number): boolean;
}

/** A lookup of anything, for code that handles all lookups alike. */
// biome-ignore lint/suspicious/noExplicitAny: as for `AnyTable`
export type AnyLookup = Lookup<any, any>;

/** Every lookup that there is. */
export const LOOKUPS: AnyLookup[] = [];

function define<Defined extends AnyLookup>(lookup: Defined): Defined {
  LOOKUPS.push(lookup);
  return lookup;
}

function rowsWhere(table: AnyTable, ...alternatives: string[]): string {
  return alternatives.map((where) => `SELECT ${table.names} FROM ${table.name} WHERE ${where}`).join(" UNION ALL ");
}

function rowsBy<Row>(table: Table<Row>, column: keyof Row & string): RowLookup<Row, [string]> {
  return define({
    name: `${table.name}_by_${column}`,
    shape: table,
    keyTypes: ["key"],
    sql: ([value]) => rowsWhere(table, `${column} = ${value}`),
    matches: (row, [value]) => row[column] === value,
  });
}

/** The calls in a group that have an effect, and all that were named in another way, which only a rule can compare. */
function callsOn<Row extends { naming: string; effect_key: string }>(
  table: Table<Row>,
  column: keyof Row & string,
): RowLookup<Row, [group: string, naming: string, effect: string]> {
  return define({
    name: `${table.name}_on_effect`,
    shape: table,
    keyTypes: ["key", "key", "key"],
    sql: ([group, naming, effect]) =>
      rowsWhere(
        table,
        `${column} = ${group} AND naming = ${naming} AND effect_key = ${effect}`,
        `${column} = ${group} AND naming < ${naming}`,
        `${column} = ${group} AND naming > ${naming}`,
      ),
    matches: (row, key) => (row.naming !== key[1] || row.effect_key === key[2]) && row[column] === key[0],
  });
}

/** With a repeat window, a principal's claims of any age are in one scope. A lookup that finds this many has left some out. */
export const MAX_CLAIMS_LOADED = 5000;

function limited<Row, Asked extends Key>(lookup: RowLookup<Row, Asked>): RowLookup<Row, Asked> {
  const { sql } = lookup;
  return Object.assign(lookup, {
    sql: (...parts: Parameters<typeof sql>) => `${sql(...parts)} LIMIT ${MAX_CLAIMS_LOADED}`,
  });
}

export const LIVE_BY_ID = rowsBy(LIVE, "id");
/** What can have changed in a call since it was admitted. */
export const LIVE_CHANGES = define<Lookup<Partial<LiveRow>, [id: string]>>({
  name: "live_changes",
  shape: LIVE.part(LIVE.changing),
  keyTypes: ["key"],
  sql: ([id]) => `SELECT ${LIVE.changing} FROM scopegate_live WHERE id = ${id}`,
});
export const CLAIM_BY_ID = rowsBy(CLAIMS, "id");
export const HOLD_BY_ID = rowsBy(HOLDS, "id");
export const GRANT_BY_ID = rowsBy(GRANTS, "id");
/** One principal's grants of one thing, in any tenant and conversation. */
export const GRANTS_ON = define<RowLookup<GrantRow, [principal: string, key: string]>>({
  name: "grants_on",
  shape: GRANTS,
  keyTypes: ["key", "key"],
  sql: ([principal, key]) => rowsWhere(GRANTS, `principal = ${principal} AND grant_key = ${key}`),
  matches: (row, [principal, key]) => row.grant_key === key && row.principal === principal,
});
export const GRANTS_OF_HOLD = rowsBy(GRANTS, "hold_id");
export const ACCOUNT_BY_ID = rowsBy(ACCOUNTS, "id");
export const CONVERSATION_BY_ID = rowsBy(CONVERSATIONS, "id");
export const META_BY_ID = rowsBy(META, "id");
export const NOTICE_BY_ID = rowsBy(NOTICES, "id");
export const HOLDS_ON = rowsBy(HOLDS, "subject");
export const HOLDS_AWAITING = rowsBy(HOLDS, "awaited_call");
/** In one request. */
export const CLAIMS_ON = limited(callsOn(CLAIMS, "scope"));
/** In any request of one principal. */
export const LIVE_ON = callsOn(LIVE, "action");

/** Every claim of one request, and every `once` call of one principal, for a batch to compare its items with. */
export const CLAIMS_IN = limited(rowsBy(CLAIMS, "scope"));
export const LIVE_IN = rowsBy(LIVE, "action");
export const TURN_BY_ID = rowsBy(TURNS, "id");

/** Every claim of one request that was settled at most some time ago. */
export const RECENT_CLAIMS_IN = define<RowLookup<ClaimRow, [scope: string, withinMs: number]>>({
  name: "recent_claims_in",
  shape: CLAIMS,
  keyTypes: ["key", "int"],
  sql: ([scope, withinMs], { now }) => rowsWhere(CLAIMS, `scope = ${scope} AND settled_at > ${now} - ${withinMs}`),
  matches: (row, [scope, withinMs], now) => row.scope === scope && row.settled_at > now - withinMs,
});

/** The other tries under one call's idempotency key. Only a call that has been retried asks. */
export const OTHER_TRIES = define<RowLookup<LiveRow, [action: string, key: string, call: string]>>({
  name: "other_tries",
  shape: LIVE,
  keyTypes: ["key", "key", "key"],
  sql: ([action, key, call]) => rowsWhere(LIVE, `action = ${action} AND idempotency_key = ${key} AND id <> ${call}`),
  matches: (row, [action, key, call]) => row.idempotency_key === key && row.action === action && row.id !== call,
});

/** The calls without money in a request whose leases end, or ended at most some time ago. */
export const UNPAID_IN = define<RowLookup<LiveRow, [scope: string, withinMs: number]>>({
  name: "unpaid_in",
  shape: LIVE,
  keyTypes: ["key", "int"],
  sql: ([scope, withinMs], { now }) =>
    rowsWhere(LIVE, `scope = ${scope} AND minor IS NULL AND lease_until > ${now} - ${withinMs}`),
  matches: (row, [scope, withinMs], now) =>
    row.scope === scope && row.minor === null && row.lease_until > now - withinMs,
});

/** True of a live call that draws on a budget. Others stay out of the index for `LAPSED_DRAWS`, which costs two pages. */
export const HAS_DRAWS = "draws NOT LIKE '%[]%'";

/** The calls without money that have something reserved in an account, and whose leases had ended by some time. */
export const LAPSED_DRAWS = define<RowLookup<LiveRow, [tenant: string, account: string, by: number]>>({
  name: "lapsed_draws",
  shape: LIVE,
  keyTypes: ["key", "key", "int"],
  sql: ([tenant, account, by]) =>
    rowsWhere(
      LIVE,
      `tenant = ${tenant} AND minor IS NULL AND ${HAS_DRAWS} AND lease_until <= ${by}
        AND draws LIKE '%' || ${account} || '%'`,
    ),
  matches: ({ minor, lease_until, draws }, [, account, by]) =>
    minor === null && lease_until <= by && draws.state === "reserved" && draws.list.some(([id]) => id === account),
});

/** The payments in a request whose leases ended at most some time ago. */
export const LAPSED_PAYMENTS = define<RowLookup<LiveRow, [scope: string, withinMs: number]>>({
  name: "lapsed_payments",
  shape: LIVE,
  keyTypes: ["key", "int"],
  sql: ([scope, withinMs], { now }) =>
    rowsWhere(
      LIVE,
      `scope = ${scope} AND minor IS NOT NULL AND status = 'unknown' AND lease_until > ${now} - ${withinMs}`,
      `scope = ${scope} AND minor IS NOT NULL AND status = 'running' AND lease_until > ${now} - ${withinMs}
        AND lease_until <= ${now}`,
    ),
  matches: (row, [scope, withinMs], now) =>
    (row.status === "unknown" || (row.status === "running" && row.lease_until <= now)) &&
    row.lease_until > now - withinMs &&
    row.scope === scope &&
    row.minor !== null,
});

/** The latest holds on an effect that anyone answered, newest first. */
export const ANSWERED_ON = define<Lookup<HoldRow, [effect: string]>>({
  name: "answered_on",
  shape: HOLDS,
  keyTypes: ["key"],
  sql: ([effect]) =>
    `${rowsWhere(HOLDS, `effect_key = ${effect} AND answers IS NOT NULL`)} ORDER BY created_at DESC, id DESC LIMIT 5`,
});

/** How many holds of one owner were pending when the transaction began. */
export const PENDING_HOLDS = define<Lookup<{ count: number }, [owner: string]>>({
  name: "pending_holds",
  shape: new Shape({ count: int() }),
  keyTypes: ["key"],
  sql: ([owner], { now }) =>
    `SELECT count(*) AS count FROM scopegate_holds WHERE pending_owner = ${owner} AND expires_at > ${now}
      AND created_at <= ${now} + ${CLOCK_SLACK_MS}`,
});

/** SQL for what the account `a` had spent when a window began, on its own clock: see `rules/account-clock.ts`. */
function spentBeforeSql(now: string, windowMs: string, edge = `${now} - ${windowMs}`): string {
  const isBelieved = `${now} >= a.set_back_at + ${windowMs} AND ${now} + a.skew_ms < a.set_back_at + a.next_skew_ms`;
  const start = `${edge} + CASE WHEN ${isBelieved} THEN a.next_skew_ms ELSE a.skew_ms END`;
  return `(SELECT s.spent FROM scopegate_spending s WHERE s.account = a.id AND s.at <= ${start}
    ORDER BY s.at DESC LIMIT 1)`;
}

const SPENT = new Shape({ spent: optional(totals()) });

/** What an account had spent when a window began. */
export const SPENT_BEFORE = define<Lookup<ReturnType<typeof SPENT.rowOf>, [account: string, windowMs: number]>>({
  name: "spent_before",
  shape: SPENT,
  keyTypes: ["key", "int"],
  sql: ([account, windowMs], { now }) =>
    `SELECT ${spentBeforeSql(now, windowMs)} AS spent FROM scopegate_accounts a WHERE a.id = ${account}`,
});

/** The same for a calendar period, given how far it can reach and the last instant before it. */
export const SPENT_UNTIL = define<
  Lookup<ReturnType<typeof SPENT.rowOf>, [account: string, reachMs: number, edge: number]>
>({
  name: "spent_until",
  shape: SPENT,
  keyTypes: ["key", "int", "int"],
  sql: ([account, reachMs, edge], { now }) =>
    `SELECT ${spentBeforeSql(now, reachMs, edge)} AS spent FROM scopegate_accounts a WHERE a.id = ${account}`,
});

/** Whether a conversation has an entry. */
export const ENTRY_ID = define<Lookup<{ id: string }, [id: string]>>({
  name: "entry_id",
  shape: new Shape({ id: key() }),
  keyTypes: ["key"],
  sql: ([id]) => `SELECT id FROM scopegate_entries WHERE id = ${id}`,
});

/** The payload of a log record. */
export const PAYLOAD = define<Lookup<{ args: string | null; result: string | null }, [pointer: number]>>({
  name: "payload",
  shape: new Shape({ args: optional(text()), result: optional(text()) }),
  keyTypes: ["int"],
  sql: ([pointer], { dialect }) => `SELECT args, result FROM scopegate_log l WHERE ${pointsTo(dialect, pointer)}`,
});

/** The arguments of a live call. */
export const LIVE_ARGUMENTS = define<Lookup<{ args: string | null }, [id: string]>>({
  name: "live_arguments",
  shape: new Shape({ args: optional(text()) }),
  keyTypes: ["key"],
  sql: ([id], { dialect }) => `SELECT ${argumentsSql(dialect, "c")} AS args FROM scopegate_live c WHERE c.id = ${id}`,
});

/** What is kept for each key that lookups were asked for. */
export class ByKey<Value> {
  /** By the last text in the key, which tells most keys apart and costs less than joining their parts. */
  readonly #entries = new Map<AnyLookup, Map<string | number, { key: Key; value: Value }[]>>();

  get(lookup: AnyLookup, key: Key): Value | undefined {
    const alike = this.#entries.get(lookup)?.get(tellingPart(key));
    if (alike) for (const entry of alike) if (isSameKey(entry.key, key)) return entry.value;
    return undefined;
  }

  /** For a key that has nothing yet. */
  set(lookup: AnyLookup, key: Key, value: Value): void {
    let entries = this.#entries.get(lookup);
    if (!entries) {
      entries = new Map();
      this.#entries.set(lookup, entries);
    }
    const alike = entries.get(tellingPart(key));
    if (alike) alike.push({ key, value });
    else entries.set(tellingPart(key), [{ key, value }]);
  }
}

function tellingPart(key: Key): string | number {
  let index = key.length - 1;
  while (index > 0 && typeof key[index] !== "string") index--;
  return key[index] as string | number;
}

function isSameKey(a: Key, b: Key): boolean {
  for (let index = 0; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}

/** Keys to load together, in one round trip. */
export class Needs {
  readonly keys = new Map<AnyLookup, Key[]>();
  readonly #known = new ByKey<true>();

  add<Asked extends Key>(lookup: Lookup<unknown, Asked> | AnyLookup, ...key: Asked): void {
    if (this.#known.get(lookup, key)) return;
    this.#known.set(lookup, key, true);
    const keys = this.keys.get(lookup);
    if (keys) keys.push(key);
    else this.keys.set(lookup, [key]);
  }
}

/** The stored rows that a lookup finds for one key, each with its cells in the order of the lookup's shape. */
export type Found = readonly (readonly Cell[])[];
