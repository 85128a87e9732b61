import * as currencies from "dinero.js/currencies";

// dinero counts MGA and MRU in fifths; ISO 4217 gives both two decimals.
const DECIMALS = new Map<string, number>(
  Object.values(currencies).map(({ code, base, exponent }) => [code, base === 10 ? exponent : 2]),
);

/** A currency's ISO 4217 decimals, or undefined for an unknown code. */
export function decimalsOf(currency: string): number | undefined {
  return DECIMALS.get(currency);
}

/** Every known currency code. */
export function currencyCodes(): string[] {
  return [...DECIMALS.keys()];
}

/** How Stripe writes a currency: the decimals that it sends, and what every amount must be a multiple of. */
export function stripeScale(currency: string, isoDecimals: number): { decimals: number; step: number } {
  if (currency === "MGA") return { decimals: 0, step: 1 };
  // Stripe's docs give UGX both ways. Zero decimals reads an amount as the larger sum, so the ceiling holds under either.
  if (currency === "ISK") return { decimals: 2, step: 100 };
  return { decimals: isoDecimals, step: isoDecimals === 3 ? 10 : 1 };
}

const LOWER_CASE_BIT = 0x20;

/** Whether a text is a currency's code in any letter case. Only ASCII counts: `ſ` is no `S` here. */
export function isCodeOf(currency: string, text: string): boolean {
  if (text === currency) return true;
  for (let at = 0; at < currency.length; at++) {
    if ((text.charCodeAt(at) & ~LOWER_CASE_BIT) !== currency.charCodeAt(at)) return false;
  }
  return text.length === currency.length;
}
