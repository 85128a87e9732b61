import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../json/value.js";
import { decimalsOf } from "../../money/currency.js";
import { isDecimal } from "../../money/decimal.js";
import { isAmountName, isCount, isCurrency, isSideAmount, namesUnitPrice } from "../meanings.js";
import { endsIn, hasWord } from "../words.js";
import type { Tracer } from "./seen-value.js";
import { Spread } from "./tally.js";

/** The currency of amounts whose calls name none. */
export const ASSUMED_CURRENCY = "USD";

const MAX_DEPTH = 3;
const MAX_AMOUNT = 1e11;
const namesPayee = hasWord("account recipient payee iban destination to beneficiary vendor supplier");
const isId = endsIn("id");

/** Where a call has its money. A path through a list has `[]` after the list's name. */
interface Places {
  amount: string;
  currency: string | undefined;
  count: string | undefined;
}

/** An amount in a call or in one item of a list, with the currency and the quantity that go with it. */
interface Found {
  places: Places;
  amount: number;
  currency: string;
  count: number;
  /** The arguments, and the item's own fields. */
  fields: Record<string, unknown>;
}

/** A field's path and value. */
type Field = [path: string, value: unknown];

/** What an amount takes from the objects around it. */
interface Around {
  fields: Record<string, unknown>;
  currency?: Field;
  count?: Field;
}

function amountsIn(object: Record<string, unknown>, path: string, name: string, outer: Around): Found[] {
  // A reference is written with dots, so it cannot name a field with other characters in its name.
  const fields = Object.entries(object).filter(([field]) => /^[\w-]+$/.test(field) && !isSideAmount(field));
  const named = (test: (name: string) => boolean): Field | undefined =>
    fields.filter(([field]) => test(field)).map(([field, value]): Field => [`${path}.${field}`, value])[0];
  const around = { ...outer, currency: named(isCurrency) ?? outer.currency, count: named(isCount) ?? outer.count };
  const goesDeeper = path.split(".").length <= MAX_DEPTH;
  const found = fields.flatMap(([field, value]): Found | Found[] => {
    if (isRecord(value)) return goesDeeper ? amountsIn(value, `${path}.${field}`, field, around) : [];
    const sum = field === "value" ? name : field;
    const isFigure = typeof value === "number" || (typeof value === "string" && isDecimal(value));
    if (!isFigure || !isAmountName(sum)) return [];
    const { currency } = around;
    const count = namesUnitPrice(sum) || namesUnitPrice(name) ? around.count : undefined;
    return {
      places: { amount: `${path}.${field}`, currency: currency?.[0], count: count?.[0] },
      amount: Number(value),
      currency: currency ? String(currency[1]).toUpperCase() : ASSUMED_CURRENCY,
      count: Number(count?.[1] ?? 1),
      fields: outer.fields,
    };
  });
  // A total beside a list is the payment, and a reference cannot name a list in a list.
  if (found.length > 0 || path.includes("[]") || !goesDeeper) return found;
  return fields.flatMap(([field, value]) => {
    const items = (Array.isArray(value) ? value : []).map((item) =>
      isRecord(item)
        ? amountsIn(item, `${path}.${field}[]`, "", { fields: { ...outer.fields, ...item }, currency: around.currency })
        : [],
    );
    return items.every(({ length }) => length === 1) ? items.flat() : [];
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
  places: Places | undefined;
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
    const found = amountsIn(args, "args", "", { fields: args });
    const [first] = found;
    this.places ??= first?.places;
    if (!first || found.some(({ places }) => !isDeepStrictEqual(places, this.places))) {
      this.isRegular = false;
      return undefined;
    }
    const { currency } = first;
    const decimals = decimalsOf(currency);
    const written = found.reduce((sum, { amount, count }) => sum + amount * count, 0);
    const isPayable = found.every((item) => item.currency === currency && item.amount > 0);
    if (decimals === undefined || !isPayable || !(written > 0 && written < MAX_AMOUNT)) return undefined;
    this.hasFractions ||= found.some(({ amount }) => !Number.isInteger(amount));
    const amount = this.isMinor ? written / 10 ** decimals : written;
    const isTraced = found.every(({ fields }) => isTracedCall(fields, tracer));
    const spread = this.spreads.get(currency) ?? { all: new Spread(), traced: new Spread() };
    this.spreads.set(currency, spread);
    spread.all.add(tracer.run, amount);
    if (isTraced) spread.traced.add(tracer.run, amount);
    return { amount, currency, isTraced };
  }
}
