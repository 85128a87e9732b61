// What a filter of the log means: for a record, and for the summary of a stretch that might have such a record.
import type { LogFilter } from "../contract.js";
import type { Dialect, Statement } from "../storage/store.js";
import type { LogRow } from "../storage/tables.js";
import { label } from "../storage/text.js";
import { type Filter, mayHave, pairKey, textKeys, valueKey } from "../summaries/filter.js";
import { allOf, anyOf, conditions } from "./query.js";
import { textSearch, withoutSyntax, wordSearch, wordsOf } from "./text-search.js";

/** SQL for a decision's outcome as operators count it: a replay ran nothing, so it is not an allowed call. */
export const OUTCOME_SQL = "CASE WHEN code = 'replayed' THEN 'replay' ELSE outcome END";

// Summaries are made from these three lists, so a change to one needs a migration that deletes them.
// biome-ignore format: names and ids, then what may be long
const SEARCHED = [
  "tool", "principal", "tenant", "request_id", "call_id", "hold_id", "operator", "kind", "outcome", "stage", "code",
  "path", "currency", "message", "details", "args", "result", "context",
] as const;
/** Each of their values may be common while a pair of them is rare, so summaries have the pairs too. */
const PAIRED = ["tenant", "principal", "tool", "kind", "outcome", "stage", "code", "observed"] as const;
const UNPAIRED = ["request_id", "conversation_id", "hold_id", "minor"] as const;

type Column = (typeof PAIRED | typeof UNPAIRED)[number];
type Values = Partial<Record<Column, string | number | null>>;

// Words by which records are shown, and which no column has.
const SHOWN_AS: [RegExp, Values][] = [
  [/^denied$/i, { outcome: "deny" }],
  [/^held$/i, { outcome: "hold" }],
  [/^(would|have|been|observed)$/i, { observed: 1 }],
];

// What the JSON of `details` has beside its values. Nobody is shown it.
// biome-ignore format: one list
const DETAILS_SYNTAX = [
  '"rule":', '"path":', '"file":', '"line":', '"budget":', '"limit":', '"agents":', '"roles":', '"argsCut":true',
];

// These bound the size of the statement that asks the summaries.
const MAX_TEXT_KEYS = 24;
const MAX_TENANTS_ASKED = 16;

/** The one value that a filter asks of each column. */
function valuesOf(filter: LogFilter): Values {
  const { tenant, principal, tool, kind, outcome, stage, code, observed } = filter;
  const ids = { request_id: filter.requestId, conversation_id: filter.conversationId, hold_id: filter.holdId };
  return {
    tenant,
    principal,
    tool,
    kind,
    outcome,
    stage,
    code,
    observed: observed === undefined ? observed : +observed,
    ...ids,
  };
}

function shownAs(word: string): Values[] {
  return SHOWN_AS.filter(([pattern]) => pattern.test(word)).map(([, values]) => values);
}

/** SQL for the texts in which a word is sought. */
function columnsFor(word: string): string[] {
  return SEARCHED.map((column) => (column === "details" ? withoutSyntax(column, DETAILS_SYNTAX, [word]) : column));
}

function hasValues(values: Values): Statement {
  const tests = Object.entries(values).map(([column, value]) => [
    `${column === "outcome" ? OUTCOME_SQL : column} = ?`,
    value,
  ]);
  return conditions(Object.fromEntries(tests));
}

/** The whole id of a conversation finds that conversation, and not also those whose ids begin with it. */
function inConversationId(dialect: Dialect, word: string, { tenants }: LogFilter): Statement {
  const known = conditions({ "known.conversation_id = ?": word, "known.tenant IN (?)": tenants });
  const isNoId = { ...known, sql: `NOT EXISTS (SELECT 1 FROM scopegate_log known WHERE ${known.sql})` };
  return anyOf(hasValues({ conversation_id: word }), allOf(isNoId, textSearch(dialect, ["conversation_id"], word)));
}

/** The tests for `conditions` that keep a time within a range. */
export function timeTests(range: Pick<LogFilter, "since" | "until">, at: string): Parameters<typeof conditions>[0] {
  return {
    [`${at} >= ?`]: range.since === undefined ? undefined : Math.ceil(range.since),
    [`${at} <= ?`]: range.until === undefined ? undefined : Math.floor(range.until),
  };
}

/** The part of a filter that an index can answer, if it has one. */
export function indexedPart(dialect: Dialect, filter: LogFilter): Statement | undefined {
  const { record, holdId, conversationId, since, until } = filter;
  // SQLite has one chain, so a record's place is its id.
  if (record) return conditions({ [dialect === "sqlite" ? "id = ?" : "seq = ?"]: record.seq });
  if (holdId !== undefined) return conditions({ "hold_id = ?": holdId });
  if (conversationId !== undefined) return conditions({ "conversation_id = ?": conversationId });
  return (since ?? until) === undefined ? undefined : conditions(timeTests(filter, "at"));
}

/** SQL that is true of the records that a filter keeps. */
export function whereOf(dialect: Dialect, filter: LogFilter): Statement {
  return allOf(
    hasValues(valuesOf(filter)),
    conditions({
      "tenant IN (?)": filter.tenants,
      "chain = ?": filter.record?.chain,
      "seq = ?": filter.record?.seq,
      // The plus keeps the planner on the order of ids, which the pages follow.
      ...timeTests(filter, "+at"),
    }),
    wordSearch(dialect, columnsFor, filter.text, (word) =>
      anyOf(...shownAs(word).map(hasValues), inConversationId(dialect, word, filter)),
    ),
  );
}

/** The keys for some values of one record. */
function keysOf(values: Values): number[] {
  const keysIn = (columns: readonly Column[]): number[] => {
    const keys: number[] = [];
    for (const column of columns) {
      const value = values[column] ?? undefined;
      if (value !== undefined) keys.push(valueKey(column, typeof value === "string" ? label(value) : value));
    }
    return keys;
  };
  const paired = keysIn(PAIRED);
  const keys = keysIn(UNPAIRED);
  for (const [index, key] of paired.entries()) {
    for (let other = 0; other < index; other++) keys.push(pairKey(paired[other] as number, key));
  }
  return keys.concat(paired);
}

/** Adds all that a record can be found by. */
export function addToFilter(filter: Filter, row: LogRow): void {
  for (const key of keysOf(row.code === "replayed" ? { ...row, outcome: "replay" } : row)) filter.add(key);
  for (const column of SEARCHED) filter.addText(row[column] ?? "");
  filter.addText(row.conversation_id ?? "");
}

/** SQL that is false of a summary `s` only if `whereOf` is false of all its records. */
export function mayMatch(dialect: Dialect, filter: LogFilter): Statement {
  const { since, until, tenant, tenants } = filter;
  const mayHaveValues = (values: Values): Statement => mayHave(dialect, keysOf(values));
  const values = valuesOf(filter);
  const asked = tenant === undefined && tenants && tenants.length <= MAX_TENANTS_ASKED ? tenants : [tenant];
  const words = wordsOf(filter.text);
  const keysPerWord = Math.ceil(MAX_TEXT_KEYS / words.length);
  return allOf(
    conditions({ ...timeTests({ since }, "s.last_at"), ...timeTests({ until }, "s.first_at") }),
    anyOf(...asked.map((one) => mayHaveValues({ ...values, tenant: one }))),
    ...words.map(({ word, spellings, amounts }) =>
      anyOf(
        ...shownAs(word).map(mayHaveValues),
        ...amounts.map((minor) => mayHaveValues({ minor })),
        ...spellings.map((spelling) => mayHave(dialect, textKeys(label(spelling), keysPerWord))),
      ),
    ),
  );
}
