import type { Operator } from "../../approval/answer.js";

/** Keeps a read to the tenants that an operator acts for. */
export type TenantLimit = Pick<Operator, "tenants">;

/** Narrows a queue and picks a page of it. Every filter that is set must match. */
export interface QueueQuery {
  tenant?: string;
  tenants?: readonly string[];
  principal?: string;
  tool?: string;
  /** Words, each of which must be in the names, ids, amount or arguments, or in a hold's evidence. */
  text?: string;
  /** By default, newest first. */
  order?: "newest" | "oldest";
  offset?: number;
  limit?: number;
}
