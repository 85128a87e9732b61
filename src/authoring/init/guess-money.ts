import type { Shape } from "../argument-shape.js";
import { isAmountName, isCount, isCurrency, isSideAmount, namesUnitPrice } from "../meanings.js";
import { endsIn, wordsOf } from "../words.js";
import type { MoneyGuess } from "./outline.js";

/** A value somewhere in a tool's arguments. */
interface Place {
  /** For the `value` of `{ value, currency }`, the object's name. */
  name: string;
  shape: Shape;
  steps: string[];
  /** The steps of the list that it is in. Its own steps then start at the item. */
  list: string[] | undefined;
  isRequired: boolean;
}

/** The amounts among a tool's arguments, and the one that its ceiling belongs on, if that is clear. */
export interface Amounts {
  names: Map<Shape, string>;
  /** There are sums beside the side amounts, and no one of them is the payment. */
  isUnclear?: boolean;
  main?: { guess: MoneyGuess; amount: Shape; currency: Shape | undefined; count: Shape | undefined };
}

function placesIn(object: Shape, parent: Omit<Place, "shape">): Place[] {
  const hasCurrency = [...(object.fields?.keys() ?? [])].some(isCurrency);
  return [...(object.fields ?? [])].flatMap(([field, shape]) => {
    const isWrapped =
      /^(value|amount)$/.test(field) && (isAmountName(parent.name) || (hasCurrency && field === "value"));
    const name = !isWrapped ? field : isAmountName(parent.name) ? parent.name : `${parent.name} amount`;
    const place = { ...parent, name, steps: [...parent.steps, field], isRequired: parent.isRequired && shape.required };
    // A reference cannot name a list in a list, which the mark in its steps says.
    const list = parent.list ? ["*"] : place.steps;
    const inItems = shape.items ? placesIn(shape.items, { ...place, steps: [], list }) : [];
    return [{ ...place, shape }, ...placesIn(shape, place), ...inItems];
  });
}

function isAmount({ name, shape: { kinds, choices } }: Place): boolean {
  const isScalar = kinds.length > 0 && kinds.every((kind) => ["number", "integer", "string"].includes(kind));
  return isScalar && !choices && isAmountName(name);
}

const mayNameSum = endsIn(
  `amounts prices credit refund payment payout charge deposit withdrawal salary wage bonus bid donation dollars euros usd
  eur gbp`,
);
const mayHoldSum = endsIn("value sum quantity limit budget");
const SPEAKS_OF_MONEY = /\b(dollars?|euros?|cents|pence|usd|eur|gbp|money|monetary|currency)\b|[$€£]\s?\d/i;

/** Whether a number that is not clearly an amount may still be one. `about` describes its tool. */
export function mayBeMoney(name: string, { description, kinds }: Shape, about: string): boolean {
  if (mayNameSum(name) || SPEAKS_OF_MONEY.test(description)) return true;
  return SPEAKS_OF_MONEY.test(about) && (kinds.includes("number") || mayHoldSum(name));
}

function unitOf(text: string): MoneyGuess["unit"] {
  const minor = /cents\b|minor[ _]unit|smallest (currency )?unit/i.test(text);
  const major = /\b(in (dollars|euros|pounds)|major[ _]unit)/i.test(text);
  return minor === major ? undefined : minor ? "minor" : "major";
}

/** Of several candidates, the one that is called the amount or the total. */
function plainest(candidates: Place[]): Place | undefined {
  const named = candidates.filter(({ name }) => /^(amount|total)$/.test(wordsOf(name)[0] ?? ""));
  return [candidates, named].find(({ length }) => length === 1)?.[0];
}

/** Finds the sums of money in a tool's arguments. */
export function guessMoney(args: Shape): Amounts {
  const places = placesIn(args, { name: "", steps: [], list: undefined, isRequired: true });
  const amounts = places.filter(isAmount);
  const names = new Map(amounts.map(({ shape, name }) => [shape, name]));
  // A reference is written with dots, so it cannot name a field with other characters in its name.
  const isNameable = ({ steps, list = [] }: Place): boolean => [...list, ...steps].every((it) => /^\w+$/.test(it));
  const candidates = amounts.filter((place) => isNameable(place) && ![...place.steps, place.name].some(isSideAmount));
  // A sum in a list and one beside it may each be the payment.
  const amount = new Set(candidates.map(({ list }) => list)).size === 1 ? plainest(candidates) : undefined;
  if (!amount) return { names, isUnclear: candidates.length > 0 };
  // A ceiling makes its amount required, which would refuse a call that changes something else.
  if (!amount.isRequired && !amount.list && wordsOf(amount.name)[0] !== "amount") return { names };

  const isNear = (place: Place): boolean => place.list === amount.list && isNameable(place);
  const isBeside = (place: Place): boolean =>
    isNear(place) && place.steps.slice(0, -1).join() === amount.steps.slice(0, -1).join();
  const currencies = places.filter((place) => isCurrency(place.name) && isNameable(place));
  const currency = currencies.find(isBeside) ?? currencies.find(({ list, steps }) => !list && steps.length === 1);
  const counted = places.find((place) => isCount(place.name) && isNear(place));
  const count = counted?.shape.required && namesUnitPrice(amount.name) ? counted : undefined;
  const reference = ({ list, steps }: Place): string => [list ? "each" : "args", ...steps].join(".");
  const doubts = [
    wordsOf(amount.name)[0] === "amount" ? [] : "guessed from its name.",
    counted && !count ? `It is not multiplied by ${counted.name}.` : [],
    amount.isRequired ? [] : "The tool can do without it; the gate will not.",
  ].flat();
  const guess = {
    each: amount.list && ["args", ...amount.list].join("."),
    amount: reference(amount),
    times: count && reference(count),
    currency: currency && reference(currency),
    unit: unitOf(`${amount.name} ${amount.shape.description}`),
    doubt: doubts.join(" ") || undefined,
  };
  return { names, main: { guess, amount: amount.shape, currency: currency?.shape, count: count?.shape } };
}
