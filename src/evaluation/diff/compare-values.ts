// Whether a new value rule allows or holds anything that the old one held or denied.
import { isLeftToBranches, namesHosts } from "../../decision/address-rule.js";
import { looseName } from "../../decision/value-rule.js";
import type { CommandRule, ValueRule } from "../../policy/model.js";
import { commandShortfalls } from "./compare-commands.js";
import { goesFurther, grantsNoMore, offersMore } from "./compare-grants.js";
import { type Demand, plainDemands, type Shortfall } from "./demands.js";
import { type Doubt, ITEM, pathText } from "./doubt.js";
import { isSame, keyText, strangeKeys } from "./fingerprint.js";
import { deniesPrivate, keepsPrivateOut, placeDemands } from "./place-demands.js";

/** Where a pair of rules stands. */
export interface Standing {
  /** Below the arguments, or else `subject` names what is checked. */
  path: readonly string[];
  subject?: string;
  /** Whether an enclosing rule, old and new, says `otherwise: hold`. */
  holds: readonly [before: boolean, after: boolean];
  /** The new policy holds every such call, so only what the old one denied matters. */
  isCapped: boolean;
  /** Private addresses are no concern here. */
  isNamed?: boolean;
}

/** A rule without its `any_of`. A value passes a rule if it passes every layer of one of its routes. */
interface Layer {
  rule: ValueRule;
  holds: boolean;
  isNamed: boolean;
}

const UNDERSTOOD =
  `type optional secret ignoreCase holds oneOf in notIn anyOf pattern min max minLength maxLength minItems
  maxItems domains hosts schemes under underSources except relativeTo separator displayName fileNames links items
  contains fields otherFields money isBatch command linkedFrom namedIn askedFor remember`.split(/\s+/);
/** For each type, the types whose values are all of it and are compared in the same way. */
const SUBTYPES: Record<string, string[]> = { text: ["string"], number: ["integer"], decimal: ["number", "integer"] };
const IN_STRINGS = ["string", "email", "url", "path", "date"];
const MAX_ROUTE_PAIRS = 10_000;

function routesOf(rule: ValueRule, outerHolds: boolean, isNamed: boolean): Layer[][] {
  const layer = { rule, holds: outerHolds || rule.holds, isNamed };
  const inner = rule.anyOf?.flatMap((branch) => routesOf(branch, layer.holds, isNamed || namesHosts(rule)));
  return (inner ?? [[]]).map((route) => [layer, ...route]);
}

function readsAlike(before: ValueRule, after: ValueRule): boolean {
  const keepsOption = (key: "separator" | "displayName" | "relativeTo"): boolean =>
    !after[key] || isSame(after[key], before[key]);
  const isSubtype = before.type === after.type || SUBTYPES[before.type]?.includes(after.type) === true;
  const addsEmpty = before.type === "string" && after.oneOf?.has("") === true && !before.oneOf?.has("");
  // Items in a string are read by their own type.
  const splitsAlike =
    !after.separator || (before.items ?? before.contains)?.type === (after.items ?? after.contains)?.type;
  return (
    isSubtype &&
    !addsEmpty &&
    splitsAlike &&
    keepsOption("separator") &&
    keepsOption("displayName") &&
    keepsOption("relativeTo")
  );
}

function typeShortfall(before: ValueRule, after: ValueRule): Shortfall {
  if (before.type !== after.type)
    return { text: `has type ${after.type}, not ${before.type}`, values: ["", "a b", 0.5, "1"] };
  const key = (["separator", "displayName", "relativeTo"] as const).find(
    (it) => after[it] && !isSame(after[it], before[it]),
  );
  const address = `a@${after.domains?.[0]?.name ?? "example.org"}`;
  return { text: key ? `has a new ${keyText(key)}` : "is read in another way", values: ["", "a", `Ann <${address}>`] };
}

class Comparison {
  constructor(private readonly standing: Standing) {}

  doubt(rule: ValueRule, { text, values, from }: Shortfall, path = this.standing.path): Doubt {
    const { subject } = this.standing;
    return { at: rule.at, text: `${subject ?? pathText(path)} ${text}.`, lead: subject ? {} : { path, values, from } };
  }

  /** Whether a route of the new rule passes only what one layer of the old rule passed. */
  layer(before: Layer, depth: number, route: readonly Layer[]): Doubt[] {
    const old = before.rule;
    const last = (route.at(-1) as Layer).rule;
    const demands = [...plainDemands(old), ...placeDemands(old)];
    const nested = [old.links, old.items, old.contains, old.type === "object" && !isLeftToBranches(old), old.command];
    if (demands.length === 0 && !nested.some(Boolean)) {
      const isText =
        (old.type === "text" || old.type === "string") && IN_STRINGS.includes(last.type) && !last.oneOf?.has("");
      if (old.type === "any" || isText) return [];
    }
    const alike = route.filter(({ rule }) => readsAlike(old, rule));
    if (alike.length === 0) {
      // A lost list says more than the type that came with its loss.
      const lost =
        last.type === "text" && old.type !== "text" ? demands.map((demand) => demand(last)).find(Boolean) : undefined;
      return [
        this.doubt(
          last,
          lost ? { ...lost, values: [...strangersTo(old), ...(lost.values ?? []), ""] } : typeShortfall(old, last),
        ),
      ];
    }
    const isMoot = before.holds && this.standing.isCapped;
    // When no layer will do, the one that took the old one's place says best what is lacking.
    const best = (judge: (after: Layer) => Doubt[]): Doubt[] => {
      const all = alike.map(judge);
      return all.some(({ length }) => length === 0) ? [] : (all.at(alike.indexOf(route[depth] as Layer)) as Doubt[]);
    };
    return [
      ...(isMoot ? [] : demands.flatMap((demand) => best((after) => this.#demand(demand, before, after)))),
      ...(deniesPrivate(old, before.isNamed) ? best((after) => this.#private(before, after)) : []),
      ...(old.links ? best((after) => this.#tried("links", before, after)) : []),
      ...(old.contains ? best((after) => this.#tried("contains", before, after)) : []),
      ...(old.items ? best((after) => this.#items(before, after)) : []),
      ...(old.command ? best((after) => this.#command(before, after)) : []),
      ...(nested[3] ? best((after) => this.#fields(before, after)) : []),
    ];
  }

  #nowHeld(rule: ValueRule, values?: unknown[]): Doubt {
    return this.doubt(rule, {
      text: "now waits for a person where it was denied",
      values: values ?? strangersTo(rule),
    });
  }

  #demand(demand: Demand, before: Layer, after: Layer): Doubt[] {
    const shortfall = demand(after.rule);
    if (shortfall) return [this.doubt(after.rule, shortfall)];
    return after.holds && !before.holds ? [this.#nowHeld(after.rule)] : [];
  }

  #private(before: Layer, { rule, isNamed, holds }: Layer): Doubt[] {
    const shortfall = { text: "may now be a private address", values: ["http://localhost/", "http://10.0.0.1/"] };
    return keepsPrivateOut(before.rule, rule, isNamed, holds) ? [] : [this.doubt(rule, shortfall)];
  }

  #within(path: readonly string[], before: Layer, after: Layer): Standing {
    return { ...this.standing, path, holds: [before.holds, after.holds] };
  }

  /** `links` and `contains` try their rule on parts of the value, and refuse the value as a whole. */
  #tried(key: "links" | "contains", before: Layer, after: Layer): Doubt[] {
    const [old, now] = [before.rule[key] as ValueRule, after.rule[key]];
    const [held, holds] = [before.holds || old.holds, after.holds || now?.holds];
    const asValue = (part: unknown): unknown => (key === "links" ? `See ${part}` : [part]);
    const strangers = key === "links" ? ["https://example.org/a", "README.md"].map(asValue) : [[], [undefined]];
    if (held && this.standing.isCapped) return [];
    if (!now) return [this.doubt(after.rule, { text: `has lost its ${key} rule`, values: strangers })];
    if (holds && !held) return [this.#nowHeld(now, strangers)];
    if (now.fileNames && !old.fileNames)
      return [this.doubt(now, { text: "may now have file names", values: strangers })];
    if (now.hosts?.length === 0) return [];
    const path = [...this.standing.path, ...(key === "contains" ? [ITEM] : [])];
    return compareValues(old, now, { ...this.standing, path, holds: [false, false], isCapped: false }).map((doubt) => ({
      ...doubt,
      text: key === "links" ? `A link in ${doubt.text}` : doubt.text,
      lead: doubt.lead?.path && { path: this.standing.path, values: doubt.lead.values?.map(asValue) },
    }));
  }

  #command(before: Layer, after: Layer): Doubt[] {
    const [old, now] = [before.rule.command as CommandRule, after.rule.command];
    if (!now) return [this.doubt(after.rule, { text: "has lost its command rule" })];
    if (after.holds && !before.holds) return [this.#nowHeld(after.rule, ["stranger"])];
    const inFiles = (["paths", "writes"] as const).flatMap((key): Doubt[] => {
      const [was, is] = [old[key], now[key]];
      if (!was && key === "writes") return [];
      if (!was || !is)
        return was === is ? [] : [this.doubt(after.rule, { text: `has ${is ? "a new" : "lost its"} ${key} rule` })];
      const { path } = this.standing;
      const asLines = (file: unknown): string[] => [
        `${key === "paths" ? "cat" : "echo a >"} ${file}`,
        `echo a > ${file}`,
      ];
      return compareValues(was, is, this.#within(path, before, after)).map((doubt) => ({
        ...doubt,
        text: `A file in ${doubt.text}`,
        lead: doubt.lead?.path && { path, values: doubt.lead.values?.flatMap(asLines) },
      }));
    });
    return [
      ...commandShortfalls(old, now, after.holds).map((shortfall) => this.doubt(after.rule, shortfall)),
      ...inFiles,
    ];
  }

  #items(before: Layer, after: Layer): Doubt[] {
    const [old, now] = [before.rule.items as ValueRule, after.rule.items];
    const path = [...this.standing.path, ITEM];
    if (isSame(after.rule.maxItems, { literal: "0" }) && !after.holds) return [];
    if (!now) return [this.doubt(after.rule, { text: "has lost its rule", values: ["a", 1] }, path)];
    const mayBeNull =
      now.optional && !old.optional ? [this.doubt(now, { text: "may now be null", values: [null] }, path)] : [];
    return [...mayBeNull, ...compareValues(old, now, this.#within(path, before, after))];
  }

  #fields(before: Layer, after: Layer): Doubt[] {
    const { fields: old = new Map<string, ValueRule>(), otherFields: wasOpen } = before.rule;
    const { fields: now = new Map<string, ValueRule>(), otherFields, at } = after.rule;
    const isOpen = otherFields || isLeftToBranches(after.rule);
    const listed = new Set([...old.keys()].map(looseName));
    const doubts = [...new Set([...old.keys(), ...now.keys()])].flatMap((name): Doubt[] => {
      const [was, is, path] = [old.get(name), now.get(name), [...this.standing.path, name]];
      const about = (text: string, values?: unknown[]): Doubt[] => [
        this.doubt(is ?? after.rule, { text, values }, path),
      ];
      if (!was) return wasOpen && !listed.has(looseName(name)) ? [] : about("is a new argument");
      if (!is && isOpen) return about("has lost its rule", ["a b", 1, undefined]);
      const mayLack = !was.optional && (is?.optional ?? true) ? about("may now be left out", [undefined]) : [];
      return is ? [...mayLack, ...compareValues(was, is, this.#within(path, before, after))] : mayLack;
    });
    const opened = { text: "may now have arguments that are not listed", values: ["a"] };
    const lead = this.standing.subject ? {} : { path: [...this.standing.path, "unlisted"], values: opened.values };
    return isOpen && !wasOpen
      ? [...doubts, { ...this.doubt(after.rule, opened), at: [...at, "other_args"], lead }]
      : doubts;
  }
}

/** Well-formed values that a rule is unlikely to list. */
function strangersTo({ type }: ValueRule): unknown[] {
  const byType: Record<string, unknown[]> = {
    email: ["a@example.org"],
    url: ["https://example.org/"],
    path: ["/etc/hosts"],
    date: ["1900-01-01", "2999-01-01"],
    boolean: [true, false],
    list: [[], Array.from({ length: 101 })],
  };
  return (
    byType[type] ??
    (type === "string" || type === "text" ? ["stranger", "a b/../c?".repeat(1000), "a"] : [987_654_321, -1])
  );
}

function forgetful(rule: ValueRule): ValueRule {
  return { ...rule, remember: undefined, anyOf: rule.anyOf?.map(forgetful) };
}

/** The doubts about a value that is present. None means that the new rule is never the laxer one. */
export function compareValues(before: ValueRule, after: ValueRule, standing: Standing): Doubt[] {
  const { holds, isNamed = false } = standing;
  if (holds[0] === holds[1] && isSame(before, after)) return [];
  const comparison = new Comparison(standing);
  const [olds, routes] = [routesOf(before, holds[0], isNamed), routesOf(after, holds[1], isNamed)];
  const rulesOf = (all: Layer[][]): ValueRule[] => all.flat().map(({ rule }) => rule);
  const strange = strangeKeys(UNDERSTOOD, ...rulesOf(olds), ...rulesOf(routes));
  if (strange.length > 0 || olds.length * routes.length > MAX_ROUTE_PAIRS) {
    return [
      comparison.doubt(after, { text: `passes more, as its ${keyText(strange[0] ?? "anyOf")} cannot be compared` }),
    ];
  }
  const formersOf = (rule: ValueRule): ValueRule[] =>
    rule === after ? [before] : rulesOf(olds).filter((old) => old !== before);
  // It is not known which old branch a new one stands for, so it must grant no more than any that remembers.
  const remembering = rulesOf(routes).find((rule) => {
    const formers = formersOf(rule).filter(({ remember, type }) => remember && type === rule.type);
    return rule.remember && (formers.length === 0 || !formers.every((old) => grantsNoMore(old, rule)));
  });
  if (remembering?.remember) {
    const [old, now] = [remembering === after ? before.remember : undefined, remembering.remember];
    const isCertain = old ? goesFurther(old, now) : !rulesOf(olds).some(({ remember }) => remember);
    const text =
      old && !isCertain && offersMore(old, now)
        ? `may now be remembered as one value that was never offered by ${old.by}, such as a blocked one`
        : "may now be remembered by an approver, for longer or more widely";
    return [
      { ...comparison.doubt(remembering, { text }), isCertain, lead: undefined },
      ...compareValues(before, forgetful(after), standing),
    ];
  }
  const isSecret = (all: Layer[][]): boolean => rulesOf(all).some(({ secret }) => secret);
  const exposed =
    isSecret(olds) && !isSecret(routes)
      ? comparison.doubt(after, { text: "is no longer secret, so it is stored" })
      : undefined;
  // Of the old routes, the nearest says best what is new.
  const doubts = routes.flatMap((route) =>
    olds
      .map((old) => old.flatMap((layer, depth) => comparison.layer(layer, depth, route)))
      .reduce((a, b) => (a.length <= b.length ? a : b)),
  );
  return exposed ? [...doubts, { ...exposed, isCertain: true, lead: undefined }] : doubts;
}
