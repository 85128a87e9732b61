// Whether a new block list still keeps out all that an entry of the old one did.
import type { ValueRule } from "../../policy/model.js";
import { readBlockList } from "../../values/block-list.js";
import { comparerOf } from "../../values/comparer.js";
import { keysAboveHost } from "../../values/host.js";

const HOST_OF_KEY = /^([*\w.-]+)(?::\d+)?(?:[/?]|$)/;

/** The hosts at which an entry's key blocks something. None if that is not known. */
function hostsOf(key: string, type: "email" | "url"): string[] {
  const [, host] = HOST_OF_KEY.exec(type === "email" ? key.replace(/.*@/s, "") : key) ?? [];
  if (host === undefined) return [];
  if (type === "url") return [host, host.replace(/^www\./, "")];
  return key.endsWith("@gmail.com") ? [host, "googlemail.com"] : [host];
}

/** The entries that are not among `kept`, nor in a domain that is. */
export function unblocked(entries: readonly string[], kept: readonly string[], rule: ValueRule): string[] {
  const written = new Set(kept);
  const gone = entries.filter((entry) => !written.has(entry));
  const { type } = rule;
  if (gone.length === 0 || (type !== "email" && type !== "url")) return gone;
  const comparer = comparerOf(rule);
  const { keys } = readBlockList(kept, comparer);
  const isCovered = (key: string): boolean => {
    const hosts = hostsOf(key, type);
    return hosts.length > 0 && hosts.every((host) => keysAboveHost(host).some((above) => keys.has(above)));
  };
  return gone.filter((entry) => {
    const read = comparer.type.readEntry(entry);
    return !("keys" in read && read.keys.every(isCovered));
  });
}
