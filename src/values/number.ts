import { canonicalDecimal, compareDecimals, isDecimal } from "../money/decimal.js";
import { FLAT, ORDER_KEYS, type ValueType } from "./value-type.js";

type Numeric = number | string;

const GROUP_SPACE = String.raw`[ \u00a0\u2009\u202f'’]`;
const MINUS = String.raw`[-\u2212\u2013\uff0d]`;
const CURRENCY = String.raw`(?:[A-Z]{0,3}\p{Sc}|[A-Z]{3}) ?`;
const DIGITS = String.raw`(?:\d{1,3}(?:${GROUP_SPACE}\d{3}){1,12}(?!\d)|\d+(?:,\d{3})*)(?:\.\d+)?`;

/** A number with all that belongs to it: its sign, a currency after that, and groups of thousands. */
export const NUMBER_IN_TEXT = new RegExp(
  String.raw`(?<sign>(?<![\w.])${MINUS}(?:${CURRENCY})?|\b[Mm]inus (?:${CURRENCY})?)?(?<!\d)(?<digits>${DIGITS})`,
  "gu",
);
const RUNS_ON_BEFORE = /(?:[\w./-]|\d[,:])$/;
const RUNS_ON_AFTER =
  /^(?:\w|[.,:/-]\d| \d\/\d|[万萬亿億千百만억천백¼-¾]|\s(?:hundred|thousand|[mb]illion|dozen|grand|lakh|crore|mio|mil|mrd|millionen|millones|bn|k)s?\b)/i;
// `$5 M` is millions where `5 m` is a length, and `1.200 €` is over a thousand.
const SCALED_AMOUNT =
  /(?<=\p{Sc} ?)[\d.,]+ [MB]M?\b|[1-9]\d{0,2}\.\d{3} ?(?:€|EUR)|(?<=(?:€|EUR) ?)[1-9]\d{0,2}\.\d{3}(?!\d)/uy;

function wholeNumbersIn(text: string): string[] {
  return Array.from(text.matchAll(NUMBER_IN_TEXT)).flatMap(({ 0: found, index, groups }) => {
    const end = index + found.length;
    if (RUNS_ON_BEFORE.test(text.slice(Math.max(0, index - 2), index)) || RUNS_ON_AFTER.test(text.slice(end, end + 12)))
      return [];
    SCALED_AMOUNT.lastIndex = end - (groups?.digits?.length ?? 0);
    if (SCALED_AMOUNT.test(text)) return [];
    return (groups?.sign ? "-" : "") + groups?.digits?.replace(/[^\d.]/g, "");
  });
}

function withoutPadding(digits: string): string {
  return digits.replace(/^\+/, "").replace(/^(-?)0+(?=\d)/, "$1");
}

function anyNumbersIn(written: string): string[] {
  const text = written.normalize("NFKC");
  const grouped = Array.from(
    text.matchAll(NUMBER_IN_TEXT),
    ({ groups }) => groups?.digits?.replace(/[^\d.]/g, "") ?? "",
  );
  const unsigned = [...grouped, ...(text.match(/\d+(?:\.\d+)?/g) ?? [])].map(withoutPadding);
  return [...unsigned, ...wholeNumbersIn(text), ...(text.match(/-\d+(?:\.\d+)?/g) ?? [])];
}

function isNumeric(value: unknown): value is Numeric {
  return typeof value === "number" ? Number.isFinite(value) : typeof value === "string" && isDecimal(value);
}

const NUMERIC = {
  ...FLAT,
  kind: "number",
  keys: ORDER_KEYS,
  parse: (value) => (isNumeric(value) ? value : undefined),
  // Only a text that a double holds exactly stands for a JSON number.
  fromText: (text) => (isDecimal(text) && compareDecimals(text, Number(text)) === 0 ? Number(text) : text),
  resembles: (text) => /^\W{0,4}\d/.test(text.trim()),
  comparison: "number",
  canonical: canonicalDecimal,
  written: String,
  spellings: (value) => [canonicalDecimal(value)],
  lookalikes: (value) => [String(value)],
  ignoresCase: false,
  compare(value, bound) {
    if (typeof value === "number" && typeof bound === "number") return value - bound;
    return isNumeric(bound) ? compareDecimals(value, bound) : Number.NaN;
  },
  readEntry(text) {
    const plain = withoutPadding(text.trim());
    if (isDecimal(plain) || String(Number(plain)) === plain) return { keys: [canonicalDecimal(plain)] };
    return { advice: "Write one plain number, such as 1000.5. For a range, use `min` and `max`." };
  },
  aliasKeys: (value) => [canonicalDecimal(value)],
  picking: { exact: wholeNumbersIn, generous: anyNumbersIn },
} satisfies Partial<ValueType<Numeric>>;

export const INTEGER: ValueType<Numeric> = { ...NUMERIC, expected: "a whole number", isKind: Number.isInteger };

export const NUMBER: ValueType<Numeric> = { ...NUMERIC, expected: "a number", isKind: Number.isFinite };

export const DECIMAL: ValueType<Numeric> = {
  ...NUMERIC,
  expected: 'a plain decimal such as "12.50"',
  isKind: (value) => typeof value === "string" || Number.isFinite(value),
  fromText: (text) => text,
};
