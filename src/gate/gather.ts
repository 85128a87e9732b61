import type { Finding } from "../decision/decision.js";
import type { CheckedCall, Judgement, Needs, Progress } from "../decision/evaluate.js";
import { finding } from "../decision/findings.js";
import type { Gathered, Wanted } from "../decision/inquiry.js";
import { isAbsent } from "../json/value.js";
import type { ToolRule } from "../policy/model.js";
import type { Lookup } from "./api.js";
import { type Caller, conversationKeyOf } from "./caller.js";
import type { Engine } from "./engine.js";
import { protectedPathsOf, realPathFinder } from "./real-paths.js";
import type { Rules } from "./rules.js";
import { noteTurn, type Turns } from "./turns.js";

const PATH_TIMEOUT_MS = 10_000;
const PATHS_AT_ONCE = 64;

/** The denial when the ledger cannot answer. */
export const LEDGER_UNAVAILABLE = finding(
  "deny",
  "ledger_unavailable",
  "The ledger cannot be reached, so the call did not run. Trying again later may help.",
  null,
);

/** A fresh store for one call's facts. */
export function nothingGathered(readOnlyFiles: readonly string[] = []): Gathered {
  return { lookups: new Map(), realPaths: new Map(), protectedFiles: [], readOnlyFiles, seen: undefined };
}

/** Fetches what a judgement needs and evaluates again, until it is final. A failure to fetch becomes its denial. */
export async function gather(
  engine: Engine,
  rules: Rules,
  {
    caller,
    tool,
    call,
    gathered,
    turns,
  }: { caller: Caller; tool: string; call: CheckedCall; gathered: Gathered; turns: Turns },
  first: Progress,
): Promise<Judgement> {
  let progress = first;
  while (progress.kind === "needs") {
    const { needs, rule } = progress;
    if ("lookup" in needs && needs.lookup.bounds && !(await noteTurn(engine, rules, caller, turns, needs))) {
      return { kind: "deny", rule, denial: LEDGER_UNAVAILABLE };
    }
    try {
      if ("lookup" in needs) gathered.lookups.set(needs.lookup.name, await fetchLookup(engine, needs, caller));
      else await fetchWanted(engine, rules, needs, caller, gathered);
    } catch (error) {
      engine.emit({ type: "error", error, tool });
      return {
        kind: "deny",
        rule,
        denial: "lookup" in needs || !(needs.conversation || needs.grants) ? lookupFailed(needs) : LEDGER_UNAVAILABLE,
      };
    }
    progress = rules.evaluator.evaluate(call, caller.context, gathered);
  }
  return progress;
}

function lookupFailed(needs: Needs): Finding {
  const message = "A fact that the policy needs could not be fetched, so the call did not run. Trying again may help.";
  return finding("deny", "lookup_failed", message, null, "lookup" in needs ? needs.lookup.at : undefined);
}

/** Rejects, and aborts the work's signal, when it takes too long. */
export async function withinTime<T>(ms: number, what: string, work: (signal: AbortSignal) => T): Promise<Awaited<T>> {
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => {
      const error = new Error(`${what} took more than ${ms} ms.`);
      reject(error);
      controller.abort(error);
    }, ms);
  });
  try {
    return await Promise.race([late, work(controller.signal)]);
  } finally {
    clearTimeout(timer);
  }
}

async function fetchLookup(
  { lookups }: Engine,
  { lookup, key }: { lookup: ToolRule["lookups"][number]; key: unknown },
  { context }: Caller,
): Promise<unknown> {
  // An optional argument that was left out looks nothing up. Any other key that is absent finds nothing.
  if (isAbsent(key)) return lookup.key.root === "args" ? undefined : null;
  const fetch = lookups.get(lookup.name) as Lookup;
  // A copy, so that the lookup cannot change the arguments that the tool will get.
  const copy = lookup.key.root === "args" && typeof key === "object" ? structuredClone(key) : key;
  return (
    (await withinTime(lookup.timeoutMs, `The lookup "${lookup.name}"`, (signal) => fetch(copy, { context, signal }))) ??
    null
  );
}

async function fetchWanted(
  engine: Engine,
  { policy }: Rules,
  wanted: Wanted,
  caller: Caller,
  gathered: Gathered,
): Promise<void> {
  if (wanted.grants) {
    const granted = await engine.ledger.grantKeys(caller, [...wanted.grants]);
    gathered.grants ??= new Map();
    for (const key of wanted.grants) gathered.grants.set(key, granted.has(key));
  }
  if (wanted.conversation) {
    gathered.seen = await engine.conversations.read(
      caller.tenant,
      conversationKeyOf(caller),
      caller.conversationId !== undefined,
    );
  }
  if (wanted.surveys) {
    const { answerSurveys } = await import("../shell/surveys/index.js");
    gathered.surveys = new Map([...(gathered.surveys ?? []), ...(await answerSurveys(wanted.surveys))]);
  }
  if (wanted.paths.length === 0) return;
  await withinTime(PATH_TIMEOUT_MS, "Resolving paths", async (signal) => {
    if (gathered.realPaths.size === 0) {
      gathered.protectedFiles = protectedPathsOf([...policy.files, ...engine.protectedFiles]);
      gathered.readOnlyFiles = protectedPathsOf(gathered.readOnlyFiles);
    }
    const paths = [...new Set(wanted.paths)];
    const realPathOf = realPathFinder();
    for (let from = 0; from < paths.length && !signal.aborted; from += PATHS_AT_ONCE) {
      await Promise.all(
        paths
          .slice(from, from + PATHS_AT_ONCE)
          .map(async (path) => gathered.realPaths.set(path, await realPathOf(path))),
      );
    }
  });
}
