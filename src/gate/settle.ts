import type { Masker } from "../approval/masking.js";
import type { Watch } from "../decision/conversation.js";
import { saysNothingNew } from "../decision/records.js";
import { resultText } from "../json/result-text.js";
import type { Json } from "../json/value.js";
import type { ConversationNote, Lease, LeasedCall } from "../ledger/call.js";
import type { StoredSource } from "../ledger/sources.js";
import type { Policy } from "../policy/model.js";
import type { Outcome } from "./api.js";
import type { Assessment } from "./assess.js";
import type { Caller } from "./caller.js";
import { UNTRUSTED } from "./conversations.js";
import type { Engine } from "./engine.js";
import { isNoEffect, isRateLimit, isVerdict } from "./failure.js";
import { bareLease, withheldIn } from "./lease-token.js";
import { caseOf } from "./naming.js";
import type { Rules } from "./rules.js";
import { storedResult } from "./stored-result.js";

const MAX_WATCHED_RESULT_LENGTH = 16 * 2 ** 20;

/** A call whose result the model is about to read, as the process that settles or replays it knows it. */
export interface AnsweredCall extends Omit<LeasedCall, "hasSecrets"> {
  callId: string;
  /** The tool ran in this process, so a result of undefined is what it returned. */
  isLocal?: boolean;
  /** Absent when the call had secrets and this process never saw them, so that it cannot seal the result. */
  secrets: readonly string[] | undefined;
  /** The process that admitted it knew of secrets in its conversation. */
  followsSecrets?: boolean;
}

/** The model reads a failure too, so it vouches for nothing but still counts against a value, whatever its shape. */
function watchesFor(status: Outcome["status"], watches: readonly Watch[]): readonly Watch[] {
  if (status === "done") return watches;
  return watches.filter(({ negated }) => negated).map((watch) => (watch.mentioned ? { ...watch, path: [] } : watch));
}

/** What a call's end adds to its conversation. `text` is its whole result as JSON, if that could be had. */
function seenIn(
  { conversations }: Engine,
  { watches, judgedByResult }: Rules,
  { tool, callId, args, secrets, conversationKey: key, isLocal }: AnsweredCall,
  outcome: Outcome,
  text: string | undefined,
): ConversationNote | undefined {
  const { status, result } = outcome;
  if (key === undefined || !(watches.has(tool) || judgedByResult.has(tool))) return undefined;
  const watching = result === undefined ? [] : watchesFor(status, watches.get(tool) ?? []);
  const data = text === undefined || text.length > MAX_WATCHED_RESULT_LENGTH ? undefined : JSON.parse(text);
  const answered = secrets && { args: JSON.parse(args ?? "null"), secrets };
  const entries = conversations.resultEntries(key, callId, watching, data, answered);
  // A host may leave out a result that its model has read.
  const isSilent =
    result === undefined
      ? isLocal === true && "result" in outcome
      : data !== undefined && saysNothingNew(data, answered?.args);
  return judgedByResult.has(tool) && !isSilent
    ? { key, entries: [UNTRUSTED, ...entries], untrusted: true }
    : { key, entries };
}

/** A result as text, with what the conversation and the history of its sources must keep of it. */
function readingOf(
  engine: Engine,
  rules: Rules,
  call: AnsweredCall,
  outcome: Outcome,
  status: Outcome["status"],
): { text: string | undefined; conversation: ConversationNote | undefined; sources: StoredSource[] | undefined } {
  const { tool, callId, args, secrets } = call;
  const { text, whole } = resultText(outcome.result);
  const conversation = seenIn(engine, rules, call, outcome, whole ? text : undefined);
  if (outcome.result === undefined || engine.observeOnly) return { text, conversation, sources: undefined };
  const trusted =
    status === "done" && rules.policy.tools.get(tool)?.cases.every((rule) => rule.returnsTrusted) === true;
  const read = { tool, callId, trusted, text, whole, args, hasSecrets: secrets?.length !== 0 };
  return { text, conversation, sources: engine.history.see(call, read) };
}

/** Records a stored result that is given again, since it may be new to this conversation. Rejects when the ledger does. */
export async function recordReplay(
  engine: Engine,
  caller: Caller,
  { rules, judgement }: Assessment,
  call: AnsweredCall,
  result: Json,
): Promise<void> {
  const { tool, tenant } = call;
  const { conversation, sources } = readingOf(engine, rules, call, { status: "done", result }, "done");
  if (sources) engine.ledger.sources.add(tenant, sources).catch(() => engine.history.failedToStore(call, sources));
  // A replay overrides a denial, whose note has told the conversation that no tool would answer.
  const isUntrusted = judgement.rule?.returnsTrusted !== true;
  const overridden = judgement.kind === "deny" && engine.conversations.noteFor(rules, caller, { tool, isUntrusted });
  for (const note of [overridden, conversation]) {
    if (!note) continue;
    await engine.ledger.extendConversation(tenant, note);
    engine.conversations.stored(note);
  }
}

/** A way in says how a call ended, and the policy knows the errors after which nothing happened. */
function statusOf(policy: Policy, call: AnsweredCall, { status, result, failure, final }: Outcome): Outcome["status"] {
  const said = status === "done" || status === "no_effect" ? status : "unknown";
  const named = said === "no_effect" || final ? undefined : caseOf(policy, call)?.noEffectOn;
  if (!named) return said;
  return isNoEffect(failure ?? result, said === "unknown", named, JSON.parse(call.args ?? "null")) ? "no_effect" : said;
}

/** A call that never ran, or was turned away for its rate, did not reach the provider's record of keys. */
function leftKeyUnused({ result, failure }: Outcome): boolean {
  const error = failure ?? result;
  return error === undefined || isRateLimit(error);
}

/** Settles a call that another process may have admitted. */
export async function settleRemote(engine: Engine, given: Lease, outcome: Outcome): Promise<void> {
  const lease = bareLease(given);
  const { hasSecrets, ...call } = await engine.ledger.leased(lease);
  const withheld = withheldIn(given, engine.ledger);
  const secrets = withheld === undefined && !hasSecrets ? [] : withheld?.secrets;
  const answered = {
    ...call,
    callId: lease.callId,
    args: withheld?.args ?? call.args,
    secrets,
    followsSecrets: !!withheld,
  };
  await settle(engine, engine.rules, answered, lease, outcome);
}

/** Records how a call ended and what its result showed the conversation. Rejects when the ledger does. */
export async function settle(
  engine: Engine,
  rules: Rules,
  call: AnsweredCall,
  lease: Lease,
  outcome: Outcome,
): Promise<void> {
  const { tool, tenant, principal, requestId, secrets } = call;
  const { policy } = rules;
  const status = statusOf(policy, call, outcome);
  // Only a call that can be replayed needs its result kept.
  const isKept = status === "done" && policy.tools.get(tool)?.cases.some(({ effect }) => effect === "once") !== false;
  const { text, conversation, sources } = readingOf(engine, rules, call, outcome, status);
  const mayHaveCopies = rules.secrets.isInAnyTool || engine.secrets.areMarkedByHost || call.followsSecrets;
  const write = (copies?: Masker): Promise<unknown> =>
    engine.ledger.settle({
      lease,
      outcome: status,
      result: isKept ? storedResult(text, secrets, engine.ledger, copies) : undefined,
      conversation,
      sources,
      keyIsUnused: status === "no_effect" && leftKeyUnused(outcome),
      repeatsKey: status === "no_effect" && outcome.status !== status && !isVerdict(outcome.failure ?? outcome.result),
    });
  try {
    // A secret may have come while the call ran.
    await (mayHaveCopies && isKept && secrets?.length === 0 ? engine.secrets.writeMasked(call, write) : write());
  } catch (error) {
    if (sources) engine.history.failedToStore(call, sources);
    // The model gets the result all the same, so a `not_in` rule must know of it.
    if (conversation) engine.conversations.remember(tenant, conversation.key, conversation.entries);
    throw error;
  }
  if (conversation) engine.conversations.stored(conversation);
  engine.emit({ type: "settled", tool, tenant, principal, requestId, callId: lease.callId, outcome: status });
}
