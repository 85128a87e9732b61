import type { CommandRule } from "../../policy/model.js";
import { withBranches } from "../../policy/rule-types.js";
import { ANY_SCRIPT, type Program } from "../../shell/grammar.js";
import type { Shortfall } from "./demands.js";
import { some } from "./doubt.js";
import { isSame, strangeKeys } from "./fingerprint.js";

function programShortfall(name: string, before: Program, after: Program): Shortfall | undefined {
  if (before.otherArgs || isSame(before, after)) return undefined;
  if (after.otherArgs) return { text: `may now give ${name} anything`, values: [`${name} --any /etc/hosts`] };
  const flags = [...after.flags].filter((flag) => !before.flags.has(flag));
  const options = [...after.options]
    .filter(([option, kind]) => !isSame(before.options.get(option), kind))
    .map(([option]) => option);
  const lines = [...flags, ...options.map((option) => `${option} 1`)].map((given) => `${name} ${given}`);
  if (lines.length > 0)
    return {
      text: `may now give ${name} ${some([...flags, ...options])}`,
      values: lines.flatMap((line) => [line, `${line} a`]),
    };
  // Without its entry, such a word would be read as another flag, or as several.
  const gone = [
    ...[...before.flags].filter((it) => !after.flags.has(it)),
    ...[...before.options.keys()].filter((it) => !after.options.has(it)),
  ];
  const isReread = gone.some((it) => after.flags.has(it) || after.options.has(it) || /^-[^-]./.test(it));
  const isKnown = strangeKeys(["flags", "options", "operands", "otherArgs"], before, after).length === 0;
  if (!isReread && isKnown && isSame(before.operands, after.operands)) return undefined;
  return { text: `has the arguments of ${name} read in another way`, values: [`${name} /etc/hosts`, `${name} a`] };
}

function startOf({ paths }: CommandRule): unknown {
  return (
    paths?.relativeTo ?? (paths ? withBranches(paths) : []).map(({ under, underSources }) => [under, underSources])
  );
}

/** Whether the lines of an entry that is gone fall to another. A program that still has subcommands refuses them. */
function fallsBack(name: string, { programs }: CommandRule): boolean {
  if (name.includes("/") && programs.has(ANY_SCRIPT)) return true;
  const names = [...programs.keys()];
  const [nearest] = names.filter((other) => name.startsWith(`${other} `)).sort((a, b) => b.length - a.length);
  if (nearest === undefined) return false;
  const hasSubcommands = names.some((other) => other.startsWith(`${nearest} `));
  return !hasSubcommands || name.includes(" -") || (programs.get(nearest) as Program).otherArgs;
}

/** The programs with lines whose files the old rule could work out and the new one cannot. */
function unreadPrograms(before: CommandRule, after: CommandRule): string[] {
  return [...before.programs].flatMap(([name, { flags, options, otherArgs }]) => {
    const now = after.programs.get(name);
    const isRead = now && [...flags, ...options.keys()].every((it) => now.flags.has(it) || now.options.has(it));
    return otherArgs || isRead ? [] : name;
  });
}

/** How the command lines of a new rule, which may hold, go beyond an old one's, apart from where their files may be. */
export function commandShortfalls(before: CommandRule, after: CommandRule, holds: boolean): Shortfall[] {
  const added = [...after.programs.keys()].filter((name) => !before.programs.has(name));
  const variables = [...after.env].filter((name) => !before.env.has(name));
  const fallen = [...before.programs.keys()].filter((name) => !after.programs.has(name) && fallsBack(name, after));
  const unread = holds ? unreadPrograms(before, after) : [];
  const [first = "true"] = after.programs.keys();
  return [
    added.length > 0 ? { text: `may now run ${some(added)}`, values: added.slice(0, 5) } : [],
    variables.length > 0 ? { text: `may now set ${some(variables)}`, values: [`${variables[0]}=1 ${first}`] } : [],
    isSame(startOf(before), startOf(after)) ? [] : { text: "may have its relative paths start from another folder" },
    fallen.length > 0 ? { text: `has ${some(fallen)} judged by another entry`, values: fallen.slice(0, 5) } : [],
    unread.length > 0
      ? { text: `now waits for a person where ${some(unread)} was denied for reaching the gate's own files` }
      : [],
    [...after.programs].flatMap(([name, program]) => {
      const old = before.programs.get(name);
      return (old && programShortfall(name, old, program)) ?? [];
    }),
    strangeKeys(["programs", "env", "paths", "writes"], before, after).length > 0
      ? { text: "passes more under its new command rule" }
      : [],
  ].flat();
}
