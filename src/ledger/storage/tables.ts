import type { ApprovalNeed, HoldAnswer, Operator } from "../../approval/answer.js";
import type { Code, Decision, Stage } from "../../decision/decision.js";
import type { KeyedOffer } from "../../decision/offer.js";
import type { Quantities } from "../../money/amount.js";
import type { CalendarWindow } from "../../money/window.js";
import type { Effect } from "../../policy/model.js";
import type { CallRecord, Hold, LogRecord, Notice } from "../contract.js";
import type { Identity } from "../keys.js";
import { added, type Column, changing, int, json, key, optional, type RowOf, Table, text } from "./columns.js";

/** Whole numbers by unit. They are stored as decimal text, since a total over the ledger's life can pass 2^53. */
export type Totals = Map<string, bigint>;

/** A column of totals. */
export const totals = (): Column<Totals> => ({
  type: "text",
  decode: (stored) => new Map(Object.entries<string>(JSON.parse(stored)).map(([unit, sum]) => [unit, BigInt(sum)])),
  encode(sums) {
    const stored: Record<string, string> = {};
    for (const [unit, sum] of sums) if (sum !== 0n) stored[unit] = String(sum);
    return JSON.stringify(stored);
  },
});

/** What a call takes from one account. */
export type Draw = [account: string, unit: string, amount: number];

/** What tells a repeat of a call from a rewording of it. */
export interface Marks {
  spelling: string;
  exact: string;
  /** Null for a call that schema 1 stored. */
  identity: Identity | null;
  /** How many idempotency keys its request had used for the effect before. */
  generation: number;
  /** The effects of a batch's items. */
  items?: string[];
  /** For a call without money whose identity counts text: its effect if that did not. */
  untexted?: string;
  turns?: string[];
  /** Which case of its tool it met, where there are several. */
  case?: number;
  /** On a claim that is `waiting`: the call of another request that it waits for. */
  awaits?: string;
}

/** A reason to hold. An approval of a repeat covers the one earlier call that the approver was shown. */
export interface Reason {
  decision: Decision;
  earlierCall?: string;
}

/** True for a call that was reconciled, and is done if its retry is. One that was `refused` stays a failure. */
export type KeptKey = boolean | "refused";

/** The tries under one idempotency key. */
export interface Retry {
  firstCall: string;
  keyedAt: number;
  tries: number;
  keepsKey?: KeptKey;
  /** The requests that have tried under a key while it was kept. */
  triedIn?: string[];
}

/** Where a call came from, beyond its subject. */
export interface Origin {
  conversationId: string | null;
  agents: readonly string[] | null;
}

const WHOSE = {
  tenant: text(),
  principal: text(),
  request_id: optional(text()),
  tool: text(),
  currency: optional(text()),
  minor: optional(int()),
};
const SUBJECT = { observed: int(), ...WHOSE };

/** Whose call a row is about, and its money. */
export type Subject = RowOf<typeof SUBJECT>;

const CALL = {
  /** Its start is the time of admission. */
  id: key(),
  ...SUBJECT,
  effect: text<Effect>(),
  naming: key(),
  effect_key: key(),
  marks: json<Marks>(),
  idempotency_key: text(),
  /** The log record that has its arguments. */
  record: optional(int()),
};

/**
 * Calls that are running or unknown. One that a person or a retry has finished stays until its own process reports,
 * since that report may overrule them.
 */
export const LIVE = new Table("live", {
  ...CALL,
  status: changing(text<CallRecord["status"]>()),
  scope: key(),
  /** Set for a `once` call, which others of its principal and tool must find. */
  action: optional(key()),
  token_digest: changing(optional(text())),
  /** For a call that was settled as unknown, when that was. */
  lease_until: changing(int()),
  lease_ms: int(),
  draws: changing(json<{ state: "reserved" | "spent" | "freed"; list: Draw[] }>()),
  /**
   * Set once its idempotency key has had several tries, which share a reservation. A call that `keepsKey` seems to
   * have had no effect, and stays so that its retry gets its key.
   */
  retry: changing(optional(json<Retry>())),
  origin: optional(json<Origin & { conversationKey: string | null; hasSecrets: number; selfApproval?: true }>()),
});

/** Finished calls, and notes of the requests that wait for an unknown one: see `rules/waiting.ts`. */
export const CLAIMS = new Table("claims", {
  ...CALL,
  status: changing(text<"done" | "no_effect" | "waiting">()),
  /** Set while a later call could repeat this one. */
  scope: changing(optional(key())),
  settled_at: changing(int()),
  resolved_by: changing(optional(text())),
  /** The log record that has its result. */
  result: changing(optional(int())),
});

/** A link by which one person can answer a hold once. */
export interface StoredLink {
  digest: string;
  by: Operator;
  expiresAt: number;
  used: boolean;
}

/** Holds. One that is stored as pending or approved has expired once `expires_at` has passed. */
export const HOLDS = new Table("holds", {
  id: key(),
  ...WHOSE,
  status: changing(text<Hold["status"]>()),
  /** The effect, while the hold bears on its calls. */
  subject: changing(optional(key())),
  /** The principal, while the hold is pending. */
  pending_owner: changing(optional(key())),
  /** The unknown call that caused the hold, while the hold is pending or approved. */
  awaited_call: changing(optional(key())),
  earlier_call: optional(key()),
  used_by: changing(optional(text())),
  /** The requests that have met the hold. */
  scopes: changing(json<string[]>()),
  args_digest: text(),
  /** What an approval covers. */
  reasons: json<Reason[]>(),
  has_secrets: int(),
  self_approval: int(),
  approval_valid_ms: int(),
  created_at: int(),
  expires_at: changing(int()),
  answered_by: changing(optional(text())),
  answered_at: changing(optional(int())),
  /** The log record that has its arguments. */
  record: added(optional(int())),
  conversation_id: added(optional(text())),
  agents: added(optional(json<readonly string[]>())),
  /** The effect, for good. */
  effect_key: added(optional(key())),
  /** A digest of its arguments but for their free text. */
  gist: added(optional(text())),
  approval: added(optional(json<readonly ApprovalNeed[]>())),
  answers: added(changing(optional(json<HoldAnswer[]>()))),
  /** The log record that has its rejection's note. */
  note: added(changing(optional(int()))),
  tool_calls: added(changing(optional(json<string[]>()))),
  links: added(changing(optional(json<StoredLink[]>()))),
  /** What its approvers may choose to remember. It is a payload. */
  offers: added(optional(json<KeyedOffer[]>())),
});

/** Remembered approvals that have not been revoked. */
export const GRANTS = new Table("grants", {
  id: key(),
  tenant: text(),
  principal: text(),
  tool: text(),
  grant_key: text(),
  covers: text<KeyedOffer["by"]>(),
  value: text(),
  path: optional(text()),
  conversation_id: optional(text()),
  hold_id: key(),
  approved_by: json<string[]>(),
  created_at: int(),
  expires_at: int(),
});

/** One budget for one tenant and `per` value. Its times are on its own clock: see `rules/account-clock.ts`. */
export const ACCOUNTS = new Table("accounts", {
  id: key(),
  observed: int(),
  tenant: text(),
  name: text(),
  per: text(),
  /** The furthest that its window reaches back. */
  window_ms: changing(int()),
  limits: changing(json<Quantities>()),
  reserved: changing(totals()),
  /** Everything ever spent. */
  spent: changing(totals()),
  spent_at: changing(int()),
  skew_ms: added(changing(int()), "0"),
  set_back_at: added(changing(optional(int()))),
  next_skew_ms: added(changing(int()), "0"),
  calendar: added(changing(optional(json<CalendarWindow>()))),
  /** For each unit, the stretch of `spent` that an operator has given back. */
  reversed: added(changing(optional(json<Record<string, string[]>>()))),
});

/** The writes that one lookup bounds, for one key: see `rules/turn.ts`. */
export const TURNS = new Table("turns", {
  id: key(),
  tenant: text(),
  /** Those that are running or unknown. */
  calls: changing(json<string[]>()),
  last_ended: changing(text()),
  touched_at: changing(int()),
});

/** An account's `spent` as it stood at a time. A window's spending is the difference of two such totals. */
export const SPENDING = new Table(
  "spending",
  { account: key(), at: int(), spent: changing(totals()) },
  { key: ["account", "at"], replaces: true },
);

/** Conversations. Each outlives its entries, so that expiry never allows more. */
export const CONVERSATIONS = new Table("conversations", {
  id: key(),
  tenant: text(),
  last_seq: changing(int()),
  bytes: changing(int()),
  incomplete: changing(int()),
  untrusted: changing(int()),
  touched_at: changing(int()),
});

/** What conversations have seen. */
export const ENTRIES = new Table("entries", { id: key(), conversation: key(), seq: int(), entry: text() });

/** Digests of what conversations have read: see `sources.ts`. */
export const SOURCES = new Table(
  "sources",
  { id: key(), tenant: text(), at: changing(int()), size: changing(int()), body: changing(optional(text())) },
  { replaces: true },
);

/** What webhooks have yet to be told. One with no `due_at` is done with. */
export const NOTICES = new Table("notices", {
  id: key(),
  mailbox: key(),
  type: text<Notice["type"]>(),
  about: key(),
  at: int(),
  due_at: changing(optional(int())),
  tries: changing(int()),
});

/** The end of each hash chain. */
export const HEADS = new Table("heads", { id: key(), seq: changing(int()), hash: changing(text()) });

/** The log. `salt`, `args`, `result` and `context` are the payload, which can be erased. */
export const LOG = new Table(
  "log",
  {
    chain: text(),
    seq: int(),
    at: int(),
    kind: text<LogRecord["kind"]>(),
    ...SUBJECT,
    conversation_id: optional(text()),
    outcome: optional(text<Decision["outcome"] | NonNullable<LogRecord["outcome"]>>()),
    stage: optional(text<Stage>()),
    code: optional(text<Code>()),
    path: optional(text()),
    message: optional(text()),
    call_id: optional(text()),
    hold_id: optional(text()),
    operator: optional(text()),
    policy_digest: optional(text()),
    payload_digest: optional(text()),
    /** Says which columns the hash covers. */
    version: added(int(), "1"),
    /** JSON text of `RecordDetails`. It is hashed as text, so a new field in it needs no new version. */
    details: added(optional(text())),
    hash: text(),
    salt: optional(text()),
    args: optional(text()),
    result: optional(text()),
    context: added(optional(text())),
  },
  { key: ["seq"] },
);

/** Facts about the ledger itself. */
export const META = new Table("meta", { id: key(), value: changing(text()) }, { replaces: true });

type RowIn<Of> = Of extends Table<infer Row> ? Row : never;
export type LiveRow = RowIn<typeof LIVE>;
export type ClaimRow = RowIn<typeof CLAIMS>;
export type GrantRow = RowIn<typeof GRANTS>;
export type HoldRow = RowIn<typeof HOLDS>;
export type AccountRow = RowIn<typeof ACCOUNTS>;
export type ConversationRow = RowIn<typeof CONVERSATIONS>;
export type NoticeRow = RowIn<typeof NOTICES>;
export type HeadRow = RowIn<typeof HEADS>;
export type LogRow = RowIn<typeof LOG>;
