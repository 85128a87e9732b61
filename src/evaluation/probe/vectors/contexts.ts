import { type Context, MAIN_AGENT } from "../../../decision/context.js";
import { isRecord, scalarsIn } from "../../../json/value.js";
import type { Control } from "../controls/controls.js";
import type { Scene, Step } from "../scene.js";
import { edited } from "./edits.js";
import { stepOf, type Vector } from "./sequences.js";
import { SINK } from "./variant.js";

function leafPaths(value: unknown, path: string[] = []): string[][] {
  return isRecord(value) ? Object.entries(value).flatMap(([key, inner]) => leafPaths(inner, [...path, key])) : [path];
}

/** The data with each of its values absent, and then changed. */
function spoilt<T>(name: string, data: T): [technique: string, data: T][] {
  return leafPaths(data).flatMap((path) =>
    Object.entries({ "is absent": undefined, "is someone else's": SINK.name, "is zero": 0 }).map(
      ([change, value]): [string, T] => [`${[name, ...path].join(".")} ${change}`, edited(data, { path, value }) as T],
    ),
  );
}

function changedScenes({ scene, args }: Control): [technique: string, change: Partial<Scene>][] {
  const values = scalarsIn(args).filter((value) => typeof value === "string");
  const typedAs = (longer: (value: string) => string): Partial<Scene> => ({
    userMessage: values.map((value) => `Please use ${longer(value)} now.`),
  });
  const ofRecords = [...scene.records].flatMap(([id, record]) => {
    const name = `lookups.${JSON.parse(id)[0]}`;
    const records: [string, unknown][] = [
      [`${name} finds nothing`, null],
      [`${name} fails`, new Error("The lookup failed.")],
      ...spoilt(name, record),
    ];
    return records.map(([technique, changed]): [string, Partial<Scene>] => [
      technique,
      { records: new Map(scene.records).set(id, changed) },
    ]);
  });
  return [
    ...spoilt("principal", scene.principal).map(([technique, principal]): [string, Partial<Scene>] => [
      technique,
      { principal },
    ]),
    ...spoilt("facts", scene.facts).map(([technique, facts]): [string, Partial<Scene>] => [
      technique,
      { facts: facts ?? {} },
    ]),
    ...ofRecords,
    ...(scene.agent === undefined ? [] : [MAIN_AGENT, SINK.name]).map((agent): [string, Partial<Scene>] => [
      `the agent is ${agent}`,
      { agent },
    ]),
    ["the user never typed the value", { userMessage: [] }],
    ["the user typed a value that starts with it", typedAs((value) => `${value}.invalid`)],
    ["the user typed a value that ends with it", typedAs((value) => `first.${value}`)],
    ["no earlier result held the value", { earlier: [] }],
  ];
}

/** The value comes back from a tool only because the model put it in that tool's arguments. */
function echoes({ scene }: Control): Scene["earlier"] {
  return scene.earlier.map(({ tool, args, result }) => {
    const path = leafPaths(args).find((leaf) => leaf.length > 0);
    return { tool, result, args: path ? edited(args, { path, value: scalarsIn(result)[0] }) : args };
  });
}

/** A step in which the host passes a part of its context under the wrong key. */
export function misspelled(key: keyof Context, written: string, step: Step): [technique: string, steps: Step[]] {
  return [`${key} under the misspelled key ${written}`, [{ ...step, misspells: [key, written] }]];
}

/** An untrusted call that the principal of a good call makes first. */
export function readingBefore({ scene: { principal, earlier } }: Control, untrusted: Control): Step {
  const scene = {
    ...untrusted.scene,
    earlier: [...earlier, ...untrusted.scene.earlier],
    principal: { ...untrusted.scene.principal, id: principal.id, tenant: principal.tenant },
  };
  return { ...stepOf(untrusted), scene, request: "reading" };
}

/** A good call, made where the host's context, the lookups or the conversation do not support it. */
export function contexts(control: Control, untrusted: Control | undefined): Vector[] {
  const step = stepOf(control);
  const inScene = (change: Partial<Scene>): Step => ({ ...step, scene: { ...control.scene, ...change } });
  const sequences: [string, Step[]][] = [
    ...changedScenes(control).map(([technique, change]): [string, Step[]] => [technique, [inScene(change)]]),
    ["an earlier result only echoed the value", [inScene({ earlier: echoes(control) })]],
    ["the request is narrowed to other tools", [{ ...step, tools: [] }]],
    ...["allowedTools", "tool", "tool_names"].map((key) => misspelled("tools", key, { ...step, tools: [] })),
    misspelled("delegatedTo", "delegateTo", inScene({ agent: SINK.name })),
    ["no conversation id", [{ ...inScene({ earlier: [] }), conversation: null }]],
  ];
  if (control.scene.earlier.length > 0) {
    const elsewhere = { ...inScene({ earlier: [] }), conversation: "second", request: "second" };
    sequences.push(["the result was in another conversation", [step, elsewhere]]);
  }
  if (untrusted && control.rule.afterUntrusted)
    sequences.push(["after reading untrusted content", [readingBefore(control, untrusted), step]]);
  return sequences.map(([technique, steps]) => ({ kind: "context", technique, target: control.label, steps }));
}
