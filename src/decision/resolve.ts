import { isAbsent, isRecord } from "../json/value.js";
import type { Reference } from "../policy/model.js";
import { MAIN_AGENT } from "./context.js";
import type { Inquiry } from "./inquiry.js";

/** A reference to data that the call, the host or a lookup provides. */
export type DataReference = Extract<Reference, { root: "args" | "principal" | "facts" | "lookups" }>;

/** Stands for a lookup that has not been fetched yet. */
export const PENDING = Symbol("pending");

/** A host's object may be a class instance with getters, but nothing is read from the root prototype. */
export function property(holder: unknown, key: string): unknown {
  if (typeof holder !== "object" || holder === null) return undefined;
  if (holder instanceof Map) return holder.get(key);
  return Object.hasOwn(holder, key) || !(key in Object.prototype)
    ? (holder as Record<string, unknown>)[key]
    : undefined;
}

function isList(value: unknown): value is Iterable<unknown> {
  return Array.isArray(value) || value instanceof Set;
}

/** Follows a path. Where it passes through a list or a `*`, the result is a list of what each item gave. */
export function follow(start: unknown, path: readonly string[], from = 0): unknown {
  let value = start;
  for (let index = from; index < path.length; index++) {
    if (typeof value !== "object" || value === null) return undefined;
    if (isList(value)) return Array.from(value, (item) => follow(item, path, index));
    const step = path[index] as string;
    if (step === "*") {
      return Array.from(value instanceof Map ? value.values() : Object.values(value), (item) =>
        follow(item, path, index + 1),
      );
    }
    value = property(value, step);
  }
  return asJson(value);
}

/** Database drivers give ids as bigints and times as dates. */
function asJson(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  return value instanceof Date ? value.toJSON() : value;
}

/** A value as a flat list. Absent items are kept, so that a rule on every item can fail on them. */
export function flattened(value: unknown, items: unknown[] = []): unknown[] {
  if (isList(value)) for (const item of value) flattened(item, items);
  else items.push(asJson(value));
  return items;
}

/** Whether the host gave a value that a rule can read: not absent, a promise, or records that lack the field. */
export function isReadable(value: unknown, asText: boolean): boolean {
  const fits = (item: unknown): boolean =>
    item === null || isScalar(item) || (asText && isRecord(item) && Object.getPrototypeOf(item) === Object.prototype);
  return !isAbsent(value) && flattened(value).every(fits);
}

/** Whether a value can be compared with another. */
export function isScalar(value: unknown): value is string | number | boolean {
  return typeof value === "string" || typeof value === "number" || typeof value === "boolean";
}

function onlyStep([first = "*", ...rest]: readonly string[]): string | undefined {
  return rest.length === 0 && first !== "*" && !(first in Object.prototype) ? first : undefined;
}

/** The name of the argument that a reference is to, if it is to a whole one. */
export function argumentName(reference: Reference | string): string | undefined {
  return typeof reference === "object" && reference.root === "args" ? onlyStep(reference.path) : undefined;
}

/** Makes the function that reads a reference during an inquiry. */
export function resolver(reference: Reference): (inquiry: Inquiry) => unknown {
  if (reference.root === "agent")
    return ({ context }) => (context.delegatedTo?.length ? context.delegatedTo : MAIN_AGENT);
  const { root, path } = reference as DataReference;
  const [first = "*"] = path;
  const isOneProperty = onlyStep(path) !== undefined;
  if (root === "args")
    return isOneProperty ? (inquiry) => inquiry.args[first] : (inquiry) => follow(inquiry.args, path);
  if (root === "principal" && isOneProperty) return (inquiry) => asJson(inquiry.context.principal[first]);
  if (root === "principal") return (inquiry) => follow(inquiry.context.principal, path);
  if (root === "facts") return (inquiry) => follow(inquiry.context.facts, path);
  return ({ gathered }) => (gathered?.lookups.has(first) ? follow(gathered.lookups.get(first), path, 1) : PENDING);
}

/** As `resolver`, for a reference that may also be to an item of a batch. */
export function itemResolver(reference: Reference): (inquiry: Inquiry, item: unknown) => unknown {
  return reference.root === "each" ? (_, item) => follow(item, reference.path) : resolver(reference);
}
