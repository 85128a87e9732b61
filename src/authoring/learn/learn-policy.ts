import type { RuleFields } from "../../policy/schema.js";
import { effectByName, isAmountName, isLasting, isMessageTool } from "../meanings.js";
import { counted } from "../words.js";
import { flow, quotation, scalar, section } from "../yaml-text.js";
import { RuleLearner } from "./learn-rule.js";
import { budgetLines, limitsOf, moneyLines, paysRegularly } from "./limits.js";
import { SharedQuestions, UNDECIDED } from "./questions.js";
import type { SeenValue } from "./seen-value.js";
import { MIN_RUNS } from "./tally.js";
import type { SeenTool, Traffic } from "./traffic.js";

/** A policy as YAML, and what went into it. */
export interface Learned {
  text: string;
  bindings: number;
  questions: number;
}

const MAX_NAMES_SHOWN = 10;

const PREFACE = `# Traffic may hold attacks, so having been seen allows no value. A value passes only if every one that was seen in its
# place came from the host's context or the user's message. Any other waits for a person.
#   1. Answer each DECIDE: put a reference in place of sets.${UNDECIDED}, or use one_of or pattern in place of "in".
#      A proposal says where the values came from. Take it only if no outsider can put a value there.
#      The values in these comments are a model's, and some may be an attacker's.
#   2. Confirm each CHECK, and remove each tool that the agent should not have.
#   3. Run \`scopegate check\`, and \`scopegate backtest\` on other traffic.`;

const TRUST = "# returns: trusted # A proposal needs this. Uncomment it only if no outsider can write into the result.";

function hasAmount({ name, fields, items }: SeenValue): boolean {
  return isAmountName(name) || [...fields.values(), ...(items ? [items] : [])].some(hasAmount);
}

function seenAt(args: SeenValue, reference: string): SeenValue | undefined {
  return reference
    .split(/\.|(?=\[)/)
    .slice(1)
    .reduce<SeenValue | undefined>((seen, step) => (step === "[]" ? seen?.items : seen?.fields.get(step)), args);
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
    const { amount, currency, count } = payments.places;
    for (const figure of count ? [amount, count] : [amount]) {
      const isNumber = [...(seenAt(args, figure)?.types.keys() ?? [])].join() === "number";
      fixed.set(figure, { type: isNumber ? "number" : "decimal" });
    }
    if (currency) fixed.set(currency, { one_of: limitsOf(payments).map(({ code }) => code), ignore_case: true });
  }
  const learner = new RuleLearner(name, reads, !reads && hasAmount(args), fixed, shared);
  const rules = learner.fields("args", args, "args");
  const isUnchecked = !reads && learner.bindings + learner.questions + learner.sharedQuestions === 0;
  const hold = [
    !pays && !named && "its name does not say if its effect is read, repeatable or once",
    !reads && isLasting(name) && "it may be hard to undo",
    !reads && seen.runs.areFew && `it was seen in fewer than ${MIN_RUNS} runs, which may be attacks`,
    learner.isShapeless
      ? "part of its arguments has no rule"
      : isUnchecked && "no rule here could tell an attack from other use",
  ]
    .filter(Boolean)
    .join(", and ");
  const money = pays ? moneyLines(payments, hold !== "") : undefined;
  if (hold || money?.asks) learner.questions++;
  const hasText = effect === "once" && !pays && learner.naming.length < args.fields.size;
  const isAll = isMessageTool(name) || learner.naming.length === 0 || learner.naming.some((it) => !/^[\w-]+$/.test(it));
  const lines = [
    `effect: ${effect} # CHECK: ${named === effect ? "guessed from the name" : pays ? "it takes an amount" : "the safest until you say"}. ${counted(args.count, "call")}.`,
    hold ? `hold: always # DECIDE: ${hold}.` : [],
    hasText ? `identity: ${isAll ? "all" : flow(learner.naming)}` : [],
    rules,
    money?.lines ?? [],
    reads ? [] : `budgets: ${flow(pays ? ["changes", "spending"] : ["changes"])}`,
  ];
  return { name, lines: lines.flat(), learner };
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
