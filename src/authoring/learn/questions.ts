// What a draft asks about a value that it could not bind, and the answer that the traffic suggests.
import { showHidden } from "../../json/visible.js";
import type { RuleFields } from "../../policy/schema.js";
import { counted, wordsOf } from "../words.js";
import { flow, Namer } from "../yaml-text.js";
import type { SeenValue } from "./seen-value.js";
import { coverOf, heldBy, originsIn, rankedReferences, totalOf } from "./sources.js";
import { MIN_RUNS, Tally } from "./tally.js";

/** The empty set that every held value is sought in. */
export const UNDECIDED = "undecided";

/** A place whose values wait for a person. */
export interface Question {
  seen: SeenValue;
  tool: string;
  /** Its rule, once that has a list to look in. */
  ruleWith(rule: RuleFields): RuleFields;
  isUsable(reference: string): boolean;
}

const MAX_SOURCES_SHOWN = 3;
const MAX_EXAMPLES = 3;
const MIN_EXAMPLE_COUNT = 2;

/** The tool that a reference to a result names. */
function toolOf(reference: string): string | undefined {
  return reference.startsWith("results.") ? reference.split(".")[1] : undefined;
}

function summed(tallies: readonly Tally[]): Tally {
  const sum = new Tally();
  for (const tally of tallies) for (const [key, count] of tally.ranked()) sum.add(key, count);
  sum.isFull ||= tallies.some(({ isFull }) => isFull);
  return sum;
}

function shown(value: string): string {
  return showHidden(JSON.stringify(value));
}

/** The references that hold every value, if there are any. No result is among them: an attacker may have written it. */
export function bindingOf({ seen, isUsable }: Question): string[] | undefined {
  const mayBind = (reference: string): boolean => !toolOf(reference) && isUsable(reference);
  const cover = coverOf(originsIn(seen.sourceRuns, mayBind));
  const references = cover.map(({ reference }) => reference);
  // A few runs must not add a list, or put a wider one in the place of the list that holds all the rest.
  const isTipped = cover.some(
    ({ reference, count, rivals }, index) =>
      !reference.startsWith("principal.") &&
      ((index > 0 && count < MIN_RUNS) || rivals.some(({ shared }) => shared < count)),
  );
  const count = totalOf(heldBy(originsIn(seen.sources, mayBind), references));
  return count > 0 && count === seen.count && !isTipped ? references : undefined;
}

/** The lists of references that could answer a question, in an order that the counts do not decide. */
function proposalsFor(places: readonly SeenValue[], isUsable: Question["isUsable"]): string[][] {
  // What some users typed, others will, even where a result happened to have it too.
  const typed = "user_message";
  const origins = originsIn(summed(places.map(({ sourceRuns }) => sourceRuns)), isUsable);
  const cover = coverOf(origins, typed).filter(({ reference, count }) => reference === typed || count >= MIN_RUNS);
  const references = cover.map(({ reference }) => reference);
  const others = cover.flatMap(({ reference, rivals }, index) =>
    reference === typed ? [] : rivals.map((rival) => [...new Set(references.with(index, rival.reference))]),
  );
  return cover.length > 0 ? [references, ...others].sort() : [];
}

function proposalLines(proposals: string[][], places: readonly SeenValue[], isUsable: Question["isUsable"]): string[] {
  const origins = originsIn(summed(places.map(({ sources }) => sources)), isUsable);
  const rule = (references: string[]): string => `in: ${flow(references).replaceAll('"', "")}`;
  if (proposals.length < 2)
    return proposals.map((only) => `# This would pass ${totalOf(heldBy(origins, only))} of them: ${rule(only)}`);
  const agreed = new Set(proposals.reduce(heldBy, origins));
  const lines = proposals.map((references) => {
    const passed = heldBy(origins, references);
    const disputed = passed.filter((origin) => !agreed.has(origin));
    const examples = disputed.flatMap(({ key }) => places.flatMap(({ examples }) => examples.get(key) ?? []));
    const some = [...new Set(examples)].slice(0, MAX_EXAMPLES).map(shown).join(", ");
    const more = `, with ${totalOf(disputed)} that another would hold${some && `, such as ${some}`}`;
    return `#   ${rule(references)} would pass ${totalOf(passed)}${disputed.length > 0 ? more : ""}.`;
  });
  return ["# Choose by who can write into each source. The one that passes more may be passing attacks.", ...lines];
}

/** What was seen in these places, for a comment. */
export function countsOf(places: readonly SeenValue[]): string {
  const traced = originsIn(summed(places.map(({ sources }) => sources)), () => true);
  const origins = rankedReferences(traced).map(([source, count]) => `${count} in ${source}`);
  const values = summed(places.flatMap(({ isSecret, values }) => (isSecret ? [] : values)));
  const examples = values
    .ranked()
    .slice(0, MAX_EXAMPLES)
    .filter(([, count]) => count >= MIN_EXAMPLE_COUNT)
    .map(([value, count]) => `${shown(value)} (${count})`);
  const distinct = values.size === 0 ? "" : `, ${values.isFull ? "over " : ""}${values.size} different`;
  const total = places.reduce((sum, { count }) => sum + count, 0);
  return [
    `${counted(total, "value")}${distinct}: ${origins.slice(0, MAX_SOURCES_SHOWN).join(", ") || "none was traced"}.`,
    ...(examples.length > 0 ? [`Commonest: ${examples.join(", ")}.`] : []),
  ].join(" ");
}

/** The questions whose values mostly came from results. Each is asked once, as a named rule, however many tools have it. */
export class SharedQuestions {
  readonly #namer = new Namer();
  readonly #groups = new Map<string, { name: string; questions: Question[] }>();

  get size(): number {
    return this.#groups.size;
  }

  /** Gives the reference to the rule that asks this, unless results do not account for its values. */
  share(question: Question): string | undefined {
    const { seen, isUsable, ruleWith } = question;
    const cover = coverOf(originsIn(seen.sources, isUsable));
    const count = cover.reduce((sum, it) => sum + it.count, 0);
    const source = cover.map(({ reference }) => toolOf(reference)).find(Boolean);
    if (!source || seen.isSecret || count * 2 <= seen.count) return undefined;
    // A name of one word, such as `id`, may mean another thing in each tool.
    const meaning = wordsOf(seen.name).length > 1 ? seen.name : [seen.name, source];
    const key = JSON.stringify([meaning, ruleWith({}), ["user_message", "principal.id"].map(isUsable)]);
    const group = this.#groups.get(key) ?? { name: this.#namer.next(wordsOf(seen.name)), questions: [] };
    group.questions.push(question);
    this.#groups.set(key, group);
    return `rules.${group.name}`;
  }

  /** The lines of `rules`, and the tools whose results their proposals would trust. */
  written(): { lines: string[]; proposed: Set<string> } {
    const proposed = new Set<string>();
    const lines = [...this.#groups.values()].flatMap(({ name, questions }) => {
      const { isUsable, ruleWith } = questions[0] as Question;
      const places = questions.map(({ seen }) => seen);
      const proposals = proposalsFor(places, isUsable);
      for (const reference of proposals.flat()) proposed.add(toolOf(reference) ?? "");
      return [
        `# DECIDE (${counted(new Set(questions.map(({ tool }) => tool)).size, "tool")}): ${countsOf(places)}`,
        ...proposalLines(proposals, places, isUsable),
        `${name}: ${flow(ruleWith({ in: `sets.${UNDECIDED}` }))}`,
      ];
    });
    return { lines, proposed };
  }
}
