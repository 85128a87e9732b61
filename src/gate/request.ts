import type { HoldStatus } from "../approval/answer.js";
import type { Call } from "../decision/context.js";
import { type Decision, refusal } from "../decision/decision.js";
import { missingContext } from "../decision/findings.js";
import { LedgerError } from "../ledger/contract.js";
import type { DescribedEffect } from "../ledger/keys.js";
import { admit, record } from "./admit.js";
import type { AdmitOptions, Explanation, Gate, GateRequest, Guarded, OwnHold, Ticket, ToolRun } from "./api.js";
import { assess } from "./assess.js";
import { recordOf } from "./call-record.js";
import { type Caller, callerOf } from "./caller.js";
import { type Delegation, delegatedContext } from "./delegation.js";
import type { Engine } from "./engine.js";
import { Refusal } from "./errors.js";
import { LEDGER_UNAVAILABLE } from "./gather.js";
import { ownHold, withoutEvidence } from "./own-holds.js";
import { guarded, runUnder } from "./run.js";
import { startCallSpan } from "./tracing.js";

const NOT_YOURS = refusal("deny", "hold_not_resumable", "This user has no such hold.");
const ARGUMENTS_NOT_STORED = refusal(
  "deny",
  "hold_not_resumable",
  "This hold's arguments are secret or erased. Repeat the call to use its approval.",
);

/** A mark of untrusted content is logged as a read with no arguments. */
const MARK: DescribedEffect = {
  kind: "read",
  args: {},
  whole: null,
  name: null,
  gist: () => null,
  identity: { but: [] },
  naming: "",
  nameOf: () => null,
  matches: () => false,
  mayEqual: () => false,
};

/** A parent that resumes its sub-agent's hold does so under that sub-agent's rules. */
function heldCaller(caller: Caller, held: OwnHold["agents"]): Caller {
  const own = caller.agents ?? [];
  const added = (held ?? []).filter((agent) => !own.includes(agent));
  return added.length === 0 ? caller : callerOf({ ...caller.context, delegatedTo: [...own, ...added] });
}

/** The gate, bound to one caller. */
export class BoundRequest implements GateRequest {
  readonly #engine: Engine;
  readonly #caller: Caller;

  constructor(
    readonly gate: Gate,
    engine: Engine,
    caller: Caller,
  ) {
    this.#engine = engine;
    this.#caller = caller;
    // Later turns must know of this one even if it makes no call.
    if (caller.conversationId) engine.conversations.hear(engine.rules, caller);
    if (!engine.observeOnly) engine.history.hear(caller);
  }

  guard<Args, Result>(tool: string, run: (args: Args, call: ToolRun) => Result): Guarded<Args, Result> {
    return guarded(this, tool, run);
  }

  admit(call: Call, options: AdmitOptions = {}): Promise<Ticket> {
    return admit(this.#engine, this.#caller, call, options, startCallSpan());
  }

  async preview(call: Call, options?: AdmitOptions): Promise<Decision> {
    return (await this.explain(call, options)).decision;
  }

  async explain(given: Call, options: AdmitOptions = {}): Promise<Explanation> {
    const { record: call, judgement } = await assess(this.#engine, this.#caller, given, options, true);
    const cause = await this.#engine.ledger.preview(call).catch((error: unknown) => {
      this.#engine.emit({ type: "error", error, tool: call.subject.tool });
      return call.denial ?? LEDGER_UNAVAILABLE;
    });
    const findings = judgement.kind === "deny" ? [judgement.denial] : (judgement.holds ?? []);
    const isTheLedgers = cause.at !== undefined && !findings.some(({ at }) => at === cause.at);
    return {
      decision: cause.decision,
      rule: judgement.rule,
      findings: isTheLedgers ? [cause, ...findings] : findings,
      money: judgement.money,
    };
  }

  async resume<Args, Result>(
    holdId: string,
    run: (args: Args, call: ToolRun & { tool: string }) => Result,
  ): Promise<Awaited<Result>> {
    const ticket = await this.admitHeld(holdId);
    return runUnder(ticket, (checked: Args, call) => run(checked, { ...call, tool: ticket.tool }));
  }

  async admitHeld(holdId: string, { remote }: AdmitOptions = {}): Promise<Ticket & { tool: string }> {
    const engine = this.#engine;
    let hold: OwnHold | undefined;
    try {
      hold = await this.hold(holdId);
    } catch (error) {
      engine.emit({ type: "error", error });
      return { status: "refused", decision: LEDGER_UNAVAILABLE.decision, tool: "" };
    }
    const tool = hold?.tool ?? "";
    if (!hold?.args || hold.hasSecrets) {
      const decision = hold ? ARGUMENTS_NOT_STORED : NOT_YOURS;
      await record(engine, this.#caller, recordOf(engine, engine.rules, this.#caller, { tool, denial: { decision } }));
      return { status: "refused", decision, tool };
    }
    // Under the request that was held, so that a retry of it replays, and in the conversation whose rules held it.
    const requestId = hold.requestId ?? this.#caller.requestId;
    const conversationId = hold.conversationId ?? this.#caller.conversationId;
    const held = heldCaller(this.#caller, hold.agents);
    const caller = { ...held, requestId, conversationId, context: { ...held.context, conversationId } };
    const call = { tool, args: JSON.parse(hold.args) };
    return { ...(await admit(engine, caller, call, { resumes: holdId, remote }, startCallSpan())), tool };
  }

  hold(holdId: string): Promise<OwnHold | undefined> {
    return ownHold(this.#engine.ledger, this.#caller, holdId);
  }

  async holds({ status }: { status?: HoldStatus } = {}): Promise<OwnHold[]> {
    const { tenant, principal, conversationId } = this.#caller;
    return (await this.#engine.ledger.holds.list({ status, tenant, principal, conversationId })).map(withoutEvidence);
  }

  async waitFor(holdId: string, { signal }: { signal?: AbortSignal } = {}): Promise<HoldStatus> {
    const { id, status } = await this.#require(holdId);
    return status === "pending" ? this.#engine.answers.waitFor(id, signal) : status;
  }

  async withdraw(
    holdId: string,
    { note, by = this.#caller.principal }: { note?: string; by?: string } = {},
  ): Promise<OwnHold> {
    return withoutEvidence(await this.gate.holds.reject((await this.#require(holdId)).id, { by, note }));
  }

  async markUntrusted(source: string): Promise<void> {
    const engine = this.#engine;
    const call = recordOf(engine, engine.rules, this.#caller, {
      tool: source,
      effect: MARK,
      denial: this.#caller.principal === "" ? missingContext("principal.id") : undefined,
      conversation: engine.conversations.noteFor(engine.rules, this.#caller, { isUntrusted: true }),
    });
    const admission = await record(engine, this.#caller, call);
    if (admission.status === "admitted")
      await engine.ledger.settle({
        lease: admission.lease,
        outcome: "done",
        result: undefined,
        conversation: undefined,
        // The gate has not seen that content, so a value may have come from it.
        sources: engine.history.see(this.#caller, {
          tool: source,
          callId: admission.lease.callId,
          trusted: false,
          hasSecrets: false,
        }),
      });
    else if (!engine.observeOnly) throw new Refusal(admission.decision);
  }

  delegate(delegation: Delegation): GateRequest {
    return new BoundRequest(this.gate, this.#engine, callerOf(delegatedContext(this.#caller.context, delegation)));
  }

  async #require(holdId: string): Promise<OwnHold> {
    const hold = await this.hold(holdId);
    if (!hold) throw new LedgerError("not_found", NOT_YOURS.message);
    return hold;
  }
}
