import { hash, randomUUID } from "node:crypto";

const MAX_LABEL_LENGTH = 1024;
const MAX_UNCUT_CHARACTERS = 16_384;
const MAX_CUT_TEXT_LENGTH = 1024;
const TIME_DIGITS = 9;
/** How far two readings of a sound clock can be out of order. */
export const CLOCK_SLACK_MS = 60_000;

/** A 132-bit digest of some parts, for finding rows. Its size does not depend on theirs. */
export function keyOf(...parts: (string | number | boolean | null)[]): string {
  return hash("sha256", JSON.stringify(parts), "base64url").slice(0, 22);
}

/** Text as both stores keep it exactly: PostgreSQL refuses NUL, and UTF-8 has no lone surrogates. */
export function storable(text: string): string {
  return text.toWellFormed().replaceAll("\0", "\ufffd");
}

/** A name or a message, fit to store. One that had to change ends in a digest, so that two never become one. */
export function label(text: string): string {
  if (text.length <= MAX_LABEL_LENGTH && text.isWellFormed() && !text.includes("\0")) return text;
  return `${storable(text.slice(0, MAX_LABEL_LENGTH - 32))}…${keyOf(text)}`;
}

/** `label` or `storable` for a value that may be absent. */
export function orNull(convert: (text: string) => string, text: string | null | undefined): string | null {
  return text === undefined || text === null ? null : convert(text);
}

/** Long JSON text in a form that shows what was tried and takes little room. Short text comes back as it is. */
export function shortened(json: string): string {
  if (json.length <= MAX_UNCUT_CHARACTERS) return json;
  const cut = (text: string, length: number): string =>
    text.length > length ? `${storable(text.slice(0, length))}… (${text.length} characters)` : text;
  const withShortTexts = JSON.stringify(JSON.parse(json), (_, value) =>
    typeof value === "string" ? cut(value, MAX_CUT_TEXT_LENGTH) : value,
  );
  return withShortTexts.length <= MAX_UNCUT_CHARACTERS
    ? withShortTexts
    : JSON.stringify(cut(json, MAX_UNCUT_CHARACTERS));
}

/** When a call or a hold was made. */
export function timeOfId(id: string): number {
  return Number.parseInt(id.slice("call_".length, "call_".length + TIME_DIGITS), 36);
}

/** Ids made before this time sort before this text. */
export function idFloor(prefix: "call" | "hold" | "grant", at: number): string {
  return `${prefix}_${Math.max(0, at).toString(36).padStart(TIME_DIGITS, "0")}`;
}

let previous = { floor: "", count: 0 };

/** A new id. Ids sort by time, so that new rows share index pages and old ones can be pruned by range. */
export function newId(prefix: "call" | "hold" | "grant", now: number): string {
  const floor = idFloor(prefix, now);
  const time = floor.slice(prefix.length);
  previous = { floor: time, count: time === previous.floor ? previous.count + 1 : 0 };
  return floor + previous.count.toString(36).padStart(3, "0") + randomUUID().slice(-12);
}
