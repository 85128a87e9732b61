import { hasFileEnding } from "../file-names.js";
import { CLINGING, PROSE_MARKS, withoutFinal } from "../letters.js";
import { isKnownSuffix } from "./bare.js";

const LABEL = String.raw`[[\p{L}\p{N}\p{M}\p{Cf}\-_]--[${CLINGING}]]`;
const IN_LINK = String.raw`[^\s<>"\x60\\${PROSE_MARKS}]`;
// What stands before a bare name shows whether it is the end of an address, a path or another word.
const LINK_IN_TEXT = new RegExp(
  String.raw`(?:(?<![\w+])(?<scheme>[a-z][a-z0-9+]{0,30}:\/\/)(?<host>\[[0-9a-f:]+\]|[${LABEL}.]+)|(?<![${LABEL}.@\/\\~%+$]|\p{L}’)(?<bare>${LABEL}+(?:\.${LABEL}+)+|localhost(?=:\d)))(?<rest>(?:${IN_LINK}|’(?=\p{L}))*)`,
  "giv",
);
// Slack writes a link as `<address|label>`.
const SLACK_LABEL = /(<https?:\/\/[^\s<>|]{1,8192})\|[^<>]{0,1024}>/g;
const PORT_AND_PATH = /^(?::\d+)?(?:[/?#].*)?/s;
const RUNS_ON = /^(?:[^\s/]*@|[%+~=&]|[.,;:!*]+[\p{L}\p{N}%])/u;
// Words of the sentence, unless a path or a file's name goes on after them. A year or a number takes a counter.
const CLINGING_TAIL = new RegExp(`(?<=[A-Za-z]|\\d(?![年月日号號期章년월일호]))[${CLINGING}][^/.=]*$`, "u");

/** Cuts a path at a closing bracket that it did not open, as in `(see example.com/a)` or `[example.com/a](…)`. */
function withinBrackets(path: string): string {
  let depth = 0;
  for (const { 0: bracket, index } of path.matchAll(/[()[\]]/g)) {
    depth += "([".includes(bracket) ? 1 : -1;
    if (depth < 0) return path.slice(0, index);
  }
  return path;
}

function isSurelyHost(bare: string, path: string): boolean {
  if (/^www\.|^localhost$|^(?:\d{1,3}\.){3}\d{1,3}$/i.test(bare)) return true;
  // `main.py:12` is a line of a file.
  return isKnownSuffix(bare.slice(bare.lastIndexOf(".") + 1)) && (!hasFileEnding(bare) || /\/./.test(path));
}

/** The links that a text's writer surely meant as links, each of them whole. */
export function typedLinksIn(written: string): string[] {
  const text = written.replace(/\\n(?=https?:\/\/|www\.)/g, "\n").replace(SLACK_LABEL, "$1 ");
  const links: string[] = [];
  LINK_IN_TEXT.lastIndex = 0;
  for (let match = LINK_IN_TEXT.exec(text); match; match = LINK_IN_TEXT.exec(text)) {
    const { scheme = "", host, bare, rest = "" } = match.groups ?? {};
    const reach = withinBrackets(PORT_AND_PATH.exec(rest)?.[0] ?? "");
    // Another link may follow a bracket or a comma, and a long word is read only once.
    if (rest.length < 2048 && !rest.includes("@", reach.length)) LINK_IN_TEXT.lastIndex -= rest.length - reach.length;
    if (
      reach.length > 8192 ||
      (!/[/?#]/.test(reach) &&
        RUNS_ON.test(rest.slice(reach.length, reach.length + 320)) &&
        !/^, ?\w[\w-]*\./.test(rest))
    )
      continue;
    const path = withoutFinal(".,;:!?'*", reach.replace(CLINGING_TAIL, ""));
    const name = withoutFinal("._", (host ?? bare ?? "").replace(/^_+/, ""));
    if (scheme || isSurelyHost(name, path)) links.push(scheme + name + path);
  }
  return links;
}
