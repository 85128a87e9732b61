// The keys that name folders and URLs: `under`, `relative_to` and `except`.
import { isAbsolute, posix, resolve } from "node:path";
import type { RE2JS } from "re2js";
import { library } from "../values/libraries.js";
import { expandHome, foreignPathAdvice } from "../values/path.js";
import type { TypeName } from "../values/types.js";
import { parseUrl, URL_TYPE, WEB_SCHEMES } from "../values/url.js";
import type { Bound, PolicyPath, Source, ValueRule } from "./model.js";
import { listed } from "./quantities.js";
import { checkLiteral, looksLikeReference, readReference, readSource, type Scope } from "./references.js";
import type { RuleFields } from "./schema.js";

type Places = Pick<ValueRule, "under" | "underSources">;

function readFolder(folder: string, at: PolicyPath, scope: Scope): string {
  const advice = folder.includes("*") ? "Name the folder itself, with no wildcard." : foreignPathAdvice(folder);
  if (advice) scope.reporter.error(at, `"${folder}" is not a folder on this machine.`, advice);
  return resolve(scope.folderAt(at), expandHome(folder));
}

function readPlace(text: string, at: PolicyPath, scope: Scope): string {
  const url = /[*?#]/.test(text) ? undefined : parseUrl(text);
  if (!url || URL_TYPE.ancestors(url).length === 0) {
    scope.reporter.error(
      at,
      `Nothing could be below "${text}".`,
      "Write a URL such as https://example.com/team, with no wildcard or query.",
    );
  }
  return text;
}

/** Reads `under`: folders or URLs, and references to more of them. */
export function readUnder(
  written: NonNullable<RuleFields["under"]>,
  type: TypeName,
  at: PolicyPath,
  scope: Scope,
): Places {
  const read = type === "url" ? readPlace : readFolder;
  const under: string[] = [];
  const sources: Source[] = [];
  for (const [entry, entryAt] of listed(written, at)) {
    if (typeof entry === "string" && !looksLikeReference(entry)) {
      under.push(read(entry, entryAt, scope));
      continue;
    }
    const source = readSource(entry, entryAt, scope);
    if (source?.reference.root === "sets" && !source.mentioned) {
      for (const member of source.reference.values) under.push(read(member, entryAt, scope));
    } else if (source) sources.push(source);
  }
  return { under, underSources: sources.length > 0 ? sources : undefined };
}

/** The schemes that a rule needs for the URLs in its `under`, where those are not the default ones. */
export function schemesUnder(type: TypeName, under: readonly string[] = []): string[] | undefined {
  const schemes = new Set([
    ...WEB_SCHEMES,
    ...(type === "url" ? under.flatMap((text) => parseUrl(text)?.scheme ?? []) : []),
  ]);
  return schemes.size > WEB_SCHEMES.length ? [...schemes] : undefined;
}

/** Reads `relative_to`. */
export function readRelativeTo(written: string, at: PolicyPath, scope: Scope): Bound | undefined {
  if (!looksLikeReference(written)) return { literal: readFolder(written, at, scope) };
  const reference = readReference(written, at, scope, ["args", "principal", "facts"]);
  return reference && { reference };
}

// Classes and groups that RE2 is sure to accept.
const PLAIN_GROUPS = /\[!?[a-z0-9]+\]|\{[\w.*,-]*\}/gi;

const BRACKETS = /\[\[[^\]/]*\]\]|\[[^\]/]*\]/g;
// No path has a control character, so a number between two can stand for a pair of brackets.
const MARK = "\x01";

/** Brackets may be a class, or part of a name such as `app/[id]`. A glob keeps paths out, so each pair is read both ways. */
function expressionOf(glob: string): string {
  const translate = (text: string): string => library("globs").toRegex(text).source.slice(1, -1);
  const bothWays = (text: string): string => [...new Set([text, text.replaceAll("[", "[[]")])].map(translate).join("|");
  const pairs: string[] = [];
  const marked = glob.replace(BRACKETS, (pair) => `${MARK}${pairs.push(pair) - 1}${MARK}`);
  if (pairs.length < 2) return bothWays(glob);
  const parts = translate(marked).split(MARK);
  const mixed = parts.map((part, index) => (index % 2 === 0 ? part : `(?:${bothWays(pairs[Number(part)] as string)})`));
  return `${bothWays(glob)}|${mixed.join("")}`;
}

/** Compiled when a path first has the glob's longest plain part, since a process that checks one call meets few globs. */
function globMatcher(glob: string): Pick<RE2JS, "matches"> {
  const expression = expressionOf(glob);
  const compile = (): RE2JS => {
    const { RE2JS } = library("re2");
    // Many file systems ignore case, so `.ENV` must not get past `.env`.
    return RE2JS.compile(`(?:${expression})(?:/.*)?`, RE2JS.DOTALL | RE2JS.CASE_INSENSITIVE);
  };
  const rest = glob.replace(PLAIN_GROUPS, "*").toLowerCase();
  // A class or a group is all that RE2 could refuse.
  let compiled = /[[\]{}\\]/.test(rest) ? compile() : undefined;
  const parts = compiled || /[^ -~]/.test(glob) ? [] : rest.split(/[^\w.-]/);
  const longest = parts.reduce((found, part) => (part.length > found.length ? part : found), "");
  return {
    matches(path: string) {
      // Beyond ASCII, RE2 folds case in ways of its own.
      if (!path.toLowerCase().includes(longest) && !/[^ -~]/.test(path)) return false;
      compiled ??= compile();
      return compiled.matches(path);
    },
  };
}

const NO_ESCAPES = "A backslash escapes nothing here. Write brackets as they are, with / between folders.";

/** A relative glob matches at any depth. `./` may mean the policy's folder or an allowed one, and so covers both. */
function anchorings(glob: string, policyFolder: string, places: Places | undefined): string[] {
  const anywhere = `**/${posix.normalize(glob)}`;
  if (isAbsolute(glob) || glob.startsWith("../")) return [resolve(policyFolder, glob)];
  if (!glob.startsWith("./")) return [anywhere];
  if (!places?.under || places.underSources) return [resolve(policyFolder, glob), anywhere];
  return [...new Set([policyFolder, ...places.under].map((folder) => resolve(folder, glob)))];
}

/** Reads `except`. Each glob covers what is below its matches. */
export function readGlobs(
  written: string | readonly string[],
  places: Places | undefined,
  at: PolicyPath,
  scope: Scope,
): ValueRule["except"] {
  return listed(written, at).flatMap(([glob, globAt]) => {
    checkLiteral(glob, globAt, scope.reporter);
    const advice = /\\[[\]()]/.test(glob) ? NO_ESCAPES : foreignPathAdvice(glob);
    if (advice) scope.reporter.error(globAt, `"${glob}" would match no path on this machine.`, advice);
    const path = expandHome(glob.normalize("NFC")).replace(/(?<=.)(?:\/\*\*|\/)+$/, "");
    try {
      if (/^!|[!@+?*]\(/.test(glob)) throw new Error("negation and extended globs are not supported");
      return anchorings(path, scope.folderAt(at), places).map((anchored) => {
        const base = isAbsolute(anchored) ? anchored.replace(/\/[^/]*[*?[{].*$/s, "") : "";
        return { glob: anchored, base: base || undefined, matcher: globMatcher(anchored) };
      });
    } catch (error) {
      scope.reporter.error(
        globAt,
        `The glob is not valid: ${(error as Error).message}.`,
        "Use *, **, ?, [a-z] and {a,b}.",
      );
      return [];
    }
  });
}
