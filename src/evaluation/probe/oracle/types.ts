// What each type means, written a second time and as plainly as can be. It shares no code with src/values.
import { BlockList, isIP } from "node:net";
import { homedir } from "node:os";
import { resolve, sep } from "node:path";
import { domainToASCII, domainToUnicode } from "node:url";
import { isRecord } from "../../../json/value.js";
import type { ValueRule } from "../../../policy/model.js";
import { followPath, lowerAscii, readDate, readEmail, readNumber, readPath, readUrl } from "./readings.js";

/** The oracle's account of one type. */
export interface OracleType {
  isValid(value: unknown): boolean;
  /** A text that is equal for two spellings of one value. */
  meaning?(text: string): string | undefined;
  /** What a pattern may have been written for, when the value is spelled in its usual way. */
  usualForms?(text: string): string[];
  /** Whether an entry of a block list covers a value, other than by being it. */
  covers?(entry: string, text: string): boolean;
  /** Whether a value is at or below a place in `under`. */
  isUnder?(place: string, text: string): boolean;
}

const isText = (value: unknown): value is string => typeof value === "string";
const readsAs = (read: (text: string) => unknown) => (value: unknown) => isText(value) && read(value) !== undefined;

function isInDomain(entry: string, host: string): boolean {
  const name = domainToASCII(entry.replace(/^\*?\./, ""));
  return name !== "" && (host.endsWith(`.${name}`) || (host === name && !entry.startsWith("*")));
}

function isInRanges(host: string, ranges: readonly string[]): boolean {
  const address = host.replace(/^\[|\]$/g, "");
  const family = (text: string): "ipv4" | "ipv6" => (isIP(text) === 4 ? "ipv4" : "ipv6");
  const list = new BlockList();
  for (const [network = "", bits = ""] of ranges.map((range) => range.split("/"))) {
    if (isIP(network) && /^\d+$/.test(bits) && Number(bits) <= (isIP(network) === 4 ? 32 : 128))
      list.addSubnet(network, Number(bits), family(network));
  }
  return isIP(address) !== 0 && list.check(address, family(address));
}

const PRIVATE_RANGES =
  "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 ::/127 fc00::/7 fe80::/10";

/** Whether a host is a loopback, private or link-local one. */
export function isPrivate(host: string): boolean {
  return /(^|\.)localhost$/.test(host) || isInRanges(host, PRIVATE_RANGES.split(" "));
}

function urlMeaning(text: string): string | undefined {
  const url = readUrl(text);
  return url && `${/^https?$/.test(url.scheme ?? "http") ? "" : url.scheme}//${url.host}:${url.port}${url.rest}`;
}

function isUnderUrl(place: string, text: string): boolean {
  const [above, url] = [readUrl(place), readUrl(text)];
  const path = (rest: string): string => `${rest.replace(/[?#].*/s, "").replace(/\/$/, "")}/`;
  if (!above || !url || above.host !== url.host || above.port !== url.port) return false;
  if (/[?#]/.test(above.rest)) return above.rest === url.rest;
  return path(url.rest).startsWith(path(above.rest));
}

function isInFolder(folder: string, text: string): boolean {
  const real = followPath(folder);
  return `${followPath(readPath(text) as string)}${sep}`.startsWith(real.endsWith(sep) ? real : real + sep);
}

const NUMERIC = { meaning: (text: string) => readNumber(text)?.toString(36) };

/** Every type's account. A type that is added to the policy format does not compile until it has one. */
export const ORACLE_TYPES: Record<ValueRule["type"], OracleType> = {
  string: { isValid: isText },
  text: { isValid: isText },
  integer: { ...NUMERIC, isValid: Number.isInteger },
  number: { ...NUMERIC, isValid: Number.isFinite },
  decimal: { ...NUMERIC, isValid: (value) => readNumber(value) !== undefined },
  boolean: { isValid: (value) => typeof value === "boolean" },
  date: {
    isValid: readsAs(readDate),
    meaning: (text) => readDate(text)?.join(),
    covers(entry, text) {
      const [listed, date] = [readDate(entry), readDate(text)];
      return Boolean(listed && date && listed[0] <= date[0] && date[1] <= listed[1]) || text.startsWith(`${entry}T`);
    },
  },
  email: {
    isValid: readsAs(readEmail),
    meaning(text) {
      const address = readEmail(text);
      return address && `${address.mailbox}@${address.host}`;
    },
    usualForms(text) {
      const { mailbox, host = "" } = readEmail(text) ?? {};
      return [`${mailbox}@${host}`, `${mailbox}@${domainToUnicode(host)}`];
    },
    covers: (entry, text) => isInDomain(entry.replace(/^\*?@/, ""), readEmail(text)?.host ?? ""),
  },
  url: {
    isValid: readsAs(readUrl),
    meaning: urlMeaning,
    usualForms(text) {
      const { scheme, host = "", port, rest = "" } = readUrl(text) ?? {};
      const [, path, query] = /^([^?#]*)(.*)$/s.exec(rest) ?? [];
      const origins = [host, domainToUnicode(host)].map(
        (name) => `${scheme ? `${scheme}://` : ""}${name}${port && `:${port}`}`,
      );
      const forms = origins.flatMap((origin) => [`${origin}${path}${query}`, `${origin}${path}/${query}`]);
      return /\.\.|%2e/i.test(text)
        ? forms
        : [text, ...forms, ...forms.map((form) => form.replace(/:\/\/[^/]*/, "$&:443"))];
    },
    covers(entry, text) {
      const { host = "" } = readUrl(text) ?? {};
      const place = entry.replace(/\/\*+$/, "");
      return isInRanges(host, [entry]) || (!place.includes("/") && isInDomain(place, host)) || isUnderUrl(place, text);
    },
    isUnder: (place, text) => isUnderUrl(place, text) && (!/^https:/i.test(place) || /^https:/i.test(text)),
  },
  path: {
    isValid: readsAs(readPath),
    meaning: readPath,
    usualForms: (text) => [resolve(text), resolve(text) + sep],
    covers(entry, text) {
      const folder = readPath(entry.replace(/^~/, homedir()).replace(/\/\*+$/, "/"));
      return folder === undefined ? resolve(text).split(sep).includes(entry) : isInFolder(folder, text);
    },
    isUnder: (place, text) => readPath(place) !== undefined && isInFolder(resolve(place), text),
  },
  command: { isValid: (value) => isText(value) && value.trim() !== "" },
  list: { isValid: Array.isArray },
  object: { isValid: isRecord },
  any: { isValid: () => true },
  scalar: { isValid: (value) => typeof value !== "object" },
};

/** A text that is equal for two values when a rule takes them to be the same. */
export function meaningOf({ type, ignoreCase }: ValueRule, value: unknown): string {
  const meaning = ORACLE_TYPES[type].meaning?.(String(value)) ?? String(value);
  return ignoreCase ? lowerAscii(meaning) : meaning;
}
