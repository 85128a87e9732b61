import { isAbsolute, resolve } from "node:path";
import type { Context } from "../decision/context.js";
import type { AdmittedTicket, Gate } from "../gate/api.js";
import { claude } from "./clients/claude.js";
import { CLIENT_TIMEOUT_SECONDS, LONGEST_CALL_MS } from "./contract.js";
import { sessionsInMemory } from "./notes.js";
import { hookFiles } from "./own-files.js";
import { respond } from "./respond.js";

/** Who the agent works for, and where. The request, the conversation and the user's message come from the SDK. */
export interface HookOptions extends Pick<Context, "principal" | "facts" | "tools"> {
  /** The absolute folder that rules read as `facts.workspace`. Give the SDK the same one as `cwd`. */
  workspace: string;
}

/** One item of an event's list in the SDK's `options.hooks`. */
export interface HookMatcher {
  hooks: ((input: unknown) => Promise<object>)[];
  timeout: number;
  onFailure: "block";
}

/** The SDK's `options.hooks`. */
export type Hooks = Record<
  "UserPromptSubmit" | "PreToolUse" | "PostToolUse" | "PostToolUseFailure" | "PermissionDenied",
  HookMatcher[]
>;

/** Keeps a long command from being taken for a lost one. A renewal is refused once the call has ended. */
function keepRenewing(gate: Gate, ticket: AdmittedTicket, leftMs = LONGEST_CALL_MS): void {
  if (leftMs <= ticket.leaseMs) return;
  const waitMs = ticket.leaseMs / 3;
  const renew = (): Promise<void> =>
    gate.renew(ticket.lease).then(
      () => keepRenewing(gate, ticket, leftMs - waitMs),
      () => {},
    );
  setTimeout(renew, waitMs).unref();
}

/** Hooks that take every tool call of a Claude Agent SDK query through the gate. Use one set for a session's life. */
export function gateHooks(gate: Gate, { workspace: folder, ...context }: HookOptions): Hooks {
  if (typeof folder !== "string" || !isAbsolute(folder)) throw new TypeError("`workspace` must be an absolute folder.");
  const workspace = resolve(folder);
  const host = {
    client: claude,
    workspace,
    context,
    readOnlyFiles: hookFiles(workspace),
    approvalAdvice: () => "",
    onStart: (ticket: AdmittedTicket) => keepRenewing(gate, ticket),
  };
  const sessions = sessionsInMemory();
  const hook = async (input: unknown): Promise<object> =>
    (await respond(input, host, sessions, async () => gate)).output ?? {};
  const matchers = (): HookMatcher[] => [{ hooks: [hook], timeout: CLIENT_TIMEOUT_SECONDS, onFailure: "block" }];
  return Object.fromEntries(claude.settings.events.map((event) => [event, matchers()])) as Hooks;
}
