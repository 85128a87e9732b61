import type { Code, Decision, Stage } from "../../decision/decision.js";
import type { Amount } from "../../money/amount.js";
import type { Retention } from "../../policy/model.js";
import type { Settlement } from "../call.js";
import type { TenantLimit } from "./queries.js";

/** The part of a policy that decided a call. */
export interface DecidingRule {
  /** Its keys from the top of the policy, such as `tools.pay.money.max`. */
  path: string;
  /** Null for a policy that was given as an object. */
  file: string | null;
  line: number | null;
  /** The budget's name, when one decided. */
  budget: string | null;
  /** The ceiling, threshold or limit that the call passed, such as `500.00 USD`. */
  limit: string | null;
}

/** What a log record can be about. */
export const RECORD_KINDS = [
  "decision",
  "settled",
  "approved",
  "rejected",
  "resolved",
  "reconciled",
  "adjusted",
  "frozen",
  "unfrozen",
  "granted",
  "revoked",
  "pruned",
] as const;

/** One entry of the hash-chained log. */
export interface LogRecord {
  /** Records are chained in order of `seq` within one chain. */
  chain: string;
  seq: number;
  hash: string;
  at: number;
  kind: (typeof RECORD_KINDS)[number];
  /** Written under `unsafeObserveOnly`: the tool ran whatever the decision says. */
  observed: boolean;
  tenant: string;
  principal: string;
  requestId: string | null;
  conversationId: string | null;
  /** The sub-agents that the request was delegated to, outermost first. */
  agents: readonly string[] | null;
  tool: string;
  decision: Decision | null;
  rule: DecidingRule | null;
  /** How the call ended, for `settled`, `resolved` and `reconciled`. */
  outcome: Settlement["outcome"] | null;
  money: Amount | null;
  callId: string | null;
  holdId: string | null;
  /** The operator who acted, or the lookup that answered. */
  by: string | null;
  policyDigest: string | null;
  /** JSON text, secrets masked; null once erased. */
  args: string | null;
  /** The call did not run and its arguments were long, so `args` has only their start. */
  argsCut: boolean;
  result: string | null;
  /** JSON text: the values of `principal` and `facts` that the tool's rules read, by reference. Erased with `args`. */
  context: string | null;
}

/** Narrows a search of the log. Every field that is set must match. */
export interface LogFilter extends TenantLimit {
  tenant?: string;
  principal?: string;
  tool?: string;
  requestId?: string;
  conversationId?: string;
  holdId?: string;
  record?: Pick<LogRecord, "chain" | "seq">;
  kind?: LogRecord["kind"];
  outcome?: DecisionCount["outcome"];
  observed?: boolean;
  stage?: Stage;
  code?: Code;
  /** Words, each of which must be in the record's names, ids, decision, amount, arguments, context or result. */
  text?: string;
  since?: number;
  until?: number;
}

/** One page of a search of the log. Pass `next` back as `cursor` for the following page. */
export interface LogQuery extends LogFilter {
  limit?: number;
  cursor?: string;
  order?: "newest" | "oldest";
  /** Answer soon with what has been found so far, which may be nothing. `next` says where to go on. */
  partial?: boolean;
}

/** How many decisions of one kind fall in the bucket that starts `at`. A replay is not counted as allowed. */
export interface DecisionCount {
  at: number;
  outcome: Decision["outcome"] | "replay";
  stage: Stage | null;
  /** Set for those that were only observed. */
  observed?: true;
  count: number;
}

/** What `verify` found. `head` is the text to save for a later run. */
export interface Verification {
  intact: boolean;
  records: number;
  /** How many older records pruning has removed. */
  pruned: number;
  /** Pruning has removed a record that the saved head names, so that part of the head proves nothing. */
  headPruned: boolean;
  head: string;
  faults: { chain: string; seq: number; message: string }[];
}

/** The operator's view of the log. */
export interface Log {
  /** Newest first, unless the query says otherwise. */
  search(query?: LogQuery): Promise<{ records: LogRecord[]; next?: string }>;
  /** Oldest first, in bounded memory. */
  stream(filter?: LogFilter): AsyncIterable<LogRecord>;
  /** Decisions counted by time, outcome and stage. */
  counts(range: {
    since: number;
    until?: number;
    bucketMs: number;
    tenants?: readonly string[];
  }): Promise<DecisionCount[]>;
  /** The time on the clock by which records are dated. */
  now(): Promise<number>;
  /** One line that changes with every record. Cheap enough to poll. */
  head(): Promise<string>;
  verify(options?: { head?: string; onProgress?: (checked: number, total: number) => void }): Promise<Verification>;
  /** Erases and removes what is older than the given retention. */
  prune(retention: Partial<Retention>): Promise<{ payloads: number; conversations: number; records: number }>;
}
