import type { ApprovalNeed } from "../../approval/answer.js";
import { approvalNeeded } from "../../approval/needs.js";
import type { Condition, Policy, ToolPolicy, ToolRule } from "../../policy/model.js";
import { pageArgumentsOf } from "../../policy/vouching.js";
import { compareEffects, compareFailures } from "./compare-effects.js";
import { compareBudgets, compareMoney } from "./compare-money.js";
import { compareValues } from "./compare-values.js";
import { type Doubt, pathText } from "./doubt.js";
import { isSame, strangeChanges, strangeKeys } from "./fingerprint.js";

const UNDERSTOOD =
  `when effect args money budgets identity retryWithinMs holdAlways afterUntrusted returnsTrusted lookups
  require approval noEffectOn reconcile`.split(/\s+/);

function compareRequirement(old: Condition, after: ToolRule): Doubt[] {
  const subject = old.reference.text;
  const standing = {
    path: [],
    subject,
    holds: [false, false],
    isCapped: after.holdAlways !== undefined,
    isNamed: true,
  } as const;
  // A rule that only blocks is content with a list that has no items.
  const onlyBlocks = ({ rule }: Condition): boolean => rule.notIn !== undefined;
  const tries = after.require
    .filter(({ reference }) => reference.text === subject)
    .map((now): Doubt[] => {
      const { at, optional, type } = now.rule;
      const mayLack =
        (optional && !old.rule.optional) ||
        (onlyBlocks(now) && !onlyBlocks(old) && !hasAllowing(now)) ||
        (type === "list") !== (old.rule.type === "list");
      return [
        ...(mayLack ? [{ at, text: `${subject} may now be absent.`, lead: {} }] : []),
        ...compareValues(old.rule, now.rule, standing),
      ];
    });
  return (
    tries.sort((a, b) => a.length - b.length)[0] ?? [
      { at: [...after.at, "require"], text: `${subject} is no longer checked.`, lead: {} },
    ]
  );
}

function hasAllowing({ rule }: Condition): boolean {
  return Boolean(
    rule.in ||
      rule.oneOf ||
      rule.anyOf ||
      rule.pattern ||
      rule.min ||
      rule.max ||
      rule.domains ||
      rule.hosts ||
      rule.under,
  );
}

function compareLookups(before: ToolRule, after: ToolRule): Doubt[] {
  return before.lookups.flatMap((old): Doubt[] => {
    const now = after.lookups.find(({ name }) => name === old.name);
    if (now && old.bounds && !now.bounds)
      return [{ at: now.at, text: `Writes no longer take turns at the lookup ${old.name}.` }];
    if (now && now.timeoutMs > old.timeoutMs)
      return [{ at: now.at, text: `The lookup ${old.name} may take longer before a call is denied.`, isCertain: true }];
    if (now && isSame(now.key, old.key))
      return strangeChanges(old, now, ["name", "key", "timeoutMs", "bounds"], now.at);
    const text = now
      ? `The lookup ${old.name} finds another record by its new key.`
      : `The lookup ${old.name} need no longer find anything.`;
    return [{ at: now?.at ?? after.at, text, lead: {} }];
  });
}

function compareTrust(before: ToolRule, after: ToolRule, policy: Policy): Doubt[] {
  const doubts: Doubt[] = [];
  const [was, is] = [before.afterUntrusted?.outcome, after.afterUntrusted?.outcome ?? (after.holdAlways && "hold")];
  if (was && is !== was && is !== "deny") {
    const text = `After an untrusted read, a call is now ${is ? "held" : "allowed"}.`;
    doubts.push({
      at: [...after.at, "after_untrusted"],
      text,
      lead: { after: "untrusted", codes: ["after_untrusted"] },
    });
  }
  if (after.returnsTrusted && !before.returnsTrusted) {
    doubts.push({
      at: [...after.at, "returns"],
      text: "Its results are now trusted, so reading them closes no other tool.",
      isCertain: true,
    });
  } else if (before.effect === "read" && after.effect !== "read" && !after.returnsTrusted) {
    const isHeeded = [...policy.tools.values()].some(({ cases }) => cases.some(({ afterUntrusted }) => afterUntrusted));
    if (isHeeded)
      doubts.push({
        at: [...after.at, "effect"],
        text: "It is no longer a read, so its result may not count as an untrusted one.",
      });
  }
  return doubts;
}

/** Who must approve: with no amount, or else just above each amount at which that can change. */
function needsByAmount(before: ToolRule, after: ToolRule): (readonly ApprovalNeed[])[][] {
  const steps = [before, after].flatMap(({ approval = [] }) => approval.flatMap(({ above = [] }) => [...above]));
  const amounts = [...(after.money?.max ?? [])].flatMap(([currency, max]) =>
    [0, ...steps.flatMap(([code, minor]) => (code === currency && minor < max ? minor : []))].map((minor) => ({
      currency,
      minor: minor + 1,
    })),
  );
  return (amounts.length > 0 ? amounts : [undefined]).map((amount) =>
    [before, after].map(({ approval }) => approvalNeeded(approval, amount)),
  );
}

/** The fewest people who satisfy the new entries must satisfy the old. */
function compareApprovals(before: ToolRule, after: ToolRule): Doubt[] {
  const at = [...after.at, "approval"];
  const lacking = needsByAmount(before, after).flatMap(([old = [], now = []]) => {
    const countOf = (needs: readonly ApprovalNeed[], role?: string): number =>
      needs.reduce((sum, need) => sum + (role === undefined || need.role === role ? need.count : 0), 0);
    const short = old.filter(({ role, count }) => role !== null && countOf(now, role) < count);
    if (short.length > 0) return short.map(({ role, count }) => `${count} of the role ${role}`);
    return countOf(now) < countOf(old) ? `${countOf(old)} people` : [];
  });
  const strange = strangeKeys(["role", "count", "above"], ...(before.approval ?? []), ...(after.approval ?? []));
  return [
    ...lacking.map((who) => ({ at, text: `A hold may now be approved without ${who}.`, isCertain: true })),
    ...(strange.length > 0 && !isSame(before.approval, after.approval)
      ? [{ at, text: "The change to approval asks for less." }]
      : []),
  ];
}

/** The page that a result stands for is named by its tool's one url argument. */
export function comparePages(before: ToolPolicy, after: ToolPolicy, { references }: Policy): Doubt[] {
  const isRead = references.some((it) => it.root === "results" && it.tool === after.name);
  const [was, is] = [before, after].map(pageArgumentsOf) as [string[], string[]];
  return isRead && was.length === 1 && is.length === 1 && was[0] !== is[0]
    ? [{ at: after.at, text: `${pathText(is)} now says whose page its result is.` }]
    : [];
}

/** The doubts about calls that one case decided and another now does. `policy` is the new one. */
export function compareRules(before: ToolRule, after: ToolRule, policy: Policy): Doubt[] {
  const isCapped = after.holdAlways !== undefined;
  const unasked = {
    at: after.at,
    text: "A call no longer always waits for a person.",
    lead: { codes: ["approval_required"] },
  } as const;
  return [
    ...compareValues(before.args, after.args, { path: [], holds: [false, false], isCapped }),
    ...compareMoney(before, after),
    ...compareBudgets(before, after),
    ...(before.holdAlways && !isCapped ? [unasked] : []),
    ...compareApprovals(before, after),
    ...compareLookups(before, after),
    ...before.require.flatMap((old) => compareRequirement(old, after)),
    ...compareTrust(before, after, policy),
    ...compareEffects(before, after),
    ...compareFailures(before, after),
    ...strangeChanges(before, after, UNDERSTOOD, after.at),
  ];
}
