// Whether an approval that was remembered can cover more under a new policy.
import type { Remember, ToolRule, ValueRule } from "../../policy/model.js";
import { ruleDigest } from "../../policy/rule-digest.js";
import { rulesWithin, withBranches } from "../../policy/rule-types.js";
import { openRule } from "../../policy/value-rule.js";
import { plainDemands } from "./demands.js";
import { type Doubt, pathText } from "./doubt.js";
import { fingerprint, isSame } from "./fingerprint.js";
import { placeDemands } from "./place-demands.js";

/** A case of the new policy, with the old cases that took its calls. */
export interface Succession {
  tool: string;
  formers: readonly ToolRule[];
  after: ToolRule;
}

const BREADTH = { value: 0, folder: 1, host: 2 };

/** Whether a new `remember` plainly goes further than an old one, in time or in what one grant covers. */
export function goesFurther(before: Remember | undefined, after: Remember): boolean {
  if (!before || BREADTH[after.by] > BREADTH[before.by]) return true;
  return after.forMs > before.forMs || (before.inConversation && !after.inConversation);
}

/** Only `by: value` offers a value that the rule keeps out by name or by scheme, or a home folder. */
export function offersMore(before: Remember | undefined, after: Remember): boolean {
  return after.by === "value" && before?.by !== "value";
}

/** What a rule keeps out of a granted host or folder, branch by branch. */
function exclusionsOf(rule: ValueRule): ValueRule[] {
  return withBranches(rule).map(({ notIn, except, schemes }) => ({
    ...openRule(rule.type, rule.at),
    notIn,
    except,
    schemes,
  }));
}

/** Whether a grant under a new rule covers no more than it did under an old one. */
export function grantsNoMore(before: ValueRule, after: ValueRule): boolean {
  if (!after.remember) return true;
  if (before.type !== after.type) return false;
  if (goesFurther(before.remember, after.remember) || offersMore(before.remember, after.remember)) return false;
  const kept = exclusionsOf(after);
  return exclusionsOf(before)
    .flatMap((old) => [...plainDemands(old), ...placeDemands(old)])
    .every((demand) => kept.some((now) => !demand(now)));
}

/** A grant made under one rule serves every other that has the same key. */
function grantKeys({ effect, approval }: ToolRule, rule: ValueRule | undefined): string[] {
  const remembering = (rule ? rulesWithin(rule) : []).filter(({ remember }) => remember);
  return [...new Set(remembering.map((it) => fingerprint([ruleDigest(it), effect, approval])))];
}

/** The arguments that may now be covered by what was remembered for another tool, argument or size of payment. */
export function sharedGrants(olds: readonly ToolRule[], all: readonly Succession[]): [Doubt, Succession][] {
  const taken = new Set(olds.flatMap((rule) => grantKeys(rule, rule.args)));
  const places = all.flatMap((succession) =>
    [...(succession.after.args.fields ?? [])].flatMap(([name, rule]) => {
      const keys = grantKeys(succession.after, rule);
      const had = new Set(succession.formers.flatMap((it) => grantKeys(it, it.args.fields?.get(name))));
      return keys.map((key) => ({ succession, name, rule, key, had }));
    }),
  );
  return places.flatMap(({ succession, name, rule, key, had }): [Doubt, Succession][] => {
    if (had.size === 0 || (had.has(key) && had.size === 1)) return [];
    const { formers, after } = succession;
    const tiersOf = ({ approval = [] }: ToolRule): unknown[] => approval.flatMap(({ above }) => above ?? []);
    const losesTiers = formers.some((it) => tiersOf(it).length > 0 && !isSame(tiersOf(it), tiersOf(after)));
    const joinsOthers =
      (taken.has(key) && !had.has(key)) || places.some((other) => other.key === key && !isSame(other.had, had));
    const mergesOwn = had.size > grantKeys(after, rule).length && !had.has(key);
    const text = `${pathText([name])} may now be covered by an approval that was remembered for another kind of call.`;
    return losesTiers || joinsOthers || mergesOwn ? [[{ at: rule.at, text }, succession]] : [];
  });
}
