import type { Source, ValueRule } from "../policy/model.js";
import type { Email } from "../values/email.js";
import { hostAliases, hostMatcher, isPrivateHost } from "../values/host.js";
import { type Match, some } from "../values/match.js";
import { isWeb, keysAbovePath, parseUrl, URL_TYPE, type Url, WEB_SCHEMES } from "../values/url.js";
import { type Constraint, notAllowed, outside } from "./findings.js";
import { type Inquiry, memoized, type Site, type Test } from "./inquiry.js";
import { anyTest, sourceTest } from "./membership.js";
import { finderFor, isSearched } from "./mentions.js";
import { flattened, PENDING, resolver } from "./resolve.js";

const REACH_THE_NETWORK = ["ws", "wss", "ftp"];

/** A rule that only gives its branches a type must not add that type's defaults on top of theirs. */
export function isLeftToBranches({ anyOf, fields, hosts, schemes }: ValueRule): boolean {
  return anyOf !== undefined && !fields && !hosts && !schemes;
}

/** Whether the operator or the host, and not a text, says which hosts a rule passes. */
export function namesHosts({ hosts, oneOf, under, underSources = [], in: sources }: ValueRule): boolean {
  return Boolean(hosts || oneOf || (under && underSources.every(isOwn)) || sources?.every(isOwn));
}

function isOwn(source: Source): boolean {
  return !isSearched(source) && source.reference.root !== "args";
}

/** Clients guess a missing scheme in different ways, but a site's bare name in a text carries nothing to protect. */
function isOnlyNamed({ scheme, writtenPort, rest }: Url, { isInText }: Site): boolean {
  return isInText === true && scheme === undefined && writtenPort === undefined && rest.length <= 1;
}

function schemeTest(rule: ValueRule, site: Site): Test<Url> {
  const { schemes = WEB_SCHEMES, hosts, oneOf, under, pattern } = rule;
  const webSchemes = WEB_SCHEMES.filter((scheme) => schemes.includes(scheme));
  // A condition on a place must not be got round by the place's other scheme.
  const isAboutPlace = Boolean(hosts || oneOf || under || pattern || rule.in);
  return (url) => {
    const scheme = url.scheme ?? (Number(url.writtenPort) === 80 ? "http" : undefined);
    if (scheme !== undefined && schemes.includes(scheme)) return "yes";
    if (scheme !== undefined) return site.picksCase && isAboutPlace ? "unsure" : "no";
    return webSchemes.length === 0 ? "no" : webSchemes.length === 2 || isOnlyNamed(url, site) ? "yes" : "unsure";
  };
}

function schemeConstraint(rule: ValueRule, site: Site): Constraint<Url> {
  const { schemes = WEB_SCHEMES, at } = rule;
  const advice = `Start it with ${schemes.map((scheme) => `${scheme}://`).join(" or ")}.`;
  const refuse = outside(site, "value_not_allowed", at, "does not have a scheme that the policy allows", advice);
  return { test: schemeTest(rule, site), refuse };
}

function hostTest(hosts: NonNullable<ValueRule["hosts"]>): Test<Url> {
  const matches = hostMatcher(hosts);
  const onAnyPort = hostMatcher(
    hosts.map((host) => (["", "80", "443"].includes(host.port) ? { ...host, port: "*" } : host)),
  );
  return ({ host, ports }) => {
    if (matches(host, ports)) return "yes";
    return hostAliases(host).some((alias) => onAnyPort(alias, ports)) ? "unsure" : "no";
  };
}

/** Makes the test for being at or below one of these URLs. */
function belowTest(texts: readonly unknown[], site: Site): (url: Url) => Match {
  const places = texts.flatMap((text) => (typeof text === "string" && parseUrl(text)) || []);
  const isSecure = (url: Url): boolean => url.scheme === "https";
  const exact = new Set(places.map(URL_TYPE.canonical));
  const overHttp = new Set(places.filter((place) => !isSecure(place)).map(URL_TYPE.canonical));
  const loose = new Set(places.flatMap(URL_TYPE.aliasKeys));
  return (url) => {
    const listed = isSecure(url) || isOnlyNamed(url, site) ? exact : overHttp;
    if (URL_TYPE.ancestors(url).some((key) => listed.has(key))) return "yes";
    return keysAbovePath(url).some((key) => loose.has(key)) ? "unsure" : "no";
  };
}

function underSourceTest(source: Source, rule: ValueRule, site: Site): Test<Url> {
  if (isSearched(source)) {
    const find = finderFor(source, rule, false);
    return (url, inquiry) => find({ written: url.text, keys: URL_TYPE.ancestors(url), phrases: [] }, inquiry);
  }
  const resolve = resolver(source.reference);
  const build = (inquiry: Inquiry): ((url: Url) => Match) => {
    const data = resolve(inquiry);
    return data === PENDING ? () => "yes" : belowTest(flattened(data), site);
  };
  return (url, inquiry) => memoized(inquiry, resolve, () => build(inquiry))(url);
}

function underTest(rule: ValueRule, sources: readonly Source[], site: Site): Test<Url> {
  const tests = [belowTest(rule.under ?? [], site), ...sources.map((source) => underSourceTest(source, rule, site))];
  return (url, inquiry) => some(tests, (test) => test(url, inquiry));
}

function underConstraint(rule: ValueRule, site: Site): Constraint<Url> {
  const refuse = notAllowed(site, rule.at, "If it has no scheme, add one. ");
  return { test: underTest(rule, rule.underSources ?? [], site), refuse };
}

/** A private address passes only where the operator or the host names it, and not because a text has it. */
function privateConstraint(rule: ValueRule, site: Site): Constraint<Url> {
  const isListed = anyTest((rule.in ?? []).filter(isOwn).map((source) => sourceTest(source, rule)));
  const isBelow = underTest(rule, (rule.underSources ?? []).filter(isOwn), site);
  const pattern =
    rule.pattern
      ?.pattern()
      .replaceAll("\\", "")
      .toLowerCase()
      .split(/[^\w.-]+/) ?? [];
  const fault = "is a loopback, private or link-local address";
  return {
    test(url, inquiry) {
      // `s3://bucket` has no dot either, but its name is not looked up on this network.
      const isLookedUp =
        isWeb(url) || REACH_THE_NETWORK.includes(url.scheme as string) || /[.[]|^localhost$/.test(url.host);
      if (!isLookedUp || !isPrivateHost(url.host) || pattern.includes(url.host)) return "yes";
      return some([isListed, isBelow], (test) => test(url, inquiry));
    },
    refuse: outside({ ...site, holds: false }, "value_not_allowed", rule.at, fault, "The same value will fail again."),
  };
}

/** An email's `domains`, and a URL's `schemes`, `hosts` and `under`. */
export function addressConstraints(rule: ValueRule, site: Site): Constraint<Email>[] | Constraint<Url>[] {
  const refuse = notAllowed(site, rule.at);
  if (rule.domains) {
    const matches = hostMatcher(rule.domains);
    return [{ test: ({ domain }: Email) => (matches(domain, [""]) ? "yes" : "no"), refuse }];
  }
  if (rule.type !== "url") return [];
  const hasSchemes = site.picksCase ? rule.schemes !== undefined : !isLeftToBranches(rule);
  const isOpen = !rule.anyOf && !site.mayBePrivate && !namesHosts(rule);
  return [
    ...(hasSchemes ? [schemeConstraint(rule, site)] : []),
    ...(rule.hosts ? [{ test: hostTest(rule.hosts), refuse }] : []),
    ...(rule.under ? [underConstraint(rule, site)] : []),
    ...(isOpen ? [privateConstraint(rule, site)] : []),
  ];
}
