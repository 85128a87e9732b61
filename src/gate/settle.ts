import type { Masker } from "../approval/masking.js";
import type { Watch } from "../decision/conversation.js";
import { saysNothingNew } from "../decision/records.js";
import { resultText } from "../json/result-text.js";
import type { ConversationNote, Lease, LeasedCall } from "../ledger/call.js";
import type { Policy } from "../policy/model.js";
import type { Outcome } from "./api.js";
import { UNTRUSTED } from "./conversations.js";
import type { Engine } from "./engine.js";
import { isNoEffect, isRateLimit, isStripeRateLimit } from "./failure.js";
import { bareLease, withheldIn } from "./lease-token.js";
import { caseOf } from "./naming.js";
import type { Rules } from "./rules.js";
import { storedResult } from "./stored-result.js";

const MAX_WATCHED_RESULT_LENGTH = 16 * 2 ** 20;

/** An admitted call, as the process that settles it knows it. */
export interface RunningCall extends Omit<LeasedCall, "hasSecrets"> {
  lease: Lease;
  /** The tool ran in this process, so a result of undefined is what it returned. */
  isLocal?: boolean;
  /** Absent when the call had secrets and this process never saw them, so that it cannot seal the result. */
  secrets: readonly string[] | undefined;
  /** Finds copies of the conversation's secrets. */
  copies?: Masker;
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
  { tool, lease, args, secrets, conversationKey: key, isLocal }: RunningCall,
  outcome: Outcome,
  text: string | undefined,
): ConversationNote | undefined {
  const { status, result } = outcome;
  if (key === undefined || !(watches.has(tool) || judgedByResult.has(tool))) return undefined;
  const watching = result === undefined ? [] : watchesFor(status, watches.get(tool) ?? []);
  const data = text === undefined || text.length > MAX_WATCHED_RESULT_LENGTH ? undefined : JSON.parse(text);
  const answered = secrets && { args: JSON.parse(args ?? "null"), secrets };
  const entries = conversations.resultEntries(key, lease.callId, watching, data, answered);
  // A host may leave out a result that its model has read.
  const isSilent =
    result === undefined
      ? isLocal === true && "result" in outcome
      : data !== undefined && saysNothingNew(data, answered?.args);
  return judgedByResult.has(tool) && !isSilent
    ? { key, entries: [UNTRUSTED, ...entries], untrusted: true }
    : { key, entries };
}

/** A way in says how a call ended, and the policy knows the errors after which nothing happened. */
function statusOf(policy: Policy, call: RunningCall, { status, result, failure, final }: Outcome): Outcome["status"] {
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
  const copies = withheld && secrets?.length === 0 ? (await engine.secrets.recall(call)).masker() : undefined;
  await settle(engine, engine.rules, { ...call, args: withheld?.args ?? call.args, lease, secrets, copies }, outcome);
}

/** Records how a call ended and what its result showed the conversation. Rejects when the ledger does. */
export async function settle(engine: Engine, rules: Rules, call: RunningCall, outcome: Outcome): Promise<void> {
  const { tool, tenant, principal, requestId, lease, secrets } = call;
  const { policy } = rules;
  const status = statusOf(policy, call, outcome);
  const { result } = outcome;
  // Only a call that can be replayed needs its result kept.
  const isKept = status === "done" && policy.tools.get(tool)?.cases.some(({ effect }) => effect === "once") !== false;
  const { text, whole } = resultText(result);
  const conversation = seenIn(engine, rules, call, outcome, whole ? text : undefined);
  const sources =
    result === undefined || engine.observeOnly
      ? undefined
      : engine.history.see(call, {
          tool,
          callId: lease.callId,
          trusted: status === "done" && policy.tools.get(tool)?.cases.every((rule) => rule.returnsTrusted) === true,
          text,
          whole,
          args: call.args,
          hasSecrets: secrets?.length !== 0,
        });
  try {
    await engine.ledger.settle({
      lease,
      outcome: status,
      result: isKept ? storedResult(text, secrets, engine.ledger, call.copies) : undefined,
      conversation,
      sources,
      keyIsUnused: status === "no_effect" && leftKeyUnused(outcome),
      repeatsKey: status === "no_effect" && outcome.status !== status && isStripeRateLimit(outcome.failure ?? result),
    });
  } catch (error) {
    if (sources) engine.history.failedToStore(call, sources);
    // The model gets the result all the same, so a `not_in` rule must know of it.
    if (conversation) engine.conversations.remember(tenant, conversation.key, conversation.entries);
    throw error;
  }
  if (conversation) engine.conversations.stored(conversation);
  engine.emit({ type: "settled", tool, tenant, principal, requestId, callId: lease.callId, outcome: status });
}
