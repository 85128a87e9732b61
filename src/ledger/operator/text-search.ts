import { LedgerError } from "../contract.js";
import type { Dialect, Statement } from "../storage/store.js";
import { label } from "../storage/text.js";
import { allOf, anyOf, conditions } from "./query.js";

const MAX_WORDS = 32;
const OTHER_FORMS: Record<string, string> = { σ: "ς", i: "İ" };

/** A character in each of its letter cases. Each database folds case in its own way, so neither is asked to. */
export function casesOf(character: string): string[] {
  const letter = character.replace("İ", "i");
  const lower = letter.toUpperCase().toLowerCase();
  const forms = [character, lower, letter.toLowerCase(), letter.toUpperCase(), OTHER_FORMS[lower] ?? character];
  return [...new Set(forms)].filter((form) => [...form].length === 1);
}

function globOf(cases: string[]): string {
  return cases.length > 1 || "*?[".includes(cases[0] as string) ? `[${cases.join("")}]` : cases.join("");
}

function expressionOf(cases: string[]): string {
  return cases.length > 1 ? `(?:${cases.join("|")})` : cases.join("").replace(/[!-/:-@[-`{-~]/, "\\$&");
}

/** The same for LIKE, which knows the cases of ASCII letters alone, once each İ is an i. Other letters are left open. */
function likeOf(cases: string[]): string {
  const forms = cases.join("").replace("İ", "");
  if (/^[a-z]+$/i.test(forms)) return forms.charAt(0).toLowerCase();
  return [...forms].length === 1 ? forms.replace(/[%_!]/, "!$&") : "%";
}

/** SQL for the text of some columns. A word has no space, so it cannot lie across two of them. */
export function joinedText(columns: readonly string[]): string {
  return columns.length > 1 ? `concat_ws(' ', ${columns})` : `${columns}`;
}

/** SQL for a column of JSON without its nulls and some `syntax`. That takes time, so given words, only what they could touch goes. */
export function withoutSyntax(column: string, syntax: readonly string[], words?: readonly string[]): string {
  const isInTheWay = (part: string): boolean =>
    words?.some((word) => /^:|["{}[\]]/.test(word) || part.toUpperCase().includes(word.toUpperCase())) ?? true;
  // A null in JSON that a value quotes is shown. Its letter case keeps it, and means nothing to a search.
  const text = isInTheWay('":null') ? `replace(replace(${column}, '\\":null', '\\":NULL'), '":null', '": ')` : column;
  return syntax.filter(isInTheWay).reduce((sql, part) => `replace(${sql}, '${part}', '": ')`, text);
}

/** SQL for a text as LIKE has to get it. Only a word with an i needs each İ replaced. */
export function plainText(dialect: Dialect, text: string, needsI = true): string {
  const undotted = needsI ? `replace(${text}, 'İ', 'i')` : text;
  return dialect === "sqlite" ? undotted : `lower(${undotted} COLLATE "C")`;
}

/** Some columns, or one that holds their `plainText`. */
export type Searched = readonly string[] | { plain: string };

/** SQL that is true where any of these columns has a word, in any letter case. Both stores find the same rows. */
export function textSearch(dialect: Dialect, columns: Searched, word: string): Statement {
  const characters = [...label(word)].map(casesOf);
  const text = "plain" in columns ? columns.plain : joinedText(columns);
  const parts = characters.map(likeOf);
  const rough = {
    sql: `${"plain" in columns ? text : plainText(dialect, text, parts.includes("i"))} LIKE ? ESCAPE '!'`,
    params: [`%${parts.join("")}%`],
  };
  if (!parts.includes("%")) return rough;
  // This takes several times as long, so it gets only the rows that LIKE has let through.
  const exact =
    dialect === "sqlite"
      ? { sql: `${text} GLOB ?`, params: [`*${characters.map(globOf).join("")}*`] }
      : { sql: `${text} ~ ?`, params: [characters.map(expressionOf).join("")] };
  return { sql: `CASE WHEN ${rough.sql} THEN ${exact.sql} ELSE FALSE END`, params: [...rough.params, ...exact.params] };
}

/** The minor units that a word such as `1,250.00` could show. A whole number may be of a currency that has no cents. */
function amountsIn(word: string): number[] {
  const [, whole, fraction = ""] = /^\p{Sc}?(\d[\d,]{0,12})(?:\.(\d{1,3}))?$/u.exec(word) ?? [];
  const fractions = fraction === "" ? ["00", ""] : [fraction.padEnd(2, "0")];
  return whole === undefined ? [] : fractions.map((digits) => Number(whole.replaceAll(",", "") + digits));
}

/** The words of a search, each with how it may be stored: with accents in either form, within JSON text, or as an amount. */
export function wordsOf(text = ""): { word: string; spellings: string[]; amounts: number[] }[] {
  // Values are shown in quotes, and people copy those too.
  const words = new Set(text.split(/\s+/).map((word) => word.replace(/^["“]|["”,:]$/g, "")));
  words.delete("");
  if (words.size > MAX_WORDS) throw new LedgerError("invalid", `A search can have at most ${MAX_WORDS} words.`);
  return [...words].map((word) => ({
    word,
    spellings: [
      ...new Set(
        [word, word.normalize("NFC"), word.normalize("NFD")].flatMap((form) => [
          form,
          JSON.stringify(form).slice(1, -1),
        ]),
      ),
    ],
    amounts: amountsIn(word),
  }));
}

/**
 * SQL that is true of a row that has every word of a text: in one of its columns, as its amount, or wherever
 * `elsewhere` looks. Columns may hold JSON text.
 */
export function wordSearch(
  dialect: Dialect,
  columnsFor: (word: string) => Searched,
  text: string | undefined,
  elsewhere?: (word: string) => Statement,
): Statement {
  return allOf(
    ...wordsOf(text).map(({ word, spellings, amounts }) =>
      anyOf(
        ...(elsewhere ? [elsewhere(word)] : []),
        ...amounts.map((minor) => conditions({ "minor = ?": minor })),
        ...spellings.map((spelling) => textSearch(dialect, columnsFor(word), spelling)),
      ),
    ),
  );
}
