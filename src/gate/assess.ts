import { MASK_ALL } from "../approval/masking.js";
import { loadReadings } from "../approval/readings.js";
import type { Call } from "../decision/context.js";
import type { Finding } from "../decision/decision.js";
import { INTERNAL_ERROR, type Judgement } from "../decision/evaluate.js";
import { finding } from "../decision/findings.js";
import { SnapshotFault, snapshot } from "../json/snapshot.js";
import { isRecord, type JsonObject } from "../json/value.js";
import type { GatedCall } from "../ledger/call.js";
import type { AdmitOptions } from "./api.js";
import { recordOf } from "./call-record.js";
import type { Caller } from "./caller.js";
import type { Engine } from "./engine.js";
import { gather, LEDGER_UNAVAILABLE, nothingGathered } from "./gather.js";
import type { Rules } from "./rules.js";
import { maskDenial, maskEvidence, toRemember, withoutCopies } from "./secret-copies.js";
import type { Masked } from "./secrets.js";
import type { Turns } from "./turns.js";

const NO_REQUEST_ID = finding(
  "deny",
  "missing_request_id",
  "The host gave no requestId, which a call with side effects needs. Retrying will not help.",
  null,
);

const KEY_NOT_PASSED = finding(
  "deny",
  "internal_error",
  "The policy has retry_within or reconcile for this tool, which cannot be given the idempotency key. Retrying will not help.",
  null,
);

const BROKEN: Judgement = { kind: "deny", denial: INTERNAL_ERROR };

const NO_SECRET_KEY = finding(
  "deny",
  "internal_error",
  "This call has a secret argument, so the gate needs SCOPEGATE_SECRET_KEY. Retrying will not help.",
  null,
);

/** `resumes` is the hold whose approval the call must use. */
export type AssessOptions = AdmitOptions & { resumes?: string };

/** A call after snapshot, gather and decide: ready for the ledger. */
export interface Assessment {
  rules: Rules;
  tool: string;
  /** The checked copy; absent when there is none. */
  args: JsonObject | undefined;
  secrets: readonly string[];
  masked: Masked | undefined;
  judgement: Judgement;
  record: GatedCall;
  /** What the lookups returned. */
  lookups?: ReadonlyMap<string, unknown>;
}

/** What the stateless stages made of a call. */
type Decided = Pick<Assessment, "rules" | "tool" | "args" | "masked" | "judgement" | "lookups"> & { turns?: Turns };

/**
 * Takes a call through the stateless stages. It copies the arguments before it first waits, and never rejects.
 * A preview leaves nothing behind.
 */
export async function assess(
  engine: Engine,
  caller: Caller,
  call: Call,
  options: AssessOptions,
  isPreview = false,
): Promise<Assessment> {
  const { rules } = engine;
  const decided: Decided = { rules, tool: "", args: undefined, masked: undefined, judgement: BROKEN };
  try {
    const { tool: name, args: original } = call;
    if (typeof name === "string") decided.tool = name;
    const { tool } = decided;
    const received = rules.evaluator.receive(tool, original, caller.context);
    if ("decision" in received) {
      // The log should still show what was tried with a tool out of scope.
      const copied = snapshot(original === undefined ? {} : original, rules.policy.limits);
      decided.args = isRecord(copied) && !(copied instanceof SnapshotFault) ? copied : undefined;
      decided.judgement = { kind: "deny", denial: received };
    } else {
      const gathered = nothingGathered(options.readOnlyFiles);
      const first = rules.evaluator.evaluate(received, caller.context, gathered);
      decided.args = received.args;
      decided.lookups = gathered.lookups;
      if (first.kind === "needs") {
        const turns: Turns = new Map();
        decided.turns = turns;
        decided.judgement = await gather(engine, rules, { caller, tool, call: received, gathered, turns }, first);
      } else decided.judgement = first;
    }
    const { args, judgement } = decided;
    const masked = args && rules.secrets.mask(tool, args, judgement.kind === "deny", options.secretPaths);
    if (options.secretPaths) engine.secrets.areMarkedByHost = true;
    const mayHaveCopies = rules.secrets.isInAnyTool || engine.secrets.areMarkedByHost;
    // A malformed context names no conversation, so any text of its call could be a copy.
    const isUnplaced = mayHaveCopies && caller.principal === "";
    if (isUnplaced) decided.args = undefined;
    else if (masked && (masked.secrets.length > 0 || mayHaveCopies))
      await maskCopies(engine, caller, decided, masked, isPreview);
    else decided.masked = masked;
    // The model writes the name of a tool that the policy lacks, and may have given a secret as that.
    if (mayHaveCopies && !rules.policy.tools.has(tool))
      decided.tool = (isUnplaced ? MASK_ALL : await engine.secrets.maskerNow(caller)).apply(tool);
    return conclude(engine, caller, decided, options);
  } catch (error) {
    engine.emit({ type: "error", error, tool: decided.tool });
    const unread = { rules, tool: decided.tool, args: undefined, masked: undefined, judgement: BROKEN };
    return conclude(engine, { ...caller, context: { principal: { id: "" } } }, unread, options);
  }
}

/** Gives a call its storable arguments. Where the conversation's secrets cannot be had, it has none and is denied. */
async function maskCopies(
  engine: Engine,
  caller: Caller,
  decided: Decided,
  masked: Masked,
  isPreview: boolean,
): Promise<void> {
  const { tool, judgement } = decided;
  const { rule, money } = judgement;
  const passed = judgement.kind === "pass" ? rule : undefined;
  const { ledger } = engine;
  let denial: Finding | undefined;
  try {
    await loadReadings();
    const carried = await engine.secrets.recall(caller, isPreview ? undefined : toRemember(masked, passed));
    // The user may have typed it a turn or a call ago.
    if (carried.hasGrown && masked.marked.length > 0) {
      const mask = carried.masker(masked.marked);
      await ledger.sources.reviseEvidence(caller, (evidence) => maskEvidence(evidence, mask));
    }
    decided.masked = withoutCopies(masked, carried, passed);
    denial = masked.marked.length > 0 && !ledger.secretKeyIfAny() ? NO_SECRET_KEY : decided.masked.denial;
  } catch (error) {
    engine.emit({ type: "error", error, tool });
    decided.args = undefined;
    denial = LEDGER_UNAVAILABLE;
  }
  const copies = decided.masked?.copies;
  if (denial && judgement.kind === "pass") decided.judgement = { kind: "deny", denial, rule, money };
  else if (copies && judgement.kind === "deny")
    decided.judgement = { ...judgement, denial: maskDenial(judgement.denial, copies) };
}

function laterDenial({ rule }: Judgement, caller: Caller, { denial, keyless }: AdmitOptions): Finding | undefined {
  // A retry under the first key pays twice if the key never reaches the provider.
  if (keyless && (rule?.retryWithinMs !== undefined || rule?.reconcile)) return KEY_NOT_PASSED;
  if (denial) return { decision: { ...denial, outcome: "deny" } };
  return rule?.effect !== "read" && caller.requestId === undefined ? NO_REQUEST_ID : undefined;
}

function conclude(engine: Engine, caller: Caller, decided: Decided, options: AssessOptions): Assessment {
  const { rules, tool, args, masked, judgement: stateless, turns, lookups } = decided;
  const { rule, money } = stateless;
  const denial = stateless.kind === "deny" ? stateless.denial : laterDenial(stateless, caller, options);
  const judgement: Judgement = denial ? { kind: "deny", denial, rule, money } : stateless;
  const { holds, budgets, usesGrant } = judgement.kind === "pass" ? judgement : {};
  const { repeatWindowMs, resumes, remote, toolCallId } = options;
  const conversation = engine.conversations.noteFor(rules, caller, {
    tool: denial ? undefined : tool,
    isUntrusted: rule?.returnsTrusted === false,
    allowedArgs: denial || holds?.length || usesGrant ? undefined : args,
  });
  const judged = {
    tool,
    args,
    masked,
    rule,
    denial,
    holds,
    money,
    budgets,
    turns,
    conversation,
    repeatWindowMs,
    resumes,
    remote,
    toolCallId,
  };
  return {
    rules,
    tool,
    args,
    secrets: masked?.secrets ?? [],
    masked,
    lookups,
    judgement,
    record: recordOf(engine, rules, caller, judged),
  };
}
