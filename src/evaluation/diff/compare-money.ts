import type { Code } from "../../decision/decision.js";
import { formatAmount } from "../../money/amount.js";
import { type Window, windowReachMs } from "../../money/window.js";
import { ruleOfPer, spellingsOf } from "../../policy/budget-checks.js";
import type { Budget, MoneyRule, Quota, ToolRule } from "../../policy/model.js";
import { writtenAmount } from "../probe/controls/draft.js";
import { type Doubt, ITEM, type Lead } from "./doubt.js";
import { isSame, keyText, strangeChanges } from "./fingerprint.js";

const READING = ["amount", "currency", "unit", "each", "times"] as const;

function amountsLead(money: MoneyRule, currency: string, minors: number[], codes: Lead["codes"]): Lead {
  const { amount, each } = money;
  const path =
    amount.root === "each" && each ? [...each.path, ITEM, ...amount.path] : amount.root === "args" && amount.path;
  if (!path) return { codes };
  const beside =
    typeof money.currency !== "string" && money.currency.root === "args"
      ? [[money.currency.path, currency] as const]
      : [];
  return {
    path,
    values: minors.map((minor) => writtenAmount(money, currency, minor)),
    beside,
    codes,
  };
}

function compareCeilings(before: MoneyRule, after: MoneyRule, isCapped: boolean): Doubt[] {
  return [...after.max].flatMap(([currency, max]): Doubt[] => {
    const shown = (minor: number): string => formatAmount({ currency, minor });
    const old = before.max.get(currency);
    const [wasUnasked, isUnasked] = [
      before.holdAbove?.get(currency) ?? old ?? 0,
      after.holdAbove?.get(currency) ?? max,
    ];
    if (old === undefined) {
      return [
        {
          at: [...after.at, "max"],
          text: `${currency} is a new currency.`,
          lead: amountsLead(after, currency, [isUnasked, 100], ["currency_not_allowed"]),
        },
      ];
    }
    const raised = {
      at: [...after.at, "max"],
      text: `The ceiling is ${shown(max)}, up from ${shown(old)}.`,
      lead: amountsLead(after, currency, [max, Math.min(max, old + 100), old + 1], ["over_ceiling"]),
    };
    const unasked = {
      at: [...after.at, "hold_above"],
      text: `Up to ${shown(isUnasked)} now needs no approval, where ${shown(wasUnasked)} was the most.`,
      lead: amountsLead(after, currency, [Math.min(old, isUnasked), wasUnasked + 1], ["over_hold_threshold"]),
    };
    return [...(max > old ? [raised] : []), ...(!isCapped && Math.min(isUnasked, old) > wasUnasked ? [unasked] : [])];
  });
}

/** Compares two rules' `money`. */
export function compareMoney({ money: before }: ToolRule, { money: after, at, holdAlways }: ToolRule): Doubt[] {
  if (!before) return [];
  if (!after) {
    const [[currency, max] = ["USD", 0]] = before.max;
    return [
      {
        at,
        text: "The amount has lost its ceiling.",
        isCertain: true,
        lead: amountsLead(before, currency, [max * 100], ["over_ceiling"]),
      },
    ];
  }
  const [[currency, max] = ["USD", 0]] = after.max;
  return [
    ...READING.filter((key) => !isSame(before[key], after[key])).map((key) => ({
      at: [...after.at, key],
      text: `money.${key} has changed, so a call may move more than it seems to.`,
      lead: amountsLead(after, currency, [max, 1], []),
    })),
    ...compareItemCeilings(before, after),
    ...compareCeilings(before, after, holdAlways !== undefined),
    ...strangeChanges(before, after, [...READING, "max", "maxEach", "holdAbove"], after.at),
  ];
}

/** Whether one window always counts all that another does. */
function covers(window: Window, other: Window): boolean {
  if (window === "forever" || isSame(window, other)) return true;
  if (typeof window === "number") return window >= windowReachMs(other);
  if (typeof other !== "object" || other.zone !== window.zone) return false;
  return other.calendar === "day" || (other.calendar === "month" && window.calendar === "year");
}

/**
 * Whether a quota is higher, or undefined where only the host knows. A currency that the tool does not draw counts too,
 * since what was spent in it takes up a share.
 */
function isRaised(before: Quota | undefined, after: Quota | undefined, units: readonly string[]): boolean | undefined {
  if (!before || isSame(before, after)) return false;
  if (!after) return true;
  if (!("fixed" in before && "fixed" in after)) return undefined;
  return [...units, ...Object.keys(after.fixed)].some(
    (unit) => (after.fixed[unit] ?? Number.POSITIVE_INFINITY) > (before.fixed[unit] ?? Number.POSITIVE_INFINITY),
  );
}

/** What a budget is kept by, and how a tool spells each argument among those. */
function keptBy({ per }: Budget, rule: ToolRule): unknown {
  return per.map((reference) => {
    const value = ruleOfPer(rule, reference);
    return value && spellingsOf(value);
  });
}

function compareBudget(before: Budget, after: Budget, former: ToolRule, rule: ToolRule): Doubt[] {
  const { name, at, window } = after;
  const units = after.counts === "calls" ? ["calls"] : [...(rule.money?.max.keys() ?? [])];
  const doubt = (key: string, text: string, isCertain: boolean, lead?: Lead): Doubt => ({
    at: [...at, key],
    text: `The budget ${name} ${text}.`,
    isCertain,
    lead,
  });
  if (before.counts !== after.counts) return [doubt("limit", `now counts ${after.counts}`, true)];
  const quota = (key: "limit" | "holdAbove", code: Code): Doubt[] => {
    const raised = isRaised(before[key], after[key], units);
    const text = raised
      ? `has ${after[key] ? "a higher" : "lost its"} ${keyText(key)}`
      : `takes its ${keyText(key)} from elsewhere`;
    return raised === false ? [] : [doubt(keyText(key), text, raised === true, { after: "spending", codes: [code] })];
  };
  const spent: Lead = { after: "spending", codes: ["over_budget", "over_hold_threshold"] };
  const regrouped = !isSame(before.per, after.per)
    ? doubt("per", "is kept per another value, so it starts empty", true, spent)
    : !isSame(keptBy(before, former), keptBy(after, rule)) &&
      doubt("per", "is kept per a value that is now read in another way, so it may start empty", false, spent);
  return [
    ...(regrouped ? [regrouped] : []),
    ...(covers(window, before.window)
      ? []
      : [doubt("window", "frees what was spent sooner", true, { ...spent, window })]),
    ...quota("limit", "over_budget"),
    ...(rule.holdAlways ? [] : quota("holdAbove", "over_hold_threshold")),
    ...strangeChanges(before, after, ["name", "counts", "limit", "holdAbove", "per", "window"], at),
  ];
}

/** Compares the ceilings on one item of a batch. */
function compareItemCeilings(before: MoneyRule, after: MoneyRule): Doubt[] {
  const isRaised = [...after.max].some(
    ([currency, max]) => Math.min(max, after.maxEach?.get(currency) ?? max) > (before.maxEach?.get(currency) ?? max),
  );
  const [[currency, old] = ["", 0]] = before.maxEach ?? [];
  return isRaised
    ? [
        {
          at: [...after.at, "max_each"],
          text: "One item may be larger.",
          lead: amountsLead(after, currency, [old + 1], ["over_ceiling"]),
        },
      ]
    : [];
}

/** Compares the budgets that two rules draw on. Spending is kept under a budget's name. */
export function compareBudgets(before: ToolRule, after: ToolRule): Doubt[] {
  return before.budgets.flatMap((old): Doubt[] => {
    const now = after.budgets.find(({ name }) => name === old.name);
    if (now) return compareBudget(old, now, before, after);
    const text = `The budget ${old.name} is no longer drawn on. Under any other name, a budget starts empty.`;
    return [
      { at: [...after.at, "budgets"], text, isCertain: true, lead: { after: "spending", codes: ["over_budget"] } },
    ];
  });
}
