// An index of how full accounts are would cost every payment a write. So the database goes through them and works out
// how full each can be at most, which is cheap and nearly always exact. Only the highest are then read by the rules.
import { windowEdge } from "../../money/window.js";
import type { Budget } from "../../policy/model.js";
import type { Cell } from "../storage/columns.js";
import type { Dialect, Statement, Store } from "../storage/store.js";
import { label } from "../storage/text.js";
import { idRuns } from "./pages.js";
import { composed, conditions, verbatim } from "./query.js";

/** The bound of an account that only the rules can judge: it has a reservation, or has spent in several currencies. */
const UNKNOWN = verbatim("1e300");
/** The one unit in `spent`, which reads `{"USD":"1200"}` or `{"calls":"3"}`. */
const UNIT = `rtrim(substr(a.spent, 3, 5), '":')`;
const RUN_ROWS = 16_000;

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

/** SQL for what the policy says of an account's budget, or null. */
function byBudget({ inForce }: Field, type: string, say: (budget: Budget) => Cell): Statement {
  const cases = [...inForce].map(
    ([name, budget]) => composed`WHEN ${label(name)} THEN CAST(${say(budget)} AS ${verbatim(type)})`,
  );
  if (cases.length === 0) return verbatim(`CAST(NULL AS ${type})`);
  return composed`CASE a.name ${cases.reduce((all, one) => composed`${all} ${one}`)} END`;
}

/** SQL for an account's bound. One that surely is no more than `floor` gets 0 at less cost. */
function boundSql(dialect: Dialect, field: Field, now: number, floor: number): Statement {
  const amountIn = (json: Statement): Statement =>
    composed`CAST((${json})${verbatim(dialect === "postgres" ? "::json" : "")} ->> ${verbatim(UNIT)} AS DOUBLE PRECISION)`;
  const fixed = byBudget(field, "TEXT", ({ limit }) => ("fixed" in limit ? JSON.stringify(limit.fixed) : null));
  const limit = composed`nullif(coalesce(${amountIn(fixed)}, ${amountIn(verbatim("a.limits"))}), 0)`;
  // A clock that was set back only makes a window start later than this.
  const edge = byBudget(field, "BIGINT", ({ window }) => windowEdge(window, now));
  const start = composed`coalesce(${edge}, CAST(${now} AS BIGINT) - a.window_ms) + a.skew_ms`;
  const total = amountIn(verbatim("a.spent"));
  const before = composed`CASE WHEN ${start} >= 0 THEN (SELECT ${amountIn(verbatim("s.spent"))} FROM scopegate_spending s
    WHERE s.account = a.id AND s.at <= ${start} ORDER BY s.at DESC LIMIT 1) END`;
  return composed`CASE WHEN a.reserved <> '{}' THEN ${UNKNOWN}
    WHEN a.spent = '{}' OR a.spent_at <= ${start} THEN 0
    WHEN a.spent LIKE '%,%' THEN ${UNKNOWN}
    WHEN ${total} / ${limit} <= ${floor} THEN 0
    ELSE coalesce((${total} - coalesce(${before}, 0)) / ${limit}, ${UNKNOWN}) END`;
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
    const { sql, params } = composed`SELECT id, ${boundSql(store.dialect, field, now, floor)} AS bound
      FROM scopegate_accounts a WHERE ${conditions(run)} AND ${field.where} ORDER BY 2 DESC, 1 LIMIT ${count}`;
    const found = (await store.read<Candidate>(sql, params)).filter(({ bound }) => bound > floor);
    highest = highest
      .concat(found)
      .sort((a, b) => b.bound - a.bound)
      .slice(0, count);
  }
  return highest;
}
