// A Bloom filter of what a stretch of the log has: its values, and every run of up to five characters in its text.
// It can say that a stretch surely lacks something. Each key lies in one small page, so a test reads only that page.
// All of this is a stored format: a change to it needs a migration that deletes the summaries.
import { allOf } from "../operator/query.js";
import type { Dialect, Statement } from "../storage/store.js";

const GRAM_LENGTH = 5;
const SEPARATORS = /[\s"{}[\],:\\]+/;
// With these, one test in 200 passes for a key that is not there.
const [BITS_PER_KEY, BITS_SET] = [11, 7];
const PAGE_CHARACTERS = 480;
const CHARACTER = { bits: 6, first: 48 };
const PAGE_BITS = PAGE_CHARACTERS * CHARACTER.bits;
const MAX_KEYS = 500_000;
// V8 keeps numbers of 30 bits unboxed.
const KEY_MASK = 2 ** 30 - 1;
const SEEDS = { gram: 1, value: 2 };

function mix(hash: number, part: number): number {
  const product = Math.imul(hash ^ part, 0x9e3779b1);
  const spread = Math.imul(product ^ (product >>> 15), 0x85ebca6b);
  return (spread ^ (spread >>> 13)) & KEY_MASK;
}

const folds = new Map<string, number>();

/** One number for a character in all of its letter cases. */
export function folded(character: string): number {
  let fold = folds.get(character);
  if (fold === undefined) {
    fold = character.toLowerCase().toUpperCase().toLowerCase().codePointAt(0) as number;
    folds.set(character, fold);
  }
  return fold;
}

/** The key that says that a column has exactly this value. */
export function valueKey(column: string, value: string | number): number {
  const text = `${column} ${value}`;
  let key = SEEDS.value;
  for (let index = 0; index < text.length; index++) key = mix(key, text.charCodeAt(index));
  return key;
}

/** The key that says that one record has two values. */
export function pairKey(first: number, second: number): number {
  return mix(mix(SEEDS.value, first), second);
}

/** Keys that a filter has if its text has this in it. Of a long text, about `most` are picked. */
export function textKeys(text: string, most: number): number[] {
  const keys = text.split(SEPARATORS).flatMap((piece) => {
    const codes = Array.from(piece, folded);
    const starts = codes.slice(0, Math.max(1, codes.length - GRAM_LENGTH + 1));
    return starts.map((_, start) => codes.slice(start, start + GRAM_LENGTH).reduce(mix, SEEDS.gram));
  });
  // Ids differ most at their ends.
  return keys.reverse().filter((_, index) => index % Math.ceil(keys.length / most) === 0);
}

/** Where a key's bits are in its page: each as a character's place, and a mask. */
function bitsOf(key: number, each: (place: number, mask: number) => void): void {
  for (let index = 1; index <= BITS_SET; index++) {
    const bit = mix(mix(index, 0), key) % PAGE_BITS;
    each(Math.floor(bit / CHARACTER.bits), 1 << (bit % CHARACTER.bits));
  }
}

/** Gathers the keys of one stretch. */
export class Filter {
  readonly #keys = new Set<number>();
  readonly #seen = new Set<string>();

  get #isOverfull(): boolean {
    return this.#keys.size > MAX_KEYS;
  }

  add(key: number): void {
    this.#keys.add(key);
  }

  addText(text: string): void {
    if (this.#isOverfull || this.#seen.has(text)) return;
    for (const piece of text.split(SEPARATORS)) if (!this.#seen.has(piece)) this.#addPiece(piece);
    this.#seen.add(text.length <= PAGE_CHARACTERS ? text : "");
  }

  #addPiece(piece: string): void {
    this.#seen.add(piece);
    // The keys of the runs that end at the last character, shortest first.
    const keys: number[] = [];
    for (const character of piece) {
      if (this.#isOverfull) return;
      const code = folded(character);
      for (let index = Math.min(keys.length, GRAM_LENGTH - 1); index >= 0; index--) {
        keys[index] = mix(index === 0 ? SEEDS.gram : (keys[index - 1] as number), code);
        this.#keys.add(keys[index] as number);
      }
    }
  }

  /** The filter as it is stored. One that would be too large has no pages, and rules out nothing. */
  pages(): string[] {
    if (this.#isOverfull) return [];
    const count = Math.ceil((this.#keys.size * BITS_PER_KEY) / PAGE_BITS);
    const pages = Array.from({ length: count }, () => new Uint8Array(PAGE_CHARACTERS));
    for (const key of this.#keys) {
      const page = pages[key % count] as Uint8Array;
      bitsOf(key, (place, mask) => {
        page[place] = (page[place] as number) | mask;
      });
    }
    return pages.map((page) => String.fromCharCode(...page.map((bits) => bits + CHARACTER.first)));
  }
}

/** SQL that is false if the filter of the summary `s` lacks one of these keys. It is null where there is no filter. */
export function mayHave(dialect: Dialect, keys: readonly number[]): Statement {
  const isSet = `(${dialect === "sqlite" ? "unicode" : "ascii"}(substr(bits, ?, 1)) - ${CHARACTER.first}) & ? > 0`;
  const sql = `(SELECT ${Array(BITS_SET).fill(isSet).join(" AND ")} FROM scopegate_summary_pages
    WHERE summary = s.id AND place = ? % nullif(s.pages, 0))`;
  const test = (key: number): Statement => {
    const params: number[] = [];
    bitsOf(key, (place, mask) => params.push(place + 1, mask));
    return { sql, params: [...params, key] };
  };
  return allOf(...keys.map(test));
}
