import { isAbsent, isRecord, type Json, own } from "../json/value.js";
import type { ValueRule } from "../policy/model.js";
import { linksIn } from "../values/links/index.js";
import { VALUE_TYPES } from "../values/types.js";
import { isLeftToBranches, namesHosts } from "./address-rule.js";
import { compileConstraints } from "./constraints.js";
import type { Finding } from "./decision.js";
import {
  type Constraint,
  finding,
  LIST_ITEM,
  malformed,
  notAllowed,
  outside,
  pathIn,
  type Refuse,
  shownName,
} from "./findings.js";
import { allOf, attempt, type Check, hold, type Inquiry, type Site } from "./inquiry.js";
import { nameTable } from "./name-table.js";
import { expectedBy, isOfKind, readValue } from "./reading.js";
import { remembering } from "./remember.js";

/** A check. One that asks for a string or a number, and for nothing more, says which. */
type ValueCheck = Check & { onlyAsks?: "string" | "number" };

/** Compiles a rule into one check of a value that is present. */
export function compileValue(rule: ValueRule, outer: Site): ValueCheck {
  const site = rule.holds ? { ...outer, holds: true } : outer;
  const check = compileCheck(rule, site);
  return rule.remember ? remembering(check, rule, rule.remember, site) : check;
}

function compileCheck(rule: ValueRule, site: Site): ValueCheck {
  const mustBe = `must be ${expectedBy(rule)}. Fix it and try again.`;
  const wrongType = malformed(site, "wrong_type", rule.at, mustBe);
  const illFormed = malformed(site, "invalid_value", rule.at, mustBe);
  // The value is read first, so each of these gets the kind of reading that it is written for.
  const onReading = allOf([
    ...compileConstraints(rule, site).map((constraint) => enforcing(constraint, rule)),
    rule.links && compileLinks(rule.links, site),
    rule.items && compileItems(rule.items, site),
    rule.contains && compileContains(rule.contains, site),
    rule.type === "object" && !isLeftToBranches(rule) ? compileFields(rule, site, wrongType) : undefined,
  ] as (Check<unknown> | undefined)[]);
  const branches = rule.anyOf && compileAnyOf(rule, site);

  // The commonest types are their own reading, and each gets a closure in which the engine can inline its test.
  const onItself = allOf<Json>([onReading, branches]);
  const asking = (kind: "string" | "number", check: Check): ValueCheck =>
    onItself ? check : Object.assign(check, { onlyAsks: kind });
  if (rule.type === "string" || rule.type === "text") {
    const mayBeEmpty = rule.type === "text" || rule.oneOf?.has("") === true;
    const empty = malformed(site, "invalid_value", rule.at, "must not be empty. Fix it and try again.");
    return asking("string", (value, inquiry) => {
      if (typeof value !== "string") return wrongType(inquiry);
      return value.length === 0 && !mayBeEmpty ? empty(inquiry) : onItself?.(value, inquiry);
    });
  }
  if (rule.type === "number")
    return asking("number", (value, inquiry) =>
      Number.isFinite(value) ? onItself?.(value, inquiry) : wrongType(inquiry),
    );
  if (rule.type === "object" && !branches) return onReading as Check;
  return (value, inquiry) => {
    const reading = readValue(rule, value, inquiry);
    if (reading !== undefined) return onReading?.(reading, inquiry) ?? branches?.(value, inquiry);
    return isOfKind(rule, value) ? illFormed(inquiry) : wrongType(inquiry);
  };
}

function enforcing({ test, refuse }: Constraint, rule: ValueRule): Check<unknown> {
  const { written, kind } = VALUE_TYPES[rule.type];
  const itemOf = (reading: unknown): Json => (kind === "string" ? written(reading) : (reading as Json));
  return (reading, inquiry) =>
    test(reading, inquiry) === "yes" ? undefined : refuse(inquiry, { item: itemOf(reading), rule });
}

function compileLinks(rule: ValueRule, site: Site): Check<string> {
  const check = compileValue(rule, { ...site, isInText: true, holds: site.holds && rule.remember !== undefined });
  const fault = "has a link or a domain name that the policy does not allow";
  const refusal = (holds: boolean): Refuse =>
    outside({ ...site, holds }, "link_not_allowed", rule.at, fault, "It may pass without it.");
  // The text around an ill-formed link is still well formed, so a person can be asked about it.
  const [refuse, ask] = [refusal(site.holds || rule.holds), refusal(true)];
  return (text, inquiry) => {
    for (const link of linksIn(text, rule.fileNames)) {
      const result = attempt(check, link, inquiry);
      if (result.kind === "hold") ask(inquiry, { item: link, rule, offer: result.holds[0]?.cause?.offer });
      const denial = result.kind === "deny" ? refuse(inquiry, { item: link, rule }) : undefined;
      if (denial) return denial;
    }
    return undefined;
  };
}

function itemSite(site: Site): Site {
  return { ...site, path: site.path && site.path + LIST_ITEM };
}

/** Calls a function with each item, up to the first for which it gives something. */
function forItems<T>(
  list: Json[],
  inquiry: Inquiry,
  visit: (item: Json, inquiry: Inquiry) => T | undefined,
): T | undefined {
  inquiry.indexes ??= [];
  const level = inquiry.indexes.push(0) - 1;
  let result: T | undefined;
  for (let index = 0; index < list.length && result === undefined; index++) {
    inquiry.indexes[level] = index;
    result = visit(list[index] as Json, inquiry);
  }
  inquiry.indexes.pop();
  return result;
}

function compileItems(rule: ValueRule, site: Site): Check<Json[]> {
  const check = compileValue(rule, itemSite(site));
  const checkItem: Check = rule.optional
    ? (item, inquiry) => (item === null ? undefined : check(item, inquiry))
    : check;
  return (list, inquiry) => forItems(list, inquiry, checkItem);
}

function compileContains(rule: ValueRule, site: Site): Check<Json[]> {
  const check = compileValue(rule, { ...itemSite(site), holds: false });
  const refuse = notAllowed({ ...site, holds: site.holds || rule.holds }, rule.at);
  const passes = (item: Json, inquiry: Inquiry): true | undefined =>
    attempt(check, item, inquiry).kind === "pass" || undefined;
  return (list, inquiry) => (forItems(list, inquiry, passes) ? undefined : refuse(inquiry));
}

function compileAnyOf(rule: ValueRule, site: Site): Check {
  const { anyOf = [], at } = rule;
  const checks = anyOf.map((branch) =>
    compileValue(branch, { ...site, mayBePrivate: site.mayBePrivate || namesHosts(rule) }),
  );
  const refuse = notAllowed({ ...site, holds: false }, at);
  const isShapeFault = ({ decision }: Finding): boolean =>
    !["value_not_allowed", "out_of_range", "link_not_allowed"].includes(decision.code);
  return (value, inquiry) => {
    let holds: Finding[] | undefined;
    const denials: Finding[] = [];
    for (const check of checks) {
      const result = attempt(check, value, inquiry);
      if (result.kind === "pass") return undefined;
      if (result.kind === "hold") holds ??= result.holds;
      else denials.push(result.denial);
    }
    for (const reason of holds ?? []) {
      hold(inquiry, {
        ...reason,
        at,
        cause:
          typeof value === "object" || reason.decision.code === "link_not_allowed"
            ? reason.cause
            : { ...reason.cause, item: value, rule },
      });
    }
    if (holds) return undefined;
    return denials.every(isShapeFault) ? denials[0] : refuse(inquiry);
  };
}

/** Some decoders, Go's among them, match keys without regard to case. */
export function looseName(name: string): string {
  return name.toUpperCase().toLowerCase();
}

/** Whether a value is an ordinary one of this kind. Calling a field's check takes longer than such a check does. */
function isPlainly(kind: ValueCheck["onlyAsks"], value: Json): boolean {
  return typeof value === "string"
    ? kind === "string" && value.length > 0
    : kind === "number" && Number.isFinite(value);
}

function compileFields({ fields = new Map(), otherFields, at }: ValueRule, site: Site, wrongType: Refuse): Check {
  const siteOf = (name: string): Site => ({ ...site, path: site.path && `${site.path}.${name}` });
  const compiled = new Map(
    [...fields].map(([name, rule]: [string, ValueRule]) => {
      // The money stage names an amount or a currency that is absent.
      const required = !rule.optional && !rule.money;
      const missing = malformed(siteOf(name), "missing_argument", rule.at, "is required. Add it and try again.");
      const check = compileValue(rule, siteOf(name));
      return [name, { name, check, onlyAsks: check.onlyAsks, required, missing }];
    }),
  );
  const byName = nameTable(compiled);
  const required = [...compiled.values()].filter((field) => field.required);
  const firstMissing = (object: object, inquiry: Inquiry): Finding | undefined =>
    required.find(({ name }) => isAbsent(own(object, name)))?.missing(inquiry);
  const looseNames = new Set([...fields.keys()].map(looseName));
  const unknown = (name: string, inquiry: Inquiry): Finding => {
    const path = `${pathIn(site.path ?? "", inquiry)}.${shownName(name)}`;
    return finding(
      "deny",
      "unknown_argument",
      `${path} is not an argument that the policy allows. Leave it out and try again.`,
      path,
      at,
    );
  };

  // A model gives its arguments in much the same order each time, so the field last seen at a place is tried first.
  const lastSeen = [...compiled.values()];

  // No closure in here may capture `object`, or V8 looks up each of its keys afresh.
  return (object, inquiry) => {
    if (!isRecord(object)) return wrongType(inquiry);
    let present = 0;
    let place = 0;
    for (const name in object) {
      // biome-ignore lint/suspicious/noPrototypeBuiltins: V8 answers this form for free inside `for…in`
      if (!Object.prototype.hasOwnProperty.call(object, name)) continue;
      let field = lastSeen[place];
      if (field === undefined || field.name !== name) {
        field = byName[name];
        if (field && place < lastSeen.length) lastSeen[place] = field;
      }
      place++;
      const value = object[name] as Json;
      if (field === undefined) {
        if (!otherFields || looseNames.has(looseName(name))) return unknown(name, inquiry);
      } else if (value !== null) {
        if (field.required) present++;
        const denial = isPlainly(field.onlyAsks, value) ? undefined : field.check(value, inquiry);
        if (denial) return denial;
      }
    }
    return present === required.length ? undefined : firstMissing(object, inquiry);
  };
}
