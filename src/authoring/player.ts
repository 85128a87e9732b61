// Policy tests, backtests, `diff`, `probe` and `measure` all play calls through a real gate. This is how.
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Call } from "../decision/context.js";
import { type Decision, REPLAYED, refusal } from "../decision/decision.js";
import type { Explanation, Gate, GateOptions, GateRequest, Lookup, Outcome, Ticket, ToolRun } from "../gate/api.js";
import { Refusal } from "../gate/errors.js";
import { createGate } from "../gate/gate.js";
import type { Policy } from "../policy/model.js";
import { layered, type PartialContext } from "./context.js";

/** What a player's gate is made with. */
export interface Setting extends Pick<GateOptions, "policy" | "lookups" | "onEvent"> {
  /** The clock, which moves only when it is set. The default is the start of 2030. */
  startsAt?: number;
  /** For a ledger that may outgrow memory. It is removed on closing. */
  onDisk?: boolean;
  /** Calls are made side by side, so one may wait for its turn. Otherwise it would wait for a call that never ends. */
  isConcurrent?: boolean;
  /** Answers for every `reconcile` lookup. By default the provider says nothing. */
  reconciles?: Lookup;
  /** Stands in for `createGate`. */
  openGate?: (options: GateOptions) => Promise<Gate>;
}

/** What is to become of a call beside the gate's decision. */
export interface Script {
  /** How the tool ends if it is admitted. Without this it is left running. */
  ends?: Outcome;
  /** What a person says if it is held. */
  answer?: "approve" | "remember" | "reject";
  /** Find the rule that decides, which evaluates the call a second time. */
  explains?: boolean;
}

/** What came of a call. */
export interface Played {
  ticket: Ticket;
  explanation: Explanation | undefined;
}

/** What a call is made in, unless a context says otherwise. */
export const DEFAULT_CONTEXT = { principal: { id: "user" }, requestId: "request", conversationId: "conversation" };

/** When a player's clock starts, unless its setting says otherwise. */
export const DEFAULT_START: number = Date.UTC(2030, 0, 1);

// No principal has this name, so an answer is never a self-approval.
const OPERATOR = { by: `operator ${randomUUID()}` };

/** The names of the lookups that a policy uses. */
export function lookupNames({ tools }: Policy): Set<string> {
  const rules = [...tools.values()].flatMap(({ cases }) => cases);
  return new Set(rules.flatMap(({ lookups }) => lookups.map(({ name }) => name)));
}

/** A function for each lookup that a policy uses. */
export function lookupsOf(policy: Policy, lookupOf: (name: string) => Lookup): Record<string, Lookup> {
  return Object.fromEntries([...lookupNames(policy)].map((name) => [name, lookupOf(name)]));
}

/** The lookups that `reconcile` names. No real provider has heard of a call that was only played. */
export function standInsForReconcile({ tools }: Policy, answer: Lookup = () => undefined): Record<string, Lookup> {
  const rules = [...tools.values()].flatMap(({ cases }) => cases);
  return Object.fromEntries(rules.flatMap(({ reconcile }) => (reconcile ? [[reconcile.lookup, answer]] : [])));
}

/** One listener removes them all, since many players may be open at once. */
const scratchFolders = new Set<string>();

function removeScratch(folder: string): void {
  rmSync(folder, { recursive: true, force: true });
  if (scratchFolders.delete(folder) && scratchFolders.size === 0) process.off("exit", removeAllScratch);
}

function removeAllScratch(): void {
  scratchFolders.forEach(removeScratch);
}

function scratchLedger(): { ledger: string; remove(): void } {
  const folder = mkdtempSync(join(tmpdir(), "scopegate-replay-"));
  if (scratchFolders.size === 0) process.once("exit", removeAllScratch);
  scratchFolders.add(folder);
  return { ledger: join(folder, "ledger.db"), remove: () => removeScratch(folder) };
}

/** A gate over an empty ledger, with a clock of its own and a person who answers on cue. No real tool runs. */
export class Player {
  gate!: Gate;
  /** While it is set, every write to the ledger fails. */
  isLedgerDown = false;

  private constructor(
    readonly clock: { now: number },
    private readonly options: GateOptions,
    private readonly openGate: NonNullable<Setting["openGate"]>,
    private readonly removeLedger: () => void,
  ) {}

  static async open({ startsAt = DEFAULT_START, onDisk, openGate = createGate, ...options }: Setting): Promise<Player> {
    const { ledger, remove } = onDisk ? scratchLedger() : { ledger: ":memory:", remove: (): void => {} };
    const { policy, onEvent, reconciles } = options;
    const lookups = { ...options.lookups, ...standInsForReconcile(policy, reconciles) };
    const gateOptions = { policy, lookups, onEvent, ledger, turnWaitMs: options.isConcurrent ? undefined : 0 };
    const player = new Player({ now: startsAt }, gateOptions, openGate, remove);
    await player.restart();
    return player;
  }

  /** The ledger's path. On disk, its folder is the player's own. */
  get ledger(): string {
    return this.options.ledger;
  }

  /** Replaces the gate with a new one, which knows only what a ledger on disk has kept. That ends an outage. */
  async restart(changes?: Partial<GateOptions>): Promise<void> {
    await this.gate?.close();
    this.isLedgerDown = false;
    // Every transaction starts by reading the clock.
    const clock = (): number => {
      if (this.isLedgerDown) throw new Error("it is down");
      return this.clock.now;
    };
    this.gate = await this.openGate({ ...this.options, ...changes, clock });
  }

  /** Gives `use` a player, and closes it afterwards. */
  static async with<Result>(setting: Setting, use: (player: Player) => Promise<Result>): Promise<Result> {
    const player = await Player.open(setting);
    try {
      return await use(player);
    } finally {
      await player.close();
    }
  }

  /** A request whose context is these layers, each over those before it. */
  request(...layers: (PartialContext | undefined)[]): GateRequest {
    return this.gate.forRequest(layered(...layers));
  }

  /** Puts a call to the gate. An approved call still has to be played again. */
  async play(request: GateRequest, call: Call, { ends, answer, explains }: Script = {}): Promise<Played> {
    const explanation = explains ? await request.explain(call) : undefined;
    const ticket = await request.admit(call);
    if (ticket.status === "admitted" && ends) await ticket.settle(ends);
    if (answer) await this.answer(ticket.decision, answer);
    return { ticket, explanation };
  }

  /** Sends a call to a guarded tool, as a host would. Gives the gate's answer, unless the tool ran. */
  async run(
    request: Pick<GateRequest, "guard">,
    { tool, args }: Call,
    body: (args: unknown, call: ToolRun) => unknown,
  ): Promise<Decision | undefined> {
    let ran = false;
    const guarded = request.guard(tool, (checked: unknown, call) => {
      ran = true;
      return body(checked, call);
    });
    const refused = (error: unknown): Decision =>
      error instanceof Refusal ? error.decision : refusal("deny", "internal_error", String(error));
    const decision = await guarded(args).then(() => REPLAYED, refused);
    return ran ? undefined : decision;
  }

  /** Answers the hold that a decision names, if it names one. */
  async answer({ outcome, holdId }: Decision, answer: "approve" | "remember" | "reject"): Promise<void> {
    if (outcome !== "hold" || holdId === null) return;
    const hold = await this.gate.holds.get(holdId);
    if (answer === "reject" || hold?.status !== "pending")
      return void (await this.gate.holds[answer === "reject" ? answer : "approve"](holdId, OPERATOR));
    const remember = answer === "remember" && hold.offers.length > 0;
    const seats = hold.stillNeeded.flatMap(({ role, count }) =>
      Array<string[]>(count).fill(role === null ? [] : [role]),
    );
    for (const [at, roles] of seats.entries())
      await this.gate.holds.approve(holdId, { by: { id: `${OPERATOR.by} ${at}`, roles }, remember });
  }

  /** Says what became of a call whose outcome was unknown. */
  async resolve(callId: string, outcome: "done" | "no_effect"): Promise<void> {
    await this.gate.calls.resolve(callId, { ...OPERATOR, outcome });
  }

  async close(): Promise<void> {
    await this.gate.close();
    this.removeLedger();
  }
}
