import { randomUUID } from "node:crypto";
import type { Span } from "@opentelemetry/api";
import type { Call } from "../decision/context.js";
import { ALLOWED } from "../decision/decision.js";
import type { Json, JsonObject } from "../json/value.js";
import type { Admission, Deferred, EvidenceSource, GatedCall, Lease, Patience } from "../ledger/call.js";
import type { AdmittedTicket, Outcome, Ticket } from "./api.js";
import { type Assessment, type AssessOptions, assess } from "./assess.js";
import type { Caller } from "./caller.js";
import type { Engine } from "./engine.js";
import { gatherEvidence } from "./evidence/gather.js";
import { LEDGER_UNAVAILABLE } from "./gather.js";
import { leaseWith } from "./lease-token.js";
import { firstPatience, Waiting } from "./patience.js";
import { type AnsweredCall, recordReplay, settle } from "./settle.js";
import { replayedResult } from "./stored-result.js";
import { describeCall, endCallSpan, withinSpan } from "./tracing.js";

/** The lease of a call that runs only because the gate is observing. The ledger has nothing to settle for it. */
export const UNTRACKED: Lease = { callId: "observed", token: "observed" };

/** Asks the ledger, and tells the host. A ledger that cannot answer denies. */
export function record(engine: Engine, caller: Caller, call: GatedCall): Promise<Admission>;
export function record(
  engine: Engine,
  caller: Caller,
  call: GatedCall,
  evidence: EvidenceSource,
  patience: Patience,
): Promise<Admission | Deferred>;
export async function record(
  engine: Engine,
  caller: Caller,
  call: GatedCall,
  evidence?: EvidenceSource,
  patience?: Patience,
): Promise<Admission | Deferred> {
  const { tenant, principal, requestId } = caller;
  const { conversation } = call;
  const { tool } = call.subject;
  let admission: Admission | Deferred;
  try {
    admission = await engine.ledger.admit(call, evidence, patience);
    if (admission.status === "deferred") return admission;
    if (conversation) engine.conversations.stored(conversation);
  } catch (error) {
    engine.emit({ type: "error", error, tool });
    admission = { status: "refused", decision: (call.denial ?? LEDGER_UNAVAILABLE).decision, holdIsNew: false };
  }
  const { decision } = admission;
  const about = { tool, tenant, principal, requestId };
  engine.emit({ type: "decision", ...about, decision, observed: engine.observeOnly });
  if (engine.observeOnly) return admission;
  if (admission.status === "replayed") engine.emit({ type: "replay", ...about });
  if (admission.status === "refused" && admission.holdIsNew && decision.holdId) {
    engine.emit({ type: "hold", ...about, conversationId: caller.conversationId, decision, holdId: decision.holdId });
  }
  return admission;
}

/** The one path, up to the moment before the tool runs. It never rejects. */
export async function admit(
  engine: Engine,
  caller: Caller,
  call: Call,
  options: AssessOptions,
  span: Span,
): Promise<Ticket> {
  let assessment = await assess(engine, caller, call, options);
  const evidence: EvidenceSource = (reasons) => gatherEvidence(engine, caller, assessment, reasons);
  let admission = await record(engine, caller, assessment.record, evidence, firstPatience(engine));
  let waiting: Waiting | undefined;
  while (admission.status === "deferred") {
    waiting ??= new Waiting(engine, caller, options.remote === true);
    await waiting.for(admission.deferral);
    // From the checked copy, since the original may have changed meanwhile.
    assessment = await assess(engine, caller, { tool: assessment.tool, args: assessment.args }, options);
    admission = await record(engine, caller, assessment.record, evidence, waiting.patience);
  }
  waiting?.end();
  describeCall(span, assessment, admission.decision, engine.traceArguments);
  // Another process ends a remote call, so its span covers the decision only.
  if (options.remote || admission.status !== "admitted") span.end();

  if (admission.status === "admitted") return ticketFor(engine, caller, assessment, admission, span);
  if (engine.observeOnly) {
    const args = assessment.args ?? (call.args as JsonObject);
    return {
      status: "admitted",
      decision: ALLOWED,
      args,
      idempotencyKey: randomUUID(),
      lease: UNTRACKED,
      leaseMs: 60_000,
      readsUntrusted: false,
      within: (run) => run(),
      settle: async () => {},
    };
  }
  const { status, decision } = admission;
  if (status === "refused") return { status, decision };
  return { status, decision, result: await replay(engine, caller, assessment, admission) };
}

function answeredCall(
  { tenant, principal, requestId, conversationId }: Caller,
  { secrets, masked, record: call }: Assessment,
  callId: string,
): AnsweredCall {
  return {
    callId,
    tool: call.subject.tool,
    tenant,
    principal,
    requestId,
    conversationId,
    naming: call.keys?.naming ?? "",
    case: call.keys?.described.case,
    secrets,
    // What a result echoes is judged against the arguments that ran.
    args: masked?.withCopies === undefined ? (call.args ?? undefined) : JSON.stringify(masked.withCopies),
    conversationKey: call.conversation?.key,
    isLocal: !call.remote,
  };
}

/** The stored result of a repeated call. One that the conversation cannot be told of is as good as not kept. */
async function replay(
  engine: Engine,
  caller: Caller,
  assessment: Assessment,
  { callId, result: stored }: Extract<Admission, { status: "replayed" }>,
): Promise<Json | undefined> {
  const result = replayedResult(stored, assessment.secrets, engine.ledger);
  if (result === undefined) return undefined;
  try {
    await recordReplay(engine, caller, assessment, answeredCall(caller, assessment, callId), result);
    return result;
  } catch (error) {
    engine.emit({ type: "error", error, tool: assessment.tool });
    return undefined;
  }
}

function ticketFor(
  engine: Engine,
  caller: Caller,
  assessment: Assessment,
  { decision, lease, idempotencyKey, leaseMs }: Extract<Admission, { status: "admitted" }>,
  span: Span,
): AdmittedTicket {
  const { rules, args, secrets, masked, judgement, record: call } = assessment;
  const { tool } = call.subject;
  const running = answeredCall(caller, assessment, lease.callId);
  const unmasked = masked?.withCopies === undefined ? undefined : running.args;
  // A remote call may be settled through another process, so only here is it known that the tool still runs.
  const isWatched = call.conversation?.awaitsResult === true && !call.remote;
  if (isWatched) engine.conversations.setRunning(lease.callId, true);
  const withholds = (secrets.length > 0 || masked?.copies) && engine.ledger.secretKeyIfAny();
  let settling: Promise<void> | undefined;
  const settleOnce = async (outcome: Outcome): Promise<void> => {
    try {
      if (span.isRecording()) endCallSpan(span, outcome);
      await settle(engine, rules, running, lease, outcome);
    } catch (error) {
      engine.emit({ type: "error", error, tool });
    }
    if (isWatched) engine.conversations.setRunning(lease.callId, false);
  };
  return {
    status: "admitted",
    decision,
    args: args as JsonObject,
    idempotencyKey,
    lease: withholds ? leaseWith(lease, { secrets, args: unmasked }, engine.ledger) : lease,
    leaseMs,
    readsUntrusted: judgement.rule?.effect === "read" && !judgement.rule.returnsTrusted,
    within: (run) => withinSpan(span, run),
    settle: (outcome) => {
      settling ??= settleOnce(outcome ?? { status: "unknown" });
      return settling;
    },
  };
}
