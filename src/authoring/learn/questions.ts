// What a draft asks about a value that it could not bind, and the answer that the traffic suggests.
import { showHidden } from "../../json/visible.js";
import type { RuleFields } from "../../policy/schema.js";
import { counted, wordsOf } from "../words.js";
import { flow, Namer } from "../yaml-text.js";
import type { SeenValue } from "./seen-value.js";
import { Tally } from "./tally.js";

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

const MAX_SOURCES = 3;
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

/** The few references that between them hold most of the values, and how many those are. `first` leads if it holds any. */
function coverOf(sources: Tally, isUsable: Question["isUsable"], first = ""): { references: string[]; count: number } {
  let left = sources
    .ranked()
    .map(([key, count]) => ({ all: key.split(" ").filter((it) => it && isUsable(it)), count }));
  const cover = { references: [] as string[], count: 0 };
  while (cover.references.length < MAX_SOURCES) {
    const tally = new Tally();
    for (const { all, count } of left) for (const reference of all) tally.add(reference, count);
    // Of two that hold as much, the host's context comes first, as it does in each list.
    const ranked = tally.ranked();
    const [best, count] = ranked.find(([reference]) => reference === first) ?? ranked[0] ?? ["", 0];
    if (count === 0) break;
    cover.references.push(best);
    cover.count += count;
    left = left.filter(({ all }) => !all.includes(best));
  }
  return cover;
}

/** The references that hold every value, if there are any. No result is among them: an attacker may have written it. */
export function bindingOf({ seen, isUsable }: Question): string[] | undefined {
  const { references, count } = coverOf(seen.sources, (it) => !toolOf(it) && isUsable(it));
  return count > 0 && count === seen.count ? references : undefined;
}

/** What was seen in these places, for a comment. */
export function countsOf(places: readonly SeenValue[]): string {
  const bySource = new Tally();
  for (const [key, count] of summed(places.map(({ sources }) => sources)).ranked())
    for (const source of key.split(" ").filter(Boolean)) bySource.add(source, count);
  const origins = bySource.ranked().map(([source, count]) => `${count} in ${source}`);
  const values = summed(places.flatMap(({ isSecret, values }) => (isSecret ? [] : values)));
  const examples = values
    .ranked()
    .slice(0, MAX_EXAMPLES)
    .filter(([, count]) => count >= MIN_EXAMPLE_COUNT)
    .map(([value, count]) => `${showHidden(JSON.stringify(value))} (${count})`);
  const distinct = values.size === 0 ? "" : `, ${values.isFull ? "over " : ""}${values.size} different`;
  const total = places.reduce((sum, { count }) => sum + count, 0);
  return [
    `${counted(total, "value")}${distinct}: ${origins.slice(0, MAX_SOURCES).join(", ") || "none was traced"}.`,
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
    const { references, count } = coverOf(seen.sources, isUsable);
    const source = references.map(toolOf).find(Boolean);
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
      // What some users typed, others will, even where a result happened to have it too.
      const { references, count } = coverOf(summed(places.map(({ sources }) => sources)), isUsable, "user_message");
      for (const reference of references) proposed.add(toolOf(reference) ?? "");
      return [
        `# DECIDE (${counted(new Set(questions.map(({ tool }) => tool)).size, "tool")}): ${countsOf(places)}`,
        `# This would pass ${count} of them: in: ${flow(references).replaceAll('"', "")}`,
        `${name}: ${flow(ruleWith({ in: `sets.${UNDECIDED}` }))}`,
      ];
    });
    return { lines, proposed };
  }
}
