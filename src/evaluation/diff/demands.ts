// What one value rule demands of a value, key by key, and whether another rule demands at least as much.
import type { Bound, NamedIn, Source, ValueRule } from "../../policy/model.js";
import { comparerOf } from "../../values/comparer.js";
import { dateSpan } from "../../values/date.js";
import { VALUE_TYPES } from "../../values/types.js";
import { membersOf, typed } from "../probe/controls/draft.js";
import { unblocked } from "./blocked.js";
import { type Lead, some } from "./doubt.js";
import { fingerprint, isSame, keyText } from "./fingerprint.js";
import { newlyMatched } from "./patterns.js";

/** How a rule falls short of a demand: the end of a sentence about the value, and values that may show it. */
export interface Shortfall extends Pick<Lead, "values" | "from"> {
  text: string;
}

/** Gives nothing when every value that passes the new rule meets the demand. Its type reads values as the old one did. */
export type Demand = (after: ValueRule) => Shortfall | undefined;

const MAX_VALUES_TRIED = 5;
const MAX_LENGTH_TRIED = 100_000;

function isLiteral({ reference, mentioned, ...rest }: Source): boolean {
  return (
    reference.root === "sets" &&
    !mentioned &&
    Object.entries(rest).every(([key, it]) => key === "unsafeTrust" || it === undefined)
  );
}

function literalsOf(sources: readonly Source[]): string[] {
  return sources
    .filter(isLiteral)
    .flatMap(({ reference }) => (reference.root === "sets" ? membersOf(reference.values) : []));
}

/** The sources that may give more than the others. To have accepted a risk changes nothing that passes. */
export function sourcesBeyond(sources: readonly Source[], others: readonly Source[]): Source[] {
  const spelled = (source: Source): string => fingerprint({ ...source, unsafeTrust: undefined, where: undefined });
  const isWithin = (source: Source, other: Source): boolean =>
    (other.where ?? []).every((test) => source.where?.some((own) => isSame(own, test))) &&
    spelled(source) === spelled(other);
  return sources.filter((source) => !others.some((other) => isWithin(source, other)));
}

/** Names sources in a sentence. */
export function sourcesText(sources: readonly Source[]): string {
  return some(sources.map(({ reference }) => reference.text));
}

/** The only values that can pass a rule, if it lists them. */
export function listedBy({ oneOf, in: sources }: ValueRule): string[] | undefined {
  return oneOf ? membersOf(oneOf) : sources?.every(isLiteral) ? literalsOf(sources) : undefined;
}

function allowedBy(before: ValueRule, literals: () => string[], sources: readonly Source[]): Demand {
  const beyond = (after: ValueRule, members: string[], others: Source[]): Shortfall | undefined => {
    if (others.length > 0) return { text: `may now be in ${sourcesText(others)}` };
    const { key } = comparerOf(before);
    const had = new Set(members.length > 0 ? literals().map(key) : []);
    const added = members.filter((member) => !had.has(key(member)));
    const values = added.slice(0, MAX_VALUES_TRIED).map((member) => typed(after, member));
    return added.length > 0 ? { text: `may now be ${some(added)}`, values } : undefined;
  };
  return (after) => {
    if (after.ignoreCase && !before.ignoreCase) {
      const values = (listedBy(after) ?? [])
        .slice(0, MAX_VALUES_TRIED)
        .flatMap((it) => [it.toUpperCase(), it.toLowerCase()]);
      return { text: "may now be in any letter case", values };
    }
    const changed = sourcesBeyond(after.in ?? [], sources);
    const lists = [
      ...(after.oneOf ? [beyond(after, membersOf(after.oneOf), [])] : []),
      ...(after.in
        ? [
            beyond(
              after,
              literalsOf(changed),
              changed.filter((source) => !isLiteral(source)),
            ),
          ]
        : []),
    ];
    if (lists.length > 0) return lists.includes(undefined) ? undefined : lists[0];
    return {
      text: sources.length > 0 ? `need no longer be in ${sourcesText(sources)}` : "need no longer be a listed value",
    };
  };
}

function blockedBy(before: ValueRule, source: Source): Demand {
  return (after) => {
    if (before.ignoreCase && !after.ignoreCase) return { text: "is no longer blocked in every letter case" };
    if (sourcesBeyond([source], after.notIn ?? []).length === 0) return undefined;
    if (!isLiteral(source)) return { text: `may now be in ${source.reference.text}`, from: source.reference };
    const freed = unblocked(literalsOf([source]), literalsOf(after.notIn ?? []), before);
    const within = (entry: string): unknown[] => [
      typed(after, entry),
      `a@${entry.replace(/^\*?@/, "").replace("*", "a")}`,
    ];
    const values = freed.slice(0, MAX_VALUES_TRIED).flatMap(within);
    return freed.length > 0 ? { text: `is no longer kept from ${some(freed)}`, values } : undefined;
  };
}

type BoundKey = "min" | "max" | "minLength" | "maxLength" | "minItems" | "maxItems";

function boundedBy(before: ValueRule, key: BoundKey, bound: Bound): Demand {
  const side = key.startsWith("min") ? -1 : 1;
  const isValue = key === "min" || key === "max";
  const shown = (it: Bound): string => ("literal" in it ? it.literal : it.reference.text);
  const limit = shown(bound);
  const isWithin = (literal: string): boolean => {
    if (!isValue || before.type !== "date") return side * VALUE_TYPES.decimal.compare(literal, limit) <= 0;
    const [span, outer] = [dateSpan(literal), dateSpan(limit)];
    return !!span && !!outer && (side > 0 ? span.last <= outer.last : span.first >= outer.first);
  };
  const valueAt = (after: ValueRule, figure: string): unknown => {
    if (isValue) return typed(after, figure);
    const count = Math.max(0, Math.min(Number(figure), MAX_LENGTH_TRIED));
    return key.endsWith("Length") ? "a".repeat(count) : Array.from({ length: Math.min(count, 1000) });
  };
  return (after) => {
    const now = after[key];
    if (isSame(now, bound)) return undefined;
    const text = now ? `has ${keyText(key)} ${shown(now)}, not ${limit}` : `has lost its ${keyText(key)} of ${limit}`;
    if (!("literal" in bound)) return { text, values: [valueAt(after, side > 0 ? "1000" : "0")] };
    if (now && "literal" in now && isWithin(now.literal)) return undefined;
    if (isValue && VALUE_TYPES[after.type].kind === "number" && listedBy(after)?.every(isWithin)) return undefined;
    const edge = isValue && before.type === "date" ? dateSpan(limit) : undefined;
    if (edge)
      return {
        text,
        values: [side > 0 ? edge.last + 1000 : edge.first - 1000].map((ms) => new Date(ms).toISOString()),
      };
    const past = String(Number(limit) + side);
    return {
      text,
      values: [...(now && "literal" in now ? [now.literal] : []), past].map((figure) => valueAt(after, figure)),
    };
  };
}

function matchedBy(before: ValueRule, pattern: NonNullable<ValueRule["pattern"]>): Demand {
  return (after) => {
    if (isSame(after.pattern, pattern)) return undefined;
    const isVerbatim = VALUE_TYPES[before.type].comparison === "exact" && !after.ignoreCase;
    if (isVerbatim && listedBy(after)?.every((value) => pattern.matches(value))) return undefined;
    if (!after.pattern) return { text: "need no longer match its pattern", values: ["a b/../c?", "0"] };
    // Where the type folds case, the gate runs other programs than these.
    const found = VALUE_TYPES[before.type].ignoresCase ? undefined : newlyMatched(pattern, after.pattern);
    return found === null
      ? undefined
      : { text: "matches more under its new pattern", values: found === undefined ? [] : [found, `${found}a`, "a"] };
  };
}

function linkedFrom(sources: readonly Source[]): Demand {
  return (after) => {
    if (!after.linkedFrom) return { text: "need no longer be linked from a page" };
    const added = sourcesBeyond(after.linkedFrom, sources);
    return added.length > 0 ? { text: `may now be linked from ${sourcesText(added)}` } : undefined;
  };
}

function namedIn(before: ValueRule, { texts, records, words, ...fields }: NamedIn): Demand {
  return ({ namedIn: now, ignoreCase }) => {
    if (!now) return { text: "need no longer be named by the user" };
    const isKept =
      isSame({ ...now, texts: undefined, records: undefined, words: undefined }, fields) && now.words === words;
    const added = [...sourcesBeyond(now.texts, texts), ...sourcesBeyond(now.records, records)];
    return isKept && added.length === 0 && (before.ignoreCase || !ignoreCase)
      ? undefined
      : { text: "passes more under its new named_in" };
  };
}

function askedFor({ phrases }: NonNullable<ValueRule["askedFor"]>): Demand {
  return ({ askedFor: now }) => {
    if (!now) return { text: "need no longer be asked for" };
    const added = now.phrases.filter((phrase) => !phrases.includes(phrase));
    return added.length > 0 ? { text: `may now be asked for with ${some(added)}` } : undefined;
  };
}

/** A rule's lists, bounds and pattern, and what it wants the conversation to vouch for. */
export function plainDemands(before: ValueRule): Demand[] {
  const { oneOf, in: sources, notIn = [], pattern } = before;
  const bounds: BoundKey[] = ["min", "max", "minLength", "maxLength", "minItems", "maxItems"];
  return [
    oneOf ? allowedBy(before, () => membersOf(oneOf), []) : [],
    sources ? allowedBy(before, () => literalsOf(sources), sources) : [],
    notIn.map((source) => blockedBy(before, source)),
    bounds.flatMap((key) => (before[key] ? boundedBy(before, key, before[key]) : [])),
    pattern ? matchedBy(before, pattern) : [],
    before.linkedFrom ? linkedFrom(before.linkedFrom) : [],
    before.namedIn ? namedIn(before, before.namedIn) : [],
    before.askedFor ? askedFor(before.askedFor) : [],
  ].flat();
}
