import { effectByName, isLasting, isMessageTool } from "../meanings.js";
import type { ToolDefinition } from "../tool-list.js";
import { hasWord } from "../words.js";
import { type Amounts, guessMoney } from "./guess-money.js";
import { namesOwner, subjectOf } from "./guess-owner.js";
import { guessFields, isPath } from "./guess-rule.js";
import type { Entry, Guess } from "./outline.js";

const namesFolder = hasWord("repo repository project root dir directory folder cwd");
const movesMoney = hasWord("pay refund payout capture charge");
const CLAIMS = { read: "read-only", repeatable: "that a repeat does nothing", once: "that a repeat does more" };

function guessEffect({ name, hints }: ToolDefinition, hasAmount: boolean): Pick<Entry, "effect" | "reason"> {
  const named = effectByName(name);
  if (named === "read" && hints.writes) return { effect: "repeatable", reason: "the server says that it writes" };
  const claimed = hints.readOnly ? "read" : hints.idempotent ? "repeatable" : undefined;
  const isHarmless = !hasAmount && !isLasting(name) && !movesMoney(name);
  // To add a file or a label twice is to add it once.
  const adds = hasWord("add")(name) && claimed === "repeatable" && !isMessageTool(name);
  if (named && !(adds && isHarmless)) {
    const effect = named === "repeatable" && hasAmount ? "once" : named;
    // Some SDKs send `idempotentHint: false` for every tool, so it raises a doubt and does not decide.
    const said = claimed ?? (hints.accumulates && effect === "repeatable" ? "once" : effect);
    const doubt = said === effect || effect === "read" ? "" : `, though the server claims ${CLAIMS[said]}`;
    return { effect, reason: `guessed from the name${doubt}` };
  }
  return claimed && isHarmless
    ? { effect: claimed, reason: "only the server's claim" }
    : { effect: "once", reason: "nothing says what it does. If it only reads, or is safe to repeat, say so" };
}

function isText(guess: Guess): boolean {
  if (guess.kind === "object") return [...guess.fields.values()].every((field) => isText(field.guess));
  return guess.kind === "list" ? isText(guess.items) : guess.kind === "rule" && guess.rule.type === "text";
}

/** Guesses one tool's rule. `common` is what most of its server's tools take. */
export function guessTool(tool: ToolDefinition, common: readonly string[]): Entry {
  const { name, description } = tool;
  const found = guessMoney(tool.args);
  const { effect, reason } = guessEffect(tool, found.names.size > 0);
  const reads = effect === "read";
  const amounts: Amounts = reads ? { names: new Map() } : found;
  const fields = [...(tool.args.fields ?? [])];
  const owners = fields.filter(([field]) => subjectOf(field) === common[0]);
  const args = guessFields(tool.args, {
    tool: name,
    about: description,
    reads,
    common,
    isBound: owners.length > 0,
    folder: owners.map(([field]) => field).find((field) => isPath(field) && namesFolder(field) && /^\w+$/.test(field)),
    amounts,
  });

  // To leave out whose data is meant is to ask for everyone's.
  const whose = owners.length > 0 ? owners : fields.filter(([field]) => reads && namesOwner(field));
  const first = whose.every(([, { required }]) => !required) && args.get(whose[0]?.[0] ?? "");
  if (first) first.optional = false;
  const isWide = common.length > 0 && !isPath(common[0] as string) && !owners.some(([, { required }]) => required);
  const money = amounts.main?.guess;
  const isUnbounded = !money && (movesMoney(name) || amounts.isUnclear === true);
  const hold = isUnbounded
    ? "it may move money, and no one argument is the sum"
    : isLasting(name)
      ? "it may be hard to undo"
      : undefined;
  const named = [...args].filter(([, { guess }]) => !isText(guess)).map(([field]) => field);
  const isAll = money
    ? false
    : isMessageTool(name) || named.length === 0 || named.some((field) => !/^[\w-]+$/.test(field));
  const hasText = effect === "once" && !money && named.length < args.size;
  return {
    tools: [name],
    description,
    part: !reads ? "changes" : isWide ? "wide" : "reads",
    effect,
    reason,
    hold: reads ? undefined : hold,
    identity: hasText ? (isAll ? (args.has("all") ? [...args.keys()] : "all") : named) : undefined,
    args,
    money,
  };
}
