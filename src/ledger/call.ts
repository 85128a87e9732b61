import type { ApprovalNeed } from "../approval/answer.js";
import type { Evidence } from "../approval/evidence.js";
import type { BudgetShare } from "../decision/budget-shares.js";
import type { Decision, Finding } from "../decision/decision.js";
import type { Amount } from "../money/amount.js";
import type { Policy, PolicyPath, Reconciliation, ToolRule } from "../policy/model.js";
import type { CallKeys } from "./keys.js";
import type { StoredSource } from "./sources.js";
import type { Subject } from "./storage/tables.js";

/** A longer result is not kept, and its replay has none. The call is still recorded as done. */
export const MAX_RESULT_CHARACTERS = 4 * 2 ** 20;

/** One budget that a call draws on, for one value of its `per`. */
export interface BudgetDraw extends Readonly<BudgetShare> {
  readonly account: string;
}

/** Where the writes to one record stand. */
export interface TurnState {
  /** Changes whenever one of them ends. */
  lastEnded: string;
  isTaken: boolean;
}

/** What a call will put up with before it is decided. */
export interface Patience {
  /** It can wait for its turn. */
  waits: boolean;
  /** The unknown calls that their providers have been asked about. Absent when no more can be. */
  asked: ReadonlySet<string> | undefined;
}

/** Enough of an admitted call to find the case of its tool that it met. */
export interface CaseOfCall {
  tool: string;
  naming: string;
  case: number | undefined;
}

/** An unknown call that stands in another's way. */
export interface UnknownCall extends CaseOfCall {
  id: string;
  principal: string;
  requestId: string | undefined;
  idempotencyKey: string;
}

/** Why a call is not decided yet. `at` is the time on the ledger's clock. */
export type Deferral = { turn: string } | { unknown: UnknownCall[]; at: number };

/** What a tool's `reconcile` lookup said of an unknown call. */
export interface ProviderReport {
  tenant: string;
  callId: string;
  answer: "done" | "no_effect" | undefined;
  /** No later than when it was asked. */
  askedAt: number;
  how: Reconciliation;
}

/** Something that a conversation has seen. Both parts are opaque to the ledger, and hold digests rather than text. */
export interface ConversationEntry {
  /** An entry whose id the conversation already has is not stored again. */
  id: string;
  body: string;
}

/** What to add to a conversation. */
export interface ConversationNote {
  key: string;
  entries: readonly ConversationEntry[];
  /** With a call, this counts only if the call runs. */
  untrusted?: boolean;
  /** If the call is admitted, an entry `{ awaits: callId, tool }` says that its result is still to come. */
  awaitsResult?: boolean;
}

/** What a conversation has seen since an earlier read. */
export interface ConversationPage {
  entries: ConversationEntry[];
  /** Pass it to the next read to get only newer entries. */
  cursor: number;
  /** An entry was dropped for lack of room, or by retention, so the conversation has seen more than this. */
  incomplete: boolean;
  /** A tool with untrusted results was admitted. Never dropped for lack of room. */
  untrusted: boolean;
}

/** The part of a hold's evidence that comes from outside the ledger. */
export type CallEvidence = Omit<Evidence, "budgets" | "earlierAnswers">;

/** Gathers the evidence for these reasons to hold. It is asked only when a hold is about to be made, and never rejects. */
export type EvidenceSource = (reasons: readonly Finding[]) => Promise<CallEvidence>;

/** The one record of a call, which goes unchanged from the stateless stages to the ledger's rules. */
export interface GatedCall {
  readonly subject: Subject;
  readonly conversationId: string | null;
  /** The sub-agents that the request was delegated to, outermost first. */
  readonly agents: readonly string[] | null;
  readonly policy: Policy;
  /** The case that matched. */
  readonly rule: ToolRule | undefined;
  /** JSON text with secrets masked; null when the arguments could not be copied. */
  readonly args: string | null;
  /** JSON text: the host's values that the tool's rules read. */
  readonly context: string | null;
  /** `args` has masks in it, so a hold of this call cannot be resumed from it. */
  readonly hasSecrets: boolean;
  /** An argument that has a copy of a secret, whose mask hides something from whoever reads `args`. */
  readonly secretCopyAt: string | undefined;
  /** Absent when no rule matched the call. Present on a denied call where it can be, so that a replay still wins. */
  readonly keys: CallKeys | undefined;
  /** The stateless stages' denial. Only a replay overrides it. */
  readonly denial: Finding | undefined;
  /** The stateless stages' reasons to hold. */
  readonly holds: readonly Finding[];
  /** Who must approve if it is held. */
  readonly approval: readonly ApprovalNeed[];
  /** The framework's id of a call that will pause if it is held. */
  readonly toolCallId: string | undefined;
  readonly money: Amount | undefined;
  readonly budgets: readonly BudgetDraw[];
  /** The turns that it must wait for, each as it stood before its lookup was read. It takes those that are its own. */
  readonly turns: ReadonlyMap<string, Pick<TurnState, "lastEnded"> & { at: PolicyPath; isOwn: boolean }>;
  /** Set when the host has no request ids: this principal's calls within this time count as one request. */
  readonly repeatWindowMs: number | undefined;
  /** The hold being resumed. The call runs only if it uses up that hold's approval, or is a replay. */
  readonly resumes: string | undefined;
  /** Added to the conversation whatever the decision. */
  readonly conversation: ConversationNote | undefined;
  /** Another process runs the tool, and renews and settles by token. Otherwise this ledger renews the lease. */
  readonly remote: boolean;
}

/** Names one admitted call and proves the right to renew and settle it. The token settles once. */
export interface Lease {
  callId: string;
  token: string;
}

/** The ledger's answer, durable by the time it is given. */
export type Admission =
  | { status: "admitted"; decision: Decision; lease: Lease; idempotencyKey: string; leaseMs: number }
  /** `result` is JSON text; absent when the tool returned nothing or the result was not kept. `callId` is the first call's. */
  | { status: "replayed"; decision: Decision; callId: string; result: string | undefined }
  /** `holdIsNew` is false when the call met a hold that was already waiting. */
  | { status: "refused"; decision: Decision; holdIsNew: boolean };

/** A call that must be put to the ledger again. It leaves no log record. */
export interface Deferred {
  status: "deferred";
  deferral: Deferral;
}

/** How an admitted call ended. */
export interface Settlement {
  lease: Lease;
  outcome: "done" | "no_effect" | "unknown";
  /** JSON text, encrypted if the call had secrets. */
  result: string | undefined;
  conversation: ConversationNote | undefined;
  sources?: readonly StoredSource[];
  /** With `no_effect`: the provider has stored nothing under the key, not even a refusal. */
  keyIsUnused?: boolean;
  /** With `no_effect`: the error may hide a try that worked, so the next try gets the same key. */
  repeatsKey?: boolean;
}

/** What a process that did not admit a call needs in order to settle it. */
export interface LeasedCall extends CaseOfCall {
  tenant: string;
  principal: string;
  requestId: string | undefined;
  conversationId: string | undefined;
  args: string | undefined;
  hasSecrets: boolean;
  conversationKey: string | undefined;
}
