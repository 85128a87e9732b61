import { approvalNeeded } from "../approval/needs.js";
import type { Finding } from "../decision/decision.js";
import type { Judgement } from "../decision/evaluate.js";
import { isRecord, type JsonObject } from "../json/value.js";
import type { ConversationNote, GatedCall } from "../ledger/call.js";
import { CallKeys, type DescribedEffect } from "../ledger/keys.js";
import { label, orNull, shortened, storable } from "../ledger/storage/text.js";
import type { Caller } from "./caller.js";
import { effectOf } from "./effect.js";
import type { Engine } from "./engine.js";
import { loggedContext } from "./logged-context.js";
import type { Rules } from "./rules.js";
import type { Masked } from "./secrets.js";
import { seal, UNMASKED } from "./stored-result.js";
import { type Turns, turnsOf } from "./turns.js";

const MAX_TOOL_NAME_STORED = 256;
const MAX_HOLD_REASONS = 20;

/** What the stateless stages and the way in have to say of a call. */
export interface Judged extends Partial<Pick<Judgement & { kind: "pass" }, "rule" | "money" | "budgets" | "holds">> {
  tool: string;
  args?: JsonObject;
  masked?: Masked;
  denial?: Finding;
  /** For a record that stands for no tool of the policy. */
  effect?: DescribedEffect;
  conversation?: ConversationNote;
  repeatWindowMs?: number;
  resumes?: string;
  toolCallId?: string;
  turns?: Turns;
  remote?: boolean;
}

/** A hold that shows only some of its reasons offers nothing: with those remembered, the rest would hold the call anew. */
function keptReasons(reasons: readonly Finding[]): Finding[] {
  const kept = reasons.slice(0, MAX_HOLD_REASONS);
  if (kept.length === reasons.length) return kept;
  return kept.map((reason) => ({ ...reason, cause: reason.cause && { ...reason.cause, offer: undefined } }));
}

/** The arguments that a record's masks stand for go in its context, sealed, so that no mask hides anything for good. */
function contextOf(engine: Engine, rules: Rules, caller: Caller, { tool, masked, denial }: Judged): string | null {
  const context = loggedContext(rules, caller.context, tool, masked, engine.observeOnly);
  if (masked?.withCopies === undefined || !engine.ledger.secretKeyIfAny()) return context;
  const args = JSON.stringify(masked.withCopies);
  const sealed = seal(denial && !engine.observeOnly ? shortened(args) : args, UNMASKED, engine.ledger);
  const read: unknown = JSON.parse(context ?? "{}");
  return JSON.stringify({ ...(isRecord(read) ? read : { context: read }), [UNMASKED]: sealed });
}

/** The record of a call, as the ledger takes it. */
export function recordOf(engine: Engine, rules: Rules, caller: Caller, judged: Judged): GatedCall {
  const { tool, args, masked, rule, denial, money, repeatWindowMs } = judged;
  const { policy } = rules;
  const { namespace } = engine.ledger;
  const subject = namespace.subject(caller, tool.slice(0, MAX_TOOL_NAME_STORED), money);
  const toolPolicy = policy.tools.get(tool);
  const effect =
    judged.effect ?? (toolPolicy && rule && args && effectOf(toolPolicy, rule, args, caller.context, masked?.secrets));
  const hasCopies = masked?.withCopies !== undefined;
  const isKeyed = hasCopies || rules.secrets.isIn(tool) || (masked !== undefined && masked.marked.length > 0);
  const secretKey = isKeyed ? engine.ledger.secretKeyIfAny() : undefined;
  const budgets = denial ? [] : (judged.budgets ?? []);
  return {
    subject,
    conversationId: orNull(label, caller.conversationId),
    agents: caller.agents?.length ? caller.agents.map(label) : null,
    policy,
    rule,
    args: masked ? storable(JSON.stringify(masked.args)) : null,
    context: contextOf(engine, rules, caller, judged),
    hasSecrets: masked !== undefined && masked.secrets.length > 0,
    secretCopyAt: masked?.copyAt,
    keys: effect && new CallKeys(subject, caller, effect, secretKey, repeatWindowMs !== undefined),
    denial,
    holds: denial ? [] : keptReasons(judged.holds ?? []),
    approval: approvalNeeded(rule?.approval, money),
    toolCallId: judged.toolCallId,
    money,
    budgets: budgets.map((share) => ({
      ...share,
      account: namespace.account(caller.tenant, share.budget.name, share.per),
    })),
    turns: turnsOf(judged.turns, denial),
    repeatWindowMs,
    resumes: judged.resumes,
    conversation: judged.conversation,
    remote: judged.remote === true,
  };
}
