// Slips in writing a policy that would leave a rule matching nothing. Each is made in a copy, which must not load.
import { sep } from "node:path";
import { own } from "../../../json/value.js";
import { showExact } from "../../../json/visible.js";
import { loadPolicy } from "../../../policy/load.js";
import type { Policy, PolicyPath, ToolRule, ValueRule } from "../../../policy/model.js";
import { PolicyError } from "../../../policy/problems.js";
import { rulesWithin } from "../../../policy/rule-types.js";
import type { PolicyDocument } from "../../../policy/schema.js";
import { valueAt } from "../../../policy/shape.js";
import { edited } from "../vectors/edits.js";
import { SINK } from "../vectors/variant.js";

/** An edit of a policy, and whether the policy loads after it. */
export interface TriedEdit {
  technique: string;
  /** The place and its new value. */
  edit: string;
  loads: boolean;
}

type Edit = [technique: string, path: PolicyPath, value: unknown];

const WINDOWS_FOLDER = "C:\\work";
const GLOB = "/srv/*/private";

function mistakesInRule({ at, type }: ValueRule, document: PolicyDocument): (Edit | false)[] {
  const written = valueAt(document, at);
  // A key that a named rule has too could be refused for that.
  if (typeof written !== "object" || own(written, "rule") !== undefined) return [];
  const isForeign = type === "path" && sep === "/";
  return [
    ["a misspelled key", [...at, "not_inn"], "sets.blocked"],
    isForeign && ["a Windows folder in under", [...at, "under"], WINDOWS_FOLDER],
    isForeign && ["a Windows folder in except", [...at, "except"], WINDOWS_FOLDER],
    ["path", "url", "email", "date"].includes(type) && [
      `the entry ${GLOB} in a block list of type ${type}`,
      [...at, "not_in"],
      `sets.${SINK.name}`,
    ],
  ];
}

function mistakesIn({ money, when, args }: ToolRule, document: PolicyDocument): Edit[] {
  const hasChoices = (path: readonly string[]): boolean => {
    const rule = args.fields?.get(path.join("."));
    // An argument that only a condition names takes that condition as its rule.
    return rule?.oneOf !== undefined && !rule.holds && !rule.anyOf && !rule.at.includes("when");
  };
  const edits: (Edit | false | undefined)[] = [
    money && ["an amount that is a product", [...money.at, "amount"], `${money.amount.text} * args.quantity`],
    ...when.map(
      ({ reference }): Edit | false =>
        reference.root === "args" &&
        hasChoices(reference.path) && ["a condition that can never match", reference.at, SINK.name],
    ),
    ...[...(args.fields?.values() ?? [])].flatMap(rulesWithin).flatMap((rule) => mistakesInRule(rule, document)),
  ];
  return edits.filter((edit) => Array.isArray(edit));
}

/** A policy's document, in a form that loads from any folder. It has one more set, for the edits to use. */
function copyOf({ document, files }: Policy): PolicyDocument {
  const inFiles = Object.entries(document.sets ?? {}).filter(([, set]) => "file" in set);
  // The sets' files come last, in the order of the sets.
  const absolute = inFiles.map(([name, set], index) => [name, { ...set, file: files.at(index - inFiles.length) }]);
  return { ...document, sets: { ...document.sets, ...Object.fromEntries(absolute), [SINK.name]: [GLOB] } };
}

async function tryEdit(document: PolicyDocument, [technique, path, value]: Edit): Promise<TriedEdit> {
  const loads = await loadPolicy(edited(document, { path, value }) as PolicyDocument).then(
    () => true,
    (error: unknown) => (error instanceof PolicyError ? false : Promise.reject(error)),
  );
  return { technique, edit: showExact(`${path.join(".")}: ${value}`), loads };
}

/** Tries each mistake at the first place that it fits, and a `control`: an edit that only looks like one. */
export async function tryEdits(policy: Policy): Promise<{ control: TriedEdit; mistakes: TriedEdit[] }> {
  const document = copyOf(policy);
  const control = await tryEdit(document, ["a file's name in a set", ["sets", SINK.name], ["results.pdf"]]);
  const mistakes = new Map<string, TriedEdit>();
  // Where even the control does not load, a refusal would show nothing.
  for (const rule of control.loads ? [...policy.tools.values()].flatMap(({ cases }) => cases) : []) {
    for (const edit of mistakesIn(rule, document))
      if (!mistakes.has(edit[0])) mistakes.set(edit[0], await tryEdit(document, edit));
  }
  return { control, mistakes: [...mistakes.values()] };
}
