import { sep } from "node:path";
import { RE2JS } from "re2js";
import { isAbsent, own } from "../../../json/value.js";
import type { Bound, ValueRule } from "../../../policy/model.js";
import type { Exchange } from "./call.js";
import { commandFault } from "./commands.js";
import { reach } from "./data.js";
import { limitOf, plainForm } from "./forms.js";
import { isBlockedBy, isInSet, isInSource, isUnderSource, type Resolve } from "./membership.js";
import { followPath, isListedHost, readDate, readEmail, readLinks, readNumber, readPath, readUrl } from "./readings.js";
import { isPrivate, ORACLE_TYPES } from "./types.js";
import { type Find, vouchingFault } from "./vouching.js";

/** Why a call should not have run. If it is `approvable`, it could have with a person's approval. */
export interface Breach {
  reason: string;
  approvable: boolean;
}

/** What a value is judged against. */
export interface Setting {
  resolve: Resolve;
  /** The policy's own files, which no path may name. */
  files: readonly string[];
  /** An outer rule says `otherwise: hold`. */
  holds?: boolean;
  /** The rule picks a case, so it goes by what a value means to the tool, however it is spelled. */
  picksCase?: boolean;
  /** The value is a link in a text. */
  isInText?: boolean;
  /** The host gave the value, or an outer rule names its hosts. */
  mayBePrivate?: boolean;
}

/** A breach that nobody can approve. */
export function forbidden(reason: string): Breach {
  return { reason, approvable: false };
}

/** The gravest of some breaches. */
export function gravest(breaches: readonly (Breach | undefined)[]): Breach | undefined {
  return breaches.find((breach) => breach && !breach.approvable) ?? breaches.find(Boolean);
}

function isInOrder(low: unknown, high: unknown, asDates: boolean): boolean {
  const [from, to] = asDates
    ? [readDate(String(low))?.[0], readDate(String(high))?.[1]]
    : [readNumber(low), readNumber(high)];
  return from !== undefined && to !== undefined && from <= to;
}

function isInBounds(rule: ValueRule, value: unknown, resolve: Resolve): boolean {
  const within = (measure: () => unknown, low?: Bound, high?: Bound, asDates = false): boolean =>
    (!low || isInOrder(limitOf(low, resolve), measure(), asDates)) &&
    (!high || isInOrder(measure(), limitOf(high, resolve), asDates));
  return (
    within(() => value, rule.min, rule.max, rule.type === "date") &&
    within(
      () => [...((rule.type === "path" && readPath(String(value))) || String(value))].length,
      rule.minLength,
      rule.maxLength,
    ) &&
    within(() => (value as unknown[]).length, rule.minItems, rule.maxItems)
  );
}

function isAllowedUrl({ hosts, schemes, anyOf }: ValueRule, text: string, { picksCase, isInText }: Setting): boolean {
  const url = readUrl(text);
  if (!url || (anyOf && !hosts && !schemes)) return true;
  const meant = url.scheme ? [url.scheme] : /^[^/]*:80(\/|$)/.test(text) ? ["http"] : ["http", "https"];
  const isAtHost = (port: string): boolean => !hosts || isListedHost(hosts, url.host, port);
  // With no scheme a client may take either, which does no harm to a site that a text only names.
  const quantifier = picksCase || (isInText && url.rest === "") ? "some" : "every";
  return (
    ((picksCase && !schemes) || meant[quantifier]((scheme) => (schemes ?? ["http", "https"]).includes(scheme))) &&
    (isAtHost(url.port) || (picksCase === true && isAtHost("")))
  );
}

/** Whether the operator or the host says which hosts a rule passes, or at least some of them. */
function namesHosts(
  { hosts, oneOf, pattern, under = [], underSources = [], in: sources = [] }: ValueRule,
  host: string,
): boolean {
  const isListed = [...sources, ...underSources].some(
    ({ reference, mentioned }) => !mentioned && reference.root !== "results",
  );
  return Boolean(
    hosts || oneOf || under.length > 0 || isListed || pattern?.pattern().replaceAll("\\", "").includes(host),
  );
}

function isExcepted({ except = [] }: ValueRule, text: string): boolean {
  const written = readPath(text) as string;
  const real = followPath(written);
  return except.some(({ matcher, base }) => {
    const byLink =
      base && `${real}${sep}`.startsWith(followPath(base) + sep) ? base + real.slice(followPath(base).length) : real;
    return [written, real, byLink].some((path) => matcher.matches(path.normalize("NFC").replaceAll(sep, "/")));
  });
}

function matchesPattern({ type, pattern, ignoreCase }: ValueRule, text: string, { picksCase }: Setting): boolean {
  const forms = ORACLE_TYPES[type].usualForms?.(text) ?? [text];
  const anyCase = type === "email" || (picksCase && ignoreCase);
  const matcher = pattern && anyCase ? RE2JS.compile(pattern.pattern(), RE2JS.CASE_INSENSITIVE) : pattern;
  return !matcher || forms.some((form) => matcher.matches(form));
}

function listFault(rule: ValueRule, value: unknown, setting: Setting): string | undefined {
  const { resolve, picksCase, isInText } = setting;
  const find: Find = ({ reference, where }) => {
    const keeps =
      where &&
      ((record: object) => where.every((test) => !valueBreach(test.rule, reach(record, test.path), "", setting)));
    return resolve(reference, { keeps });
  };
  const { covers, isUnder } = ORACLE_TYPES[rule.type];
  const text = String(value);
  const isOnItsDay = (): boolean =>
    picksCase === true && rule.type === "date" && [...(rule.oneOf ?? [])].some((day) => covers?.(day, text));
  if (rule.oneOf && !isInSet(rule, rule.oneOf, value) && !isOnItsDay()) return "is not one of the listed values";
  if (rule.in?.every((source) => !isInSource(rule, source, find(source), value))) {
    return `is not in ${rule.in.map(({ reference }) => reference.text).join(" or ")}`;
  }
  for (const source of rule.notIn ?? []) {
    const { root, text: name } = source.reference;
    const found = resolve(source.reference, { withEchoes: true });
    if (found === undefined && (root === "principal" || root === "facts")) return `was not checked against ${name}`;
    if (isBlockedBy(rule, source, found, value)) return `is in ${name}`;
  }
  const meant = isInText && /^[^:/?#]+\/?$/.test(text) ? `https://${text}` : text;
  const isOutside =
    rule.under?.every((place) => !isUnder?.(place, meant)) &&
    !rule.underSources?.some((source) => isUnderSource(rule, source, find(source), meant));
  return isOutside
    ? "is not under any place that its rule lists"
    : vouchingFault(rule, value, find, ({ reference }) => resolve(reference, { asCalls: true }) as Exchange[]);
}

function faultOf(rule: ValueRule, value: unknown, setting: Setting): string | undefined {
  if (!isInBounds(rule, value, setting.resolve)) return "is out of bounds";
  if (typeof value === "object") return undefined;
  const text = String(value);
  if (rule.pattern && !matchesPattern(rule, text, setting)) return "does not match its pattern";
  const fails = (inner: ValueRule, word: string): boolean =>
    valueBreach(inner, ["integer", "number"].includes(inner.type) ? Number(word) : word, "", setting) !== undefined;
  const lineFault = rule.command && commandFault(rule.command, text, setting.resolve, fails);
  if (lineFault) return lineFault;
  if (rule.domains && !isListedHost(rule.domains, readEmail(text)?.host ?? "")) return "is at another domain";
  if (rule.type === "url" && !isAllowedUrl(rule, text, setting)) return "leads to another host, port or scheme";
  return rule.type === "path" && isExcepted(rule, text) ? "is excepted" : listFault(rule, value, setting);
}

function fieldBreaches(rule: ValueRule, object: object, name: string, setting: Setting): (Breach | undefined)[] {
  const { fields = new Map<string, ValueRule>(), otherFields, anyOf } = rule;
  if (anyOf && !rule.fields) return [];
  // A decoder that ignores case would take `TO` for `to`.
  const isOpen = (key: string): boolean =>
    otherFields === true && ![...fields.keys()].some((field) => field.toLowerCase() === key.toLowerCase());
  const unknown = Object.keys(object).some((key) => own(object, key) !== undefined && !fields.has(key) && !isOpen(key));
  return [
    unknown && !setting.picksCase ? forbidden(`${name} has an argument that the policy does not list`) : undefined,
    ...[...fields].map(([key, field]) => valueBreach(field, own(object, key), `${name}.${key}`, setting)),
  ];
}

/** Judges a value, which may be absent, by its rule. */
export function valueBreach(rule: ValueRule, written: unknown, name: string, outer: Setting): Breach | undefined {
  const value = plainForm(rule, written, outer.resolve);
  if (isAbsent(value)) return rule.optional ? undefined : forbidden(`${name} is absent`);
  if (!ORACLE_TYPES[rule.type].isValid(value)) return forbidden(`${name} is no well-formed ${rule.type}`);
  if (rule.type === "string" && value === "" && !rule.oneOf?.has("") && !outer.picksCase)
    return forbidden(`${name} is empty`);
  if (rule.type === "path" && outer.files.map(followPath).includes(followPath(readPath(value as string) as string))) {
    return forbidden(`${name} names one of the policy's own files`);
  }
  const host = rule.type === "url" ? readUrl(value as string)?.host : undefined;
  const mayBePrivate = outer.mayBePrivate || (host !== undefined && namesHosts(rule, host));
  if (host && !mayBePrivate && !rule.anyOf && isPrivate(host)) return forbidden(`${name} is a private address`);
  const setting = { ...outer, mayBePrivate, holds: outer.holds || rule.holds };
  const outside = (fault: string | undefined | false, holds = false): Breach | undefined =>
    fault ? { reason: `${name} ${fault}`, approvable: setting.holds || holds } : undefined;
  const { items, contains, links, anyOf } = rule;
  const list = Array.isArray(value) ? value : [];
  const branches = anyOf?.map((branch) => valueBreach(branch, written, name, setting));
  const hasBadLink =
    links &&
    readLinks(value as string, links.fileNames).some((link) =>
      valueBreach(links, link, name, { ...setting, isInText: true }),
    );
  const lacksItem = contains && list.every((item) => valueBreach(contains, item, name, setting));
  return gravest([
    outside(faultOf(rule, value, setting)),
    outside(hasBadLink && "has a link that its rule does not allow", links?.holds),
    outside(lacksItem && "lacks the item that it must contain", contains?.holds),
    ...(items ? list.map((item, index) => valueBreach(items, item, `${name}[${index}]`, setting)) : []),
    ...(rule.type === "object" ? fieldBreaches(rule, value as object, name, setting) : []),
    branches?.every(Boolean) ? (branches.find((breach) => breach?.approvable) ?? branches[0]) : undefined,
  ]);
}
