// The ways in which a text may be read when a secret is sought in it.

/** A text as it is read. */
export interface Reading {
  text: string;
  /** Where a place in it was in the text as written. */
  origin(at: number): number;
}

const WIDE_OR_ACCENTED = /[\uff01-\uffee]|\p{L}\p{M}{1,4}/gu;
const URL_ESCAPE = /%[0-7][\da-f]|%[c-f][\da-f](?:%[89ab][\da-f]){1,3}/gi;
const JSON_ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g;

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

/**
 * A text as written, and then with the escapes of a URL, of JSON, or of both undone. Each is needed, since what looks
 * like an escape may be part of a secret.
 */
export function readingsOf(text: string): [Reading, ...Reading[]] {
  const written: Reading = { text, origin: (at) => at };
  const readings = new Set([written, rewritten(written, URL_ESCAPE, urlDecoded)]);
  for (const reading of [...readings])
    readings.add(rewritten(reading, JSON_ESCAPE, (found) => JSON.parse(`"${found}"`)));
  return [...readings].map(folded) as [Reading, ...Reading[]];
}
