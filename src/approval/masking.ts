import { isRecord, type Json } from "../json/value.js";
import { startOf } from "../json/visible.js";
import { SECRET } from "./secret.js";

/** A shorter secret counts only as a word or a number of its own, or it would blot out ordinary text. */
export const MIN_EMBEDDED_LENGTH = 6;
const HINT_LENGTH = 12;
const HINT_BASE = 0x01000193;
// Counted in characters compared. Past it whatever starts like a secret is masked, so that the time stays linear.
const MAX_EFFORT = 2 ** 24;
const EFFORT_PER_COMPARISON = 64;
// People type a card number or a code in groups.
const GAP = /[\s\-.]/u;

/** Takes secrets out of text that people and tools wrote, where they stand in any letter case or grouping. */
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
}

type Digest = (text: string) => string;

interface Sought {
  length: number;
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
      kept.writeUInt16LE(code, 2 * length);
      places[length++] = at;
    }
    isAfterGap = isGap;
  }
  return { plain: kept.toString("utf16le", 0, 2 * length), places };
}

/** A secret as it is sought: as written, and as JSON or a URL escapes it. */
function spellingsOf(secret: string): string[] {
  const written = [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret.toWellFormed())];
  return [...new Set(written.map((text) => squeezed(text.trim()).plain))].filter(Boolean);
}

function hintOf(plain: string): number {
  let hint = 0;
  for (let at = 0; at < Math.min(plain.length, HINT_LENGTH); at++)
    hint = (Math.imul(hint, HINT_BASE) + plain.charCodeAt(at)) | 0;
  return hint;
}

/** What is kept of a secret, for each of its spellings. */
export function knownSecrets(secret: string, digest: Digest): KnownSecret[] {
  return spellingsOf(secret).map((plain) => ({ length: plain.length, digest: digest(plain), hint: hintOf(plain) }));
}

function runsOn(text: string, at: number): boolean {
  return at > 0 && /^(?:\p{L}{2}|\p{N}{2})$/u.test(text.slice(at - 1, at + 1));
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
    longest = Math.max(longest, 2 * secret.length);
  }
  for (const plain of new Set([...secrets].flatMap(spellingsOf)))
    seek(hintOf(plain), { length: plain.length, is: (found) => found === plain });
  for (const secret of known)
    if (secret.length > 0) seek(secret.hint, { length: secret.length, is: (found) => digest(found) === secret.digest });
  if (longest === 0) return MASK_NONE;
  let effort = 0;

  function apply(text: string): string {
    const { plain, places } = squeezed(text);
    let hidden: Uint8Array | undefined;
    /** Hides the secrets that start at a place, and says how far they reach. */
    function hide(at: number, candidates: readonly Sought[]): number {
      let reach = 0;
      for (const { length, is } of candidates) {
        const isSpent = effort > MAX_EFFORT;
        const taken = Math.min(length, plain.length - at);
        const [start, end] = [places[at] as number, (places[at + taken - 1] as number) + 1];
        const mayFit =
          taken === length && (length >= MIN_EMBEDDED_LENGTH || !(runsOn(text, start) || runsOn(text, end)));
        if (!isSpent && !(mayFit && is(plain.slice(at, at + length)))) {
          effort += mayFit ? length + EFFORT_PER_COMPARISON : 1;
          continue;
        }
        hidden ??= new Uint8Array(text.length);
        hidden.fill(1, start, end);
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
