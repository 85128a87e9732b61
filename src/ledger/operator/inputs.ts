// What each of an operator's lists and orders takes. A misspelled key would widen a list or change what an order covers,
// and a misspelled value would find nothing, so both are refused.
import type { Approval, Rejection } from "../../approval/answer.js";
import type { Grants } from "../../approval/grant.js";
import { CODE_STAGES, STAGES } from "../../decision/decision.js";
import {
  type Adjustment,
  type BudgetFilter,
  type CallQuery,
  type Calls,
  type FreezeOrder,
  type HoldQuery,
  type Holds,
  LedgerError,
  type Log,
  type LogFilter,
  type LogQuery,
  type NamedConversation,
  type QueueQuery,
  RECORD_KINDS,
  type TenantLimit,
} from "../contract.js";
import { label } from "../storage/text.js";

/** Throws a `LedgerError` if a value does not suit its key. */
type Test = (value: unknown, key: string) => void;
type Tests<Input> = Record<keyof NonNullable<Input>, Test>;

const invalid = (message: string): LedgerError => new LedgerError("invalid", message);

/** For a value that is checked where it is used, or that can be anything. */
const any: Test = () => {};

function must(be: string, suits: (value: unknown) => boolean): Test {
  return (value, key) => {
    if (!suits(value)) throw invalid(`${key} must be ${be}.`);
  };
}

const oneOf = (...choices: unknown[]): Test => must(`one of ${choices.join(", ")}`, (value) => choices.includes(value));
const flag = oneOf(true, false);
const text = must("text", (value) => typeof value === "string");
const name = must("text", (value) => typeof value === "string" || Number.isSafeInteger(value));
const time = must("a number of milliseconds since the epoch", Number.isFinite);
const order = oneOf("newest", "oldest");
const code = oneOf("allowed", "replayed", ...Object.keys(CODE_STAGES));
const holdStatus = oneOf("pending", "approved", "rejected", "used", "expired");

const limited: Tests<TenantLimit> = { tenants: must("a list of names", Array.isArray) };
const listed = { ...limited, tenant: name, limit: any };
const queued: Tests<QueueQuery> = { ...listed, principal: name, tool: text, text, order, offset: any };
const logged: Tests<LogFilter> = {
  ...limited,
  tenant: name,
  principal: name,
  tool: text,
  requestId: name,
  conversationId: name,
  holdId: text,
  record: any,
  kind: oneOf(...RECORD_KINDS),
  outcome: oneOf("allow", "replay", "hold", "deny"),
  observed: flag,
  stage: oneOf(...STAGES),
  code,
  text,
  since: time,
  until: time,
};

/** Makes a check from a test for each key, so that the compiler misses none. */
function check<Input>(tests: Tests<Input>): (given: Input) => void {
  return (given) => {
    if (given === undefined) return;
    const keys = Object.keys(tests).join(", ");
    if (typeof given !== "object" || given === null) throw invalid(`Give an object. Its keys can be ${keys}.`);
    for (const [key, value] of Object.entries(given)) {
      if (!Object.hasOwn(tests, key)) throw invalid(`Unknown key "${label(key)}". Use ${keys}.`);
      if (value !== undefined) tests[key as keyof typeof tests](value, key);
    }
  };
}

/** Each throws a `LedgerError` with the code `invalid`, which says what to write. */
export const CHECK = {
  holdList: check<Parameters<Holds["list"]>[0]>({
    ...listed,
    status: holdStatus,
    principal: name,
    conversationId: name,
  }),
  holdSearch: check<HoldQuery>({ ...queued, status: holdStatus, conversationId: name, code }),
  answer: check<Approval & Rejection>({ by: any, expect: holdStatus, remember: flag, note: any }),
  link: check<Parameters<Holds["link"]>[1]>({ by: any, expiresInMs: any, baseUrl: text }),
  grantList: check<Parameters<Grants["list"]>[0]>({ ...listed, principal: name }),
  revoke: check<Parameters<Grants["revoke"]>[1]>({ by: any }),
  callList: check<Parameters<Calls["list"]>[0]>({
    ...listed,
    status: oneOf("running", "done", "no_effect", "unknown"),
  }),
  callSearch: check<CallQuery>({ ...queued, status: any }),
  resolve: check<Parameters<Calls["resolve"]>[1]>({ by: any, outcome: any }),
  budgetList: check<BudgetFilter>({ ...listed, name: text, per: name, text, inUse: flag }),
  adjust: check<Adjustment>({ by: any, amount: any, tenant: any, per: any, reason: any }),
  freeze: check<FreezeOrder>({ by: any, tenant: any, tool: any, reason: any }),
  freezeList: check<TenantLimit>(limited),
  logSearch: check<LogQuery>({ ...logged, limit: any, cursor: any, order, partial: flag }),
  logStream: check<LogFilter>(logged),
  counts: check<Parameters<Log["counts"]>[0]>({ ...limited, since: any, until: any, bucketMs: any }),
  verify: check<Parameters<Log["verify"]>[0]>({ head: text, onProgress: any }),
  prune: check<Parameters<Log["prune"]>[0]>({
    payloadsMs: any,
    conversationsMs: any,
    recordsMs: any,
    windows: any,
    stated: any,
  }),
  conversation: check<NamedConversation>({ tenant: any, principal: any, name: any }),
};
