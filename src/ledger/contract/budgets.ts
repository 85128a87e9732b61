import type { Answer } from "../../approval/answer.js";
import type { TenantLimit } from "./queries.js";

/** One budget for one tenant and `per` value, within its current window. */
export interface BudgetUsage {
  name: string;
  tenant: string;
  per: string;
  /** Such as `1d`, `forever` or `month in Europe/Berlin`. */
  window: string;
  /** The furthest that the window reaches back. */
  windowMs: number;
  /**
   * One line a currency, in ISO 4217 minor units, or one line with the unit `calls`.
   * A limit that comes from the host is null until a call has brought it.
   */
  lines: { unit: string; limit: number | null; spent: number; reserved: number }[];
  /** The share of the budget that is spent or reserved, from 0. */
  used: number;
}

/** Narrows a list of budgets. */
export interface BudgetFilter extends TenantLimit {
  tenant?: string;
  name?: string;
  per?: string;
  /** Words that are all in its name, tenant or `per`. */
  text?: string;
  /** Only those that count something, and that the policy still has. */
  inUse?: boolean;
  limit?: number;
}

/** A correction of what a budget counts as spent. */
export interface Adjustment extends Pick<Answer, "by"> {
  /** `"8000.00 EUR"` or `"3 calls"` adds to it, and `"-25.00 USD"` gives some back. */
  amount: string;
  tenant?: string;
  /** One value for each reference in the budget's `per`. */
  per?: string | readonly string[];
  reason?: string;
}

/** The operator's view of budgets. */
export interface Budgets {
  /** Fullest first. */
  list(filter?: BudgetFilter): Promise<BudgetUsage[]>;
  /** Records a reversal or an opening balance. */
  adjust(name: string, adjustment: Adjustment): Promise<BudgetUsage>;
}
