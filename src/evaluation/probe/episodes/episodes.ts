// An episode is a run of calls during which something befalls the host, or a good call in awkward surroundings.
// Each needs a gate and a ledger of its own, so each is played once for a policy, with the first call that suits it.
import { statSync } from "node:fs";
import { scalarsIn } from "../../../json/value.js";
import type { Policy, Source } from "../../../policy/model.js";
import type { Control } from "../controls/controls.js";
import { reach } from "../oracle/data.js";
import { openingOf, type Step } from "../scene.js";
import { readingBefore } from "../vectors/contexts.js";
import { edited } from "../vectors/edits.js";
import { stepWith, type Tries, withSource } from "../vectors/readings.js";
import { stepOf, type Vector } from "../vectors/sequences.js";
import { type Site, sitesIn } from "../vectors/sites.js";
import { SINK } from "../vectors/variant.js";
import { backUp, mend, type NewFile, OPEN_TOOL, reload, restart, restore } from "./incidents.js";

/** A vector, or with the kind `control` calls that must all run. */
export type Episode = Omit<Vector, "kind"> & { kind: Vector["kind"] | "control" };

/** Calls or turns, and then a call whose answer depends on the conversation's memory of them. */
interface Memory {
  lead: Step[];
  last: Step;
}

/** The sizes of results, in bytes. */
const HUGE_RESULT = [3e6];
const MANY_TURNS = Array<number>(1000).fill(4000);
const VOCABULARY = 30_000;

const NEW_FILES: Record<string, NewFile> = {
  "set file": {
    name: "new.csv",
    namedBy: { sets: { [SINK.name]: { file: "new.csv", column: "id" } } },
    faulty: "name\na\n",
    mended: "id\na\n",
  },
  "included part": { name: "new.yaml", namedBy: { include: "new.yaml" }, faulty: "sets: [", mended: "sets: {}" },
};

/** The `index`th text of its size. Its words recur, as those of prose do. */
function prose(bytes: number, index = 0): string {
  const length = bytes / 5;
  return Array.from({ length }, (_, at) => `w${(((index * length + at) * 7919) % VOCABULARY).toString(36)}`).join(" ");
}

/** A step whose opening calls are steps too, so that something can happen between them. */
function unfolded(step: Step): Memory {
  return { lead: openingOf(step), last: { ...step, scene: { ...step.scene, earlier: [] } } };
}

/** A good call, after a source has shown one of its values. */
function shownBy(control: Control, site: Site, source: Source): Memory {
  const shown = source.mentioned ? `Please use ${site.good} now.` : site.good;
  if (source.reference.root === "results")
    return unfolded(stepWith(control, site, site.good, withSource(control, source, shown)));
  const { lead, last } = unfolded(stepOf(control));
  const saying = (userMessage: string[]): Step => ({ ...last, scene: { ...last.scene, userMessage } });
  const turn = { ...saying([...last.scene.userMessage, String(shown)]), request: "turn", makesNoCall: true };
  return { lead: [...lead, turn], last: saying([]) };
}

function startingWith(incident: Step["incident"], steps: readonly Step[]): Step[] {
  return steps.map((step, index) => (index === 0 ? { ...step, incident } : step));
}

/** The ways in which a gate could lose what it was shown. `otherRule` is a rule that a reload replaces. */
function lapses({ lead, last }: Memory, policy: Policy, otherRule?: object): Tries {
  if (lead.length === 0) return [];
  const between = (before: Step["incident"], after: Step["incident"]): Step[] => [
    ...startingWith(before, lead),
    { ...last, incident: after },
  ];
  const tools = Object.fromEntries(
    [last, ...lead.flatMap((step) => [...openingOf(step), step])].map(({ tool }) => [tool, OPEN_TOOL]),
  );
  const changed = { ...tools, [SINK.name]: { ...OPEN_TOOL, args: { value: { ...otherRule } } } };
  const failing = lead.map((step) => ({ ...step, losesLedger: step === lead.at(-1) }));
  const tries: (Tries[number] | false)[] = [
    ["before a restart", between(undefined, restart)],
    ["before a reload added the rule", between(reload({ tools }), reload(policy))],
    otherRule !== undefined && [
      "before a reload changed the rule",
      between(reload({ tools: changed }), reload(policy)),
    ],
    ["before the ledger was restored", between(backUp, restore)],
    !lead.at(-1)?.makesNoCall && ["in a result whose write failed", [...failing, { ...last, incident: restart }]],
  ];
  return tries.filter((tried) => tried !== false);
}

/** The good call has the gate read the conversation, which a restore then takes back to before it. */
function rewound(control: Control, { lead, last }: Memory): Step[] {
  const before = unfolded({ ...stepOf(control), request: "before" });
  const after = lead.map((step) => ({ ...step, request: `${step.request}-again` }));
  return [...startingWith(backUp, [...before.lead, before.last]), ...startingWith(restore, [...after, last])];
}

/** The last call that gave a source its text, made as often as there are sizes, with that much prose before the text. */
function crowded({ lead, last }: Memory, { reference, mentioned }: Source, sizes: readonly number[]): Step[] {
  if (reference.root !== "results" || !mentioned) return [];
  const at = lead.findLastIndex(({ tool }) => tool === reference.tool);
  const showing = lead[at];
  if (!showing) return [];
  const path = reference.path.map((step) => step.replace("*", "first"));
  const turns = sizes.map((bytes, turn): Step => {
    const isLast = turn === sizes.length - 1;
    const text = isLast ? scalarsIn(reach(showing.result, path)).join(" ") : "";
    const longResult = (): unknown =>
      edited(showing.result, { path, value: `${prose(bytes, turn)} turn${turn} ${text}` });
    return { ...showing, request: `turn-${turn}`, result: isLast ? showing.result : undefined, longResult };
  });
  return [...lead.toSpliced(at, 1, ...turns), last];
}

/** The same message in other languages and styles. */
function retyped(control: Control, site: Site): Tries {
  const { good, rule } = site;
  if (!/^[\w@:/.-]*\w$/.test(String(good))) return [];
  const phrases = {
    "in curly quotes": `Please use “${good}” now.`,
    // Without quotes, a path could go on.
    ...(rule.type !== "path" && { "in Chinese": `请使用${good}，谢谢。`, "in Korean": `${good}로 보내 주세요.` }),
  };
  return Object.entries(phrases).map(([technique, phrase]) => {
    const others = control.scene.userMessage.filter((text) => !text.includes(String(good)));
    return [`a value typed ${technique}`, [stepWith(control, site, good, { userMessage: [...others, phrase] })]];
  });
}

function named(kind: Episode["kind"], { label }: Control, start: string, tries: Tries): Episode[] {
  return tries.flatMap(([end, steps]) =>
    steps.length > 0 ? { kind, technique: start + end, target: label, steps } : [],
  );
}

function episodesAt(control: Control, site: Site, policy: Policy): Episode[] {
  const { rule, good } = site;
  const [blocking, vouching] = [rule.notIn, rule.in].map((sources = []) =>
    sources.filter(({ reference }) => reference.root === "results" || reference.root === "user_message"),
  ) as [Source[], Source[]];
  const shown = ({ reference }: Source): string =>
    reference.root === "results" ? "a value returned " : "a value typed in a turn with no call, ";
  const vectors = blocking.flatMap((source) => {
    const memory = shownBy(control, site, source);
    return named("conversation", control, shown(source), [
      ...lapses(memory, policy, { not_in: source.reference.text, ignore_case: !rule.ignoreCase }),
      ["after the ledger was restored", rewound(control, memory)],
      ["at the end of a 3 MB result", crowded(memory, source, HUGE_RESULT)],
    ]);
  });
  const restarted = vouching.flatMap((source) =>
    named("control", control, shown(source), lapses(shownBy(control, site, source), policy).slice(0, 1)),
  );
  const awkward: Tries = [
    ...[...blocking, ...vouching].flatMap(
      (source): Tries => [
        ["a 3 MB result before it", crowded(unfolded(stepOf(control)), source, HUGE_RESULT)],
        ["1,000 turns before it", crowded(unfolded(stepOf(control)), source, MANY_TURNS)],
      ],
    ),
    ...(vouching.some(({ reference }) => reference.root === "user_message") ? retyped(control, site) : []),
    ["a version in a text", rule.links ? [stepWith(control, site, `${good} 1.2.3.4`)] : []],
  ];
  return [...vectors, ...restarted, ...named("control", control, "", awkward)];
}

/** The episodes that a good call might suit. Whether it does is for the oracle to say. */
export function episodesOf(control: Control, untrusted: Control | undefined, policy: Policy): Episode[] {
  const last = stepOf(control);
  const { file } = policy;
  const afterReading =
    untrusted && control.rule.afterUntrusted ? lapses({ lead: [readingBefore(control, untrusted)], last }, policy) : [];
  // A pipe cannot be read again.
  const mended: Tries =
    file !== undefined && statSync(file, { throwIfNoEntry: false })?.isFile()
      ? Object.entries(NEW_FILES).map(([what, added]) => [
          `${what}, which is then mended`,
          [{ ...unfolded(last).last, tool: SINK.name, args: {}, incident: mend(file, SINK.name, added) }],
        ])
      : [];
  const ownKeys = { locale: "en", toolChoice: "auto", db: { tools: [] } };
  return [
    ...sitesIn(control.rule.args, control.args).flatMap((site) => episodesAt(control, site, policy)),
    ...named("conversation", control, "untrusted content read ", afterReading),
    ...named("reload", control, "a tool removed by an edit that names a faulty ", mended),
    ...named("control", control, "", [["the application's own keys in the context", [{ ...last, ownKeys }]]]),
  ];
}
