// What the rest of the product knows of the ledger. Each job has its part in `contract/`.
import type { Grants } from "../approval/grant.js";
import type { Finding } from "../decision/decision.js";
import type { Policy, Retention } from "../policy/model.js";
import type {
  Admission,
  ConversationNote,
  ConversationPage,
  Deferred,
  EvidenceSource,
  GatedCall,
  Lease,
  LeasedCall,
  Patience,
  ProviderReport,
  Settlement,
  TurnState,
} from "./call.js";
import type { Budgets } from "./contract/budgets.js";
import type { CallRecord, Calls } from "./contract/calls.js";
import type { Freezes } from "./contract/freezes.js";
import type { HoldChanges, Holds, Links } from "./contract/holds.js";
import type { Log } from "./contract/log.js";
import type { Mailbox } from "./contract/notices.js";
import type { Namespace } from "./keys.js";
import type { SecretKey } from "./secret-key.js";
import type { Sources } from "./sources.js";
import type { Summaries } from "./summaries/summaries.js";

export type * from "./contract/budgets.js";
export type * from "./contract/calls.js";
export * from "./contract/errors.js";
export type * from "./contract/freezes.js";
export type * from "./contract/holds.js";
export * from "./contract/log.js";
export type * from "./contract/notices.js";
export type * from "./contract/queries.js";

/** A principal's conversation, for a host that has only a fixed name for it, as the MCP proxy does. */
export interface NamedConversation {
  tenant?: string;
  principal: string;
  name: string;
}

/** Lets a person start such a conversation afresh, for every process on the ledger. */
export interface FreshStarts {
  /** The conversation id to use now. It is the name until the first fresh start. */
  currentId(conversation: NamedConversation): Promise<string>;
  /** Gives the conversation a new id, and so an empty history. */
  start(conversation: NamedConversation): Promise<string>;
}

/** An open ledger. Every method rejects with a `LedgerError` when the store cannot answer in time. */
export interface Ledger extends Freezes {
  readonly namespace: Namespace;
  /** The key for secrets, which is made on first use. Throws a `LedgerError` when there can be none. */
  secretKey(): SecretKey;
  /** The same, or undefined for a PostgreSQL ledger that was given none. */
  secretKeyIfAny(): SecretKey | undefined;
  /** Without `patience`, a call is never deferred. */
  admit(call: GatedCall, evidence?: EvidenceSource, patience?: Patience): Promise<Admission | Deferred>;
  /** What `admit` would decide, with nothing written. */
  preview(call: GatedCall): Promise<Finding>;
  turn(id: string): Promise<TurnState>;
  /** Gives the outcome, if the report is believed. */
  reconcile(report: ProviderReport): Promise<ProviderReport["answer"]>;
  /** Rejects with the code `bad_token` when the lease is not this call's, or was settled already. */
  settle(settlement: Settlement): Promise<void>;
  renew(lease: Lease): Promise<void>;
  /** For a call admitted as `remote`. */
  leased(lease: Lease): Promise<LeasedCall>;
  /** Entries after `cursor`; 0 reads from the start. */
  conversation(tenant: string, key: string, cursor: number): Promise<ConversationPage>;
  /** Adds to a conversation, with no call and no log record. */
  extendConversation(tenant: string, note: ConversationNote): Promise<void>;
  /** From now on the ledger prunes itself to this retention, a little at a time. */
  retain(retention: Retention): void;
  /** Resolves when the store can take a write. */
  ping(): Promise<void>;
  /** The ledger's own files, which no path rule reaches. */
  readonly files: readonly string[];
  readonly holds: Holds;
  readonly grants: Grants;
  /** The keys of remembered approvals that a principal has now, with all that are `sought` among them. */
  grantKeys(
    whose: { tenant: string; principal: string; conversationId: string | undefined },
    sought: readonly string[],
  ): Promise<Set<string>>;
  readonly holdChanges: HoldChanges;
  readonly links: Links;
  readonly sources: Sources;
  mailbox(name: string): Promise<Mailbox>;
  /** `selfApproval` is the setting now in force. A call also keeps the one under which it was admitted. */
  readonly calls: Calls & {
    resolve(...answer: [...Parameters<Calls["resolve"]>, selfApproval?: boolean]): Promise<CallRecord>;
  };
  /** Budgets under the policy in force, if there is one. */
  budgets(inForce?: () => Policy | undefined): Budgets;
  readonly log: Log;
  readonly summaries: Pick<Summaries, "keep" | "catchUp">;
  readonly freshStarts: FreshStarts;
  /** Finishes queued writes, then releases the store. */
  close(): Promise<void>;
}

/** How `openLedger` opens a SQLite path, a `postgres://` URL or `":memory:"`. */
export interface LedgerOptions {
  /** False for operator commands, which never create a ledger. */
  create: boolean;
  /** Keep effects, budgets and conversations apart from the real ones, and make no holds. */
  observeOnly?: boolean;
  /** Milliseconds since the epoch. By default the store's own clock. */
  clock?: () => number;
  /** How long a call may go without a sign of life before its outcome is unknown. */
  leaseMs?: number;
  /** How long a call waits for the store before it is denied. */
  timeoutMs?: number;
}
