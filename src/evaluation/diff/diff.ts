import type { Location, Policy } from "../../policy/model.js";
import { rulesWithin } from "../../policy/rule-types.js";
import { formerCases } from "./compare-cases.js";
import { type Succession, sharedGrants } from "./compare-grants.js";
import { comparePages, compareRules } from "./compare-rules.js";
import { compareSettings } from "./compare-settings.js";
import type { Doubt } from "./doubt.js";
import { type Example, ExampleFinder, type Subject } from "./examples.js";
import { isSame, strangeChanges } from "./fingerprint.js";

/** One way in which a new policy allows more than an old one, or may. */
export interface Change {
  verdict: "wider" | "cannot_tell";
  /** Empty for a setting. */
  tools: string[];
  message: string;
  /** In the new policy. */
  location: Location;
  example?: Example;
}

/** What `diffPolicies` found. */
export interface PolicyDiff {
  verdict: "no_wider" | Change["verdict"];
  changes: Change[];
  /** The tools whose rules differ and allow nothing new, and those that are gone. */
  narrowed: string[];
  removed: string[];
  /** The parts and set files that the new policy lacks. A path or command rule now treats them as any other file. */
  unprotected: string[];
}

/** A doubt, with every tool that shares the rule behind it. */
export interface SharedDoubt {
  doubt: Doubt;
  tools: Set<string>;
  subjects: Subject[];
}

const MAX_SUBJECTS_TRIED = 3;
const MAX_EXAMPLES_SOUGHT = 200;

/** All that could not be shown to allow nothing new. With none, the new policy is no wider. It runs no call. */
export function doubtsAbout(before: Policy, after: Policy): SharedDoubt[] {
  const doubts = new Map<string, SharedDoubt>();
  const note = (found: readonly Doubt[], subject?: Subject): void => {
    for (const doubt of found) {
      const key = JSON.stringify([doubt.at, doubt.text]);
      const shared = doubts.get(key) ?? { doubt, tools: new Set(), subjects: [] };
      if (subject) shared.tools.add(subject.tool);
      if (subject && shared.subjects.length < MAX_SUBJECTS_TRIED) shared.subjects.push(subject);
      doubts.set(key, shared);
    }
  };
  const successions: Succession[] = [];
  for (const [tool, now] of after.tools) {
    const old = before.tools.get(tool);
    if (old && isSame(old, now)) {
      successions.push(...now.cases.map((after, at) => ({ tool, formers: old.cases.slice(at, at + 1), after })));
      continue;
    }
    const first = { tool, before: undefined, after: now.cases[0] as Subject["after"] };
    if (!old) {
      note([{ at: now.at, text: "This tool is new.", isCertain: true, lead: {} }], first);
      continue;
    }
    note(strangeChanges(old, now, ["name", "cases", "contextReferences"], now.at), first);
    note(comparePages(old, now, after), first);
    for (const rule of now.cases) {
      const { formers, doubts } = formerCases(rule, now.cases, old.cases);
      note(doubts, { tool, before: undefined, after: rule });
      for (const former of formers) note(compareRules(former, rule, after), { tool, before: former, after: rule });
      successions.push({ tool, formers, after: rule });
    }
  }
  const olds = [...before.tools.values()].flatMap(({ cases }) => cases);
  for (const [doubt, { tool, after }] of sharedGrants(olds, successions))
    note([doubt], { tool, before: undefined, after });
  note(compareSettings(before, after));
  return [...doubts.values()];
}

function unprotectedFiles(before: Policy, after: Policy): string[] {
  const reachesFiles = [...after.tools.values()]
    .flatMap(({ cases }) => cases.flatMap(({ args }) => rulesWithin(args)))
    .some(({ type, command }) => type === "path" || command);
  // The new policy's own file is taken to replace the old one's.
  const kept = new Set([before.file, ...after.files]);
  return reachesFiles ? [...new Set(before.files)].filter((file) => !kept.has(file)) : [];
}

/** Says what a new policy allows or holds that an old one held or denied, for the same call, context and history. */
export async function diffPolicies(before: Policy, after: Policy): Promise<PolicyDiff> {
  const finder = new ExampleFinder(before, after);
  const changes: Change[] = [];
  try {
    for (const [index, { doubt, tools, subjects }] of doubtsAbout(before, after).entries()) {
      let example: Example | undefined;
      for (const subject of index < MAX_EXAMPLES_SOUGHT ? subjects : []) {
        if (doubt.lead) example ??= await finder.find(subject, doubt.lead);
      }
      const verdict = example || doubt.isCertain ? "wider" : "cannot_tell";
      const message = verdict === "wider" ? doubt.text : `Not ruled out: ${doubt.text}`;
      changes.push({ verdict, tools: [...tools], message, location: after.locate(doubt.at), example });
    }
  } finally {
    await finder.close();
  }
  changes.sort((a, b) => Number(b.verdict === "wider") - Number(a.verdict === "wider"));
  const doubted = new Set(changes.flatMap(({ tools }) => tools));
  return {
    verdict: changes[0]?.verdict ?? "no_wider",
    changes,
    narrowed: [...after.tools]
      .filter(([name, tool]) => !doubted.has(name) && !isSame(before.tools.get(name), tool))
      .map(([name]) => name),
    removed: [...before.tools.keys()].filter((name) => !after.tools.has(name)),
    unprotected: unprotectedFiles(before, after),
  };
}
