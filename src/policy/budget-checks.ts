import { comparerOf } from "../values/comparer.js";
import { fieldAt, rulesAt } from "./arguments.js";
import { referencesOf, unitsOf } from "./budgets.js";
import type { Budget, PolicyPath, Reference, ToolRule, ValueRule } from "./model.js";
import { argumentPath } from "./money-rule.js";
import type { Reporter } from "./problems.js";

/** Reports a tool whose money, arguments or lookups do not fit its budgets. */
export function checkBudgetsFit(rule: ToolRule, at: PolicyPath, reporter: Reporter): void {
  const { money, budgets } = rule;
  if (money?.holdAbove && budgets.every(({ counts }) => counts === "calls")) {
    const message = "Without a money budget, many payments just below hold_above would get round it.";
    reporter.error([...money.at, "hold_above"], message, "Add a budget with a money limit to this tool's `budgets`.");
  }
  for (const budget of budgets) {
    const report = (fault: string, suggestion: string): void =>
      reporter.error(at, `The budget "${budget.name}" ${fault}.`, suggestion);
    if (budget.counts === "money") checkCurrencies(budget, rule, report);
    for (const reference of referencesOf(budget)) checkReference(reference, rule, report);
  }
}

type Report = (fault: string, suggestion: string) => void;

function checkCurrencies({ limit }: Budget, { money }: ToolRule, report: Report): void {
  const payable = typeof money?.currency === "string" ? [money.currency] : [...(money?.max.keys() ?? [])];
  const covered = unitsOf(limit);
  const missing = covered?.length ? payable.filter((code) => !covered.includes(code)) : [];
  if (!money) report("counts money, and this tool has none", "Add `money` to the tool.");
  else if (missing.length > 0) report(`has no limit in ${missing.join(" or ")}`, "Add one to the budget.");
}

function checkReference(reference: Reference, rule: ToolRule, report: Report): void {
  const { root, text } = reference;
  if (root === "lookups" && !rule.lookups.some(({ name }) => name === reference.path[0])) {
    report(`reads the lookup "${reference.path[0]}", which this tool does not define`, "Add it to `lookups`.");
  } else if (root === "each" && !rule.money?.each) {
    report(`is kept per ${text}, and this tool has no money.each`, "Add one, or use another budget.");
  } else if (root === "args" || root === "each") {
    const fault = faultOfPer(rule, reference);
    if (fault) report(`is kept per ${text}, ${fault[0]}`, fault[1]);
  }
}

/** The rule on an argument that a budget is kept by, if that is one value. */
export function ruleOfPer({ args, money }: ToolRule, reference: Reference): ValueRule | undefined {
  if (reference.root === "args") return fieldAt(args, reference.path);
  if (reference.root !== "each" || !money?.each) return undefined;
  return fieldAt(fieldAt(args, money.each.path)?.items, reference.path);
}

/** Whether a rule admits only values that someone other than the model has listed. */
function isListed(rule: ValueRule): boolean {
  // A model can write another argument to match, and can cut a phrase out of a text in many ways.
  const lists = rule.in?.every(
    ({ reference, mentioned }) => reference.root !== "args" && !(mentioned && rule.type === "string"),
  );
  return Boolean(rule.oneOf || lists || rule.anyOf?.every(isListed));
}

function faultOfPer(tool: ToolRule, reference: Reference): [fault: string, suggestion: string] | undefined {
  const rule = ruleOfPer(tool, reference);
  if (!rule || rule.type === "list" || rule.type === "object") {
    return rulesAt(tool.args, argumentPath(reference, tool.money)).length > 0
      ? ["which is not one declared value", "Name one value. For the items of a batch, write each.FIELD."]
      : ["which is not an argument of this tool", "Add it to `args`."];
  }
  if (rule.secret)
    return ["which is secret, and budgets are listed by it", "Keep the budget per the id that a lookup returns."];
  if (rule.optional) return ["which is optional, so a call without it would be denied", "Make it required."];
  if (!isListed(rule)) {
    const suggestion =
      "Give it `in` with a set or a lookup, or `one_of`, or keep the budget per the id that a lookup returns.";
    return ["which a model could respell to open a fresh budget", suggestion];
  }
  return undefined;
}

/** The ways in which a rule spells the values that a budget is kept by. */
export function spellingsOf(rule: ValueRule): string[] {
  return [...new Set(rule.anyOf?.flatMap(spellingsOf) ?? [comparerOf(rule).name])].sort();
}

/** Reports tools that share a budget and would spell one value of its `per` differently. */
export function checkSharedSpelling(rules: readonly ToolRule[], reporter: Reporter): void {
  const first = new Map<Reference, string>();
  for (const rule of rules) {
    for (const [name, reference] of rule.budgets.flatMap(({ name, per }) => per.map((one) => [name, one] as const))) {
      const value = ruleOfPer(rule, reference);
      if (!value) continue;
      const spelling = spellingsOf(value).join();
      if (!first.has(reference)) first.set(reference, spelling);
      if (first.get(reference) === spelling) continue;
      const message = `Tools that share the budget "${name}" read ${reference.text} differently, so one value could get two budgets.`;
      reporter.error(value.at, message, "Give it the same type and ignore_case in each.");
    }
  }
}
