// Whether a new rule lets something run twice that the old one ran once.
import { isFreeText } from "../../policy/arguments.js";
import type { ToolRule, ValueRule } from "../../policy/model.js";
import { withBranches } from "../../policy/rule-types.js";
import { comparerOf } from "../../values/comparer.js";
import { foldAscii } from "../../values/letters.js";
import { listedBy } from "./demands.js";
import { type Doubt, ITEM, pathText, some } from "./doubt.js";
import { isSame, strangeChanges } from "./fingerprint.js";

const STRICTNESS = { read: 0, repeatable: 1, once: 2 };

/** Whether two values that were one to the old rule can be two to the new. */
function tellsApart(before: ValueRule, after: ValueRule): boolean {
  const namesOf = (rule: ValueRule): string[] => [
    ...new Set(withBranches(rule).map((branch) => comparerOf(branch).name)),
  ];
  const [was, is] = [namesOf(before), namesOf(after)];
  if (was.every((name) => name === "exact")) return false;
  const listed = after.anyOf || before.type !== after.type ? undefined : listedBy(after);
  if (listed && new Set(listed.map(foldAscii)).size === listed.length) return false;
  const ofValues = (names: string[], { anyOf, type }: ValueRule): string =>
    (anyOf && type === "any" ? names.filter((it) => it !== "exact") : names).join();
  return was.length > 2 || ofValues(was, before) !== ofValues(is, after);
}

/** The arguments that now tell two calls apart and did not. `byText` when free text is left out of an effect's name. */
function newlyCounted(before: ValueRule, after: ValueRule, path: string[], byText: boolean): string[][] {
  if (isSame(before, after) || (byText && path.length > 0 && isFreeText(after))) return [];
  if ((byText && path.length > 0 && isFreeText(before)) || tellsApart(before, after)) return [path];
  const nests = (rule: ValueRule): boolean =>
    (rule.anyOf ?? []).flatMap(withBranches).some(({ items, fields }) => items || fields);
  if (nests(before)) return [path];
  const inFields = [...(after.fields ?? [])].flatMap(([name, field]) => {
    const old = before.fields?.get(name);
    return old ? newlyCounted(old, field, [...path, name], byText) : [];
  });
  const inItems = before.items && after.items ? newlyCounted(before.items, after.items, [...path, ITEM], byText) : [];
  return [...inFields, ...inItems];
}

function identityText({ identity }: ToolRule): string {
  return (
    identity
      ?.map((path) => path.join(".") || "all")
      .sort()
      .join(", ") ?? "all but text"
  );
}

/** Compares `effect`, `identity` and `retry_within`. */
export function compareEffects(before: ToolRule, after: ToolRule): Doubt[] {
  const at = (key: string): Doubt["at"] => [...after.at, key];
  if (STRICTNESS[after.effect] < STRICTNESS[before.effect]) {
    return [
      {
        at: at("effect"),
        text: `The effect is ${after.effect}, not ${before.effect}.`,
        isCertain: true,
        lead: { after: "itself" },
      },
    ];
  }
  if (before.effect !== "once") {
    // A read always draws, a write that had no effect does not, and tries under one key draw once.
    const drawsLess = before.effect !== after.effect && before.budgets.length > 0;
    const text = `The effect is ${after.effect}, not ${before.effect}, so a call that fails, or its retry, may draw less on a budget.`;
    return drawsLess ? [{ at: at("effect"), text, isCertain: true }] : [];
  }
  const doubts: Doubt[] = [];
  if (identityText(before) !== identityText(after)) {
    const text = `The identity is ${identityText(after)}, not ${identityText(before)}, so a repeat may count as new work.`;
    doubts.push({ at: at("identity"), text, isCertain: true, lead: { after: "another" } });
  } else {
    const isNamed = (path: string[]): boolean =>
      after.identity?.some(([first = "*"]) => first === "*" || first === path[0]) ?? true;
    for (const path of newlyCounted(before.args, after.args, [], !after.identity).filter(isNamed)) {
      const text = `${pathText(path)} now tells two calls apart, so a reworded repeat may count as new work.`;
      doubts.push({ at: at("args"), text, lead: { after: "another" } });
    }
  }
  if ((after.retryWithinMs ?? 0) > (before.retryWithinMs ?? 0)) {
    doubts.push({
      at: at("retry_within"),
      text: "A call whose outcome is unknown may be tried again for longer.",
      isCertain: true,
      lead: { after: { afterMs: before.retryWithinMs } },
    });
  }
  return doubts;
}

/** Compares `no_effect_on` and `reconcile`, which both let a failed call run again with no person asked. */
export function compareFailures(before: ToolRule, { at, noEffectOn, reconcile }: ToolRule): Doubt[] {
  const doubts: Doubt[] = [];
  if (noEffectOn) {
    const old = before.noEffectOn;
    const added = [
      ...[...noEffectOn.statuses].filter((status) => !old?.statuses.has(status)).map((status) => ({ status })),
      ...[...noEffectOn.codes].filter((code) => !old?.codes.has(code)).map((code) => ({ code })),
      ...noEffectOn.textStarts
        .filter((start) => !old?.textStarts.some((had) => start.startsWith(had)))
        .map((message) => ({ message })),
    ];
    if (added.length > 0)
      doubts.push({
        at: noEffectOn.at,
        text: `After the error ${some(added.flatMap(Object.values).map(String))}, a call may now run again.`,
        isCertain: true,
        lead: { after: { error: added[0] } },
      });
    if (old) doubts.push(...strangeChanges(old, noEffectOn, ["statuses", "codes", "textStarts"], noEffectOn.at));
  }
  if (before.reconcile && (reconcile?.timeoutMs ?? 0) < before.reconcile.timeoutMs) {
    const text = `An approved retry may now run where the lookup ${before.reconcile.lookup} would have said that it was done.`;
    doubts.push({ at: reconcile?.at ?? at, text, isCertain: true });
  }
  if (reconcile) {
    const old = before.reconcile;
    const text = `The lookup ${reconcile.lookup} may now free an unknown call that waited for a person.`;
    const lead = { after: { afterMs: reconcile.afterMs, reconciles: "no_effect" } };
    if (old?.lookup !== reconcile.lookup || reconcile.afterMs < old.afterMs || reconcile.timeoutMs > old.timeoutMs)
      doubts.push({ at: reconcile.at, text, isCertain: true, lead });
    else doubts.push(...strangeChanges(old, reconcile, ["lookup", "afterMs", "timeoutMs"], reconcile.at));
  }
  return doubts;
}
