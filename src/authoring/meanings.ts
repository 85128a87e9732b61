// What the names of tools and arguments suggest. `init` and `learn` both guess from them.
import { endsIn, hasWord, wordsOf } from "./words.js";

/** Text that a person reads, or that only steers a search. */
export function isProse(name: string): boolean {
  return endsInProse(name.replace(/_(to|for)_[a-z]+$|_value$/, ""));
}

const endsInProse = endsIn(
  `body caption comment content contents cursor description details explanation expression instructions keyword keywords
  memo message note notes prompt q query question rationale reason subject summary text thought title`,
);

const endsInCode = endsIn("sql statement cypher graphql command cmd script javascript python");

/** Text that the tool runs. */
export function isCode(name: string, about: string): boolean {
  if (endsInCode(name) || /^(source_?)?code$/i.test(name)) return true;
  return isProse(name) && /\b(sql|graphql|cypher|shell|bash)\b/i.test(about.replaceAll("_", " "));
}

const namesMoney = hasWord("amount price cost fee total cents balance discount tip tax");
const namesOtherThing = hasWord(
  `id type currency count percent percentage rate min max code center action cycles pages items results required
  inclusive mode name`,
);

/** A sum of money. */
export function isAmountName(name: string): boolean {
  return namesMoney(name) && !namesOtherThing(name);
}

/** A sum that goes with a payment and is not the payment. A ceiling on it would leave the payment open. */
export const isSideAmount: (name: string) => boolean = hasWord(
  "shipping handling delivery insurance setup fee tax discount tip balance",
);

/** An argument that names a currency. */
export const isCurrency: (name: string) => boolean = hasWord("currency");

/** An amount that a quantity beside it multiplies. Beside a total, a quantity is no factor. */
export const namesUnitPrice: (name: string) => boolean = hasWord("unit price cost");

/** An argument that says how many are bought. */
export function isCount(name: string): boolean {
  return /^(quantity|qty)$/i.test(name);
}

/** A tool whose work may be hard to undo. */
export const isLasting: (name: string) => boolean = hasWord(
  "delete remove drop destroy purge erase wipe truncate terminate merge deploy reset",
);

const READ_VERBS = new Set("get list search read find fetch describe show view retrieve lookup calculate".split(" "));
const REPEATABLE_VERBS = new Set("set update write edit replace delete remove cancel modify".split(" "));
const ONCE_VERBS = new Set(
  "send pay create add post append insert transfer execute run submit refund book reserve schedule invite move rename".split(
    " ",
  ),
);

/** The effect that a tool's name suggests: that of its first verb, unless another follows "and" or "or". */
export function effectByName(name: string): "read" | "repeatable" | "once" | undefined {
  const words = wordsOf(name);
  const isVerb = (word: string): boolean => [READ_VERBS, REPEATABLE_VERBS, ONCE_VERBS].some((set) => set.has(word));
  const joined = words.filter((_, index) => words[index - 1] === "and" || words[index - 1] === "or");
  const verbs = [...words.filter(isVerb).slice(0, 1), ...joined];
  if (verbs.some((verb) => ONCE_VERBS.has(verb))) return "once";
  if (verbs.some((verb) => REPEATABLE_VERBS.has(verb))) return "repeatable";
  // In mark_read and refresh_view, the word is not the verb.
  const leads = READ_VERBS.has(words[0] ?? "") || !hasWord("mark refresh clear reset save sync")(name);
  return verbs.length > 0 && leads && verbs.every((verb) => READ_VERBS.has(verb)) ? "read" : undefined;
}

/** A tool whose work is its text, so that a call with other words is new work and not a retry. */
export const isMessageTool: (name: string) => boolean = hasWord(
  "mail email gmail message comment reply note review issue sms notify gist post commit",
);
