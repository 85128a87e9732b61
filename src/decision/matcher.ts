import { isAbsent, isRecord, own } from "../json/value.js";
import type { ValueRule } from "../policy/model.js";
import { linksIn } from "../values/links/index.js";
import { doubted, every, type Match, some } from "../values/match.js";
import { readAs, VALUE_TYPES } from "../values/types.js";
import { compileConstraints } from "./constraints.js";
import type { Inquiry, Site, Test } from "./inquiry.js";
import { readValue } from "./reading.js";
import { looseName } from "./value-rule.js";

/** Compiles a rule into a test of a value that may be absent. Unlike a check, it tells `no` from `unsure`. */
export function compileMatcher(rule: ValueRule, site: Site): Test {
  const type = VALUE_TYPES[rule.type];
  const nested = (inner: ValueRule): Test => compileMatcher(inner, site);
  const [items, contains] = [rule.items, rule.contains].map((inner) => inner && nested(inner));
  const links = rule.links && compileMatcher(rule.links, { ...site, isInText: true });
  const tests = [
    ...compileConstraints(rule, site).map(({ test }) => test),
    items && ((list: unknown[], inquiry: Inquiry) => every(list, (item) => items(item, inquiry))),
    contains && ((list: unknown[], inquiry: Inquiry) => some(list, (item) => contains(item, inquiry))),
    links &&
      ((text: string, inquiry: Inquiry) => every(linksIn(text, rule.links?.fileNames), (link) => links(link, inquiry))),
    rule.fields && fieldsTest(rule.fields, site),
  ].filter((test) => test !== undefined) as Test[];
  const branches = rule.anyOf?.map(nested);

  const matches: Test = (value, inquiry) => {
    if (isAbsent(value)) return rule.optional ? "yes" : "no";
    const reading = readValue(rule, value, inquiry);
    if (reading === undefined) return site.picksCase ? doubted(asAnotherKind(value, inquiry)) : "no";
    const branch: Test = () => (branches ? some(branches, (test) => test(value, inquiry)) : "yes");
    return every([...tests, branch], (test) => test(reading, inquiry));
  };

  /** What a tool that converts its arguments would make of a value that this rule cannot read. */
  const asAnotherKind = (value: unknown, inquiry: Inquiry): Match => {
    if (Array.isArray(value)) return some(value, (item) => matches(item, inquiry));
    if (type.kind === "list") return matches([value], inquiry);
    if (isRecord(value) || type.kind === "object") return "no";
    const converted = type.fromText(String(value).trim());
    if (readAs(type, converted) !== undefined) return matches(converted, inquiry);
    return type.resembles(String(value)) ? "unsure" : "no";
  };
  return matches;
}

/** A condition speaks of the fields that it lists. Which others may be there is for the argument's own rule to say. */
function fieldsTest(fields: ReadonlyMap<string, ValueRule>, site: Site): Test<object> {
  const tests = [...fields].map(([name, field]) => ({
    name,
    loose: looseName(name),
    test: compileMatcher(field, site),
  }));
  return (object, inquiry) =>
    every(tests, ({ name, loose, test }) => {
      const isRespelled = site.picksCase && Object.keys(object).some((key) => key !== name && looseName(key) === loose);
      return isRespelled ? "unsure" : test(own(object, name), inquiry);
    });
}
