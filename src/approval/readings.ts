// The ways in which a text may be read when a secret is sought in it.
import { library, loadLibraries } from "../values/libraries.js";

/** A text as it is read. */
export interface Reading {
  text: string;
  /** Where a place in it was in the text as written. */
  origin(at: number): number;
}

const WIDE_OR_ACCENTED = /[\uff01-\uffee]|\p{L}\p{M}{1,4}/gu;
const URL_ESCAPE = /%[0-7][\da-f]|%[c-f][\da-f](?:%[89ab][\da-f]){1,3}/gi;
const JSON_ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g;
const HTML_ESCAPE = /&#?\w{1,31};/g;

function rewritten(reading: Reading, pattern: RegExp, rewrite: (found: string) => string): Reading {
  const places: number[] = [];
  let from = 0;
  const text = reading.text.replace(pattern, (found: string, start: number) => {
    const read = rewrite(found);
    while (from < start) places.push(from++);
    for (let at = 0; at < read.length; at++) places.push(start + Math.min(at, found.length - 1));
    from += found.length;
    return read;
  });
  if (text === reading.text) return reading;
  return { text, origin: (at) => reading.origin(places[at] ?? from + at - places.length) };
}

/** With full-width characters made plain, and accents joined to their letters. */
function folded(reading: Reading): Reading {
  if (reading.text.normalize("NFKC") === reading.text) return reading;
  return rewritten(reading, WIDE_OR_ACCENTED, (found) => found.normalize("NFKC"));
}

function urlDecoded(found: string): string {
  return Buffer.from(found.replaceAll("%", ""), "hex").toString();
}

const unescapeJson = (reading: Reading): Reading =>
  rewritten(reading, JSON_ESCAPE, (found) => JSON.parse(`"${found}"`));

// JSON comes twice, since results often wrap one document in another, or in a page.
const UNESCAPES: ((reading: Reading) => Reading)[] = [
  (reading) => rewritten(reading, URL_ESCAPE, urlDecoded),
  unescapeJson,
  (reading) => rewritten(reading, HTML_ESCAPE, (found) => library("entities").decodeHTMLStrict(found)),
  unescapeJson,
];

/** Loads what `readingsOf` needs. Most processes never meet a secret. */
export function loadReadings(): Promise<void> {
  return loadLibraries(["entities"]);
}

/** A text as written. */
export function plainReading(text: string): Reading {
  return folded({ text, origin: (at) => at });
}

/**
 * A text as written, and with any of the escapes of a URL, of JSON and of HTML undone. Each is needed, since what looks
 * like an escape may be part of a secret.
 */
export function readingsOf(text: string): Reading[] {
  const readings: Reading[] = [{ text, origin: (at) => at }];
  for (const undo of UNESCAPES) {
    for (const read of readings.map(undo)) if (readings.every(({ text }) => text !== read.text)) readings.push(read);
  }
  return readings.map(folded);
}
