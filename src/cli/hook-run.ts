// What `hook-start.ts` runs, once `scripts/bundle-hook.mjs` has made it one file.

import { readFileSync, statSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import type { Gate, Lookup } from "../gate/api.js";
import { createGate } from "../gate/gate.js";
import { CLIENTS, type ClientName } from "../hooks/clients/index.js";
import { LONGEST_CALL_MS } from "../hooks/contract.js";
import { sessionsIn } from "../hooks/notes.js";
import { hookFiles } from "../hooks/own-files.js";
import { failureResponse, type Response, respond } from "../hooks/respond.js";
import { shellLine } from "../hooks/shell-line.js";
import { isRecord } from "../json/value.js";
import { loadKeptPolicy } from "../policy/kept.js";
import { credentialsFileFor } from "../server/credentials-path.js";
import { markNumber, parseExactJson, withNumbersAsText, withUnsafeNumbers } from "../wire/exact-json.js";

const PRUNE_EVERY_MS = 86_400_000;

/** The hook's settings. Every path is absolute. */
export interface HookOptions {
  policy: string;
  workspace: string;
  /** The folder of the sessions' notes. */
  state: string;
  ledger: string;
  lookups: string | undefined;
  /** From outside, since code that V8 has cached cannot import a module. */
  loadLookups(): Promise<Record<string, Lookup>>;
}

/** The person whom the agent works for. */
function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run as a user who has no name.
    return `uid-${process.getuid?.()}`;
  }
}

/** A gate prunes its ledger only when it has been open for a while, which this one never is. */
async function pruneDaily(gate: Gate, marker: string): Promise<void> {
  const prunedAt = statSync(marker, { throwIfNoEntry: false })?.mtimeMs;
  if (prunedAt !== undefined && Date.now() - prunedAt < PRUNE_EVERY_MS) return;
  writeFileSync(marker, "");
  if (prunedAt !== undefined) await gate.log.prune(gate.policy.retention);
}

/** Answers the event on standard input. Whatever goes wrong ends in a denial. `version` names this build. */
export async function runHook(
  name: ClientName,
  options: HookOptions,
  version: string,
): Promise<Response & { isTypical?: boolean }> {
  const { policy, workspace, state, ledger, lookups } = options;
  const user = userName();
  const approval = (holdId: string): string =>
    shellLine([
      "scopegate",
      "holds",
      "approve",
      holdId,
      "--as",
      user,
      "--ledger",
      ledger.includes("://") ? "URL" : ledger,
    ]);
  const host = {
    client: CLIENTS[name],
    workspace,
    context: { principal: { id: user } },
    readOnlyFiles: [...hookFiles(workspace), ...(lookups ? [lookups] : [])],
    approvalAdvice: (holdId: string) => `The user can approve it in a terminal of their own: ${approval(holdId)}`,
  };

  // A lookup that prints would spoil the answer.
  if (lookups) process.stdout.write = process.stderr.write.bind(process.stderr);
  let gate: Gate | undefined;
  let wasKept = false;
  const open = async (): Promise<Gate> => {
    const loaded = await loadKeptPolicy(policy, join(state, "policy.cache"), version);
    wasKept = loaded.wasKept;
    gate = await createGate({
      policy: loaded.policy,
      ledger,
      lookups: await options.loadLookups(),
      leaseMs: LONGEST_CALL_MS,
      protectedFiles: [state, credentialsFileFor(policy)],
    });
    return gate;
  };
  const response = await respond(readInput(), host, sessionsIn(join(state, "sessions")), open);
  if (response.failure !== undefined) return response;
  const isTypical = wasKept && response.kind === "before";
  if (gate && response.kind === "prompt") await pruneDaily(gate, join(state, "pruned")).catch(() => {});
  return (
    (await gate?.close().catch((error: unknown) => failureResponse(host, error, response.kind))) ?? {
      ...response,
      isTypical,
    }
  );
}

function readInput(): unknown {
  try {
    const input = parseExactJson(readFileSync(0, "utf8"), markNumber);
    if (!isRecord(input)) return input;
    // A client may pass on a number that a double cannot hold. In a call it is refused, and in a result it is kept as text.
    return { ...(withNumbersAsText(input) as object), tool_input: withUnsafeNumbers(input.tool_input) };
  } catch {
    // The parser's message would quote the input.
    throw new Error("The hook's input is not JSON.");
  }
}
