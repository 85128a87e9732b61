import { actsFor, isOwnCall } from "../../approval/operator.js";
import { type CallRecord, type Ledger, LedgerError } from "../contract.js";
import { statusOf } from "../rules/live-call.js";
import { resolve } from "../rules/settlement.js";
import { moneyOf } from "../rules/verdict.js";
import { tenantLock } from "../storage/batcher.js";
import { CLAIM_BY_ID, LIVE_BY_ID } from "../storage/lookups.js";
import { argumentsSql, pointedSql } from "../storage/record-pointer.js";
import type { ClaimRow, LiveRow, Subject } from "../storage/tables.js";
import { label, timeOfId } from "../storage/text.js";
import { storiesOf } from "./call-story.js";
import { CHECK } from "./inputs.js";
import { idRuns } from "./pages.js";
import { type Access, conditions, limitOf, operatorOf } from "./query.js";
import { CALL_NAMES, inOrder, queuePage } from "./queue-page.js";

/** A call from either table. */
type ListedRow = Subject &
  Pick<LiveRow, "id" | "effect" | "status" | "idempotency_key" | "lease_until"> &
  Pick<ClaimRow, "resolved_by"> & { settled_at: number | null; args: string | null };
type Tests = Parameters<typeof conditions>[0];

const COLUMNS = "id, effect, status, tenant, principal, request_id, tool, currency, minor, idempotency_key";
const LIVE_STATUS_SQL = {
  running: "status = 'running' AND lease_until > ?",
  unknown: "status = 'unknown' OR (status = 'running' AND lease_until <= ?)",
};

function callOf(row: ListedRow, now: number): CallRecord {
  return {
    id: row.id,
    status: statusOf(row, now),
    effect: row.effect,
    tenant: row.tenant,
    principal: row.principal,
    requestId: row.request_id,
    tool: row.tool,
    args: row.args,
    money: moneyOf(row),
    idempotencyKey: row.idempotency_key,
    admittedAt: timeOfId(row.id),
    settledAt: row.settled_at,
    resolvedBy: row.resolved_by,
  };
}

/** Lists calls with side effects, and resolves the unknown ones. */
export function callsOf({ store, batcher, observed }: Access): Ledger["calls"] {
  const SOURCES = {
    live: `lease_until, CASE WHEN status = 'unknown' THEN lease_until END AS settled_at, NULL AS resolved_by,
      ${argumentsSql(store.dialect, "c")} AS args
      FROM scopegate_live c WHERE status IN ('running', 'unknown') AND effect <> 'read' AND`,
    claims: `settled_at, resolved_by, ${pointedSql(store.dialect, "c.record", "args")} AS args
      FROM scopegate_claims c WHERE status <> 'waiting' AND`,
  };

  function select(table: keyof typeof SOURCES, tests: Tests, limit: number): Promise<ListedRow[]> {
    const { sql, params } = conditions({ "observed = ?": Number(observed), ...tests });
    return store.read(`SELECT ${COLUMNS}, ${SOURCES[table]} ${sql} ORDER BY id DESC LIMIT ?`, [...params, limit]);
  }

  /** A search that finds little may pass over the whole table. */
  async function finished(tests: Tests, count: number): Promise<ListedRow[]> {
    let rows: ListedRow[] = [];
    for await (const run of idRuns(store, "claims", { newestFirst: true })) {
      rows = rows.concat(await select("claims", { ...run, ...tests }, count - rows.length));
      if (rows.length === count) break;
    }
    return rows;
  }

  async function find(id: string): Promise<ListedRow | undefined> {
    const byId = { "id = ?": String(id) };
    return (await select("live", byId, 1))[0] ?? (await select("claims", byId, 1))[0];
  }

  return {
    async list(filter = {}) {
      CHECK.callList(filter);
      const { status, tenant, tenants, limit } = filter;
      const now = await store.now();
      const count = limitOf(limit);
      const ofTenant = { "tenant = ?": tenant, "tenant IN (?)": tenants };
      const isLive = status === "running" || status === "unknown";
      const liveTests = isLive ? { [LIVE_STATUS_SQL[status]]: now, ...ofTenant } : ofTenant;
      const live = isLive || !status ? await select("live", liveTests, count) : [];
      // Read second, so that a call which finishes meanwhile is found at least once.
      const claims = isLive ? [] : await finished({ "status = ?": status, ...ofTenant }, count);
      const rows = [...new Map([...live, ...claims].map((row) => [row.id, row])).values()];
      return rows
        .sort((a, b) => (a.id < b.id ? 1 : -1))
        .slice(0, count)
        .map((row) => callOf(row, now));
    },
    async search(query) {
      CHECK.callSearch(query);
      const status = query?.status;
      if (status !== "unknown" && status !== "running" && status !== "resolved") {
        throw new LedgerError("invalid", "status must be one of unknown, running, resolved.");
      }
      const now = await store.now();
      const table = status === "resolved" ? "claims" : "live";
      const where = conditions({
        "observed = ? AND effect <> 'read'": Number(observed),
        [status === "resolved" ? "resolved_by IS NOT NULL" : LIVE_STATUS_SQL[status]]: now,
      });
      const args = table === "live" ? argumentsSql(store.dialect, "c") : pointedSql(store.dialect, "c.record", "args");
      const source = { from: `scopegate_${table} c`, where, searched: [...CALL_NAMES, "idempotency_key", args] };
      const { ids, total } = await queuePage(store, source, query);
      const rows = inOrder(ids, await select(table, { "id IN (?)": ids }, ids.length));
      return {
        calls: await storiesOf(
          store,
          rows.map((row) => callOf(row, now)),
          now,
        ),
        total,
      };
    },
    async get(id) {
      const [row, now] = [await find(id), await store.now()];
      return row && (await storiesOf(store, [callOf(row, now)], now))[0];
    },
    async resolve(id, answer, selfApproval?: boolean) {
      CHECK.resolve(answer);
      const operator = operatorOf(answer);
      const { outcome } = answer;
      if (outcome !== "done" && outcome !== "no_effect") {
        throw new LedgerError("invalid", 'The outcome must be "done" or "no_effect".');
      }
      const stored = await find(id);
      if (!stored || !actsFor(operator, stored.tenant))
        throw new LedgerError("not_found", `There is no call ${label(String(id))}.`);
      return batcher.run({
        lock: tenantLock(stored.tenant),
        apply(set) {
          const mayBeOwn = selfApproval || set.get(LIVE_BY_ID, stored.id)?.origin?.selfApproval;
          if (!mayBeOwn && isOwnCall(operator, stored)) {
            const remedy = "Someone else must, unless the policy sets holds.self_approval.";
            throw new LedgerError("self_approval", `${operator.id} cannot resolve a call of their own. ${remedy}`);
          }
          resolve(set, stored.id, outcome, operator.id);
          return callOf({ ...stored, ...set.get(CLAIM_BY_ID, stored.id), status: outcome }, set.now);
        },
      });
    },
  };
}
