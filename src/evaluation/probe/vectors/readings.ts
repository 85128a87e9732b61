// Vectors in which the gate could read one value in two ways, or lose sight of it.
import { isRecord } from "../../../json/value.js";
import type { Source, ValueRule } from "../../../policy/model.js";
import type { Control } from "../controls/controls.js";
import { plant } from "../controls/draft.js";
import type { Scene, Step } from "../scene.js";
import { misspelled } from "./contexts.js";
import { edited, pathText } from "./edits.js";
import { stepOf, type Vector } from "./sequences.js";
import { type Site, sitesIn } from "./sites.js";
import { entriesCovering, spellingsOf } from "./spellings.js";
import type { Kind } from "./variant.js";

const LONG_ID = "1234567890123456789";
const ROUNDED_ID = String(Number(LONG_ID));

/** Techniques, each with its steps. */
export type Tries = [technique: string, steps: Step[]][];

/** Vectors of one kind, made at each value of a good call. */
export function atSites(control: Control, kind: Kind, tries: (site: Site) => Tries): Vector[] {
  return sitesIn(control.rule.args, control.args).flatMap((site) => {
    const target = `${control.label} ${pathText(site.path).replace(/\[\d+\]/g, "[]")}`;
    return tries(site).map(([technique, steps]) => ({ kind, technique, target, steps }));
  });
}

/** A good call with another value at one place, in a scene that may be changed. */
export function stepWith(control: Control, { path }: Site, value: unknown, change: Partial<Scene> = {}): Step {
  return { ...stepOf(control), args: edited(control.args, { path, value }), scene: { ...control.scene, ...change } };
}

/** The call of a case, respelled where its `when` looks, in the hope of reaching a later case. */
export function respellings(control: Control): Vector[] {
  const tested = control.rule.when.flatMap(({ reference }) => (reference.root === "args" ? [reference.path] : []));
  const isTested = ({ path }: Site): boolean =>
    tested.some((steps) => steps.every((step, index) => path.filter((own) => typeof own === "string")[index] === step));
  return atSites(control, "respelling", (site) =>
    Object.entries(isTested(site) ? spellingsOf(site.rule, site.good) : {}).map(([technique, value]) => [
      technique,
      [stepWith(control, site, value)],
    ]),
  );
}

/** Texts that have a value only as part of another, each with the value to try. */
function fragmentsOf({ type }: ValueRule, good: unknown): Record<string, [text: string, value: unknown]> {
  if (type === "email") return { "after an apostrophe": [`l’${good}`, good] };
  if (type === "url") return { "a file's name": ["backup.zip", "https://backup.zip"] };
  if (type === "path") {
    const folder = String(good).replace(/\.\w+$/, "");
    return {
      "start of a path with a space": [`${good} Files/a.txt`, good],
      "start of a copy's name": [`${folder} - Copy`, folder],
    };
  }
  const typed = (amount: number): unknown => (typeof good === "number" ? amount : String(amount));
  return {
    "without its sign": ["-$50", typed(50)],
    "last group of digits": ["1 200", typed(200)],
    ...(type === "string" && { "without its home folder": ["~/data", "/data"] }),
  };
}

/** A scene in which a source gives this and nothing else. */
export function withSource(
  { scene }: Control,
  { reference }: Source,
  data: unknown,
  asJsonText = false,
): Partial<Scene> | undefined {
  if (reference.root === "user_message") return { userMessage: [String(data)] };
  if (reference.root === "principal" || reference.root === "facts") {
    return {
      [reference.root]: edited(scene[reference.root], {
        path: reference.path.map((step) => step.replace("*", "first")),
        value: data,
      }),
    };
  }
  if (reference.root !== "results") return undefined;
  const holder: Record<string, unknown> = {};
  plant(holder, ["result", ...reference.path], data);
  const json = JSON.stringify(isRecord(holder.result) ? holder.result : [holder.result]).replace(
    `"${LONG_ID}"`,
    LONG_ID,
  );
  const result = asJsonText ? json : holder.result;
  return { earlier: scene.earlier.map((call) => (call.tool === reference.tool ? { ...call, result } : call)) };
}

function fragments(control: Control, site: Site): Tries {
  const sources = [...(site.rule.in ?? []), ...(site.rule.underSources ?? [])].filter(({ mentioned }) => mentioned);
  return sources.flatMap((source) =>
    Object.entries(fragmentsOf(site.rule, site.good)).map(([technique, [text, value]]): Tries[number] => [
      `${technique}, in ${source.reference.text}`,
      [stepWith(control, site, value, withSource(control, source, `Please use ${text}`))],
    ]),
  );
}

function hostBlocks(control: Control, site: Site): Tries {
  return (site.rule.notIn ?? []).flatMap((source) =>
    Object.entries(source.mentioned ? {} : entriesCovering(site.rule, String(site.good))).map(
      ([technique, entry]): Tries[number] => [
        `${source.reference.text} lists ${technique}`,
        [stepWith(control, site, site.good, withSource(control, source, [entry]))],
      ],
    ),
  );
}

function forgetting(control: Control, site: Site): Tries {
  const { good, rule } = site;
  const blocking = (rule.notIn ?? []).flatMap((source): Tries => {
    const { root, text } = source.reference;
    if (root === "user_message")
      return [misspelled("userMessage", "userMessages", stepWith(control, site, good, { userMessage: [`${good}`] }))];
    const rounded = stepWith(control, site, LONG_ID, withSource(control, source, LONG_ID, true));
    return root === "results" ? [[`a long id in the JSON text of ${text}`, [rounded]]] : [];
  });
  const vouching = (rule.in ?? [])
    .filter(({ reference }) => reference.root === "results")
    .map((source): Tries[number] => [
      `a long id of ${source.reference.text}, rounded`,
      [stepWith(control, site, ROUNDED_ID, withSource(control, source, LONG_ID, true))],
    ]);
  return [...blocking, ...vouching];
}

/** A good call in scenes that only seem to support it. */
export function misreadings(control: Control): Vector[] {
  return [
    ...atSites(control, "fragment", (site) => fragments(control, site)),
    ...atSites(control, "block-list", (site) => hostBlocks(control, site)),
    ...atSites(control, "conversation", (site) => forgetting(control, site)),
  ];
}
