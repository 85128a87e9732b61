import { FLAT, IN_A_STRING, ORDER_KEYS, type ValueType } from "./value-type.js";

const FORM = String.raw`(\d{4}-\d\d-\d\d)(?:[T ]((?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?)(Z|[+-]\d\d:?\d\d)?)?`;
const WHOLE = new RegExp(`^${FORM}$`);
const WHOLE_IN_TEXT = new RegExp(String.raw`(?<![\w./-])${FORM}(?!\w|[.:/+-]\d| \d\d:\d\d)`, "g");
// What follows a time and makes it another instant: the afternoon, midnight, or a zone other than UTC.
const SHIFTED =
  / ?(?:[Pp]\.?[Mm]\b|(?<=12:[\d:]+ ?)[Aa]\.?[Mm]\b|\(?(?:(?:UTC|GMT) ?)?[+\u2212-]\d|\(?(?!GMT)[A-Z]{2,4}T\b)/y;
const ANYWHERE = new RegExp(FORM, "g");
const DAY_MS = 86_400_000;
const [DAY, MINUTE, SECOND, MILLISECOND] = [10, 16, 19, 23];

/** A day or an instant, with its first and last millisecond. */
export interface DateSpan {
  text: string;
  first: number;
  last: number;
  /** The time of day, as written. */
  time: string | undefined;
}

/** Reads an ISO 8601 day or instant. One with no zone is read as UTC. */
export function dateSpan(text: string): DateSpan | undefined {
  const [, day, time, zone = "Z"] = WHOLE.exec(text) ?? [];
  if (day === undefined) return undefined;
  const midnight = Date.parse(`${day}T00:00Z`);
  // Date.parse takes 30 February as 2 March.
  if (Number.isNaN(midnight) || !new Date(midnight).toISOString().startsWith(day)) return undefined;
  if (time === undefined) return { text, first: midnight, last: midnight + DAY_MS - 1, time };
  const instant = Date.parse(`${day}T${time}${zone}`);
  return Number.isNaN(instant) ? undefined : { text, first: instant, last: instant, time };
}

function inUtc({ first }: DateSpan, length: number): string {
  return new Date(first).toISOString().slice(0, length);
}

/** The day as it is written, and in UTC. */
function daysOf(date: DateSpan): string[] {
  return [date.text.slice(0, DAY), inUtc(date, DAY)];
}

/** The key of a day in which some time is listed. The day as a value takes in that time. */
function partOf(day: string): string {
  return `part of ${day}`;
}

function wholeDatesIn(text: string): string[] {
  return Array.from(text.matchAll(WHOLE_IN_TEXT)).flatMap(({ 0: date, 2: time, 3: zone, index }) => {
    SHIFTED.lastIndex = index + date.length;
    return time !== undefined && zone === undefined && SHIFTED.test(text) ? [] : date;
  });
}

export const DATE: ValueType<DateSpan> = {
  ...IN_A_STRING,
  ...FLAT,
  expected: "an ISO 8601 date, such as 2030-01-31 or 2030-01-31 14:00",
  keys: [...ORDER_KEYS, "pattern"],
  parse: (value) => dateSpan(value as string),
  resembles: (text) => /\d{4}|\d[./-]\d/.test(text),
  comparison: "date",
  formerComparison: "exact",
  canonical: ({ first, last }) => JSON.stringify({ first, last }),
  written: ({ text }) => text,
  // A pattern on a date says how the tool wants it written.
  spellings: ({ text }) => [text],
  lookalikes: (date) => [
    ...daysOf(date),
    ...[MINUTE, SECOND, MILLISECOND]
      .map((length) => inUtc(date, length))
      .flatMap((time) => [time, time.replace("T", " ")])
      .flatMap((time) => [time, `${time}Z`, `${time}+00:00`]),
  ],
  ignoresCase: false,
  compare({ first, last }, bound) {
    const limit = dateSpan(String(bound));
    return !limit ? Number.NaN : last < limit.first ? -1 : first > limit.last ? 1 : 0;
  },
  readEntry(text) {
    const date = dateSpan(text.trim());
    if (!date) return { advice: "Write one day or time, such as 2030-01-31 or 2030-01-31T14:00Z." };
    if (date.time === undefined) return { keys: [date.text] };
    // A time covers the minute or the second that it names.
    return { keys: [inUtc(date, Math.min(DAY + 1 + date.time.length, SECOND)), ...daysOf(date).map(partOf)] };
  },
  aliasKeys: (date) =>
    date.time === undefined
      ? [date.text, partOf(date.text)]
      : [...daysOf(date), inUtc(date, MINUTE), inUtc(date, SECOND)],
  picking: {
    exact: wholeDatesIn,
    generous: (text) => (text.match(ANYWHERE) ?? []).flatMap((date) => [date, date.slice(0, DAY)]),
  },
};
