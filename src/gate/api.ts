import type { HoldStatus } from "../approval/answer.js";
import type { Grants } from "../approval/grant.js";
import type { Call, Context } from "../decision/context.js";
import type { Decision, Finding } from "../decision/decision.js";
import type { Json, JsonObject } from "../json/value.js";
import type { Lease } from "../ledger/call.js";
import type {
  AnsweredHold,
  Budgets,
  Calls,
  Freezes,
  FreshStarts,
  Hold,
  Holds,
  Ledger,
  LedgerOptions,
  Log,
  LogRecord,
} from "../ledger/contract.js";
import type { Amount } from "../money/amount.js";
import type { Policy, ToolRule } from "../policy/model.js";
import type { Delegation } from "./delegation.js";
import type { SecretPath } from "./secrets.js";

/** Fetches a fact for a policy's `lookups`. Null or undefined means that there is no such thing. */
// biome-ignore lint/suspicious/noExplicitAny: the key's type is whatever the policy's rule on it lets through
export type Lookup = (key: any, options: { context: Context; signal: AbortSignal }) => unknown;

/** What `createGate` takes. */
export interface GateOptions extends Pick<LedgerOptions, "clock" | "leaseMs" | "timeoutMs"> {
  policy: Policy;
  /** A SQLite path, a `postgres://` URL or `":memory:"`. */
  ledger: string;
  lookups?: Record<string, Lookup>;
  /** How long a write that a lookup bounds may wait for its turn. The default is 30 seconds. */
  turnWaitMs?: number;
  /** Told of each event after the fact. Whatever it throws changes nothing. */
  onEvent?: (event: GateEvent) => unknown;
  /** Runs every tool, and only records what the gate would have done. */
  unsafeObserveOnly?: boolean;
  /** Reloads the policy when its file or one of its set files changes. */
  watchPolicy?: boolean;
  /** More files that no path rule may reach, beside the policy, its sets and the ledger. */
  protectedFiles?: readonly string[];
  /** For operators' tools: the ledger must exist already, and this gate never prunes it. */
  existingLedger?: boolean;
  /** Puts arguments, with secrets masked, on OpenTelemetry spans. */
  traceArguments?: boolean;
}

interface CallEvent {
  tool: string;
  tenant: string;
  principal: string;
  requestId: string | undefined;
}

/** What the host can hear of. `hold` comes once, when a hold is made; `decision` comes for every call. */
export type GateEvent =
  | (CallEvent & { type: "decision"; decision: Decision; observed: boolean })
  | (CallEvent & { type: "hold"; decision: Decision; holdId: string; conversationId: string | undefined })
  | (AnsweredHold & { type: "hold_answered" })
  | (CallEvent & { type: "replay" })
  | (CallEvent & { type: "settled"; callId: string; outcome: Outcome["status"] })
  | { type: "policy_reloaded"; digest: string }
  | { type: "policy_rejected"; error: Error }
  | { type: "error"; error: unknown; tool?: string };

/** How an admitted call ended: it worked, it certainly changed nothing, or nobody can tell. */
export interface Outcome {
  status: "done" | "no_effect" | "unknown";
  /** What the tool gave or threw. Unless the call is done, it is not stored and counts for `not_in` rules only. */
  result?: unknown;
  /** The status, code and message of an error, where `result` has lost them on its way from another process. */
  failure?: unknown;
  /** The host is sure of the status, so the policy's `no_effect_on` does not apply. */
  final?: boolean;
}

/** Leave to run a tool once, with exactly these arguments. */
export interface AdmittedTicket {
  status: "admitted";
  decision: Decision;
  /** The checked copy. Give the tool this, never the original. */
  args: JsonObject;
  idempotencyKey: string;
  lease: Lease;
  /** How soon a `remote` call must be renewed. */
  leaseMs: number;
  /** The tool only reads what outsiders can write, so a result that looks like an error may be just a page. */
  readsUntrusted: boolean;
  /** Runs the tool so that its own OpenTelemetry spans become children of the call's. */
  within<Result>(run: () => Result): Result;
  /** Records the outcome. Never rejects: if the ledger cannot be reached, the call becomes unknown. */
  settle(outcome: Outcome): Promise<void>;
}

/** The answer to `admit`. Only an admitted ticket has arguments to run. */
export type Ticket =
  | AdmittedTicket
  | { status: "replayed"; decision: Decision; result: Json | undefined }
  | { status: "refused"; decision: Decision };

/** For a way in that is not an ordinary function call. */
export interface AdmitOptions {
  /** Another process runs the tool, and uses `gate.renew` and `gate.settle`. */
  remote?: boolean;
  /** The host has no request ids: a `once` effect that this principal repeats within this time is held. */
  repeatWindowMs?: number;
  /** The way in has its own reason to deny. It is logged like any other, and yields to the policy's. */
  denial?: Decision;
  /** Absolute files and folders that no path rule lets this call change, beside the gate's own. */
  readOnlyFiles?: readonly string[];
  /** The tool cannot be given the idempotency key, so it is denied if its policy has `retry_within` or `reconcile`. */
  keyless?: boolean;
  /** The framework's id of a call that pauses if it is held. The hold keeps it, to be found when the pause is answered. */
  toolCallId?: string;
  /** Values that are secret whatever the policy says, such as `["args", "pin"]` or `["facts", "pin"]`. */
  secretPaths?: readonly SecretPath[];
}

/** What a guarded function gets beside its arguments. */
export interface ToolRun {
  /** Pass it to a provider that deduplicates. It is the same on every retry of this effect in this request. */
  idempotencyKey: string;
}

/** A tool behind the gate. One that declares no arguments can be called with none. */
export type Guarded<Args, Result> = (
  ...call: unknown extends Args ? [args?: Args] : [args: Args]
) => Promise<Awaited<Result>>;

/** A preview with its reasons, from the same evaluation. For operators: it points into the policy. */
export interface Explanation {
  decision: Decision;
  /** The case that matched. */
  rule: ToolRule | undefined;
  /** The denial, or else each reason to hold, where it has a place in the policy. */
  findings: readonly Finding[];
  money: Amount | undefined;
}

/** A hold as its own principal's host sees it. */
export type OwnHold = Omit<Hold, "evidence">;

/** The gate, bound to one request's context. */
export interface GateRequest {
  readonly gate: Gate;
  /**
   * Wraps a tool. The wrapper resolves to the tool's result, or rejects with a `Refusal`.
   * A replay resolves to the JSON form of the first result.
   */
  // biome-ignore lint/suspicious/noExplicitAny: a tool that does not declare its arguments can read any of them
  guard<Args = any, Result = unknown>(tool: string, run: (args: Args, call: ToolRun) => Result): Guarded<Args, Result>;
  /** The two-step form: run the tool with an admitted ticket's arguments, then settle it. Never rejects. */
  admit(call: Call, options?: AdmitOptions): Promise<Ticket>;
  /** The decision, with nothing reserved, recorded or run. Never rejects. */
  preview(call: Call, options?: AdmitOptions): Promise<Decision>;
  explain(call: Call, options?: AdmitOptions): Promise<Explanation>;
  /** Runs the stored arguments of this principal's approved hold, decided afresh. Rejects like `guard`. */
  // biome-ignore lint/suspicious/noExplicitAny: as for `guard`
  resume<Args = any, Result = unknown>(
    holdId: string,
    run: (args: Args, call: ToolRun & { tool: string }) => Result,
  ): Promise<Awaited<Result>>;
  /** The two-step form of `resume`. Never rejects. */
  admitHeld(holdId: string, options?: Pick<AdmitOptions, "remote">): Promise<Ticket & { tool: string }>;
  /** This principal's hold. */
  hold(holdId: string): Promise<OwnHold | undefined>;
  /** This principal's newest holds, in this conversation if the context names one. */
  holds(filter?: { status?: HoldStatus }): Promise<OwnHold[]>;
  /** Resolves when this principal's hold is no longer pending, whichever process took the answer. */
  waitFor(holdId: string, options?: { signal?: AbortSignal }): Promise<HoldStatus>;
  /** Rejects this principal's hold, in their name unless `by` gives another. */
  withdraw(holdId: string, options?: { note?: string; by?: string }): Promise<OwnHold>;
  /** Records that untrusted content reached the model some other way than through a gated tool. */
  markUntrusted(source: string): Promise<void>;
  /** A request for a sub-agent. It shares this one's principal, request, budgets and conversation, and can only be narrower. */
  delegate(delegation: Delegation): GateRequest;
}

/** A policy and a ledger. Make one for the life of the process. */
export interface Gate extends Freezes {
  /** The policy in force. */
  readonly policy: Policy;
  /** Whether it was opened with `unsafeObserveOnly`. */
  readonly observeOnly: boolean;
  /** Binds the host's context. Missing or malformed context denies every call. */
  forRequest(context: Context): GateRequest;
  /** Puts a new policy in force, by default the same file read again. If that rejects, the old one stays. */
  reload(policy?: Policy): Promise<void>;
  /** Settles a `remote` call, from any process on this ledger. Rejects with a `LedgerError`. */
  settle(lease: Lease, outcome: Outcome): Promise<void>;
  /** Extends a `remote` call's lease. */
  renew(lease: Lease): Promise<void>;
  /** Resolves when the ledger can take a write. */
  ping(): Promise<void>;
  readonly holds: Holds;
  readonly grants: Grants;
  readonly calls: Calls;
  readonly budgets: Budgets;
  readonly log: Log;
  /** A record of the log, with the text put back that was masked as a copy of a secret. */
  reveal(record: LogRecord): LogRecord;
  readonly freshStarts: FreshStarts;
  /** For `scopegate serve`, which takes answers by link, posts notices and summarizes the log. Not a stable interface. */
  readonly forService: Pick<Ledger, "links" | "mailbox" | "summaries">;
  close(): Promise<void>;
}
