import type { Json, JsonObject } from "../json/value.js";
import type { Survey, SurveyAnswer } from "../shell/survey.js";
import type { Match } from "../values/match.js";
import type { Context } from "./context.js";
import type { Finding } from "./decision.js";
import type { Seen } from "./seen.js";

/** What the gate has fetched for a call so far. */
export interface Gathered {
  /** A lookup that found nothing is null. */
  lookups: Map<string, unknown>;
  /** Null for a path that cannot be resolved. */
  realPaths: Map<string, string | null>;
  /** Real paths that no rule reaches. Fetched with the first real path. */
  protectedFiles: readonly string[];
  /** Paths that no rule lets a call change. They become real paths when the first is fetched. */
  readOnlyFiles: readonly string[];
  /** What a command line reaches, by the question as JSON. */
  surveys?: Map<string, SurveyAnswer>;
  seen: Seen | undefined;
  /** Whether the principal has a remembered approval, by its key. */
  grants?: Map<string, boolean>;
}

/** Facts that an evaluation lacked. Each rule that needed one passed for the time being. */
export interface Wanted {
  paths: string[];
  surveys?: Map<string, Survey>;
  conversation: boolean;
  grants?: Set<string>;
}

/** The state of one evaluation of a call. */
export interface Inquiry {
  args: JsonObject;
  context: Context;
  /** Absent when nothing can be fetched: paths are then judged as written, and the conversation is unknown. */
  gathered: Gathered | undefined;
  /** The policy's own files, as written. */
  policyFiles: readonly string[];
  wanted: Wanted | undefined;
  holds: Finding[] | undefined;
  /** A value has passed only because a person approved it earlier. */
  usesGrant: boolean;
  /** The position in each list that encloses the value being checked. */
  indexes: number[] | undefined;
  /** Work that would otherwise be repeated for every item of a list. */
  memo: Map<object, unknown> | undefined;
}

/** Gives the denial, if there is one. A reason to hold goes on the inquiry, and checking goes on. */
export type Check<Value = Json> = (value: Value, inquiry: Inquiry) => Finding | undefined;

/** Says whether a value matches, and records nothing but the facts that it lacked. */
export type Test<Value = unknown> = (value: Value, inquiry: Inquiry) => Match;

/** What a check made of a value when tried on its own. */
export type Attempt = { kind: "pass" } | { kind: "hold"; holds: Finding[] } | { kind: "deny"; denial: Finding };

/** Where a rule sits in a call. */
export interface Site {
  /** Such as `args.to[]`, with `LIST_ITEM` for each index. Null when the rule is not on an argument. */
  path: string | null;
  /** A well-formed value outside the rule is held rather than denied. */
  holds: boolean;
  /** The tool changes something. */
  writes: boolean;
  /** The kinds of call whose remembered approvals cover the call in hand. The first is its own. */
  grantKinds?: (inquiry: Inquiry) => readonly string[];
  /** The rule picks a case, so it must tell `no` from `unsure`. To allow a value, only `yes` matters. */
  picksCase?: boolean;
  /** The value is a link that was found in a text. */
  isInText?: boolean;
  /** The host gave the value, or an enclosing rule names its hosts, so a URL may be a private one. */
  mayBePrivate?: boolean;
}

const PASS: Attempt = { kind: "pass" };

/** An inquiry that has found nothing yet. */
export function newInquiry(
  args: JsonObject,
  context: Context,
  gathered: Gathered | undefined,
  policyFiles: readonly string[],
): Inquiry {
  return {
    args,
    context,
    gathered,
    policyFiles,
    wanted: undefined,
    holds: undefined,
    usesGrant: false,
    indexes: undefined,
    memo: undefined,
  };
}

/** Records a reason to hold. */
export function hold(inquiry: Inquiry, reason: Finding): undefined {
  inquiry.holds ??= [];
  inquiry.holds.push(reason);
}

/** Runs a check without recording its reasons to hold. */
export function attempt<Value>(check: Check<Value>, value: Value, inquiry: Inquiry): Attempt {
  const outer = inquiry.holds;
  inquiry.holds = undefined;
  const denial = check(value, inquiry);
  const holds = inquiry.holds as Finding[] | undefined;
  inquiry.holds = outer;
  return denial ? { kind: "deny", denial } : holds ? { kind: "hold", holds } : PASS;
}

/** What the inquiry still lacks. */
export function wanted(inquiry: Inquiry): Wanted {
  inquiry.wanted ??= { paths: [], conversation: false };
  return inquiry.wanted;
}

/** Where a path leads: null when that cannot be known, and undefined until it has been fetched. */
export function realPath(path: string, inquiry: Inquiry): string | null | undefined {
  if (!inquiry.gathered) return path;
  const real = inquiry.gathered.realPaths.get(path);
  if (real === undefined) wanted(inquiry).paths.push(path);
  return real;
}

/** What is in a folder or a repository: null when that cannot be known, and undefined until it has been fetched. */
export function surveyed(survey: Survey, inquiry: Inquiry): SurveyAnswer | undefined {
  if (!inquiry.gathered) return null;
  const key = JSON.stringify(survey);
  const answer = inquiry.gathered.surveys?.get(key);
  if (answer !== undefined) return answer;
  const lacking = wanted(inquiry);
  lacking.surveys = (lacking.surveys ?? new Map()).set(key, survey);
  return undefined;
}

/** Whether the principal has a remembered approval under a key: undefined until that has been fetched. */
export function isGranted(key: string, inquiry: Inquiry): boolean | undefined {
  const answer = inquiry.gathered?.grants?.get(key);
  if (answer !== undefined) return answer;
  const lacking = wanted(inquiry);
  lacking.grants = (lacking.grants ?? new Set()).add(key);
  return undefined;
}

/** Computes a value once for each inquiry. */
export function memoized<T>(inquiry: Inquiry, key: object, compute: () => T): T {
  inquiry.memo ??= new Map();
  if (!inquiry.memo.has(key)) inquiry.memo.set(key, compute());
  return inquiry.memo.get(key) as T;
}

/** Runs checks in order, up to the first denial. */
export function allOf<Value>(candidates: readonly (Check<Value> | undefined)[]): Check<Value> | undefined {
  const checks = candidates.filter((check) => check !== undefined);
  if (checks.length <= 1) return checks[0];
  return (value, inquiry) => {
    for (const check of checks) {
      const denial = check(value, inquiry);
      if (denial) return denial;
    }
    return undefined;
  };
}
