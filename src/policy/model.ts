import type { RE2JS } from "re2js";
import type { MoneyUnit, Quantities } from "../money/amount.js";
import type { Window } from "../money/window.js";
import type { Grammar } from "../shell/grammar.js";
import type { HostPattern } from "../values/host.js";
import type { TypeName } from "../values/types.js";
import type { PolicyDocument } from "./schema.js";

/** Where something is written in the policy document, as keys and indexes from its root. */
export type PolicyPath = readonly (string | number)[];

/** A place in a file. A policy given as an object has no lines. */
export interface Location {
  file: string;
  line?: number;
  column?: number;
}

/** One thing wrong, or doubtful, in a file that an operator wrote. */
export interface Problem extends Location {
  message: string;
  suggestion?: string;
  /** The lines around the place, with a marker. */
  frame?: string;
}

/** Where a rule gets values from. `path` follows the root; for a lookup it starts with the lookup's name. */
export type Reference = { text: string; at: PolicyPath } & (
  | { root: "sets"; values: ReadonlySet<string> }
  | { root: "args" | "principal" | "facts" | "lookups"; path: readonly string[] }
  /** A field of each item of a batch. */
  | { root: "each"; path: readonly string[] }
  /** The agent that makes the call, and each that it was delegated through. */
  | { root: "agent" }
  | { root: "user_message" }
  | { root: "results"; tool: string; path: readonly string[] }
);

/** One entry of `in` or `not_in`. */
export interface Source {
  reference: Reference;
  /** Look for the value inside the text that the reference names. Always so for `user_message`. */
  mentioned: boolean;
  unsafeTrust: boolean;
  /** Only the records that pass all of these count. */
  where?: readonly AuthorTest[];
}

/** What an approver may choose to allow beyond a held call. */
export interface Remember {
  by: "value" | "host" | "folder";
  inConversation: boolean;
  forMs: number;
}

/** A rule on a field of a record, such as its sender. */
export interface AuthorTest {
  path: readonly string[];
  rule: ValueRule;
}

/** An id passes when its record's name is in one of the texts: whole, or `words` words of it in a row. */
export interface NamedIn {
  texts: readonly Source[];
  records: readonly Source[];
  id: readonly string[];
  name: readonly string[];
  words?: number;
}

/** A limit: a literal as written, or a reference. */
export type Bound = { literal: string } | { reference: Reference };

export type { HostPattern };

/** What one value may be. Named rules are already filled in. Every constraint that is present must pass. */
export interface ValueRule {
  at: PolicyPath;
  type: TypeName;
  optional: boolean;
  secret: boolean;
  ignoreCase: boolean;
  /** `otherwise: hold`. It covers the rules nested in this one too. */
  holds: boolean;
  /** Literals as text, as they were written. */
  oneOf?: ReadonlySet<string>;
  in?: readonly Source[];
  notIn?: readonly Source[];
  /** Results whose pages vouch for their links to their own site. */
  linkedFrom?: readonly Source[];
  namedIn?: NamedIn;
  remember?: Remember;
  /** The user must have used every word of one of these phrases. */
  askedFor?: { source: Source; phrases: readonly string[] };
  anyOf?: readonly ValueRule[];
  pattern?: RE2JS;
  min?: Bound;
  max?: Bound;
  minLength?: Bound;
  maxLength?: Bound;
  minItems?: Bound;
  maxItems?: Bound;
  domains?: readonly HostPattern[];
  hosts?: readonly HostPattern[];
  schemes?: readonly string[];
  /** The absolute folders or the URLs that `under` lists. Present, though maybe empty, whenever the rule has `under`. */
  under?: readonly string[];
  /** The references in `under`, other than sets. */
  underSources?: readonly Source[];
  /** `base` is the folder that an absolute glob starts with, which may be a symlink. */
  except?: readonly { glob: string; base?: string; matcher: Pick<RE2JS, "matches"> }[];
  /** The folder that a relative path starts from. */
  relativeTo?: Bound;
  /** A list may be one string with this between its items. */
  separator?: string;
  displayName?: boolean;
  /** On the rule of `links`: a bare file name is not a link. */
  fileNames?: boolean;
  /** The url rule for every link in a text. `links: none` is a rule with no hosts. */
  links?: ValueRule;
  command?: CommandRule;
  items?: ValueRule;
  contains?: ValueRule;
  fields?: ReadonlyMap<string, ValueRule>;
  otherFields?: boolean;
  /** The field's presence is judged by the money stage, which names it. */
  money?: boolean;
  /** The list is a batch of payments, whose order means nothing. */
  isBatch?: boolean;
}

/** A budget's limit or threshold: as the policy writes it, or where the host gives it. */
export type Quota =
  { fixed: Quantities } | { amount: Reference; currency: Reference | string; unit: MoneyUnit } | { calls: Reference };

/** What a command line may run, and where its files may be. A file that it changes must pass both path rules. */
export interface CommandRule extends Grammar<ValueRule> {
  paths?: ValueRule;
  writes?: ValueRule;
}

/** A limit that tools share. */
export interface Budget {
  at: PolicyPath;
  name: string;
  counts: "money" | "calls";
  limit: Quota;
  holdAbove?: Quota;
  /** Empty for one budget across the tenant. */
  per: readonly Reference[];
  window: Window;
}

/** The ceiling on a call's amount. The maps go from an upper-case currency code to ISO 4217 minor units. */
export interface MoneyRule {
  at: PolicyPath;
  /** The list that is summed. */
  each?: Extract<Reference, { root: "args" | "principal" | "facts" | "lookups" }>;
  amount: Reference;
  /** The count by which the amount is multiplied. */
  times?: Reference;
  currency: Reference | string;
  unit: MoneyUnit;
  max: ReadonlyMap<string, number>;
  maxEach?: ReadonlyMap<string, number>;
  holdAbove?: ReadonlyMap<string, number>;
}

/** A rule on whatever a reference names: one entry of `when` or `require`. */
export interface Condition {
  reference: Reference;
  rule: ValueRule;
}

/** `read` changes nothing, `repeatable` is safe to do twice, `once` must not happen twice. */
export type Effect = "read" | "repeatable" | "once";

/** One entry of `approval`. `above` goes from a currency code to ISO 4217 minor units. */
export interface ApprovalRule {
  at: PolicyPath;
  role: string | null;
  count: number;
  above?: ReadonlyMap<string, number>;
}

/** A fact that the host fetches for a call. */
export interface ToolLookup {
  at: PolicyPath;
  name: string;
  key: Reference;
  timeoutMs: number;
  /** It gives a write a bound that the write may use up, so such writes take turns. */
  bounds?: boolean;
}

/** The errors after which nothing happened. */
export interface NoEffectErrors {
  at: PolicyPath;
  statuses: ReadonlySet<number>;
  codes: ReadonlySet<string>;
  textStarts: readonly string[];
}

/** The lookup that knows what became of an unknown call, and how long the provider may take to show one. */
export interface Reconciliation {
  at: PolicyPath;
  lookup: string;
  afterMs: number;
  timeoutMs: number;
}

/** Everything that decides one kind of call to a tool. */
export interface ToolRule {
  at: PolicyPath;
  when: readonly Condition[];
  effect: Effect;
  /** An `object` rule over the arguments, including those that `money` and `when` name. */
  args: ValueRule;
  money?: MoneyRule;
  budgets: readonly Budget[];
  /** Paths of the arguments that name the effect. Absent means all but free text; `all` is the empty path. */
  identity?: readonly (readonly string[])[];
  retryWithinMs?: number;
  noEffectOn?: NoEffectErrors;
  reconcile?: Reconciliation;
  holdAlways?: { at: PolicyPath };
  /** Who answers this tool's holds. Absent means any one operator. */
  approval?: readonly ApprovalRule[];
  afterUntrusted?: { outcome: "hold" | "deny"; at: PolicyPath };
  returnsTrusted: boolean;
  /** In the order in which they are fetched. */
  lookups: readonly ToolLookup[];
  require: readonly Condition[];
}

/** A tool in scope. One written without `cases` has a single case with no conditions. */
export interface ToolPolicy {
  at: PolicyPath;
  name: string;
  cases: readonly ToolRule[];
  /** The `principal` and `facts` values that its cases and their budgets read, each once. */
  contextReferences: readonly Reference[];
}

/** How holds are answered and bounded. */
export interface HoldSettings {
  selfApproval: boolean;
  /** How long a hold waits for an answer. */
  expiresAfterMs: number;
  /** How long an approval can be used. */
  approvalValidMs: number;
  /** Pending holds per principal. */
  maxPending: number;
}

/** How long the ledger keeps what it stores. */
export interface Retention {
  /** Arguments and results. */
  payloadsMs: number;
  /** Conversation state, from the conversation's last call. */
  conversationsMs: number;
  /** Log records, finished calls and closed holds. */
  recordsMs: number;
  /** The budgets' windows, by name. What they cover is kept, also where it was drawn under a shorter one. */
  windows?: Record<string, Window>;
  /** Those of the three that a policy writes out. The others are defaults, which yield to what another has stated. */
  stated?: Partial<Record<"payloadsMs" | "conversationsMs" | "recordsMs", number>>;
}

/** A loaded, valid policy. Only `loadPolicy` makes one. */
export interface Policy {
  /** Covers the document and the contents of its sets. */
  digest: string;
  /** Absolute; absent for a policy given as an object. */
  file?: string;
  /** The policy file and its set files, which no path rule reaches. */
  files: readonly string[];
  /** When loading began, in milliseconds since the epoch. */
  loadedAt: number;
  document: PolicyDocument;
  tools: ReadonlyMap<string, ToolPolicy>;
  budgets: ReadonlyMap<string, Budget>;
  limits: { maxBytes: number; maxDepth: number };
  holds: HoldSettings;
  retention: Retention;
  /** MCP methods beside tools that the proxy lets through, such as `resources/read`. */
  openMcpMethods: ReadonlySet<string>;
  /** Every reference that a tool's rules use. */
  references: readonly Reference[];
  /** Valid but probably not meant, such as a budget that no tool draws on. */
  warnings: readonly Problem[];
  /** The file, line and column of a path. */
  locate(at: PolicyPath): Location;
  /** A problem at a path, with its code frame. */
  problemAt(at: PolicyPath, message: string, suggestion?: string): Problem;
}
