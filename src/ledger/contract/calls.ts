import type { Answer, HoldStatus } from "../../approval/answer.js";
import type { Amount } from "../../money/amount.js";
import type { Effect } from "../../policy/model.js";
import type { QueueQuery, TenantLimit } from "./queries.js";

/** An admitted call with a side effect. A running call whose lease ran out reads as `unknown`. */
export interface CallRecord {
  id: string;
  status: "running" | "done" | "no_effect" | "unknown";
  effect: Effect;
  tenant: string;
  principal: string;
  requestId: string | null;
  tool: string;
  args: string | null;
  money: Amount | null;
  idempotencyKey: string;
  admittedAt: number;
  settledAt: number | null;
  resolvedBy: string | null;
}

/** A call, with what a person needs to resolve it. */
export interface CallStory extends CallRecord {
  conversationId: string | null;
  /** Why and since when its outcome is unknown: the tool `failed`, or its host went `silent`. */
  doubt: { cause: "failed" | "silent"; at: number } | null;
  /** Later tries under the same idempotency key that are open or that a person approved, oldest first. */
  retries: { id: string; status: CallRecord["status"]; at: number }[];
  /** The holds that name it as their earlier call, oldest first. */
  holds: { id: string; status: HoldStatus }[];
}

export interface CallQuery extends QueueQuery {
  /** `resolved` calls are those whose outcome an operator gave. */
  status: "unknown" | "running" | "resolved";
}

/** The operator's view of calls. */
export interface Calls {
  /** Newest first. */
  list(
    filter?: TenantLimit & { status?: CallRecord["status"]; tenant?: string; limit?: number },
  ): Promise<CallRecord[]>;
  /** One page of the calls that match, and how many do. */
  search(query: CallQuery): Promise<{ calls: CallStory[]; total: number }>;
  get(id: string): Promise<CallStory | undefined>;
  /** Says what became of a call whose outcome is unknown, or that has run for longer than a lease. */
  resolve(id: string, answer: { by: Answer["by"]; outcome: "done" | "no_effect" }): Promise<CallRecord>;
}
