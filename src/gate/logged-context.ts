// What a log record keeps of its request's context, by reference, and the context that a replay makes of that.
import type { Context } from "../decision/context.js";
import { contextReadBy } from "../decision/context-read.js";
import { isRecord, type Json, type JsonObject, scalarsIn } from "../json/value.js";
import { shortened } from "../ledger/storage/text.js";
import type { Policy } from "../policy/model.js";
import { contextValues } from "./context-values.js";
import type { Rules } from "./rules.js";
import { MASK, type Masked } from "./secrets.js";

const MAX_WHOLE_LIST = 100;
const MAX_VALUES = 100;
const MAX_SOUGHT_LENGTH = 4000;
const LEFT_OUT = /^… and \d+ more$/;
// Such a word may be an address, a link or a path, which can stand inside a longer argument.
const PLACE_IN_TEXT = /(?<![^\s"'(<[])[^\s"'()<>[\]]{2,500}/g;

const readsMessages = new WeakMap<Policy, boolean>();

function valuesOf(masked: Masked | undefined): string[] {
  const values = scalarsIn(masked?.args).slice(0, MAX_VALUES).map(String);
  return [...new Set(values)].filter((value) => value !== MASK && value !== "");
}

function soughtIn(values: readonly string[]): string {
  return values
    .map((value) => value.slice(0, MAX_SOUGHT_LENGTH))
    .join("\n")
    .slice(0, MAX_SOUGHT_LENGTH)
    .toLowerCase();
}

/** Of a long list, the items that the call mentions, which are all that can have mattered to it. */
function abridged(list: Json[], values: readonly string[]): Json[] {
  const sought = soughtIn(values);
  const mentioned = list.filter((item) => {
    const text = String(item);
    // A block list's `*.example.com` or `*@example.com` is about what follows.
    const start = text[0] === "*" ? 2 : Number(text[0] === "." || text[0] === "@");
    return text.length - start <= sought.length && sought.includes(text.slice(start).toLowerCase());
  });
  const kept = mentioned.sort((a, b) => String(b).length - String(a).length).slice(0, MAX_WHOLE_LIST);
  return [...kept, `… and ${list.length - kept.length} more`];
}

/** What the user typed that is in the call too. The rest of a message is not kept, for it may hold a password. */
function typedIn(values: readonly string[], { userMessage }: Context): string[] {
  const message = [userMessage ?? []]
    .flat()
    .join("\n")
    .slice(-MAX_SOUGHT_LENGTH * 4);
  const isWhole = (value: string): boolean => {
    for (let at = message.indexOf(value); at >= 0; at = message.indexOf(value, at + 1)) {
      const after = message.slice(at + value.length, at + value.length + 2);
      if (!/[\w.@/-]/.test(message[at - 1] ?? "") && !/^([\w@/-]|[.,]\w)/.test(after)) return true;
    }
    return false;
  };
  const sought = soughtIn(values);
  const places = (message.match(PLACE_IN_TEXT) ?? [])
    .map((word) => word.replace(/[.,;:!?]{1,3}$/, ""))
    .filter((word) => /\w[.@/]\w/.test(word) && sought.includes(word.toLowerCase().replace(/^https?:\/\//, "")));
  return [...new Set([...values.filter(isWhole), ...places])].slice(0, MAX_VALUES);
}

/** Where else the call's values stand, which is what `learn` binds them to. */
function echoesOf(values: readonly string[], context: Context): JsonObject {
  const known = contextValues(context);
  const echoes = new Map<string, string[]>();
  for (const value of values) {
    for (const reference of known.get(value) ?? []) echoes.set(reference, [...(echoes.get(reference) ?? []), value]);
  }
  return Object.fromEntries(
    [...echoes].map(([reference, found]) => [reference, found.length > 1 ? found : (found[0] as string)]),
  );
}

/** JSON text for a record's `context`, or null if there is nothing to keep. */
export function loggedContext(
  { policy, secrets }: Rules,
  context: Context,
  tool: string,
  masked: Masked | undefined,
  observes: boolean,
): string | null {
  try {
    if (!readsMessages.has(policy))
      readsMessages.set(
        policy,
        policy.references.some(({ root }) => root === "user_message"),
      );
    const hears = context.userMessage !== undefined && (observes || readsMessages.get(policy));
    const isLeftOut = context.tools && !context.tools.includes(tool);
    const read = contextReadBy(policy.tools.get(tool), context);
    if (!read && !hears && !observes && !isLeftOut) return null;
    const kept: JsonObject = observes ? { ...echoesOf(valuesOf(masked), context), ...read } : (read ?? {});
    for (const [reference, value] of Object.entries(kept)) {
      if (Array.isArray(value) && value.length > MAX_WHOLE_LIST) kept[reference] = abridged(value, valuesOf(masked));
    }
    const typed = hears ? typedIn(valuesOf(masked), context) : [];
    if (typed.length > 0) kept.user_message = typed;
    if (isLeftOut) kept.tools = (context.tools ?? []).slice(0, MAX_WHOLE_LIST);
    if (!read && Object.keys(kept).length === 0) return null;
    return shortened(JSON.stringify(secrets.maskContext(kept, masked)));
  } catch {
    // A context that cannot be read has denied the call already, if a rule reached it.
    return null;
  }
}

/** The parts of a context that a record's parsed `context` stands for. */
export function contextFrom(logged: unknown): {
  principal?: JsonObject;
  facts?: JsonObject;
  userMessage?: string[];
  tools?: string[];
} {
  const { user_message: typed, tools, ...read } = isRecord(logged) ? logged : {};
  const context = { principal: {}, facts: {} };
  // A value that was kept whole has all that is below it.
  for (const reference of Object.keys(read).sort((a, b) => b.length - a.length)) {
    const steps = reference.split(".");
    if (steps.length < 2 || !Object.hasOwn(context, steps[0] as string) || steps.includes("__proto__")) continue;
    let holder: Record<string, unknown> = context;
    for (const step of steps.slice(0, -1)) {
      if (!Object.hasOwn(holder, step)) holder[step] = {};
      holder = holder[step] as Record<string, unknown>;
    }
    const value = read[reference];
    holder[steps.at(-1) as string] = Array.isArray(value)
      ? value.filter((item) => !LEFT_OUT.test(String(item)))
      : value;
  }
  return {
    ...context,
    // A path with a space in it counts only in quotes.
    ...(Array.isArray(typed) && { userMessage: typed.map((value) => `"${value}"`) }),
    ...(Array.isArray(tools) && { tools: tools.map(String) }),
  };
}
