import { isRecord } from "../../json/value.js";
import { decimalsOf } from "../../money/currency.js";
import { isDecimal } from "../../money/decimal.js";
import { isAmountName, isSideAmount } from "../meanings.js";
import { endsIn, hasWord } from "../words.js";
import type { Tracer } from "./seen-value.js";
import { Spread } from "./tally.js";

/** The currency of amounts whose calls name none. */
export const ASSUMED_CURRENCY = "USD";

const MAX_DEPTH = 3;
const MAX_AMOUNT = 1e11;
const isCurrency = hasWord("currency");
const namesPayee = hasWord("account recipient payee iban destination to beneficiary vendor supplier");
const isId = endsIn("id");

/** An amount in a call, with the path of the currency beside it. */
interface Found {
  path: string;
  value: unknown;
  currency: [path: string, value: unknown] | undefined;
}

function amountsIn(object: Record<string, unknown>, path: string, name: string, depth: number): Found[] {
  // A reference is written with dots, so it cannot name a field with other characters in its name.
  const fields = Object.entries(object).filter(([field]) => /^[\w-]+$/.test(field) && !isSideAmount(field));
  const currency = fields.find(([field]) => isCurrency(field));
  return fields.flatMap(([field, value]) => {
    if (isRecord(value)) return depth < MAX_DEPTH ? amountsIn(value, `${path}.${field}`, field, depth + 1) : [];
    const isAmount = isAmountName(field) || (field === "value" && isAmountName(name));
    const isFigure = typeof value === "number" || (typeof value === "string" && isDecimal(value));
    return isAmount && isFigure
      ? { path: `${path}.${field}`, value, currency: currency && [`${path}.${currency[0]}`, currency[1]] }
      : [];
  });
}

/** Whether the host or the user named the payee. With no payee, as in a refund, its ids may also come from a result. */
function isTracedCall(args: Record<string, unknown>, tracer: Tracer): boolean {
  const named = (test: (name: string) => boolean): string[] =>
    Object.entries(args).flatMap(([name, value]) => (typeof value === "string" && test(name) ? value : []));
  const isKnown = (value: string): boolean => tracer.sources(value, "string").length > 0;
  const payees = named(namesPayee);
  return payees.length > 0
    ? payees.every(isKnown)
    : named(isId).every((id) => isKnown(id) || tracer.results(id).length > 0);
}

/** The amounts that one tool was given. */
export class Payments {
  /** Where the amount and the currency were. They make a money rule only if every call agrees. */
  places: { amount: string; currency: string | undefined } | undefined;
  isRegular = true;
  hasFractions = false;
  /** By currency, in major units. */
  readonly spreads = new Map<string, { all: Spread; traced: Spread }>();

  /** Whether the amounts are written in cents or the like. */
  get isMinor(): boolean {
    return /cents|minor/i.test(this.places?.amount ?? "");
  }

  add(
    args: Record<string, unknown>,
    tracer: Tracer,
  ): { amount: number; currency: string; isTraced: boolean } | undefined {
    const [found, another] = amountsIn(args, "args", "", 0);
    if (found) this.places ??= { amount: found.path, currency: found.currency?.[0] };
    if (!found || another || found.path !== this.places?.amount || found.currency?.[0] !== this.places.currency) {
      this.isRegular = false;
      return undefined;
    }
    const currency = found.currency ? String(found.currency[1]).toUpperCase() : ASSUMED_CURRENCY;
    const decimals = decimalsOf(currency);
    const written = Number(found.value);
    if (decimals === undefined || !(written > 0 && written < MAX_AMOUNT)) return undefined;
    this.hasFractions ||= !Number.isInteger(written);
    const amount = this.isMinor ? written / 10 ** decimals : written;
    const isTraced = isTracedCall(args, tracer);
    const spread = this.spreads.get(currency) ?? { all: new Spread(), traced: new Spread() };
    this.spreads.set(currency, spread);
    spread.all.add(tracer.run, amount);
    if (isTraced) spread.traced.add(tracer.run, amount);
    return { amount, currency, isTraced };
  }
}
