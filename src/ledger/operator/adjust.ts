import { perOf } from "../../decision/budget-shares.js";
import { CALLS, formatQuantity } from "../../money/amount.js";
import { perName, unitsOf } from "../../policy/budgets.js";
import type { Budget, Policy } from "../../policy/model.js";
import { parseQuantity } from "../../policy/quantities.js";
import { type Adjustment, type BudgetUsage, LedgerError } from "../contract.js";
import { Namespace } from "../keys.js";
import { LIMIT_NOT_KNOWN, openAccount, reverse, setTerms, usageLines, windowOf } from "../rules/account.js";
import { addSpending } from "../rules/budget.js";
import { appendRecord, NOBODY } from "../rules/chain.js";
import { tenantLock } from "../storage/batcher.js";
import { ACCOUNT_BY_ID } from "../storage/lookups.js";
import type { AccountRow } from "../storage/tables.js";
import { label } from "../storage/text.js";
import { usageOf } from "./budgets.js";
import { CHECK } from "./inputs.js";
import { type Access, operatorFor, optionalText } from "./query.js";

const invalid = (message: string): LedgerError => new LedgerError("invalid", message);

function quantityOf(written: unknown): { unit: string; amount: number } {
  const text = String(written).trim();
  const quantity = parseQuantity(text.replace(/^[-+]/, ""));
  if (typeof quantity === "string") throw invalid(quantity);
  if (quantity.amount === 0) throw invalid("An adjustment of zero changes nothing.");
  return text.startsWith("-") ? { ...quantity, amount: -quantity.amount } : quantity;
}

function budgetIn(policy: Policy, name: string, values: readonly string[]): Budget {
  const budget = policy.budgets.get(name);
  if (!budget) throw new LedgerError("not_found", `The policy has no budget ${JSON.stringify(label(name))}.`);
  if (values.length === budget.per.length && !values.includes("")) return budget;
  const references = budget.per.map(({ text }) => text).join(" and ");
  throw invalid(references ? `Give per one value for each of ${references}, in that order.` : `${name} has no per.`);
}

function checkUnit(unit: string, budget: Budget | undefined, account: AccountRow | undefined): void {
  const drawn = account && Object.keys(account.limits);
  const units = (budget && unitsOf(budget.limit)) ?? drawn;
  if (units ? units.includes(unit) || drawn?.includes(unit) : unit !== CALLS) return;
  throw invalid(`This budget counts ${units?.join(" and ") ?? "money"}, and not ${unit}.`);
}

/** Records a reversal or an opening balance. Without a policy it reaches only budgets that have been drawn on. */
export async function adjust(
  { batcher, observed }: Access,
  name: string,
  given: Adjustment,
  policy?: Policy,
): Promise<BudgetUsage> {
  CHECK.adjust(given);
  const { unit, amount } = quantityOf(given.amount);
  const [tenant, reason] = [optionalText(given, "tenant") ?? "", optionalText(given, "reason")];
  const operator = operatorFor(given, tenant);
  const values = [given.per ?? []].flat().map(String);
  const budget = policy && budgetIn(policy, name, values);
  const per = policy && budget ? perOf(policy, budget, values) : perName(values);
  const id = new Namespace(observed).account(given.tenant ?? "", name, per);
  const whose = { ...NOBODY, observed: Number(observed), tenant };

  return batcher.run({
    lock: tenantLock(tenant),
    apply(set) {
      const known = set.get(ACCOUNT_BY_ID, id);
      if (!known && !budget) {
        throw new LedgerError("not_found", "Nothing has drawn on a budget with that name, tenant and per.");
      }
      checkUnit(unit, budget, known);
      const window = budget?.window ?? windowOf(known as AccountRow);
      const spent = usageLines(set, known, window, { [unit]: 0 })[0]?.spent ?? 0;
      if (spent + amount < 0) {
        throw new LedgerError("wrong_state", `Its window counts only ${formatQuantity(unit, spent)} as spent.`);
      }
      const account = known ?? openAccount(set, id, whose, name, per);
      const limit =
        budget && "fixed" in budget.limit ? budget.limit.fixed : (known?.limits ?? { [unit]: LIMIT_NOT_KNOWN });
      setTerms(account, window, limit);
      if (amount > 0) addSpending(set, account, unit, amount);
      else reverse(set, account, unit, -amount);

      const quantity = formatQuantity(unit, amount);
      const money = unit === CALLS ? {} : { currency: unit, minor: amount };
      const message = label(`Adjusted the budget ${name} by ${quantity}.`);
      const args = JSON.stringify({ budget: name, per: values, amount: quantity, reason });
      appendRecord(set, "adjusted", { ...whose, ...money }, { operator, message, args });
      return usageOf(set, account, budget);
    },
  });
}
