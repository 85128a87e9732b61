// How a call compares with an earlier one. An edit of the policy renames effects, so keys may not tell.
import { SECRET } from "../../approval/secret.js";
import type { JsonObject } from "../../json/value.js";
import type { GatedCall } from "../call.js";
import type { CallKeys } from "../keys.js";
import { LIVE_ARGUMENTS } from "../storage/lookups.js";
import type { ClaimRow, LiveRow } from "../storage/tables.js";
import type { WorkingSet } from "../storage/working-set.js";
import { payloadAt } from "./chain.js";
import { sameMoney } from "./verdict.js";

type Earlier = LiveRow | ClaimRow;

function argumentsOf(set: WorkingSet, earlier: Earlier): JsonObject | undefined {
  const text = payloadAt(set, earlier.record)?.args ?? set.ask(LIVE_ARGUMENTS, earlier.id)[0]?.args;
  return text ? (JSON.parse(text) as JsonObject) : undefined;
}

/** Whether an earlier call has this one's effect. */
export function hasEffect(set: WorkingSet, call: GatedCall, keys: CallKeys, earlier: Earlier): boolean {
  if (keys.isEffect(earlier.effect_key) || keys.hasSameArguments(earlier.marks)) return true;
  if (earlier.naming === keys.naming) return false;
  const args = argumentsOf(set, earlier);
  if (!args) return sameMoney(earlier, call.subject);
  const { identity } = earlier.marks;
  if (keys.described.matches(args, identity)) return true;
  // Schema 1 did not note a call's identity. If that has changed since, only the sum can tell two payments apart.
  const isSameSum = earlier.minor !== null && sameMoney(earlier, call.subject);
  return identity === null && isSameSum && !keys.stillNames(args, earlier.effect_key);
}

/** Whether an earlier call may have had these arguments, text included. */
export function hasArguments(set: WorkingSet, keys: CallKeys, earlier: Earlier): boolean {
  if (keys.hasSameArguments(earlier.marks)) return true;
  if (earlier.naming === keys.naming) return false;
  const args = argumentsOf(set, earlier);
  return !args || keys.described.mayEqual(args);
}

/** Whether an earlier call has an item of this batch. */
export function sharesItem(set: WorkingSet, call: GatedCall, keys: CallKeys, earlier: Earlier): boolean {
  const { items } = keys;
  if (!items) return false;
  if (earlier.naming === keys.naming) return earlier.marks.items?.some((item) => items.has(item)) ?? false;
  const args = argumentsOf(set, earlier);
  // Masks and erasure leave nothing to compare.
  if (!args || call.hasSecrets || JSON.stringify(args).includes(SECRET)) return earlier.minor !== null;
  return keys.itemsOf(args).some((item) => items.has(item));
}
