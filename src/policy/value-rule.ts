import { readBounds } from "./bounds.js";
import { readCommand } from "./command-rule.js";
import { readHosts, readPattern } from "./matchers.js";
import type { PolicyPath, Source, ValueRule } from "./model.js";
import { readGlobs, readRelativeTo, readUnder, schemesUnder } from "./places.js";
import { listed } from "./quantities.js";
import { findNamed, looksLikeReference, readSource, type Scope } from "./references.js";
import { checkRemember, readRemember } from "./remember.js";
import { checkRule, type PathOf } from "./rule-checks.js";
import { bindsPrincipal, constraintsOf, likelyType, statedType } from "./rule-types.js";
import type { RuleDocument, RuleFields } from "./schema.js";
import { readAskedFor, readLinkedFrom, readNamedIn } from "./vouching.js";

type RuleType = ValueRule["type"];

/** What a rule's place says about it. */
export interface RulePlace {
  /** The type when the rule states none. The default is `string`. */
  type?: RuleType;
  /** The schemes when the rule states none. */
  schemes?: readonly string[];
  /** How an enclosing `any_of` reads its value, which its branches inherit. */
  reading?: Pick<ValueRule, "relativeTo" | "separator" | "displayName">;
  /** The rule is for the links in a text. */
  isForLinks?: boolean;
  /** An enclosing rule says `otherwise: hold`. */
  holds?: boolean;
  /** The named rules that led here, to catch one that contains itself. */
  trail?: readonly string[];
}

/** A rule of the given type with no constraints. */
export function openRule(type: RuleType, at: PolicyPath): ValueRule {
  return { at, type, optional: false, secret: false, ignoreCase: false, holds: false };
}

/** Builds a value rule, and reports whatever in it is wrong or could never take effect. */
export function readRule(written: RuleDocument, at: PolicyPath, scope: Scope, place: RulePlace = {}): ValueRule {
  const expanded = expand(written, at, scope, place.trail ?? []);
  if (!expanded) return openRule("any", at);
  const { fields, pathOf, trail } = expanded;
  const type = statedType(fields, place.type) ?? place.type ?? likelyType(fields);
  const places = fields.under === undefined ? undefined : readUnder(fields.under, type, pathOf("under"), scope);
  const schemes =
    fields.schemes === undefined
      ? (place.schemes ?? schemesUnder(type, places?.under))
      : readSchemes(fields.schemes, pathOf("schemes"), scope);
  const reading = {
    relativeTo:
      fields.relative_to === undefined
        ? place.reading?.relativeTo
        : readRelativeTo(fields.relative_to, pathOf("relative_to"), scope),
    separator: fields.separator ?? place.reading?.separator,
    displayName: fields.display_name === undefined ? place.reading?.displayName : fields.display_name === "allow",
  };
  const within = { trail, holds: place.holds || fields.otherwise === "hold" };
  if (place.holds && fields.otherwise === "deny") {
    const message = "An enclosing rule says `otherwise: hold`, which covers this one too.";
    scope.reporter.error(pathOf("otherwise"), message, "Put `otherwise: hold` on just the rules that should hold.");
  }
  const nested = (key: "items" | "contains" | "links", inner?: RuleType): ValueRule | undefined =>
    fields[key] === undefined
      ? undefined
      : readRule(fields[key], pathOf(key), scope, { ...within, type: inner, isForLinks: key === "links" });
  const sources = (key: "in" | "not_in"): Source[] | undefined =>
    fields[key] === undefined
      ? undefined
      : listed(fields[key], pathOf(key)).flatMap(([item, itemAt]) => readSource(item, itemAt, scope) ?? []);
  const itemType = place.type === "scalar" ? "scalar" : undefined;

  const rule: ValueRule = {
    at: typeof written === "string" ? pathOf("type").slice(0, -1) : at,
    type,
    optional: fields.optional ?? false,
    secret: fields.secret ?? false,
    ignoreCase: fields.ignore_case ?? false,
    holds: fields.otherwise === "hold",
    oneOf: fields.one_of === undefined ? undefined : new Set([fields.one_of].flat().map(String)),
    in: sources("in"),
    notIn: sources("not_in"),
    linkedFrom: readLinkedFrom(fields.linked_from, pathOf("linked_from"), scope),
    namedIn: readNamedIn(fields.named_in, pathOf("named_in"), scope),
    remember: readRemember(fields.remember, pathOf("remember"), scope.reporter),
    askedFor: readAskedFor(fields.asked_for, pathOf("asked_for"), scope),
    anyOf: fields.any_of?.map((branch, index) =>
      readRule(branch, [...pathOf("any_of"), index], scope, {
        ...within,
        schemes,
        reading,
        type: type === "any" ? undefined : type,
      }),
    ),
    pattern: fields.pattern === undefined ? undefined : readPattern(fields.pattern, pathOf("pattern"), scope),
    ...readBounds(fields, type, pathOf, scope),
    domains: fields.domains === undefined ? undefined : readHosts(fields.domains, pathOf("domains"), scope),
    hosts: fields.hosts === undefined ? undefined : readHosts(fields.hosts, pathOf("hosts"), scope),
    schemes,
    ...places,
    ...reading,
    fileNames: fields.file_names === "allow" || undefined,
    except: fields.except === undefined ? undefined : readGlobs(fields.except, places, pathOf("except"), scope),
    links: fields.links === "none" ? { ...openRule("url", pathOf("links")), hosts: [] } : nested("links", "url"),
    command:
      type === "command"
        ? readCommand(fields, pathOf, scope.reporter, (inner, innerAt, innerType) =>
            readRule(inner, innerAt, scope, { trail, type: innerType }),
          )
        : undefined,
    items: nested("items", itemType),
    contains: nested("contains", itemType),
    fields:
      fields.fields &&
      new Map(
        Object.entries(fields.fields).map(([name, field]) => [
          name,
          readRule(field, [...pathOf("fields"), name], scope, within),
        ]),
      ),
    otherFields: fields.other_args === "allow",
  };
  // Alone, `file_names` is an exception to `links: none`, and not a rule that every host passes.
  if (rule.fileNames && !rule.anyOf && !fields.type && constraintsOf(fields).length === 1) rule.hosts = [];
  checkRemember(rule, within.holds, pathOf("remember"), scope.reporter);
  // To most APIs an empty filter is no filter.
  if (rule.items && bindsPrincipal(rule)) rule.minItems ??= { literal: "1" };
  scope.allowedBy.push(...(rule.in ?? []), ...(rule.underSources ?? []));
  if (!scope.reporter.damaged(rule.at)) checkRule(rule, fields, pathOf, scope.reporter, place.isForLinks ?? false);
  return rule;
}

/** Fills in a named rule, and remembers where each key was written. */
function expand(
  written: RuleDocument,
  at: PolicyPath,
  scope: Scope,
  trail: readonly string[],
): { fields: RuleFields; pathOf: PathOf; trail: readonly string[] } | undefined {
  const { rule: base, ...own } = typeof written === "string" ? ({ rule: written } as RuleFields) : written;
  if (base === undefined) return { fields: own, pathOf: (key) => [...at, key], trail };
  const refuse = (message: string, suggestion: string): undefined => void scope.reporter.error(at, message, suggestion);
  if (!base.startsWith("rules.")) {
    const meant = scope.rules.has(base) ? `rules.${base}` : `{ ${looksLikeReference(base) ? "in" : "type"}: ${base} }`;
    return refuse(`"${base}" is not a rule.`, `Did you mean ${meant}?`);
  }
  const name = base.slice("rules.".length);
  if (trail.includes(name)) return refuse(`The rule "${name}" contains itself.`, "Spell out each level.");
  const named = findNamed("rules", scope.rules, name, at, scope);
  if (named === undefined || scope.reporter.damaged(["rules", name])) return undefined;
  const inner = expand(named, ["rules", name], scope, [...trail, name]);
  for (const key of [...constraintsOf(own), ...(own.any_of ? ["any_of" as const] : [])]) {
    if (inner?.fields[key] === undefined) continue;
    scope.reporter.error(
      [...at, key],
      `rules.${name} has "${key}" too, and only one could count.`,
      "Write the whole rule here.",
    );
  }
  const pathOf: PathOf = (key) => (key in own ? [...at, key] : (inner?.pathOf(key) ?? at));
  return inner && { fields: { ...inner.fields, ...own }, pathOf, trail: inner.trail };
}

function readSchemes(written: string | readonly string[], at: PolicyPath, scope: Scope): string[] {
  return listed(written, at).map(([scheme, schemeAt]) => {
    if (!/^[a-z][a-z0-9+.-]*$/i.test(scheme)) {
      scope.reporter.error(schemeAt, `"${scheme}" is not a URL scheme.`, "Write the name alone, as in https.");
    }
    return scheme.toLowerCase();
  });
}
