import { isSecretName } from "../../json/secret-names.js";
import type { RuleFields } from "../../policy/schema.js";
import type { Shape } from "../argument-shape.js";
import { isCode, isProse } from "../meanings.js";
import { endsIn, hasWord, wordsOf } from "../words.js";
import { type Amounts, mayBeMoney } from "./guess-money.js";
import { namesOwner, subjectOf } from "./guess-owner.js";
import type { Fields, Guess, Question } from "./outline.js";
import { ASK } from "./questions.js";

/** What the arguments of one tool are guessed against. */
export interface Setting {
  tool: string;
  /** The tool's description. */
  about: string;
  reads: boolean;
  /** What most of the server's tools take. */
  common: readonly string[];
  /** The tool takes one of those, so its other values name things within it. */
  isBound: boolean;
  /** The argument that names the folder which the tool works in. */
  folder: string | undefined;
  amounts: Amounts;
}

const MAX_CHOICES = 40;
const NAME: Guess = { kind: "name" };
const TEXT: Guess = { kind: "rule", rule: { type: "text" } };
const asked = (question: Question): Guess => ({ kind: "question", question });
const ruled = (rule: RuleFields, loose?: Guess): Guess => ({ kind: "rule", rule, loose });

const isId = endsIn("id ids");
const isEmail = (name: string): boolean => /(^| )(e ?mails?|b?cc)( address(es)?)?$/.test(wordsOf(name).join(" "));
const isRecipient = endsIn("to from with recipient recipients participants attendees invitees guests");
const isSender = hasWord("from sender user my own");
const isUrl = endsIn("url urls uri link webhook endpoint");
/** Whether an argument seems to name a file or a folder. */
export const isPath: (name: string) => boolean = endsIn("path paths dir directory folder cwd");
const isPathEnd = endsIn("source destination file files");
const holdsFiles = hasWord("repo bucket container drive project site");
const isBranch = endsIn("branch head base ref");
const isPerson = endsIn("assignee assignees reviewer reviewers collaborator collaborators");
const isFigure = endsIn("percent percentage quantity threshold");
const isPostal = (name: string): boolean => /^(address line|admin area|street|city)\b/.test(wordsOf(name).join(" "));
const isLabel = endsIn(
  `align alignment at category code color colour country date direction emoji family filename filter font format label
  labels language locale name names offset preset sha sha256 size sort spacing strategy style surname tag tags time
  timezone version width`,
);
// Such a flag reaches further than the values that the rules see.
const widensWhenTrue = (name: string): boolean =>
  hasWord("all allow bypass can force override overwrite permanent public published recursive skip unsafe")(name);
const widensWhenFalse = (name: string): boolean => /^(is )?private$|^verify ./.test(wordsOf(name).join(" "));

/** The type that a description's opening words give: "URL of the file" is a URL, and "Name of the URL" is not. */
function describedType(description: string): "email" | "url" | "path" | undefined {
  const words = wordsOf(description.slice(0, 200).split(/[.,;:(\n]/)[0] ?? "").join(" ");
  const [head = "", joint] = words
    .replace(/^.*?\b(list|array) of /, "")
    .split(/ (of|to|for|with|in|on|from|that|which|where|or|and) /);
  if (/\be ?mail address(es)?$/.test(head) || (isEmail(head) && joint === "of")) return "email";
  if (/\bur(l|ls|i)$/.test(head)) return "url";
  const isLocal = /(^(the |an? )?|\b(file|folder|directory|local|absolute) )paths?$/.test(head);
  return isLocal || /^where to (save|write)\b.* file/.test(words) ? "path" : undefined;
}

/** An address, a URL or a folder of this machine, which have types of their own. */
function guessPlace(name: string, { format, description }: Shape, setting: Setting): Question | undefined {
  const { tool, about, reads, isBound, common } = setting;
  const described = isProse(name) || isId(name) ? undefined : describedType(description);
  const isAboutMail =
    (/mail/i.test(`${tool} ${description}`) || /^(sends? (an? |the )?)?e-?mail/i.test(about)) &&
    !/message[- ]id|reply/i.test(`${name} ${description}`.replace(/[.].*/s, ""));
  if (
    format === "email" ||
    described === "email" ||
    isEmail(name) ||
    (isRecipient(name) && (isAboutMail || /(recipients|attendees|invitees|participants)$/i.test(name)))
  ) {
    if (common.includes(subjectOf(name))) return ASK.mailbox;
    return reads ? undefined : isSender(name) && /mail/i.test(tool) ? ASK.mailbox : ASK.recipient;
  }
  if (format === "uri" || format === "url" || described === "url" || isUrl(name)) return ASK.url;
  const namesPath = described === "path" || isPath(name);
  if (setting.folder && name !== setting.folder && (namesPath || isPathEnd(name))) return ASK.pathIn(setting.folder);
  if (!namesPath && !(isPathEnd(name) && /file/i.test(tool))) return undefined;
  const isRemote =
    isBound && common.some(holdsFiles) && !common.some(isPath) && !/\b(local|absolute)\b/i.test(description);
  return isRemote ? undefined : reads ? ASK.readPath : ASK.writePath;
}

function guessString(name: string, shape: Shape, setting: Setting): Guess {
  const { tool, reads, isBound, common } = setting;
  const { format, description } = shape;
  if (format === "date" || format === "date-time") return ruled({ type: "date" }, NAME);
  if (format === "password" || isSecretName(name)) return ruled({ type: "text", secret: true });
  if (isCode(name, `${tool} ${description}`)) return asked(ASK.code(/sql/i.test(tool + description) ? "sql" : name));
  const place = guessPlace(name, shape, setting);
  if (place) return asked(place);
  if (isProse(name) || /token$|^(after|before)$/i.test(name)) return TEXT;
  const subject = subjectOf(name);
  if (namesOwner(name)) return asked(ASK.owner(subject));
  if (common.includes(subject)) return asked(ASK.values(subject));
  if (reads) return isId(name) && !isBound ? asked(ASK.values(subject)) : NAME;
  if (isFigure(name)) return ruled({ type: "decimal", min: 0 });
  if (isPostal(name)) return asked(ASK.values("postal_address", "Which places?"));
  if (isBranch(name)) return /^(from|base)/.test(name) ? asked(ASK.values("base")) : asked(ASK.values("branch"));
  if (isPerson(name)) return asked(ASK.values("person", "Which people?"));
  return isLabel(name.replace(/_value$/, "")) && !hasWord("function table user account")(name)
    ? NAME
    : asked(ASK.values(subject));
}

function guessFlag(name: string, { reads }: Setting): Guess {
  if (reads || !(widensWhenTrue(name) || widensWhenFalse(name))) return ruled({ type: "boolean" });
  const rule: RuleFields = { one_of: [widensWhenFalse(name)], otherwise: "hold" };
  return { kind: "rule", rule, note: "CHECK: the other value reaches further, so it waits for a person." };
}

function guessNumber(name: string, shape: Shape, { about, reads, isBound }: Setting): Guess {
  const { kinds, minimum, maximum } = shape;
  if (namesOwner(name) || (isId(name) && !(reads && isBound))) return asked(ASK.number(subjectOf(name)));
  if (!reads && mayBeMoney(name, shape, about)) return asked(ASK.amount(name, "number"));
  return ruled({ type: kinds[0] as "number" | "integer", min: minimum, max: maximum }, ruled({ type: "number" }));
}

function guessValue(name: string, shape: Shape, setting: Setting, isItem = false): Guess {
  const { kinds, choices, items, fields } = shape;
  const { reads, amounts } = setting;
  const kind = kinds.join();
  const amountName = amounts.names.get(shape);
  if (amountName !== undefined) {
    const type = kinds.includes("string") ? "decimal" : "number";
    return shape === amounts.main?.amount ? ruled({ type }) : asked(ASK.amount(amountName, type));
  }
  if (shape === amounts.main?.count) return ruled({ type: kinds.includes("string") ? "decimal" : "number" });
  if (kind === "array" && items) {
    const item = items.description ? items : { ...items, description: shape.description };
    return { kind: "list", items: guessValue(name, item, setting, true) };
  }
  if (kind === "object" && fields?.size) return { kind: "object", fields: guessFields(shape, setting) };
  if (kind === "boolean" && !choices) return guessFlag(name, setting);
  if (choices && kinds.length === 1 && !choices.includes("")) {
    const isText = kind === "string";
    const loose = isText ? NAME : ruled({ type: kind as "number" });
    return choices.length > MAX_CHOICES
      ? loose
      : ruled({ type: kind as "string", one_of: choices }, reads ? loose : undefined);
  }
  if (kind === "number" || kind === "integer") return guessNumber(name, shape, setting);
  if (kind !== "string") {
    if (kinds.includes("string") && guessPlace(name, shape, setting)) return guessString(name, shape, setting);
    if (kinds.length === 0 && isProse(name)) return TEXT;
    return reads && setting.isBound ? ruled({ type: "any" }) : asked(ASK.shapeless(name));
  }
  const guess = choices ? NAME : guessString(name, shape, setting);
  if (guess.kind !== "question") return guess;
  if (!isItem && /comma[- ](separated|delimited)|separated by commas/i.test(shape.description))
    return { kind: "list", items: guess, separator: "," };
  // A rule for one value would pass "first second" on the strength of the first.
  const mayBeSeveral =
    !isItem &&
    (/(paths|urls)$/i.test(name) || /\b(space|line|semicolon)[- ](separated|delimited)/i.test(shape.description));
  return mayBeSeveral ? asked(ASK.values(name, "This may hold several values. Which exact texts?")) : guess;
}

/** Guesses a rule for each field of an object. */
export function guessFields({ fields }: Shape, setting: Setting): Fields {
  const { main } = setting.amounts;
  const holdsMoney = (shape: Shape): boolean =>
    [main?.amount, main?.currency].includes(shape) ||
    [...(shape.fields?.values() ?? []), ...(shape.items ? [shape.items] : [])].some(holdsMoney);
  const guessed: Fields = new Map();
  for (const [name, shape] of fields ?? []) {
    // The money rule declares these itself, unless the amount may come as a string.
    if (shape === main?.currency || (shape === main?.amount && !shape.kinds.includes("string"))) continue;
    const guess = guessValue(name, shape, setting);
    // Left out, such a flag may well be false.
    const mustBeSaid = guess.kind === "rule" && guess.note !== undefined && widensWhenFalse(name);
    guessed.set(name, { guess, optional: !shape.required && !holdsMoney(shape) && !mustBeSaid });
  }
  return guessed;
}
