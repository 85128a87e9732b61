import { windowReachMs, windowText } from "../../money/window.js";
import type { Budget } from "../../policy/model.js";
import type { BudgetFilter, BudgetUsage } from "../contract.js";
import { Namespace } from "../keys.js";
import { agedOut, LIMIT_NOT_KNOWN, limitsOf, needUsage, usageLines, windowOf, without } from "../rules/account.js";
import { NO_LOCK } from "../storage/batcher.js";
import type { Cell } from "../storage/columns.js";
import { ACCOUNTS, type AccountRow } from "../storage/tables.js";
import type { WorkingSet } from "../storage/working-set.js";
import { type Field, highestBounds } from "./fullest-accounts.js";
import { CHECK } from "./inputs.js";
import { type Access, allOf, conditions, limitOf } from "./query.js";
import { textSearch, wordsOf } from "./text-search.js";

/** Accounts that are read in one step, so that calls go on between two. */
const STEP_ACCOUNTS = 500;
/** Read beyond those that are asked for, since some accounts are less full than their bounds. */
const SPARE_ACCOUNTS = 64;

/** An account under its budget as that now is, or else as it was last drawn on. */
export function usageOf(set: WorkingSet, account: AccountRow, budget: Budget | undefined): BudgetUsage {
  const window = budget?.window ?? windowOf(account);
  const fixed = budget && "fixed" in budget.limit ? budget.limit.fixed : undefined;
  const counted = usageLines(set, account, window, fixed ? limitsOf(fixed, account) : account.limits);
  const lines = without(counted, agedOut(set, account, window), account.id).map((line) =>
    line.limit === LIMIT_NOT_KNOWN && !fixed ? { ...line, limit: null } : line,
  );
  const used = lines.reduce(
    (sum, { spent, reserved, limit }) => (limit === null ? sum : sum + (spent + reserved) / Math.max(limit, 1)),
    0,
  );
  const { name, tenant, per } = account;
  return {
    name,
    tenant,
    per,
    window: windowText(window),
    windowMs: windowReachMs(window),
    lines,
    used,
  };
}

/** The usage of some accounts. Those that have gone meanwhile are left out. */
async function usagesOf({ store, batcher }: Access, ids: string[], { inForce }: Field): Promise<BudgetUsage[]> {
  const usages: BudgetUsage[] = [];
  for (let from = 0; from < ids.length; from += STEP_ACCOUNTS) {
    const { sql, params } = conditions({ "id IN (?)": ids.slice(from, from + STEP_ACCOUNTS) });
    const rows = await store.read<Record<string, Cell>>(
      `SELECT * FROM scopegate_accounts WHERE ${sql} ORDER BY id`,
      params,
    );
    const step = rows.map((row) => ACCOUNTS.read(row)).map((account) => [account, inForce.get(account.name)] as const);
    const found = await batcher.run({
      lock: NO_LOCK,
      need(needs) {
        for (const [account, budget] of step) needUsage(needs, account.id, budget?.window ?? windowOf(account));
      },
      apply: (set) => step.map(([account, budget]) => usageOf(set, account, budget)),
    });
    usages.push(...found);
  }
  return usages;
}

/** The fullest budgets. */
export async function listBudgets(
  access: Access,
  filter: BudgetFilter = {},
  inForce?: ReadonlyMap<string, Budget>,
): Promise<BudgetUsage[]> {
  CHECK.budgetList(filter);
  const { tenant, tenants, name, per, text, inUse, limit } = filter;
  const { store, observed } = access;
  const count = limitOf(limit);
  const where = allOf(
    conditions({
      "observed = ?": Number(observed),
      "tenant = ?": tenant,
      "tenant IN (?)": tenants,
      "name = ?": name,
      "name IN (?)": inUse && inForce ? [...inForce.keys()] : undefined,
      "per = ?": per,
    }),
    ...wordsOf(text).map(({ word }) => textSearch(store.dialect, ["name", "tenant", "per"], word)),
  );
  const isOne = tenant !== undefined && name !== undefined && per !== undefined;
  const only = isOne ? new Namespace(observed).account(tenant, name, per) : undefined;
  const field = { where, only, inForce: inForce ?? new Map() };
  const least = inUse ? 0 : -1;
  for (let wanted = Math.min(count + SPARE_ACCOUNTS, Number.MAX_SAFE_INTEGER); ; wanted *= 4) {
    const candidates = await highestBounds(store, field, wanted, least);
    const usages = await usagesOf(
      access,
      candidates.map(({ id }) => id),
      field,
    );
    const listed = usages.filter(({ lines }) => !inUse || lines.some(({ spent, reserved }) => spent + reserved > 0));
    const fullest = listed.sort((a, b) => b.used - a.used);
    const mostOfOthers = candidates[wanted - 1]?.bound ?? least;
    if ((fullest[count - 1]?.used ?? least) >= mostOfOthers) return fullest.slice(0, count);
  }
}
