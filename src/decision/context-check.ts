import { isAbsent } from "../json/value.js";
import { type Context, MAIN_AGENT } from "./context.js";

const MAX_ID_LENGTH = 1024;

// A framework's context carries the application's own keys too, so only those are refused that are meant as ours.
const MEANT_AS_TOOLS =
  /^(?:(?:allow(?:ed)?|enabled|permitted|available|active|only|scoped?|granted)?(?:tools?|tols|toools|toosl|tolos)(?:names?|sets?|list|allowlist|whitelist|scope|allowed|ids)?|(?:allow|white)listedtools)$/;
const MEANT_AS_BLOCKED_TOOLS =
  /^(?:den(?:y|ied)|blocked|disallowed|excluded?|disabled|forbidden)tools$|^tools?(?:deny|block|black)list$/;

/** Whether an unknown key was meant to narrow the request, which would stay wide if it were passed over. */
function isMeantToNarrow(key: string, context: Context): boolean {
  const folded = key.toLowerCase().replace(/[-_ ]/g, "");
  if (!isAbsent(context.tools) || !(MEANT_AS_TOOLS.test(folded) || MEANT_AS_BLOCKED_TOOLS.test(folded))) return false;
  const value = (context as unknown as Record<string, unknown>)[key];
  return typeof value === "string" || isTextList(value instanceof Set ? [...value] : value);
}

/** What is wrong with a key that is not one of ours, if it is a misspelling and leaving ours out would allow more. */
function misspelling(key: string, context: Context): string | undefined {
  if (isMeantToNarrow(key, context)) return `list of tools: its key is "tools", not "${key}"`;
  if (isAbsent(context.facts) && /^(?:fact|facts|fatcs)$/i.test(key))
    return `facts: their key is "facts", not "${key}"`;
  if (isAbsent(context.delegatedTo) && /^delegated?[-_]?to$/i.test(key)) return `delegatedTo: its key is not "${key}"`;
  if (isAbsent(context.userMessage) && /^user[-_]?mess?ages?$/i.test(key))
    return `userMessage: its key is not "${key}"`;
  return undefined;
}

function misspelledKey(context: Context): string | undefined {
  for (const key in context) {
    if (key === "principal" || key === "requestId" || key === "conversationId" || key === "facts") continue;
    if (key === "userMessage" || key === "tools" || key === "delegatedTo") continue;
    const fault = misspelling(key, context);
    if (fault) return fault;
  }
  return undefined;
}

function isId(value: unknown): boolean {
  if (typeof value !== "string") return Number.isSafeInteger(value);
  return value.length > 0 && value.length <= MAX_ID_LENGTH;
}

function isTextList(value: unknown): boolean {
  return Array.isArray(value) && value.every((item) => typeof item === "string");
}

/** Whether a sub-agent may have this name. */
export function isAgentName(name: unknown): boolean {
  return typeof name === "string" && isId(name) && name !== MAIN_AGENT;
}

/** The name of the part of a context that is missing or malformed, if any is. */
export function contextFault(context: Context | undefined): string | undefined {
  if (isAbsent(context) || isAbsent(context.principal) || !isId(context.principal.id)) return "principal.id";
  const { principal, requestId, conversationId, userMessage, facts, tools, delegatedTo } = context;
  if (!isAbsent(principal.tenant) && !isId(principal.tenant)) return "principal.tenant";
  // An empty id counts as none, which the idempotency stage names.
  if (requestId && !isId(requestId)) return "requestId";
  if (conversationId && !isId(conversationId)) return "conversationId";
  if (!isAbsent(userMessage) && typeof userMessage !== "string" && !isTextList(userMessage)) return "userMessage";
  if (!isAbsent(facts) && typeof facts !== "object") return "facts";
  if (!isAbsent(delegatedTo) && !(isTextList(delegatedTo) && delegatedTo.every(isAgentName))) return "delegatedTo";
  return isAbsent(tools) || isTextList(tools) ? misspelledKey(context) : "list of tools";
}
