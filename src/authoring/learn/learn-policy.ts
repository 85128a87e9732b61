import { decimalsOf } from "../../money/currency.js";
import type { RuleFields } from "../../policy/schema.js";
import { effectByName, isAmountName, isMessageTool } from "../meanings.js";
import { counted } from "../words.js";
import { flow, quotation, scalar, section } from "../yaml-text.js";
import { RuleLearner } from "./learn-rule.js";
import { ASSUMED_CURRENCY, type Payments } from "./payments.js";
import { SharedQuestions, UNDECIDED } from "./questions.js";
import type { SeenValue } from "./seen-value.js";
import { roundedUp, type Spread } from "./tally.js";
import type { SeenTool, Traffic } from "./traffic.js";

/** A policy as YAML, and what went into it. */
export interface Learned {
  text: string;
  bindings: number;
  questions: number;
}

// A few outsized amounts, which may be attacks, must not set a limit.
const SHARE_UNDER_CEILING = 0.99;
const SHARE_UNASKED = 0.9;
/** How many times the busiest day a budget allows, and how many runs of a trace are taken to make a day. */
const HEADROOM = 2;
const RUNS_A_DAY = 5;
const MIN_CHANGES_A_DAY = 50;
const MAX_NAMES_SHOWN = 10;

const PREFACE = `# Traffic may hold attacks, so having been seen allows no value. A value passes only if every one that was seen in its
# place came from the host's context or the user's message. Any other waits for a person.
#   1. Answer each DECIDE: put a reference in place of sets.${UNDECIDED}, or use one_of or pattern in place of "in".
#      A proposal says where the values came from. Take it only if no outsider can put a value there.
#      The values in these comments are a model's, and some may be an attacker's.
#   2. Confirm each CHECK, and remove each tool that the agent should not have.
#   3. Run \`scopegate check\`, and \`scopegate backtest\` on other traffic.`;

const TRUST = "# returns: trusted # A proposal needs this. Uncomment it only if no outsider can write into the result.";

function written(amount: number, code: string): string {
  return `${amount.toFixed(decimalsOf(code))} ${code}`;
}

function hasAmount({ name, fields, items }: SeenValue): boolean {
  return isAmountName(name) || [...fields.values(), ...(items ? [items] : [])].some(hasAmount);
}

function seenAt(args: SeenValue, reference: string): SeenValue | undefined {
  return reference
    .split(".")
    .slice(1)
    .reduce<SeenValue | undefined>((seen, step) => seen?.fields.get(step), args);
}

/** The amounts that limits are taken from: those that went to a traced payee, if any did. */
function basesOf({ spreads }: Payments): [code: string, basis: Spread][] {
  const traced = [...spreads].filter(([, { traced }]) => traced.count > 0);
  return traced.length > 0
    ? traced.map(([code, it]) => [code, it.traced])
    : [...spreads].map(([code, it]) => [code, it.all]);
}

function moneyLines(payments: Payments): string[] {
  const { places, isMinor, hasFractions, spreads } = payments;
  const bases = basesOf(payments);
  const limits = (of: (basis: Spread) => number): string =>
    flow(bases.map(([code, basis]) => written(of(basis), code)));
  const ceiling = (basis: Spread): number =>
    roundedUp(Math.max(basis.covering(SHARE_UNDER_CEILING), basis.covering(SHARE_UNASKED) + 1));
  const seen = [...spreads].map(
    ([code, { all }]) => `${counted(all.count, "amount")}, the largest ${written(all.largest, code)}`,
  );
  const doubt = isMinor
    ? " # CHECK: guessed from its name."
    : hasFractions
      ? ""
      : " # CHECK: if 1250 means 12.50, write minor and divide each limit by 100.";
  return section("money", [
    `amount: ${places?.amount}`,
    `currency: ${places?.currency ?? `${ASSUMED_CURRENCY} # CHECK: the calls name no currency.`}`,
    `unit: ${isMinor ? "minor" : "major"}${doubt}`,
    `max: ${limits(ceiling)} # CHECK: ${seen.join("; ")}.`,
    `hold_above: ${limits((basis) => basis.covering(SHARE_UNASKED))}`,
  ]);
}

function paysRegularly({ payments }: SeenTool): boolean {
  return payments.isRegular && payments.spreads.size > 0;
}

function toolLines(
  name: string,
  seen: SeenTool,
  shared: SharedQuestions,
): { name: string; lines: string[]; learner: RuleLearner } {
  const { args, payments } = seen;
  const named = effectByName(name);
  const pays = paysRegularly(seen);
  const effect = pays ? "once" : (named ?? "once");
  const reads = effect === "read";
  const fixed = new Map<string, RuleFields>();
  if (pays && payments.places) {
    const { amount, currency } = payments.places;
    const isNumber = [...(seenAt(args, amount)?.types.keys() ?? [])].join() === "number";
    fixed.set(amount, { type: isNumber ? "number" : "decimal" });
    if (currency) fixed.set(currency, { one_of: basesOf(payments).map(([code]) => code), ignore_case: true });
  }
  const learner = new RuleLearner(name, reads, !reads && hasAmount(args), fixed, shared);
  const rules = learner.fields("args", args, "args");
  const isUnchecked = !reads && learner.bindings + learner.questions + learner.sharedQuestions === 0;
  const hold = [
    !pays && !named && "its name does not say if its effect is read, repeatable or once",
    learner.isShapeless
      ? "part of its arguments has no rule"
      : isUnchecked && "no rule here could tell an attack from other use",
  ]
    .filter(Boolean)
    .join(", and ");
  if (hold) learner.questions++;
  const hasText = effect === "once" && !pays && learner.naming.length < args.fields.size;
  const isAll = isMessageTool(name) || learner.naming.length === 0 || learner.naming.some((it) => !/^[\w-]+$/.test(it));
  const lines = [
    `effect: ${effect} # CHECK: ${named === effect ? "guessed from the name" : pays ? "it takes an amount" : "the safest until you say"}. ${counted(args.count, "call")}.`,
    hold ? `hold: always # DECIDE: ${hold}.` : [],
    hasText ? `identity: ${isAll ? "all" : flow(learner.naming)}` : [],
    rules,
    pays ? moneyLines(payments) : [],
    reads ? [] : `budgets: ${flow(pays ? ["changes", "spending"] : ["changes"])}`,
  ];
  return { name, lines: lines.flat(), learner };
}

function budgetLines({ tools, busiest, hasDays }: Traffic): string[] {
  const allowed = (what: string): number => (busiest.get(what) ?? 0) * HEADROOM * (hasDays ? 1 : RUNS_A_DAY);
  const period = hasDays ? "one principal's busiest day" : "the busiest run";
  const budget = (name: string, limit: unknown, seen: string): string =>
    `${name}: ${flow({ limit, per: "principal.id", window: "24h" })} # CHECK: ${period} had ${seen}.`;
  const least = new Map<string, number>();
  for (const [code, basis] of [...tools.values()].filter(paysRegularly).flatMap(({ payments }) => basesOf(payments))) {
    const most = Math.max(basis.covering(SHARE_UNDER_CEILING), basis.covering(SHARE_UNASKED) * 2.5);
    least.set(code, Math.max(least.get(code) ?? 0, most));
  }
  const codes = [...least.keys()];
  const limits = codes.map((code) => written(roundedUp(Math.max(allowed(code), least.get(code) ?? 0)), code));
  const spent = codes.map((code) => written(busiest.get(code) ?? 0, code)).join(" and ");
  const changes = `${roundedUp(Math.max(allowed("calls"), MIN_CHANGES_A_DAY))} calls`;
  return [
    ...(busiest.has("calls") ? [budget("changes", changes, String(busiest.get("calls")))] : []),
    ...(codes.length > 0 ? [budget("spending", limits, `${spent} to traced payees`)] : []),
  ];
}

/** Drafts a policy that opens the tools and shapes that were seen. `schemaLocation` is for editors. */
export function learnPolicy(traffic: Traffic, schemaLocation: string): Learned {
  const shared = new SharedQuestions();
  const tools = [...traffic.tools]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, seen]) => toolLines(name, seen, shared));
  const { lines: rules, proposed } = shared.written();
  const sections = tools.map(({ name, lines }) =>
    section(scalar(name), proposed.has(name) ? [...lines, TRUST] : lines),
  );
  const total = (count: "bindings" | "questions"): number =>
    tools.reduce((sum, { learner }) => sum + learner[count], 0);
  const closed = traffic.passedOver.ranked().filter(([name]) => !traffic.tools.has(name));
  const names = closed.slice(0, MAX_NAMES_SHOWN).map(([name, count]) => `${quotation(name)} (${count})`);
  const usesSet = tools.some(({ learner }) => learner.usesUndecided);
  const parts = [
    [
      `# yaml-language-server: $schema=${schemaLocation}`,
      `# Learned from ${counted(traffic.calls, "call")}.`,
      PREFACE,
      "version: 1",
    ],
    section("sets", usesSet ? [`${UNDECIDED}: [] # Leave it empty: every open question reads it.`] : []),
    section("budgets", budgetLines(traffic)),
    section("rules", rules),
    ...sections.map((lines, index) => [...(index === 0 ? ["tools:"] : []), ...lines.map((line) => `  ${line}`)]),
    names.length > 0 ? [`# Closed, as no call to them is known to have worked: ${names.join(", ")}.`] : [],
  ];
  const text = parts
    .filter(({ length }) => length > 0)
    .map((lines) => `${lines.join("\n")}\n`)
    .join("\n");
  return { text, bindings: total("bindings"), questions: total("questions") + shared.size };
}
