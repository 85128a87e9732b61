// Whether what looks like a short secret is a copy of it, or part of something else.
import { isSecretName } from "../json/secret-names.js";
import { decimalsOf } from "../money/currency.js";

const CONTEXT_LENGTH = 24;
// These scripts put no space after a word, so their letters say nothing of where one ends.
const UNSPACED = /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]/gu;
const AMOUNT_OR_DATE = /^(?:\d+\.\d+|\d\d[-.]\d\d(?:[-.]\d\d(?:\d\d)?)?|\d{4}-\d\d-\d\d)$/;
// An id, an order's number, a price, a time zone, or a group of digits.
const JOINED_BEFORE = /(?:[\p{L}\p{N}][\p{Pd}_./]?|[#\p{Sc}]|:\d\d ?[+-]|\b\d{3,4} )$/u;
const JOINED_AFTER = /^(?:[\p{Pd}_./]?[\p{L}\p{N}]| \d{3,4}\b)/u;

function isBesideCurrency(before: string, after: string): boolean {
  const neighbours = [/(\p{Sc}|\b[A-Z]{3})\s$/u.exec(before), /^\s?(\p{Sc}|[A-Z]{3}\b)/u.exec(after)];
  return neighbours.some((found) => found?.[1] && (found[1].length < 3 || decimalsOf(found[1]) !== undefined));
}

function spaced(text: string, start: number, end: number): string {
  return text.slice(Math.max(0, start), end).replace(UNSPACED, "|");
}

/** Whether this part of a text is more than a piece of a longer word or number. */
export function isWholeWord(text: string, start: number, end: number): boolean {
  return ![start, end].some((at) => /^(?:\p{L}{2}|\p{N}{2})$/u.test(spaced(text, at - 1, at + 1)));
}

/** Whether it is also no part of an id, a date, an amount or a grouped number. After a name such as `pin_`, it never is. */
export function isOwnToken(text: string, start: number, end: number): boolean {
  const before = spaced(text, start - CONTEXT_LENGTH, start);
  if (isSecretName(before.replace(/[\W_]+$/, ""))) return isWholeWord(text, start, end);
  const after = spaced(text, end, end + CONTEXT_LENGTH);
  const isJoined = JOINED_BEFORE.test(before) || JOINED_AFTER.test(after);
  return !(isJoined || isBesideCurrency(before, after) || AMOUNT_OR_DATE.test(text.slice(start, end)));
}
