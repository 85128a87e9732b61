import { decimalsOf, stripeScale } from "./currency.js";
import { shiftDecimal } from "./decimal.js";

/** An exact sum: a safe integer of ISO 4217 minor units, and an upper-case currency code. */
export interface Amount {
  currency: string;
  minor: number;
}

/** The unit of a budget that counts calls, where one that counts money has a currency. */
export const CALLS = "calls";

/** Minor units by currency, or a number of `calls`. */
export type Quantities = Readonly<Record<string, number>>;

/** How a tool writes amounts: 12.50 dollars is `12.5` in `major` and `1250` in `minor` or `stripe`. */
export type MoneyUnit = "major" | "minor" | "stripe";

/** Makes a function from a tool's amount to minor units. It gives undefined for one that is too precise. */
export function minorUnitReader(currency: string, unit: MoneyUnit): (value: number | string) => number | undefined {
  const decimals = decimalsOf(currency) as number;
  if (unit === "major") return (value) => shiftDecimal(value, decimals);
  const sent = unit === "stripe" ? stripeScale(currency, decimals) : { decimals, step: 1 };
  const places = decimals - sent.decimals;
  const isMinor = places === 0 && sent.step === 1;
  return (value) => {
    if (isMinor && Number.isInteger(value)) return value as number;
    const whole = typeof value === "number" ? value : shiftDecimal(value, 0);
    if (whole === undefined || whole % sent.step !== 0) return undefined;
    return places === 0 ? whole : shiftDecimal(whole, places);
  };
}

/** An amount in major units, as a policy writes it: `1250.00 USD`. */
export function formatAmount({ currency, minor }: Amount): string {
  const decimals = decimalsOf(currency) ?? 0;
  const digits = String(Math.abs(minor)).padStart(decimals + 1, "0");
  const major = decimals === 0 ? digits : `${digits.slice(0, -decimals)}.${digits.slice(-decimals)}`;
  return `${minor < 0 ? "-" : ""}${major} ${currency}`;
}

/** An amount or a count, as a policy writes it: `1250.00 USD` or `3 calls`. */
export function formatQuantity(unit: string, count: number): string {
  if (unit !== CALLS) return formatAmount({ currency: unit, minor: count });
  return `${count} ${Math.abs(count) === 1 ? "call" : CALLS}`;
}
