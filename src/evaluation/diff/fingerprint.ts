import { digestText } from "../../json/digest.js";
import type { PolicyPath } from "../../policy/model.js";
import type { Doubt } from "./doubt.js";

const known = new WeakMap<object, string>();
const MAX_PLAIN_LENGTH = 100;

function spelled(value: object): string {
  if (value instanceof Set) return JSON.stringify([...value].sort());
  if (value instanceof Map) return fingerprint([...value].sort(([a], [b]) => (a < b ? -1 : 1)));
  if (Array.isArray(value)) return `[${value.map(fingerprint)}]`;
  if ("pattern" in value && typeof value.pattern === "function") return JSON.stringify(value.pattern());
  // A set is its members, whatever it is called. Any function was made from a text that stands beside it.
  const isNoise = (key: string, inner: unknown): boolean =>
    key === "at" || inner === undefined || typeof inner === "function" || (key === "text" && "values" in value);
  const entries = Object.entries(value).filter(([key, inner]) => !isNoise(key, inner));
  return `{${entries.map(([key, inner]) => `${JSON.stringify(key)}:${fingerprint(inner)}`).sort()}}`;
}

/** The same text for two parts of policies that say the same, wherever and however each is written. */
export function fingerprint(value: unknown): string {
  if (typeof value !== "object" || value === null)
    return typeof value === "string" ? JSON.stringify(value) : String(value);
  if (!known.has(value)) {
    const text = spelled(value);
    known.set(value, text.length > MAX_PLAIN_LENGTH ? digestText(text) : text);
  }
  return known.get(value) as string;
}

/** Whether two parts of policies say the same. */
export function isSame(a: unknown, b: unknown): boolean {
  return a === b || fingerprint(a) === fingerprint(b);
}

/** The keys that are set in either and that a comparison does not understand. */
export function strangeKeys(understood: readonly string[], ...parts: object[]): string[] {
  const keys = parts.flatMap((part) =>
    Object.entries(part).flatMap(([key, value]) => (value === undefined ? [] : key)),
  );
  return [...new Set(keys)].filter((key) => key !== "at" && !understood.includes(key));
}

/** A key of the model, as a policy spells it. */
export function keyText(key: string): string {
  return key.replace(/Ms$/, "").replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

/** A doubt for each change in a key that is not understood, so that a new key can never pass for harmless. */
export function strangeChanges<Part extends object>(
  before: Part,
  after: Part,
  understood: readonly string[],
  at: PolicyPath,
): Doubt[] {
  return strangeKeys(understood, before, after)
    .filter((key) => !isSame(before[key as keyof Part], after[key as keyof Part]))
    .map((key) => ({ at: [...at, keyText(key)], text: `The change to ${keyText(key)} allows more.`, lead: {} }));
}
