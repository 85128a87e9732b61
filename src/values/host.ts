import { domainToASCII, domainToUnicode } from "node:url";
import ipaddr from "ipaddr.js";
import { foldAscii } from "./letters.js";

const MAX_HOST_LENGTH = 253;
const HOST_NAME = /^[a-z0-9_-]+(?:\.[a-z0-9_-]+)*$/;
const LOCAL_NAME = /(?:^|\.)(?:localhost|localdomain|local|internal|lan|home\.arpa)$/;
// These lead nowhere. Networks and clouds put the other reserved ranges to their own use.
const FOR_DOCUMENTATION = /^(?:192\.0\.2\.|198\.51\.100\.|203\.0\.113\.|2001:db8:|3fff:)/;

type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** A host or domain, in lower-case ASCII. With `subdomains` it matches names below it, and not itself. */
export interface HostPattern {
  name: string;
  subdomains: boolean;
  /** Digits, `*` for any port, or empty for the scheme's own. */
  port: string;
}

/** A host in ASCII, unless it is written in a way that only some parsers would read as that host. */
export function plainHost(written: string): string | undefined {
  if (written.length > MAX_HOST_LENGTH) return undefined;
  const folded = foldAscii(written);
  const ascii = domainToASCII(folded);
  if (ascii !== folded && domainToUnicode(ascii) !== folded) return undefined;
  return HOST_NAME.test(ascii) || ascii.startsWith("[") ? ascii : undefined;
}

/** An international name in both of its spellings. */
export function hostSpellings(host: string): string[] {
  return host.includes("xn--") ? [host, domainToUnicode(host)] : [host];
}

/** The IP address that a plain host is, and the IPv4 address inside it if it is a wrapper for one. */
function addressesOf(host: string): Address[] {
  if (!host.startsWith("["))
    return /\.\d+$/.test(host) && ipaddr.IPv4.isValidFourPartDecimal(host) ? [ipaddr.parse(host)] : [];
  const address = ipaddr.parse(host.slice(1, -1));
  const bytes = address.toByteArray();
  const range = address.range();
  const isCompatible = bytes.slice(0, 12).every((byte) => byte === 0);
  const from = range === "6to4" ? 2 : isCompatible || ["ipv4Mapped", "rfc6052", "rfc6145"].includes(range) ? 12 : -1;
  return from < 0 ? [address] : [address, ipaddr.fromByteArray(bytes.slice(from, from + 4))];
}

/** The hosts that a plain host stands for: itself, and an IPv4 address that it wraps. */
export function hostAliases(host: string): string[] {
  return [host, ...addressesOf(host).slice(1).map(String)];
}

/** Whether a plain host is this machine or its network, by its address or by a name that only a local resolver knows. */
export function isPrivateHost(host: string): boolean {
  const address = addressesOf(host).at(-1);
  if (!address) return !host.includes(".") || LOCAL_NAME.test(host);
  return address.range() !== "unicast" && !FOR_DOCUMENTATION.test(String(address));
}

function rangeKey(address: Address, bits: number): string {
  const binary = address.toByteArray().map((byte) => byte.toString(2).padStart(8, "0"));
  return `${address.kind()} ${binary.join("").slice(0, bits)}`;
}

/** The key of a CIDR range in a block list. */
export function readRange(text: string): string | undefined {
  const bare = text.replace(/^\[(.*)\]/, "$1");
  const isWhole = /^(?:\d+\.){3}\d+\/|:/.test(bare);
  return isWhole && ipaddr.isValidCIDR(bare) ? rangeKey(...ipaddr.parseCIDR(bare)) : undefined;
}

/** The key of a domain in a block list, written as `name`, `.name` or `*.name`. */
export function readDomain(text: string): string | undefined {
  const [, wildcard = "", name = ""] = /^(?:(\*\.)|\.)?([^/?#\\%]*?)\.?$/.exec(text) ?? [];
  const ascii = ipaddr.IPv6.isValid(name) ? domainToASCII(`[${name}]`) : domainToASCII(name);
  // `10.1` would be read as 10.0.0.1, though a range was meant.
  if (/^[\d.]+$/.test(ascii) && (wildcard || ascii !== name)) return undefined;
  return plainHost(ascii) && wildcard + ascii;
}

/** The keys of the domains and ranges that a plain host is in. */
export function keysAboveHost(host: string): string[] {
  const addresses = addressesOf(host);
  if (addresses.length > 0) {
    return addresses.flatMap((address) => {
      const whole = rangeKey(address, 128);
      const start = whole.indexOf(" ") + 1;
      return [
        String(address),
        host,
        ...Array.from({ length: whole.length - start + 1 }, (_, bits) => whole.slice(0, start + bits)),
      ];
    });
  }
  return hostSpellings(host).flatMap((name) => {
    const labels = name.split(".");
    const parents = labels.slice(1).map((_, index) => labels.slice(index + 1).join("."));
    return [name, ...parents.flatMap((parent) => [parent, `*.${parent}`])];
  });
}

/** Makes a test for hosts whose time does not grow with the number of patterns. */
export function hostMatcher(patterns: readonly HostPattern[]): (host: string, ports: readonly string[]) => boolean {
  const allowed = new Set(patterns.map(({ name, subdomains, port }) => `${subdomains ? "." : ""}${name}:${port}`));
  return (host, ports) => {
    for (let from = 0; from >= 0; from = host.indexOf(".", from + 1)) {
      const name = host.slice(from);
      if (allowed.has(`${name}:*`) || ports.some((candidate) => allowed.has(`${name}:${candidate}`))) return true;
    }
    return false;
  };
}
