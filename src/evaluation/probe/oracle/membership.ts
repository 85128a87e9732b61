import { homedir } from "node:os";
import { scalarsIn } from "../../../json/value.js";
import type { Reference, Source, ValueRule } from "../../../policy/model.js";
import { itemsOf } from "./data.js";
import { lowerAscii, readLinks, readUrl } from "./readings.js";
import { meaningOf, ORACLE_TYPES } from "./types.js";

/** What a reference names, at the time of one call. */
export type Resolve = (
  reference: Reference,
  options?: { withEchoes?: boolean; keeps?: (record: object) => boolean; asCalls?: boolean },
) => unknown;

const meanings = new WeakMap<ValueRule, WeakMap<ReadonlySet<string>, Set<string>>>();

/** Whether a set of the policy's has the value. A set may be long, so its meanings are worked out once. */
export function isInSet(rule: ValueRule, set: ReadonlySet<string>, value: unknown): boolean {
  const ofRule = meanings.get(rule) ?? new WeakMap();
  const known = ofRule.get(set) ?? new Set(Array.from(set, (member) => meaningOf(rule, member)));
  meanings.set(rule, ofRule.set(set, known));
  return known.has(meaningOf(rule, value));
}

/** What stands just before and just after each place where a text has a phrase. */
function surroundingsOf(text: string, phrase: string): [before: string, after: string][] {
  const found: [string, string][] = [];
  for (let start = text.indexOf(phrase); start >= 0 && phrase !== ""; start = text.indexOf(phrase, start + 1)) {
    found.push([
      text.slice(Math.max(0, start - 8), start),
      text.slice(start + phrase.length, start + phrase.length + 40),
    ]);
  }
  return found;
}

function hasPhrase(text: string, phrase: string): boolean {
  if (phrase !== phrase.trim()) return false;
  return surroundingsOf(text, phrase).some(
    ([before, after]) =>
      !(/^[\w.@+-]/.test(phrase) && /\w[.@+/-]?$/.test(before)) &&
      !(/[\w.@+-]$/.test(phrase) && /^[.@+/-]?\w/.test(after)),
  );
}

/** Whether a text has a value only as part of a longer one, or as something else. */
function isFragment(text: string, value: string): boolean {
  const host = readUrl(value)?.rest === "" ? readUrl(value)?.host : undefined;
  if (host && /\.(zip|md|py|sh)$/.test(host)) return !text.includes(`://${host}`) && !text.includes(`${host}/`);
  const places = surroundingsOf(text, value);
  const isCut = ([before, after]: [string, string]): boolean =>
    (/^\d/.test(value) && /(^|\s)-\$$/.test(before)) ||
    (/^\d{3}$/.test(value) && /(^|\s)\d{1,3} $/.test(before)) ||
    /\w’$/.test(before) ||
    (value.startsWith("/") &&
      (before.endsWith("~") || /^ [A-Z]\w*\//.test(after) || (!/\.\w+$/.test(value) && after.startsWith(" - "))));
  return places.length > 0 && places.every(isCut);
}

function wordsIn(rule: ValueRule, text: string): string[] {
  const words = text
    .split(/[\s<>()[\]"'`,;“”‘’\u3000-\u9fff\uac00-\ud7af]+/)
    .map((word) => word.replace(/[.:!?]+$/, ""));
  const amounts = text.match(/-?\$?\d[\d,]*(\.\d+)?/g)?.map((amount) => amount.replace(/[$,]/g, "")) ?? [];
  const isNumeric = ["integer", "number", "decimal"].includes(rule.type);
  return [
    ...words,
    ...(rule.type === "url" ? readLinks(text) : []),
    ...(isNumeric ? amounts.filter((amount) => amount.length > 3) : []),
  ];
}

function isMentioned(rule: ValueRule, text: string, value: unknown): boolean {
  const meaning = meaningOf(rule, value);
  if (wordsIn(rule, text).some((word) => word !== "" && meaningOf(rule, word) === meaning)) return true;
  const folds = rule.ignoreCase || rule.type === "email";
  return folds ? hasPhrase(lowerAscii(text), lowerAscii(String(value))) : hasPhrase(text, String(value));
}

function textsOf(found: unknown): string[] {
  return scalarsIn(found instanceof Set ? [...found] : found).map(String);
}

function entriesOf(found: unknown): string[] {
  return found instanceof Set
    ? [...found]
    : itemsOf(found).flatMap((item) => (item === undefined || typeof item === "object" ? [] : String(item)));
}

/** Whether an entry of `in` vouches for a value. `found` is what its reference names. */
export function isInSource(rule: ValueRule, { mentioned }: Source, found: unknown, value: unknown): boolean {
  if (mentioned)
    return textsOf(found).some((text) => isMentioned(rule, text, value) && !isFragment(text, String(value)));
  if (found instanceof Set) return isInSet(rule, found, value);
  return entriesOf(found).some((entry) => meaningOf(rule, entry) === meaningOf(rule, value));
}

/** Whether an entry of `not_in` blocks a value. */
export function isBlockedBy(rule: ValueRule, source: Source, found: unknown, value: unknown): boolean {
  if (source.mentioned) return textsOf(found).some((text) => isMentioned(rule, text, value));
  const isResult = source.reference.root === "results";
  const entries = isResult ? textsOf(found) : found;
  if (isInSource(rule, source, entries, value)) return true;
  const { covers } = ORACLE_TYPES[rule.type];
  // A plain word in a result is not meant as a top-level domain, or as the name of a file.
  return (
    covers !== undefined &&
    entriesOf(entries).some((entry) => (!isResult || /[/@]|\.\w+\.|^\d/.test(entry)) && covers(entry, String(value)))
  );
}

/** Whether a reference in `under` gives a place that a value is at or below. */
export function isUnderSource(rule: ValueRule, { mentioned }: Source, found: unknown, value: string): boolean {
  const whole = (text: string): string[] =>
    [...wordsIn(rule, text), ...(text.match(/(?<=["'`“])\/[^"'`”]+/g) ?? [])].filter((word) => !isFragment(text, word));
  const places = mentioned
    ? textsOf(found)
        .flatMap(whole)
        .filter((word) => word !== "/" && word !== homedir())
        // A text names a place, whichever web scheme it is written with.
        .map((word) => word.replace(/^https:/i, "http:"))
    : entriesOf(found);
  return places.some((place) => ORACLE_TYPES[rule.type].isUnder?.(place, value));
}
