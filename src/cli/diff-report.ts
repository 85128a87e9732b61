import { counted } from "../authoring/words.js";
import type { Decision } from "../decision/decision.js";
import type { Change, PolicyDiff } from "../evaluation/diff/diff.js";
import { some } from "../evaluation/diff/doubt.js";
import type { Example } from "../evaluation/diff/examples.js";
import { showHidden } from "../json/visible.js";
import { formatLocation } from "../policy/problems.js";
import { jsonLine, paint } from "./output.js";

const MAX_JSON_LENGTH = 600;
// GitHub refuses a comment of over 65,536 characters.
const MAX_MARKDOWN_LENGTH = 60_000;
const LABELS = { wider: "wider", cannot_tell: "cannot tell" };

function shortJson(value: unknown): string {
  const text = showHidden(jsonLine(value));
  return text.length > MAX_JSON_LENGTH ? `${text.slice(0, MAX_JSON_LENGTH)}… (${text.length} characters)` : text;
}

function outcomeText({ outcome, code }: Decision): string {
  if (outcome === "allow") return code === "replayed" ? "replayed" : "allowed";
  return `${outcome === "hold" ? "held" : "denied"} (${code})`;
}

function exampleLines({ tool, args, context, lookups, earlier = [], circumstance, before, after }: Example): string[] {
  const isPlain =
    Object.keys(context).length === 1 &&
    Object.keys(context.principal).join() === "id" &&
    !JSON.stringify(args).includes(JSON.stringify((context.principal as { id: unknown }).id));
  return [
    ...earlier.map(
      (call) =>
        `earlier: ${showHidden(call.tool)} ${shortJson(call.args)}${call.result ? ` gave ${shortJson(call.result)}` : ""}`,
    ),
    `call:    ${showHidden(tool)} ${shortJson(args)}${circumstance ? `, ${circumstance}` : ""}`,
    ...(isPlain ? [] : [`context: ${shortJson(context)}`]),
    ...(lookups ? [`lookups: ${shortJson(lookups)}`] : []),
    `result:  was ${outcomeText(before)}, now ${outcomeText(after)}`,
  ];
}

function summaryOf({ verdict, changes, unprotected }: PolicyDiff): string {
  const wider = changes.filter((change) => change.verdict === "wider").length;
  const unsure = `${counted(changes.length - wider, "change")} may widen, but no call was found that shows it`;
  const apart = unprotected.length > 0 ? "apart from calls that reach the files that are no longer protected, " : "";
  if (verdict === "no_wider") return `No wider: ${apart}the new policy allows nothing that the old one denied or held.`;
  if (verdict === "cannot_tell") return `Cannot tell: ${unsure}.`;
  return `Wider: ${counted(wider, "change")} ${wider === 1 ? "allows" : "allow"} more${changes.length > wider ? `, and ${unsure}` : ""}.`;
}

function restOf({ narrowed, removed, unprotected }: PolicyDiff): string[] {
  const files = unprotected.map((file) => formatLocation({ file }));
  return [
    ...(narrowed.length > 0 ? [`Changed, and no wider: ${some(narrowed)}.`] : []),
    ...(removed.length > 0 ? [`Removed: ${some(removed)}.`] : []),
    ...(files.length > 0 ? [`No longer part of the policy, and so no longer protected: ${some(files)}.`] : []),
  ];
}

function headline({ tools, message }: Change): string {
  return showHidden(tools.length > 0 ? `${some(tools)}: ${message}` : message);
}

/** A diff for a terminal. */
export function diffText(diff: PolicyDiff): string {
  const blocks = diff.changes.map((change) =>
    [
      `${paint(change.verdict === "wider" ? "red" : "yellow", LABELS[change.verdict])} ${showHidden(formatLocation(change.location))}`,
      ...[headline(change), ...(change.example ? exampleLines(change.example) : [])].map((line) => `  ${line}`),
      "",
    ].join("\n"),
  );
  return [...blocks, ...restOf(diff), summaryOf(diff)].join("\n");
}

/** Whoever wrote the pull request wrote the policy, so its text goes in code blocks, where it cannot link, ping or hide. */
function codeBlock(lines: readonly string[]): string {
  const fence = "`".repeat(Math.max(2, ...(lines.join().match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return [`${fence}text`, ...lines, fence].join("\n");
}

/** A diff for a comment on a pull request. */
export function diffMarkdown(diff: PolicyDiff): string {
  const parts = [`### ScopeGate policy diff\n\n**${summaryOf(diff)}**`];
  let length = 0;
  for (const [index, change] of diff.changes.entries()) {
    const lines = [
      showHidden(formatLocation(change.location)),
      headline(change),
      ...(change.example ? ["", ...exampleLines(change.example)] : []),
    ];
    const part = `**${index + 1}. ${change.verdict === "wider" ? "Wider" : "Cannot tell"}**\n\n${codeBlock(lines)}`;
    length += part.length + 2;
    if (length > MAX_MARKDOWN_LENGTH) {
      parts.push(`Run \`scopegate diff\` to see ${counted(diff.changes.length - index, "more change")}.`);
      break;
    }
    parts.push(part);
  }
  return [...parts, ...(restOf(diff).length > 0 ? [codeBlock(restOf(diff))] : [])].join("\n\n");
}
