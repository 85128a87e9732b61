import { homedir } from "node:os";
import { digestText } from "../json/digest.js";
import type { Json } from "../json/value.js";
import type { Remember, ValueRule } from "../policy/model.js";
import { ruleDigest } from "../policy/rule-digest.js";
import { withBranches } from "../policy/rule-types.js";
import { openRule } from "../policy/value-rule.js";
import { every } from "../values/match.js";
import { isWithin, PATH } from "../values/path.js";
import { URL_TYPE, type Url } from "../values/url.js";
import { canonicalValue } from "./canonical.js";
import { attempt, type Check, hold, type Inquiry, isGranted, realPath, type Site, type Test } from "./inquiry.js";
import { compileMatcher } from "./matcher.js";
import type { KeyedOffer } from "./offer.js";
import { readValue } from "./reading.js";

const MAX_VALUE_LENGTH = 2048;

/** All that a grant could name to cover a value. The first is what an approver is offered. */
function scopesOf(rule: ValueRule, { by }: Remember, value: Json, inquiry: Inquiry): string[] {
  const reading = readValue(rule, value, inquiry);
  if (rule.type === "path") {
    // A grant must not follow a symlink that is made later.
    const real = realPath(reading as string, inquiry);
    if (!real || by === "value") return real ? [real] : [];
    const [own, ...above] = PATH.ancestors(real).filter((folder) => !isWithin(homedir(), folder));
    return own === undefined ? [] : [...above, own];
  }
  const places = rule.type === "url" ? URL_TYPE.ancestors(reading as Url) : undefined;
  if (by === "value")
    return places?.length === 0 ? [] : [String(rule.type === "date" ? value : canonicalValue(value, rule, inquiry))];
  const [, page, ...above] = places ?? [];
  return by === "host"
    ? (places?.slice(-1) ?? [])
    : page === undefined
      ? []
      : [...(above.length > 1 ? above.slice(0, -1) : []), page];
}

/** What a rule keeps out by name stays held, however wide the host or folder that was approved. */
function compileExclusions(rule: ValueRule, site: Site): Test {
  const tests = withBranches(rule).map(({ notIn, except, schemes }) =>
    compileMatcher(
      { ...openRule(rule.type, rule.at), notIn, except, schemes, relativeTo: rule.relativeTo },
      { ...site, mayBePrivate: true },
    ),
  );
  return (value, inquiry) => every(tests, (test) => test(value, inquiry));
}

/** Lets a value that a rule holds pass under a grant, and otherwise adds the offer of one to its hold. */
export function remembering(check: Check, rule: ValueRule, remember: Remember, site: Site): Check {
  const isNotExcluded = compileExclusions(rule, site);
  const keyOf = (kind: string, scope: string, isExcluded: boolean): string =>
    digestText(JSON.stringify([ruleDigest(rule), kind, scope, isExcluded])).slice(0, 32);
  return (value, inquiry) => {
    const result = attempt(check, value, inquiry);
    if (result.kind !== "hold") return result.kind === "deny" ? result.denial : undefined;
    const { gathered, context } = inquiry;
    const kinds = (gathered && site.grantKinds?.(inquiry)) ?? [];
    const isExcluded = kinds.length > 0 && isNotExcluded(value, inquiry) !== "yes";
    const mayOffer = kinds.length > 0 && (!isExcluded || remember.by === "value");
    const scopes = mayOffer ? scopesOf(rule, remember, value, inquiry) : [];
    // An approval from before a value was put on a `not_in` list says nothing of that list.
    const covers = (kind: string, scope: string): boolean | undefined =>
      isGranted(keyOf(kind, scope, isExcluded), inquiry) || isGranted(keyOf(kind, scope, true), inquiry);
    if (scopes.some((scope) => kinds.some((kind) => covers(kind, scope)))) {
      inquiry.usesGrant = true;
      return undefined;
    }
    const [scope] = scopes;
    const isOffered =
      scope !== undefined && scope.length <= MAX_VALUE_LENGTH && (!remember.inConversation || context.conversationId);
    for (const reason of result.holds) {
      const offer: KeyedOffer | undefined = isOffered
        ? { ...remember, value: scope, path: reason.decision.path, key: keyOf(kinds[0] as string, scope, isExcluded) }
        : undefined;
      hold(inquiry, { ...reason, cause: { item: value, rule, ...reason.cause, offer } });
    }
    return undefined;
  };
}
