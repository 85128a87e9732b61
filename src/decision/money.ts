import { type Amount, formatAmount, minorUnitReader } from "../money/amount.js";
import { isCodeOf } from "../money/currency.js";
import { isDecimal, shiftDecimal } from "../money/decimal.js";
import type { MoneyRule, Reference } from "../policy/model.js";
import type { Finding, RefusalCode } from "./decision.js";
import { finding } from "./findings.js";
import { hold, type Inquiry } from "./inquiry.js";
import { argumentName, itemResolver, resolver } from "./resolve.js";

/** What a call moves. For a batch, `shares` has each item's part, in minor units. */
export interface Payment extends Amount {
  shares?: readonly number[];
}

/** A denial, with the sum if that is what is wrong. */
export type Unpayable = Finding & { money?: Amount };

const UNIT_NAMES = {
  major: "the currency's main unit",
  minor: "whole minor units",
  stripe: "Stripe's whole minor units",
};
const INVALID_AMOUNT = "must be a finite number above zero.";

function pathOf(reference: Reference | string | undefined, { each }: MoneyRule, index = 0): string | null {
  if (typeof reference !== "object") return null;
  if (reference.root === "each") return [`${each?.text}[${index}]`, ...reference.path].join(".");
  return reference.root === "args" ? reference.text : null;
}

function denial(rule: MoneyRule, code: RefusalCode, key: string, path: string | null, fault: string): Finding {
  return finding("deny", code, `${path ?? "The amount"} ${fault}`, path, [...rule.at, key]);
}

/** The denial of an amount that is absent, not finite or not positive. */
export function invalidAmount(rule: MoneyRule, index?: number): Finding {
  return denial(rule, "invalid_amount", "amount", pathOf(rule.amount, rule, index), INVALID_AMOUNT);
}

/** A string has passed `type: decimal` by now, or comes from a lookup. */
function isAboveZero(value: unknown): value is number | string {
  return typeof value === "number"
    ? value > 0 && value !== Number.POSITIVE_INFINITY
    : typeof value === "string" && isDecimal(value) && Number(value) > 0;
}

/** A tool has few currencies, and a scan of those is quicker than any table. */
function entryFor<Entry extends { currency: string }>(code: string, entries: readonly Entry[]): Entry | undefined {
  for (let at = 0; at < entries.length; at++) {
    const entry = entries[at] as Entry;
    if (isCodeOf(entry.currency, code)) return entry;
  }
  return undefined;
}

/** Compiles the price of one item: a call's whole amount, unless it is a batch. */
function compileItem(rule: MoneyRule): (inquiry: Inquiry, item: unknown, index: number) => Amount | Finding {
  const { amount, currency, times, unit } = rule;
  const readers = [...rule.max.keys()].map((currency) => ({ currency, toMinor: minorUnitReader(currency, unit) }));
  const readAmount = itemResolver(amount);
  const readCurrency = typeof currency === "string" ? () => currency : itemResolver(currency);
  // V8 reads a property faster in code that meets few names, and the resolver's code meets them all.
  const [amountName, currencyName] = [argumentName(amount), argumentName(currency)];
  const readCount = times && itemResolver(times);
  const message = "The currency is missing, or is not one that the policy allows.";
  const unlisted = (index: number): Finding =>
    finding("deny", "currency_not_allowed", message, pathOf(currency, rule, index), [...rule.at, "max"]);
  const firstUnlisted = unlisted(0);

  return (inquiry, item, index) => {
    const written = amountName === undefined ? readAmount(inquiry, item) : inquiry.args[amountName];
    if (!isAboveZero(written)) return invalidAmount(rule, index);
    const code = currencyName === undefined ? readCurrency(inquiry, item) : inquiry.args[currencyName];
    const reader = typeof code === "string" ? entryFor(code, readers) : undefined;
    if (reader === undefined) return index === 0 ? firstUnlisted : unlisted(index);
    const minor = reader.toMinor(written);
    if (minor === undefined) {
      const fault = `is too precise for its currency. Give it in ${UNIT_NAMES[unit]}.`;
      return denial(rule, "invalid_amount", "unit", pathOf(amount, rule, index), fault);
    }
    if (!readCount) return { currency: reader.currency, minor };
    const counted = readCount(inquiry, item);
    const count = isAboveZero(counted) ? shiftDecimal(counted, 0) : undefined;
    // A product past 2^53 is inexact, and also past every ceiling.
    if (count !== undefined) return { currency: reader.currency, minor: minor * count };
    return denial(rule, "invalid_amount", "times", pathOf(times, rule, index), "must be a whole number above zero.");
  };
}

function compileSum(rule: MoneyRule, each: Reference): (inquiry: Inquiry) => Payment | Finding {
  const priceOf = compileItem(rule);
  const readItems = resolver(each);
  const empty = denial(rule, "invalid_amount", "each", each.text, "must be a list with at least one item.");

  return (inquiry) => {
    const items = readItems(inquiry);
    if (!Array.isArray(items) || items.length === 0) return empty;
    const sum = { currency: "", minor: 0, shares: [] as number[] };
    for (const [index, item] of items.entries()) {
      const price = priceOf(inquiry, item, index);
      if ("decision" in price) return price;
      sum.currency ||= price.currency;
      if (price.currency !== sum.currency) {
        const fault = "differs from the first item's. A batch is in one currency.";
        return denial(rule, "currency_not_allowed", "currency", pathOf(rule.currency, rule, index), fault);
      }
      const most = rule.maxEach?.get(price.currency) ?? Number.POSITIVE_INFINITY;
      if (price.minor > most) {
        const fault = "is over the limit for one item. Do not split it; tell the user.";
        const limit = formatAmount({ currency: price.currency, minor: most });
        return { ...denial(rule, "over_ceiling", "max_each", pathOf(rule.amount, rule, index), fault), limit };
      }
      sum.minor += price.minor;
      sum.shares.push(price.minor);
    }
    return sum;
  };
}

/** Compiles the money ceiling. The check gives the exact amount, or the denial. */
export function compileMoney(rule: MoneyRule): (inquiry: Inquiry) => Payment | Unpayable {
  const path = pathOf(rule.each ?? rule.amount, rule);
  const subject = rule.each ? `The sum of ${path}` : (path ?? "The amount");
  const tooMuch = `${subject} is over the limit for one call. Do not split it; tell the user.`;
  const denied = finding("deny", "over_ceiling", tooMuch, path, [...rule.at, "max"]);
  const needsPerson = `${subject} is more than may be moved unattended.`;
  const held = finding("hold", "over_hold_threshold", needsPerson, path, [...rule.at, "hold_above"]);
  const limits = [...rule.max].map(([currency, max]) => {
    const threshold = rule.holdAbove?.get(currency) ?? max;
    const over = (minor: number, found: Finding): Finding => ({ ...found, limit: formatAmount({ currency, minor }) });
    return { currency, max, threshold, overCeiling: over(max, denied), overThreshold: over(threshold, held) };
  });
  const paymentOf = rule.each ? compileSum(rule, rule.each) : compileItem(rule);

  return (inquiry) => {
    const payment = paymentOf(inquiry, undefined, 0);
    if ("decision" in payment) return payment;
    const limit = entryFor(payment.currency, limits) as (typeof limits)[number];
    if (payment.minor > limit.max) {
      const { decision, at, limit: ceiling } = limit.overCeiling;
      return { decision, at, limit: ceiling, money: { currency: payment.currency, minor: payment.minor } };
    }
    if (payment.minor > limit.threshold) hold(inquiry, limit.overThreshold);
    return payment;
  };
}
