import type { Answer } from "../../approval/answer.js";
import type { TenantLimit } from "./queries.js";

/** A stop on writes. A null `tenant` or `tool` covers them all. */
export interface Freeze {
  tenant: string | null;
  tool: string | null;
  by: string;
  at: number;
  reason: string | null;
}

/** Names a freeze, and who orders or lifts it. */
export interface FreezeOrder extends Pick<Answer, "by"> {
  tenant?: string;
  tool?: string;
  reason?: string;
}

/** The operator's stop on writes, which holds in every process on the ledger. */
export interface Freezes {
  /** Denies writes from the next call: those of one tool, of one tenant, or all. */
  freeze(order: FreezeOrder): Promise<Freeze>;
  /** Lifts the freeze with this tool and tenant, and gives it. */
  unfreeze(order: FreezeOrder): Promise<Freeze>;
  /** Those in force, oldest first. With `tenants`, those that cover any of them. */
  freezes(filter?: TenantLimit): Promise<Freeze[]>;
}
