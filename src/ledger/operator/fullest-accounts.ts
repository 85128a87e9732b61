// An index of how full accounts are would cost every payment a write. So the database goes through them and works out
// how full each can be at most, which is cheap and nearly always exact. Only the highest are then read by the rules.
import { windowEdge } from "../../money/window.js";
import type { Budget } from "../../policy/model.js";
import type { Dialect, Statement, Store } from "../storage/store.js";
import { label } from "../storage/text.js";
import { idRuns } from "./pages.js";
import { composed, conditions, verbatim } from "./query.js";

/** The bound of an account that only the rules can judge: it has spent or reserved in several currencies. */
const UNKNOWN = verbatim("CAST(1e300 AS DOUBLE PRECISION)");
const RUN_ROWS = 8000;
/** A statement can have only so many parameters. With more budgets than this, the rules read every account. */
const MAX_BUDGETS = 300;

/** An account, and a share of its limit that it has not passed. */
export interface Candidate {
  id: string;
  bound: number;
}

/** The accounts to rank. */
export interface Field {
  /** The account is `a`. */
  where: Statement;
  /** The id, when one account is asked for. */
  only: string | undefined;
  inForce: ReadonlyMap<string, Budget>;
}

/** A column that reads `{"USD":"1200"}` or `{"calls":"3"}`. */
type Totals = "a.spent" | "a.reserved";

const unitOf = (totals: Totals): string => `rtrim(substr(${totals}, 3, 5), '":')`;

/** SQL that picks by the value of an expression. */
function switchSql(on: string, cases: [string, Statement][], otherwise: Statement): Statement {
  if (cases.length === 0) return otherwise;
  const start = verbatim(`CASE ${on}`);
  return composed`${cases.reduce((sql, [value, then]) => composed`${sql} WHEN ${label(value)} THEN ${then}`, start)} ELSE ${otherwise} END`;
}

const wholeNumber = (value: number): Statement => composed`CAST(${value} AS BIGINT)`;

/** SQL for the amount in JSON text of one unit. It takes half as long as reading that as JSON. */
function onlyAmount(dialect: Dialect, column: Totals | "a.limits"): Statement {
  const isQuoted = column !== "a.limits";
  if (dialect === "sqlite")
    return verbatim(`CAST(substr(${column}, instr(${column}, ':') + ${isQuoted ? 2 : 1}) AS REAL)`);
  const digits = isQuoted ? `split_part(${column}, '"', 4)` : `rtrim(split_part(${column}, ':', 2), '}')`;
  return verbatim(`nullif(${digits}, '')::float8`);
}

function amountIn(dialect: Dialect, column: string, unit: string): Statement {
  return verbatim(
    `CAST(${column}${dialect === "postgres" ? "::json" : ""} ->> nullif(${unit}, '') AS DOUBLE PRECISION)`,
  );
}

/** SQL for the limit of the one unit in some totals: the policy's, or else the one under which it was last drawn on. */
function limitSql(dialect: Dialect, { inForce }: Field, totals: Totals): Statement {
  const used = unitOf(totals);
  const own = composed`CASE WHEN a.limits LIKE '%,%' THEN ${amountIn(dialect, "a.limits", used)} ELSE ${onlyAmount(dialect, "a.limits")} END`;
  const fixed = [...inForce].flatMap(([name, { limit }]): [string, Statement][] => {
    if (!("fixed" in limit)) return [];
    const byUnit = Object.entries(limit.fixed).map(([unit, most]): [string, Statement] => [unit, wholeNumber(most)]);
    return [[name, switchSql(used, byUnit, own)]];
  });
  return composed`nullif(${switchSql("a.name", fixed, own)}, 0)`;
}

/** SQL for the accounts of a run that may be fuller than `floor`, each with its bound. */
function boundsSql(dialect: Dialect, field: Field, run: Statement, now: number, floor: number): Statement {
  const from = composed`FROM scopegate_accounts a WHERE ${run} AND ${field.where}`;
  if (field.only !== undefined || field.inForce.size > MAX_BUDGETS)
    return composed`SELECT id, ${UNKNOWN} AS bound ${from}`;
  const [total, limit] = [onlyAmount(dialect, "a.spent"), limitSql(dialect, field, "a.spent")];
  const edges = [...field.inForce].map(([name, { window }]): [string, Statement] => [
    name,
    wholeNumber(windowEdge(window, now)),
  ]);
  // A clock that was set back only makes a window start later than this.
  const start = composed`${switchSql("a.name", edges, composed`${wholeNumber(now)} - a.window_ms`)} + a.skew_ms`;
  const before = composed`CASE WHEN ${start} >= 0 THEN (SELECT ${amountIn(dialect, "s.spent", unitOf("a.spent"))} FROM scopegate_spending s
    WHERE s.account = a.id AND s.at <= ${start} ORDER BY s.at DESC LIMIT 1) END`;
  const reserved = composed`CASE WHEN a.reserved = '{}' THEN 0 WHEN a.reserved LIKE '%,%' THEN ${UNKNOWN}
      ELSE coalesce(${onlyAmount(dialect, "a.reserved")} / ${limitSql(dialect, field, "a.reserved")}, ${UNKNOWN}) END`;
  return composed`SELECT id, ${reserved} + CASE WHEN a.spent = '{}' OR a.spent_at <= ${start} THEN 0
      WHEN a.spent LIKE '%,%' THEN ${UNKNOWN}
      ELSE coalesce((${total} - coalesce(${before}, 0)) / ${limit}, ${UNKNOWN}) END AS bound
    ${from} AND (a.reserved <> '{}' OR a.spent LIKE '%,%' OR coalesce(${total} / ${limit} > ${floor}, TRUE))`;
}

function runsOf(store: Store, { only }: Field): AsyncIterable<Record<string, string>> | Record<string, string>[] {
  if (only !== undefined) return [{ "id = ?": only }];
  // SQLite reads on the thread of the calls. PostgreSQL is quickest in one go, once a sample has given it a floor.
  return store.dialect === "sqlite"
    ? idRuns(store, "accounts", { rows: RUN_ROWS })
    : [{ "id < ?": "1" }, { "id >= ?": "1" }];
}

/** The accounts with the highest bounds above a floor, highest first. */
export async function highestBounds(store: Store, field: Field, count: number, above: number): Promise<Candidate[]> {
  const now = await store.now();
  let highest: Candidate[] = [];
  for await (const run of runsOf(store, field)) {
    const floor = highest[count - 1]?.bound ?? above;
    const bounds = boundsSql(store.dialect, field, conditions(run), now, floor);
    const { sql, params } = composed`${bounds} ORDER BY 2 DESC, 1 LIMIT ${count}`;
    const found = (await store.read<Candidate>(sql, params)).filter(({ bound }) => bound > floor);
    highest = highest
      .concat(found)
      .sort((a, b) => b.bound - a.bound)
      .slice(0, count);
  }
  return highest;
}
