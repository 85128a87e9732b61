import type { Call, Context } from "../decision/context.js";
import { type Decision, refusal } from "../decision/decision.js";
import type { AdmitOptions, Guarded, Ticket, ToolRun } from "../gate/api.js";
import { type Delegation, delegatedContext } from "../gate/delegation.js";
import { Refusal } from "../gate/errors.js";
import type { HostGate, HostRequest } from "../gate/host.js";
import { guarded, runUnder } from "../gate/run.js";
import { resultText } from "../json/result-text.js";
import { SnapshotFault, snapshot } from "../json/snapshot.js";
import { isRecord, type Json, type JsonObject } from "../json/value.js";
import { type SentContext, sentContext } from "./context.js";
import { holdRoute, RemoteHolds } from "./holds.js";
import { type Service, ServiceError } from "./service.js";
import { ticketFor } from "./ticket.js";

const UNAVAILABLE = refusal(
  "deny",
  "service_unavailable",
  "The gate could not be reached, so nothing ran. A later try may work.",
);
const TOO_LARGE = refusal("deny", "too_large", "The call is too large. Send less.");
// The service applies the policy's own limits, which are never above this depth.
const LIMITS = { maxBytes: Infinity, maxDepth: 600 };

/** The service says `replay` where the library says `allow`, so that no plain HTTP host runs a call twice. */
function decisionIn({ decision }: Record<string, unknown>): Decision {
  const outcome = isRecord(decision) && (decision.outcome === "replay" ? "allow" : decision.outcome);
  if (outcome !== "allow" && outcome !== "deny" && outcome !== "hold") throw malformed();
  return { ...(decision as Decision), outcome };
}

function malformed(): ServiceError {
  return new ServiceError("The answer is not the ScopeGate service's. Check the url.");
}

/** A request whose calls the service decides. */
export class RemoteRequest extends RemoteHolds implements HostRequest {
  readonly #service: Service;
  readonly #sent: SentContext;

  constructor(
    readonly gate: HostGate,
    service: Service,
    context: Context,
  ) {
    const sent = sentContext(context);
    super(service, sent);
    this.#service = service;
    this.#sent = sent;
  }

  guard<Args, Result>(tool: string, run: (args: Args, call: ToolRun) => Result): Guarded<Args, Result> {
    return guarded(this, tool, run);
  }

  async admit(call: Call, options: AdmitOptions = {}): Promise<Ticket> {
    try {
      const { body, isExact } = this.#asking(call, options);
      // Never sent twice: a second admission would find the first one still running.
      const answer = await this.#service.post("admit", body);
      // Only a gate that observes admits what JSON cannot carry, and the tool then gets it as it was.
      return this.#ticketIn(isExact ? answer : { ...answer, args: call.args });
    } catch (error) {
      return { status: "refused", decision: this.#unanswered(error) };
    }
  }

  async admitHeld(holdId: string): Promise<Ticket & { tool: string }> {
    try {
      const answer = await this.#service.post(
        `${holdRoute(holdId)}/resume`,
        JSON.stringify({ context: this.#sent.context }),
      );
      return Object.assign(this.#ticketIn(answer), { tool: String(answer.tool) });
    } catch (error) {
      return { status: "refused", decision: this.#sent.denial ?? this.#unanswered(error), tool: "" };
    }
  }

  async resume<Args, Result>(
    holdId: string,
    run: (args: Args, call: ToolRun & { tool: string }) => Result,
  ): Promise<Awaited<Result>> {
    const ticket = await this.admitHeld(holdId);
    return runUnder(ticket, (args: Args, call) => run(args, { ...call, tool: ticket.tool }));
  }

  async preview(call: Call, options: AdmitOptions = {}): Promise<Decision> {
    try {
      const answer = await this.#service.post("preview", this.#asking(call, options).body);
      this.#service.observeOnly = answer.observeOnly === true;
      return decisionIn(answer);
    } catch (error) {
      return this.#unanswered(error);
    }
  }

  async markUntrusted(source: string): Promise<void> {
    const { context, denial } = this.#sent;
    if (denial) throw new Refusal(denial);
    // With no conversation there is nothing to mark, and every later call counts as after untrusted content.
    if (!context?.conversationId) return;
    try {
      const { ok } = await this.#service.post("untrusted", JSON.stringify({ context, source }));
      if (ok !== true) throw malformed();
    } catch (error) {
      throw new Refusal(this.#unanswered(error));
    }
  }

  delegate(delegation: Delegation): HostRequest {
    return new RemoteRequest(this.gate, this.#service, delegatedContext(this.#sent.context as Context, delegation));
  }

  #ticketIn(answer: Record<string, unknown>): Ticket {
    const decision = decisionIn(answer);
    if (answer.status === "refused" && decision.outcome !== "allow")
      return { status: "refused", decision: this.#sent.denial ?? decision };
    if (answer.status === "replayed" && decision.code === "replayed") {
      return { status: "replayed", decision, result: answer.result as Json };
    }
    const { status, args, idempotencyKey, callId, token, leaseMs, readsUntrusted } = answer;
    const isWhole = [idempotencyKey, callId, token].every((part) => typeof part === "string") && Number(leaseMs) > 0;
    if (status !== "admitted" || decision.code !== "allowed" || !isWhole) throw malformed();
    return ticketFor(this.#service, {
      status,
      decision,
      args: args as JsonObject,
      idempotencyKey: idempotencyKey as string,
      lease: { callId: callId as string, token: token as string },
      leaseMs: Number(leaseMs),
      readsUntrusted: readsUntrusted === true,
    });
  }

  #asking(
    { tool, args = {} }: Call,
    { denial, keyless, repeatWindowMs, toolCallId, secretPaths }: AdmitOptions,
  ): { body: string; isExact: boolean } {
    const copied = snapshot(args, LIMITS);
    const isExact = !(copied instanceof SnapshotFault);
    // What JSON would change is sent all the same, with a denial, so that the log shows what was tried.
    const sent = isExact ? copied : JSON.parse(resultText(args).text ?? "{}");
    const own = isExact ? denial : denialFor(copied);
    const { code, message, path } = own ?? {};
    const { context } = this.#sent;
    const asked = {
      tool: typeof tool === "string" ? tool : "",
      args: sent,
      context,
      keyless,
      repeatWindowMs,
      toolCallId,
      secretPaths,
    };
    return { body: JSON.stringify({ ...asked, denial: own && { code, message, path } }), isExact };
  }

  #unanswered(error: unknown): Decision {
    this.#service.report(error);
    return error instanceof ServiceError && error.status === 413 ? TOO_LARGE : UNAVAILABLE;
  }
}

function denialFor({ kind, reason }: SnapshotFault): Decision {
  return refusal("deny", kind === "too_deep" ? kind : "invalid_value", `An argument ${reason}.`, "args");
}
