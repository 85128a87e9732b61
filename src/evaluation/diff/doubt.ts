import type { Code } from "../../decision/decision.js";
import { showHidden } from "../../json/visible.js";
import type { Window } from "../../money/window.js";
import type { PolicyPath, Reference } from "../../policy/model.js";
import type { Step } from "../probe/scene.js";

/** Stands in a path for the items of a list. */
export const ITEM = "[]";

/** A first try that throws this error, and what happens before the second. */
export type Failure = Pick<Step, "error" | "afterMs" | "reconciles">;

/** What to try in search of a call that shows a widening. */
export interface Lead {
  /** The argument that the old policy must object to, from the root of the arguments. */
  path?: readonly string[];
  /** Values to give it. Undefined leaves it out. With none, values are made from the new rule. */
  values?: readonly unknown[];
  /** Give it a value from this list of the host's. */
  from?: Reference;
  /** Other arguments that go with those values, by path. */
  beside?: readonly (readonly [path: readonly string[], value: unknown])[];
  /** What the old policy must refuse it with. */
  codes?: readonly Code[];
  /** What has to come before the call. */
  after?: "untrusted" | "itself" | "another" | "spending" | Failure;
  /** After spending, wait until this window has let go of it. */
  window?: Window;
}

/** A change that could not be shown to allow nothing new. */
export interface Doubt {
  /** In the new policy. */
  at: PolicyPath;
  text: string;
  /** It widens whether or not an example is found. */
  isCertain?: boolean;
  lead?: Lead;
}

const MAX_SHOWN = 5;

/** A path below the arguments, as a policy's messages write it. */
export function pathText(path: readonly string[]): string {
  return ["args", ...path].join(".").replaceAll(`.${ITEM}`, ITEM);
}

/** A few of these, for a sentence. */
export function some(items: readonly string[]): string {
  const shown = items.slice(0, MAX_SHOWN).map((item) => showHidden(item.slice(0, 100)));
  return shown.join(", ") + (items.length > MAX_SHOWN ? ` and ${items.length - MAX_SHOWN} more` : "");
}
