// The demands of the keys that name domains, hosts and folders.
import { existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isLeftToBranches, namesHosts } from "../../decision/address-rule.js";
import type { HostPattern, ValueRule } from "../../policy/model.js";
import { hostMatcher, isPrivateHost } from "../../values/host.js";
import { isWithin, parsePath } from "../../values/path.js";
import { isWeb, parseUrl, URL_TYPE, WEB_SCHEMES } from "../../values/url.js";
import { type Demand, listedBy, sourcesBeyond, sourcesText } from "./demands.js";
import { some } from "./doubt.js";
import { isSame } from "./fingerprint.js";

function hostText({ name, subdomains, port }: HostPattern): string {
  return `${subdomains ? "*." : ""}${name}${port && `:${port}`}`;
}

/** The hosts of the only URLs that can pass a rule, if it lists those or the places that they are under. */
function hostsListedBy(rule: ValueRule): HostPattern[] | undefined {
  const urls = (listedBy(rule) ?? (rule.underSources ? undefined : rule.under))?.map(parseUrl);
  return urls?.every((url) => url !== undefined)
    ? urls.map(({ host, parsed }) => ({ name: host, subdomains: false, port: parsed.port }))
    : undefined;
}

function namedBy(key: "hosts" | "domains", patterns: readonly HostPattern[]): Demand {
  const matches = hostMatcher(patterns);
  const valueAt = (host: string): string => (key === "hosts" ? `https://${host}/` : `a@${host}`);
  return (after) => {
    const addresses = key === "domains" ? listedBy(after) : undefined;
    if (
      addresses?.every(
        (address) => /^[^<>]*$/.test(address) && matches(address.replace(/.*@/s, "").toLowerCase(), [""]),
      )
    )
      return undefined;
    // No name has a `*`, so only a pattern for all that is below can match one that does.
    const isNew = ({ name, subdomains, port }: HostPattern): boolean =>
      !matches(subdomains ? `*.${name}` : name, [port]);
    const listed = key === "hosts" ? hostsListedBy(after)?.filter(isNew) : undefined;
    const added = listed?.length === 0 ? listed : (after[key]?.filter(isNew) ?? listed);
    if (!added) return { text: `is no longer kept to its ${key}`, values: [valueAt("example.org")] };
    const values = added
      .slice(0, 5)
      .map((host) => valueAt(hostText(host).replace("*.", "any.").replace(":*", ":8443")));
    return added.length > 0 ? { text: `may now be at ${some(added.map(hostText))}`, values } : undefined;
  };
}

function schemesBy({ schemes = WEB_SCHEMES }: ValueRule): Demand {
  return (after) => {
    const added = isLeftToBranches(after)
      ? ["any"]
      : (after.schemes ?? WEB_SCHEMES).filter((scheme) => !schemes.includes(scheme));
    const host = after.hosts?.[0] ? hostText(after.hosts[0]).replace("*.", "any.").replace(":*", "") : "example.org";
    return added.length > 0
      ? { text: `may now use ${some(added)}`, values: added.map((scheme) => `${scheme}://${host}/`) }
      : undefined;
  };
}

/** A folder counts by where it leads, so a symlink on the way down may lead out. */
function isFolderWithin(folder: string, outer: string): boolean {
  if (!isWithin(folder, outer)) return false;
  try {
    for (let step = folder; step.length > outer.length; step = dirname(step)) {
      if (lstatSync(step, { throwIfNoEntry: false })?.isSymbolicLink()) return false;
    }
    return true;
  } catch {
    return false;
  }
}

function isUrlWithin(text: string, outerText: string): boolean {
  const [url, outer] = [parseUrl(text), parseUrl(outerText)];
  if (!url || !outer || (outer.scheme === "https" && url.scheme !== "https")) return false;
  return URL_TYPE.ancestors(url).includes(URL_TYPE.canonical(outer));
}

/** The only places that can pass a rule, if it lists them. A listed URL passes under each of the rule's web schemes. */
function placesListedBy(rule: ValueRule): string[] | undefined {
  const mayBeHttp = (rule.schemes ?? WEB_SCHEMES).includes("http");
  return listedBy(rule)?.map((text) => {
    const url = rule.type === "url" ? parseUrl(text) : undefined;
    return url && isWeb(url) && mayBeHttp ? `http://${URL_TYPE.canonical(url)}` : text;
  });
}

function keptUnder({ type, under = [], underSources = [] }: ValueRule): Demand {
  const isInside = type === "url" ? isUrlWithin : isFolderWithin;
  const isListedInside = (text: string): boolean => {
    const place = type === "url" ? text : parsePath(text);
    return place !== undefined && under.some((outer) => isInside(place, outer));
  };
  const had = new Set(under);
  return (after) => {
    const outside = placesListedBy(after)?.filter((text) => !isListedInside(text));
    if (outside && !after.under) {
      if (outside.length > 0) return { text: `may now be ${some(outside)}`, values: outside.slice(0, 5) };
      return after.ignoreCase ? { text: "may now be outside its under, in another letter case" } : undefined;
    }
    if (!after.under) {
      const values = [type === "url" ? "https://example.org/" : "/etc/hosts"];
      return { text: "is no longer kept to its under", values };
    }
    const sources = sourcesBeyond(after.underSources ?? [], underSources);
    if (sources.length > 0) return { text: `may now be under ${sourcesText(sources)}` };
    const added = after.under.filter((place) => !had.has(place) && !under.some((outer) => isInside(place, outer)));
    const values = added.slice(0, 5).map((place) => `${place.replace(/\/$/, "")}/a`);
    return added.length > 0 ? { text: `may now be under ${some(added)}`, values } : undefined;
  };
}

/** A glob for one name at any depth, whose only wildcard is a single `*`. */
const NAME_GLOB = /^\*\*\/(?!.*\*\*)[^/?[\]{}\\]+$/s;

/** Between two such globs, only a `*` can match the other's `*`, and it then matches whatever that one does. */
function coversGlob({ glob, matcher }: NonNullable<ValueRule["except"]>[number], old: string): boolean {
  return glob === old || (NAME_GLOB.test(glob) && NAME_GLOB.test(old) && matcher.matches(old.slice(2)));
}

function excepting(globs: readonly string[]): Demand {
  return ({ except = [], under: [folder = "/srv"] = [] }) => {
    const freed = globs.filter((glob) => !except.some((kept) => coversGlob(kept, glob)));
    const paths = freed.map((glob) =>
      glob.replace(/^(\*\*\/)+/, () => `${folder}/`).replace(/\{([^,}]*)[^}]*\}|\[(.)[^\]]*\]/g, "$1$2"),
    );
    const values = paths.map((path) => path.replace(/\*+|\?/g, "a"));
    return freed.length > 0
      ? { text: `is no longer kept from ${some(freed.map((glob) => glob.replace(/^\*\*\//, "")))}`, values }
      : undefined;
  };
}

/** A glob also sees a path by the name of each folder in `under` that leads to it, so such a name must stay. */
function seenThrough(folders: readonly string[]): Demand {
  const realOf = (path: string): string =>
    existsSync(path) ? realpathSync(path) : dirname(path) === path ? path : join(realOf(dirname(path)), basename(path));
  return (after) => {
    const places = after.under ?? listedBy(after);
    const isLost = (name: string): boolean => {
      const real = realOf(name);
      if (real === name || after.under?.includes(name)) return false;
      const meets = (place: string): boolean => isWithin(realOf(place), real) || isWithin(real, realOf(place));
      return !places || !!after.underSources || places.some((place) => !isWithin(place, name) && meets(place));
    };
    const lost = folders.filter(isLost);
    return lost.length > 0 ? { text: `gets past an except that saw it under ${some(lost)}` } : undefined;
  };
}

/** A rule's domains, hosts, schemes and folders. */
export function placeDemands(before: ValueRule): Demand[] {
  const { type, domains, hosts, under, except } = before;
  return [
    domains ? namedBy("domains", domains) : [],
    hosts ? namedBy("hosts", hosts) : [],
    type === "url" && !isLeftToBranches(before) ? schemesBy(before) : [],
    under ? keptUnder(before) : [],
    except && under ? seenThrough(under) : [],
    except ? excepting(except.map(({ glob }) => glob)) : [],
  ].flat();
}

/** Whether a rule denies private addresses, whatever its `otherwise` says. `isNamed` if an enclosing rule names hosts. */
export function deniesPrivate(rule: ValueRule, isNamed: boolean): boolean {
  return rule.type === "url" && !rule.anyOf && !isNamed && !namesHosts(rule);
}

/** Whether a rule passes no private address that an open one did not. `holds` if it only holds what it does not pass. */
export function keepsPrivateOut(before: ValueRule, after: ValueRule, isNamed: boolean, holds: boolean): boolean {
  const addsSource = (key: "in" | "underSources"): boolean =>
    sourcesBeyond(after[key] ?? [], before[key] ?? []).length > 0;
  if (deniesPrivate(after, isNamed)) {
    const addsPlace = after.under?.some((place) => !before.under?.includes(place));
    return (
      !addsSource("in") &&
      !addsSource("underSources") &&
      !addsPlace &&
      (!after.pattern || isSame(after.pattern, before.pattern))
    );
  }
  if (holds) return false;
  const isPublic = (host: string | undefined): boolean => host !== undefined && !isPrivateHost(host);
  const places = listedBy(after) ?? (after.underSources ? undefined : after.under);
  if (after.hosts?.every(({ name }) => isPublic(name)) || places?.every((place) => isPublic(parseUrl(place)?.host)))
    return true;
  return after.in !== undefined && namesHosts({ ...before, in: after.in }) && !addsSource("in");
}
