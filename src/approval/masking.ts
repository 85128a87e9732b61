import { isRecord, type Json } from "../json/value.js";
import { startOf } from "../json/visible.js";
import { plainReading, type Reading, readingsOf } from "./readings.js";
import { SECRET } from "./secret.js";
import { isOwnToken, isWholeWord } from "./standing-alone.js";

/** A shorter secret counts only as a word or a number of its own, or it would blot out ordinary text. */
export const MIN_EMBEDDED_LENGTH = 6;
const HINT_LENGTH = 12;
const HINT_BASE = 0x01000193;
// Counted in characters compared. Past it whatever starts like a secret is masked, so that the time stays linear.
const MAX_EFFORT = 2 ** 24;
const EFFORT_PER_COMPARISON = 64;
// People type a card number or a code in groups.
const GAP = /[\s\p{Pd}.+]/u;
const [PLUS, SPACE] = [0x2b, 0x20];
const PIN = /^(?:[\p{L}\p{N}]{1,5}|\d{6,8})$/u;
// A character and a gap, as a URL escapes them.
const MAX_WRITTEN_LENGTH = "%E5%AF%86%20".length;

/** Takes secrets out of text that people and tools wrote, where they stand in any letter case, grouping or escaping. */
export interface Masker {
  apply(text: string): string;
  /** The most characters that one secret can take up. */
  longest: number;
}

/** For when there are no secrets. */
export const MASK_NONE: Masker = { apply: (text) => text, longest: 0 };

/** For when the secrets are not all known. */
export const MASK_ALL: Masker = { apply: () => SECRET, longest: 0 };

/** A secret of an earlier call, which is never kept. A keyed digest is enough to find it in a text. */
export interface KnownSecret {
  length: number;
  digest: string;
  /** A quick hash of its start, which spares a digest at nearly every place. Without one, every place is tried. */
  hint?: number;
  /** It is so short that ids and dates have it by chance, so it counts only as a token of its own. */
  isPin?: boolean;
}

type Digest = (text: string) => string;

interface Sought {
  length: number;
  isPin?: boolean;
  is(plain: string): boolean;
}

/** A text without its gaps and in lower case, with the place of each character that is left. */
function squeezed(text: string): { plain: string; places: Uint32Array } {
  // These two would change the text's length, or depend on their neighbours.
  const lowered = text.replaceAll("İ", "i").toLowerCase().replaceAll("ς", "σ");
  const places = new Uint32Array(text.length);
  const kept = Buffer.allocUnsafe(2 * text.length);
  let length = 0;
  for (let at = 0, isAfterGap = false; at < text.length; at++) {
    const code = lowered.charCodeAt(at);
    const isGap = (code < 48 || code > 127) && GAP.test(lowered[at] as string);
    // Only one gap in a row is passed over, which bounds the room that a secret takes.
    if (!isGap || isAfterGap) {
      // A form has a plus for each space.
      kept.writeUInt16LE(code === PLUS ? SPACE : code, 2 * length);
      places[length++] = at;
    }
    isAfterGap = isGap;
  }
  return { plain: kept.toString("utf16le", 0, 2 * length), places };
}

/** A secret as it is sought. */
function plainOf(secret: string): string {
  return squeezed(plainReading(secret.trim()).text).plain;
}

function hintOf(plain: string): number {
  let hint = 0;
  for (let at = 0; at < Math.min(plain.length, HINT_LENGTH); at++)
    hint = (Math.imul(hint, HINT_BASE) + plain.charCodeAt(at)) | 0;
  return hint;
}

/** What is kept of a secret. Nothing is, of a blank one. */
export function knownSecrets(secret: string, digest: Digest): KnownSecret[] {
  const plain = plainOf(secret);
  const isPin = PIN.test(secret.trim().normalize("NFKC"));
  return plain ? [{ length: plain.length, digest: digest(plain), hint: hintOf(plain), isPin }] : [];
}

/** Masks these secrets, and those that are known by their digests. */
export function maskerOf(
  secrets: Iterable<string>,
  known: readonly KnownSecret[] = [],
  digest: Digest = String,
): Masker {
  /** By how many characters their hint covers, and then by that hint. */
  const sought = new Map<number, Map<number, Sought[]>>();
  let longest = 0;
  function seek(hint: number | undefined, secret: Sought): void {
    const width = hint === undefined ? 0 : Math.min(secret.length, HINT_LENGTH);
    const byHint = sought.get(width) ?? new Map<number, Sought[]>();
    const alike = byHint.get(hint ?? 0) ?? [];
    alike.push(secret);
    sought.set(width, byHint.set(hint ?? 0, alike));
    longest = Math.max(longest, MAX_WRITTEN_LENGTH * secret.length);
  }
  for (const plain of new Set([...secrets].map(plainOf)))
    if (plain) seek(hintOf(plain), { length: plain.length, is: (found) => found === plain });
  for (const secret of known)
    if (secret.length > 0) seek(secret.hint, { ...secret, is: (found) => digest(found) === secret.digest });
  if (longest === 0) return MASK_NONE;
  let effort = 0;

  /** Reports where each secret in a reading starts and ends in the text as written. */
  function find({ text, origin }: Reading, report: (start: number, end: number) => void): void {
    const { plain, places } = squeezed(text);
    /** Hides the secrets that start at a place, and says how far they reach. */
    function hide(at: number, candidates: readonly Sought[]): number {
      let reach = 0;
      for (const { length, isPin, is } of candidates) {
        const isSpent = effort > MAX_EFFORT;
        const taken = Math.min(length, plain.length - at);
        const [start, end] = [places[at] as number, (places[at + taken - 1] as number) + 1];
        const mayFit =
          !isSpent &&
          taken === length &&
          (isPin ? isOwnToken(text, start, end) : length >= MIN_EMBEDDED_LENGTH || isWholeWord(text, start, end));
        if (!isSpent && !(mayFit && is(plain.slice(at, at + length)))) {
          effort += mayFit ? length + EFFORT_PER_COMPARISON : 1;
          continue;
        }
        report(origin(start), origin(end));
        if (isSpent) return taken;
        reach = Math.max(reach, taken);
      }
      return reach;
    }
    for (const [width, byHint] of sought) {
      let leaving = 1;
      for (let step = 0; step < width; step++) leaving = Math.imul(leaving, HINT_BASE);
      let hint = hintOf(plain.slice(0, width));
      for (let at = 0, next = 0; at + Math.max(width, 1) <= plain.length; at++) {
        const candidates = at >= next && byHint.get(hint);
        if (candidates) next = at + hide(at, candidates);
        hint =
          (Math.imul(hint, HINT_BASE) + plain.charCodeAt(at + width) - Math.imul(plain.charCodeAt(at), leaving)) | 0;
      }
    }
  }

  function apply(text: string): string {
    let hidden: Uint8Array | undefined;
    for (const reading of readingsOf(text)) {
      find(reading, (start, end) => {
        hidden ??= new Uint8Array(text.length);
        hidden.fill(1, start, end);
      });
    }
    let [masked, from] = ["", 0];
    for (let at = hidden?.indexOf(1) ?? -1; hidden && at >= 0; at = hidden.indexOf(1, from)) {
      masked += text.slice(from, at) + SECRET;
      from = hidden.indexOf(0, at);
      if (from < 0) return masked;
    }
    return masked + text.slice(from);
  }
  return { apply, longest };
}

/** A value with its texts, numbers and keys masked. One that has no secret in it comes back as the same object. */
export function maskJson(value: Json, mask: Masker): Json {
  if (mask === MASK_NONE || value === null || value === SECRET || typeof value === "boolean") return value;
  if (Array.isArray(value)) {
    const items = value.map((item) => maskJson(item, mask));
    return items.some((item, at) => item !== value[at]) ? items : value;
  }
  if (isRecord(value)) {
    const entries = Object.entries(value);
    const masked = maskJson(entries, mask) as typeof entries;
    return masked === entries ? value : Object.fromEntries(masked);
  }
  const text = mask.apply(String(value));
  return text === String(value) ? value : text;
}

/** The start of a text that is too long to show, ending in an ellipsis. */
export function cutShort(text: string, length: number): string {
  return text.length <= length ? text : `${startOf(text, length - 1)}…`;
}
