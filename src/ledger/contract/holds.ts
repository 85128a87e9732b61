import type {
  Answer,
  Approval,
  ApprovalNeed,
  HoldAnswer,
  HoldStatus,
  Operator,
  Rejection,
} from "../../approval/answer.js";
import type { Evidence } from "../../approval/evidence.js";
import type { Code, Decision } from "../../decision/decision.js";
import type { Offer } from "../../decision/offer.js";
import type { Amount } from "../../money/amount.js";
import type { CallRecord } from "./calls.js";
import type { QueueQuery, TenantLimit } from "./queries.js";

/** A call that waits, or waited, for a person. Times are milliseconds since the epoch, on the ledger's clock. */
export interface Hold {
  id: string;
  status: HoldStatus;
  tenant: string;
  principal: string;
  requestId: string | null;
  conversationId: string | null;
  /** The sub-agents that the request was delegated to, outermost first. */
  agents: readonly string[] | null;
  tool: string;
  /** The exact arguments as JSON text, secrets masked; null once erased. */
  args: string | null;
  hasSecrets: boolean;
  money: Amount | null;
  reasons: Decision[];
  /** The earlier call that this one repeats, or whose outcome is unknown. */
  earlierCall: { id: string; status: CallRecord["status"]; args: string | null; at: number } | null;
  selfApproval: boolean;
  createdAt: number;
  expiresAt: number;
  /** The answer that decided it: the rejection, or the last approval that it needed. */
  answeredBy: string | null;
  answeredAt: number | null;
  /** Who must approve, every answer so far, and who must still. */
  approval: ApprovalNeed[];
  answers: HoldAnswer[];
  stillNeeded: ApprovalNeed[];
  /** The words that came with its rejection. */
  note: string | null;
  /** The framework's ids of the tool calls that paused for it. */
  toolCallIds: string[];
  /** What an approval with `remember` would also allow. */
  offers: Offer[];
  /** Null once erased. */
  evidence: Evidence | null;
}

export interface HoldQuery extends QueueQuery {
  status?: HoldStatus;
  conversationId?: string;
  /** One of the reasons for the hold. */
  code?: Code;
}

/** The operator's view of holds. A refused answer rejects with a `LedgerError`. */
export interface Holds {
  /** Newest first. */
  list(
    filter?: TenantLimit & {
      status?: HoldStatus;
      tenant?: string;
      principal?: string;
      conversationId?: string;
      limit?: number;
    },
  ): Promise<Hold[]>;
  /** One page of the holds that match, and how many do. */
  search(query?: HoldQuery): Promise<{ holds: Hold[]; total: number }>;
  get(id: string): Promise<Hold | undefined>;
  /** The hold stays pending until it has every approval that it needs. */
  approve(id: string, answer: Approval): Promise<Hold>;
  reject(id: string, answer: Rejection): Promise<Hold>;
  /** A URL at which this person can read and answer this hold once. Whoever has it can, so send it privately. */
  link(id: string, options: { by: Answer["by"]; expiresInMs?: number; baseUrl?: string }): Promise<string>;
}

/** What the service does with links. A token that is unknown or has expired rejects with the code `bad_token`. */
export interface Links {
  make: Holds["link"];
  /** Notes where the console is reached, for the links that any process makes. */
  publish(url: string): Promise<void>;
  open(token: string): Promise<{ hold: Hold; operator: Operator; expiresAt: number; used: boolean }>;
  answer(token: string, answer: HoldAnswer["answer"], note?: string, remember?: boolean): Promise<Hold>;
}

/** A hold that has had all its approvals, or a rejection. */
export interface AnsweredHold extends Pick<Hold, "tool" | "tenant" | "principal" | "requestId" | "conversationId"> {
  holdId: string;
  status: HoldAnswer["answer"];
  by: string;
}

/** Small reads, for polling. */
export interface HoldChanges {
  now(): Promise<number>;
  answeredSince(time: number): Promise<AnsweredHold[]>;
  statuses(ids: readonly string[]): Promise<Map<string, HoldStatus>>;
}
