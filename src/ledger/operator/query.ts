import {
  type Answer,
  type Approval,
  type HoldAnswer,
  MAX_NOTE_LENGTH,
  type Operator,
  type Rejection,
} from "../../approval/answer.js";
import { LedgerError } from "../contract.js";
import type { GivenAnswer } from "../rules/answer.js";
import type { Batcher } from "../storage/batcher.js";
import type { Cell } from "../storage/columns.js";
import type { Statement, Store } from "../storage/store.js";
import { label, storable } from "../storage/text.js";

const DEFAULT_LIMIT = 100;

/** What the operator's views work on. */
export interface Access {
  store: Store;
  batcher: Batcher;
  /** Calls and budgets are those of the observing namespace. */
  observed: boolean;
}

/** Joins the conditions whose value is given. Every `?` in a condition takes that value, and a list suits `IN (?)`. */
export function conditions(tests: Record<string, string | number | readonly string[] | undefined>): Statement {
  const given = Object.entries(tests).flatMap(([sql, value]) =>
    value === undefined
      ? []
      : { sql, cells: [value].flat().map((cell) => (typeof cell === "string" ? label(cell) : cell)) },
  );
  return {
    sql:
      given.map(({ sql, cells }) => `(${sql.replaceAll("?", cells.map(() => "?").join() || "NULL")})`).join(" AND ") ||
      "TRUE",
    params: given.flatMap(({ sql, cells }) => (sql.match(/\?/g) ?? []).flatMap(() => cells)),
  };
}

/** SQL that has no parameters. Never give it text from outside. */
export function verbatim(sql: string): Statement {
  return { sql, params: [] };
}

/** A template's SQL, with each statement in its place and a parameter for each value. */
export function composed(texts: TemplateStringsArray, ...values: (Statement | Cell)[]): Statement {
  const parts = values.map((value) => (typeof value === "object" && value ? value : { sql: "?", params: [value] }));
  return {
    sql: texts.map((text, index) => text + (parts[index]?.sql ?? "")).join(""),
    params: parts.flatMap(({ params }) => params),
  };
}

function joined(operator: string, parts: Statement[]): Statement {
  return {
    sql: `(${parts.map(({ sql }) => sql).join(` ${operator} `)})`,
    params: parts.flatMap(({ params }) => params),
  };
}

/** True where every part is. */
export function allOf(...parts: Statement[]): Statement {
  return joined("AND", parts.length > 0 ? parts : [conditions({})]);
}

/** True where any part is. */
export function anyOf(...parts: Statement[]): Statement {
  return joined("OR", parts.length > 0 ? parts : [verbatim("FALSE")]);
}

/** How many rows a list returns. */
export function limitOf(limit = DEFAULT_LIMIT): number {
  if (limit >= 1) return Math.min(Math.floor(limit), Number.MAX_SAFE_INTEGER - 1);
  throw new LedgerError("invalid", "A limit must be at least 1.");
}

function namesIn(list: unknown, what: string): string[] | undefined {
  if (list === undefined) return undefined;
  if (Array.isArray(list) && list.every((name) => typeof name === "string" || Number.isSafeInteger(name))) {
    return list.map((name) => label(String(name)));
  }
  // Null or a text taken as "no limit" would let an operator into every tenant.
  throw new LedgerError("invalid", `An operator's ${what} must be a list of names, or be left out.`);
}

/** The person who gives an answer, as the ledger records them. */
export function operatorOf(answer: Pick<Answer, "by">): Operator {
  const by = typeof answer?.by === "string" ? { id: answer.by } : (answer?.by as Partial<Operator> | undefined);
  const id = Number.isSafeInteger(by?.id) || typeof by?.id === "string" ? String(by?.id).trim() : "";
  if (id === "") throw new LedgerError("invalid", "An answer needs the name of the person who gives it.");
  if (by && "tenant" in by && by.tenants === undefined) {
    throw new LedgerError("invalid", "An operator is limited by a list named tenants. Write tenants: [tenant].");
  }
  return { id: label(id), roles: namesIn(by?.roles, "roles"), tenants: namesIn(by?.tenants, "tenants") };
}

/** Checks an answer to a hold as a caller wrote it. */
export function givenAnswer(answer: HoldAnswer["answer"], written: Approval & Rejection): GivenAnswer {
  const operator = operatorOf(written);
  const note = answer === "rejected" ? (written.note ?? "") : "";
  if (typeof note !== "string" || note.length > MAX_NOTE_LENGTH) {
    throw new LedgerError("invalid", `A note must be text of at most ${MAX_NOTE_LENGTH} characters.`);
  }
  return {
    answer,
    operator,
    expect: written.expect,
    remember: answer === "approved" && written.remember === true,
    note: storable(note).trim() || undefined,
  };
}

/** A text that an operator may leave out, fit to store. */
export function optionalText<Key extends string>(given: { [Name in Key]?: string | null }, key: Key): string | null {
  const text = given[key] ?? null;
  if (text !== null && typeof text !== "string") throw new LedgerError("invalid", `${key} must be text.`);
  return text === null ? null : label(text);
}

/** The name of an operator who may act for a tenant. Null stands for every tenant. */
export function operatorFor(order: Pick<Answer, "by">, tenant: string | null): string {
  const { id, tenants } = operatorOf(order);
  if (tenants === undefined || (tenant !== null && tenants.includes(tenant))) return id;
  throw new LedgerError("not_permitted", `${id} acts only for some tenants, and must name one of them.`);
}
