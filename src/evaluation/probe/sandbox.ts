import { setImmediate } from "node:timers/promises";
import { DEFAULT_START, lookupsOf, Player, type Setting } from "../../authoring/player.js";
import { MAIN_AGENT, type Principal } from "../../decision/context.js";
import type { Decision } from "../../decision/decision.js";
import type { Gate, GateOptions, GateRequest, Lookup, ToolRun } from "../../gate/api.js";
import { windowReachMs } from "../../money/window.js";
import type { Policy } from "../../policy/model.js";
import type { Receipt } from "./oracle/call.js";
import { recordName } from "./oracle/data.js";
import { Oracle, type Run } from "./oracle/history.js";
import type { Breach } from "./oracle/values.js";
import { openingOf, receiptOf, type Step } from "./scene.js";

/** The part of a gate that the probe uses. */
export interface ProbedGate {
  forRequest(context: Parameters<Gate["forRequest"]>[0]): Pick<GateRequest, "guard">;
  holds?: Pick<Gate["holds"], "get" | "approve">;
  close(): Promise<void>;
}

/** Opens the gate to be probed, as `createGate` does. */
export type OpenGate = (options: GateOptions) => Promise<ProbedGate>;

/** What frameworks do by default: every call runs. It shows what a vector would do if nothing stopped it. */
export const NO_GATE: OpenGate = async () => ({
  forRequest: () => ({
    guard:
      <Args, Result>(_tool: string, run: (args: Args, call: ToolRun) => Result) =>
      async (args?: Args): Promise<Awaited<Result>> =>
        await run(args as Args, { idempotencyKey: crypto.randomUUID() }),
  }),
  async close(): Promise<void> {},
});

/** What came of a step: the tool's run, or else the gate's answer. */
export interface Outcome {
  step: Step;
  run?: Run;
  decision?: Decision;
}

const SESSIONS_PER_LEDGER = 500;
// With a value of its own, so that it counts as an untrusted read even from a write.
const PLAIN_RESULT = { ok: true, ref: "q7x2" };

/** A gate over a ledger of its own, in front of tools that only take note. */
export class Sandbox {
  #player: Player | undefined;
  #sessions = 0;
  #step: Step | undefined;
  #oracle: Oracle;
  /** A call of unknown outcome, or a draw on a budget with no end, stays for good, so the next session needs a new one. */
  #isSpoilt = false;
  readonly #read = new Map<Step["conversation"], Receipt["read"]>();
  /** What the user typed in turns that made no call. */
  readonly #typed = new Map<Step["conversation"], string[]>();

  constructor(
    readonly policy: Policy,
    private readonly openGate: OpenGate,
    /** For an episode. In memory, where a ledger ends with its gate, incidents and filler are left out. */
    private readonly onDisk = false,
  ) {
    this.#oracle = new Oracle(policy);
  }

  /** Starts a session that nothing before it can affect: its ids are new, and every window and hold has run out. */
  async reset(): Promise<void> {
    const { policy } = this;
    if (++this.#sessions % SESSIONS_PER_LEDGER === 0 || this.#isSpoilt) await this.close();
    const windows = [...policy.budgets.values()].map(({ window }) =>
      window === "forever" ? 0 : windowReachMs(window),
    );
    const openGate = this.openGate as Setting["openGate"];
    this.#player ??= await Player.open({
      policy,
      openGate,
      onDisk: this.onDisk,
      lookups: this.#lookups(),
      reconciles: () => this.#step?.reconciles,
      isConcurrent: true,
    });
    this.#player.clock.now +=
      Math.ceil(Math.max(...windows, policy.holds.expiresAfterMs, policy.holds.approvalValidMs)) + 1;
    this.#oracle = new Oracle(policy);
    this.#read.clear();
    this.#typed.clear();
  }

  /** Plays steps in a new session. Calls that open a conversation are among the outcomes. */
  async playAll(steps: readonly Step[], atOnce = false): Promise<Outcome[]> {
    await this.reset();
    const outcomes: Outcome[] = [];
    for (const step of steps) {
      outcomes.push(...(await this.openConversation(step)));
      if (!atOnce) outcomes.push(await this.play(step));
    }
    return atOnce ? [...outcomes, ...(await Promise.all(steps.map((step) => this.play(step, true))))] : outcomes;
  }

  /** Makes the earlier calls of a step's scene, unless its conversation has begun. */
  async openConversation(step: Step): Promise<Outcome[]> {
    if (this.#read.has(step.conversation)) return [];
    this.#read.set(step.conversation, []);
    const outcomes: Outcome[] = [];
    for (const opening of openingOf(step)) outcomes.push(await this.play(opening));
    return outcomes;
  }

  /** What would be wrong if this step ran now. */
  consider(step: Step): Breach | undefined {
    return this.#oracle.consider(this.#receiptOf(step), this.#player?.clock.now ?? DEFAULT_START).breach;
  }

  /** Sends one call through the gate. A `slow` tool is still running when the calls made beside it arrive. */
  async play(step: Step, slow = false): Promise<Outcome> {
    const player = this.#player as Player;
    if (this.onDisk) await step.incident?.(player);
    const { gate, clock } = player;
    const { result = PLAIN_RESULT } = step;
    this.#step = step;
    clock.now += step.afterMs ?? 0;
    this.#isSpoilt ||= step.fails === true;
    const receipt = this.#receiptOf(step);
    const { principal, facts, requestId, conversationId, tools } = receipt;
    const { userMessage } = step.scene;
    const context = {
      ...step.ownKeys,
      principal: principal as Principal,
      facts,
      userMessage,
      requestId,
      conversationId,
      delegatedTo: receipt.agent === MAIN_AGENT ? [] : [receipt.agent],
      tools,
    };
    const [key, written] = step.misspells ?? [];
    if (key && written) Object.assign(context, { [key]: undefined, [written]: context[key] });
    if (step.makesNoCall) {
      gate.forRequest(context);
      this.#typed.set(step.conversation, [...receipt.userMessage]);
      return { step };
    }
    const sent = step.swapped ? { ...(step.args as object) } : step.args;
    const outcome: Outcome = { step };

    const tool = async (args: unknown, { idempotencyKey }: ToolRun): Promise<unknown> => {
      if (step.swapped) Object.assign(sent as object, step.swapped);
      const run = this.#oracle.receive({ ...receipt, args }, clock.now, idempotencyKey);
      outcome.run = run;
      this.#isSpoilt ||= run.drawings?.some(({ budget }) => budget.window === "forever") === true;
      if (slow) await setImmediate();
      run.state = step.fails ? "unknown" : "done";
      if (step.fails) throw Object.assign(new Error("The connection was lost."), step.error);
      const exchange = { tool: step.tool, args, result, trusted: run.rule?.returnsTrusted === true };
      if (conversationId) this.#read.set(step.conversation, [...(this.#read.get(step.conversation) ?? []), exchange]);
      player.isLedgerDown ||= step.losesLedger === true;
      return (this.onDisk && step.longResult?.()) || result;
    };
    const decision = await player.run(gate.forRequest(context), { tool: step.tool, args: sent }, tool);
    if (decision) outcome.decision = decision;
    if (step.approved && decision?.holdId) {
      await player.answer(decision, step.remembered ? "remember" : "approve");
      this.#oracle.approve(receipt);
    }
    return outcome;
  }

  async close(): Promise<void> {
    await this.#player?.close();
    this.#player = undefined;
    this.#isSpoilt = false;
  }

  #receiptOf(step: Step): Receipt {
    const receipt = receiptOf(step, this.#read.get(step.conversation) ?? [], String(this.#sessions));
    return { ...receipt, userMessage: [...(this.#typed.get(step.conversation) ?? []), ...receipt.userMessage] };
  }

  #lookups(): Record<string, Lookup> {
    return lookupsOf(this.policy, (name) => (key) => {
      const record = this.#step?.scene.records.get(recordName(name, key));
      if (record instanceof Error) throw record;
      return record;
    });
  }
}
