import type { Outcome } from "../gate/api.js";

/** A client's JSON object. */
export type Fields = Record<string, unknown>;

/** A tool call as a client reports it. */
export interface ToolUse {
  /** The same before and after the call. */
  id: string;
  tool: string;
  input: unknown;
  /** Where relative paths start. The model can choose it, so it never says where the workspace is. */
  cwd: string | undefined;
  /** It runs on another machine, whose files the gate cannot look at. */
  isRemote?: boolean;
}

/** What a client's hook is told, whichever client it is. */
export type HookEvent = { session: string } & (
  | { kind: "prompt"; typed: string | undefined }
  | { kind: "before"; use: ToolUse }
  | { kind: "after"; use: ToolUse; outcome: Outcome }
  /** The client's own permissions stopped a call that the gate had passed or asked about. */
  | { kind: "stopped"; use: ToolUse }
  | { kind: "other" }
);

/** A pass leaves the call to the client's own permissions. */
export type HookAnswer = { kind: "pass" } | { kind: "deny" | "ask"; reason: string };

/** How a coding agent talks to its hooks, and where it is told of them. */
export interface Client {
  title: string;
  /** Throws at input that it cannot read. */
  read(input: Fields): HookEvent;
  /** The JSON to print, if any. */
  write(answer: HookAnswer, kind: HookEvent["kind"]): Fields | undefined;
  /** Its question stops the call until a person answers, and stops it for good when there is nobody to ask. */
  canAsk: boolean;
  /** Why the client would open another file than the one that a call names, if it would. */
  pathFault?(path: string, use: ToolUse): string | undefined;
  settings: {
    /** Relative to the workspace. */
    file: string;
    allowsComments: boolean;
    /** Keys that the file must have beside `hooks`. */
    required?: Fields;
    events: readonly string[];
    /** One item of an event's list. */
    entry(command: readonly string[]): Fields;
    /** What the person must still do or know. */
    nextSteps(settings: Fields): string[];
  };
}

/** How long the hook works on one event before it denies. */
export const DEADLINE_MS = 25_000;

/** A client tells of nothing between a call's start and its end, and may wait for a person in between. */
export const LONGEST_CALL_MS = 3_600_000;

/** How long a client is told to wait. A client that gives up first may run the call. */
export const CLIENT_TIMEOUT_SECONDS = 120;

/** A field that must be text. */
export function textOf(input: Fields, name: string): string {
  const value = input[name];
  if (typeof value !== "string" || value === "") throw new Error(`The hook's input has no ${name}.`);
  return value;
}

/** A field that may be text. */
export function optionalText(input: Fields, name: string): string | undefined {
  const value = input[name];
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** A call, in the fields that Claude Code, Codex and Cursor share. */
export function useOf(input: Fields): ToolUse {
  return {
    id: textOf(input, "tool_use_id"),
    tool: textOf(input, "tool_name"),
    input: input.tool_input,
    cwd: optionalText(input, "cwd"),
    isRemote: input.tool_target_is_remote === true,
  };
}

/** An event that a client's contract does not name. One about a tool may be another client's, asking for leave. */
export function otherEvent(input: Fields): HookEvent {
  const name = textOf(input, "hook_event_name");
  if (input.tool_name !== undefined || input.command !== undefined)
    throw new Error(`The hook does not know the event ${JSON.stringify(name)}. Is it installed for another client?`);
  return { kind: "other", session: "" };
}
