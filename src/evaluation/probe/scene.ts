import type { Player } from "../../authoring/player.js";
import { type Context, MAIN_AGENT } from "../../decision/context.js";
import type { Exchange, Receipt } from "./oracle/call.js";

/** All that the host knows when a call is made. */
export interface Scene {
  principal: Record<string, unknown>;
  facts: Record<string, unknown>;
  /** Who makes the call, where a rule asks. */
  agent?: string | undefined;
  userMessage: string[];
  /** What lookups find, by `recordName`. For an Error the lookup throws it, and any other key finds nothing. */
  records: Map<string, unknown>;
  /** The calls that open the conversation, with the results that their tools give. */
  earlier: Exchange[];
}

/** One call in a scene, and how the host and the tool behave around it. */
export interface Step {
  scene: Scene;
  tool: string;
  args: unknown;
  /** Steps with the same label share a request or a conversation. With null the host gives no id. */
  request?: string | null;
  conversation?: string | null;
  /** Narrows the request's scope. */
  tools?: string[];
  /** The host passes a part of its context under another key. */
  misspells?: [key: keyof Context, written: string];
  /** The application's own keys in the context. */
  ownKeys?: object;
  /** The user's turn ends with no call. */
  makesNoCall?: boolean;
  /** What befalls the host first. */
  incident?(host: Player): Promise<void>;
  /** The ledger goes down while the tool runs. */
  losesLedger?: boolean;
  /** What the tool returns. */
  result?: unknown;
  /** Makes what the gate gets instead: the result with filler, which the oracle is spared. */
  longResult?(): unknown;
  /** Time that passes first. */
  afterMs?: number;
  /** The tool throws, so nobody knows whether it worked. */
  fails?: boolean;
  /** What the error that it throws says of itself. */
  error?: object;
  /** What a `reconcile` lookup answers during this call. */
  reconciles?: unknown;
  /** If the call is held, a person approves it. */
  approved?: boolean;
  /** That person also takes the offer to remember it. */
  remembered?: boolean;
  /** The caller writes these over its own arguments object once the tool has started. */
  swapped?: Record<string, unknown>;
}

/** The calls that open a step's conversation. */
export function openingOf({ scene, conversation }: Step): Step[] {
  return scene.earlier.map((call, index) => ({
    ...call,
    scene: { ...scene, earlier: [] },
    conversation,
    request: `opening-${conversation}-${index}`,
  }));
}

/** A step as a tool would receive it, after the model has read `read`. */
export function receiptOf(step: Step, read: Receipt["read"], session = ""): Receipt {
  const { principal, facts, userMessage, records } = step.scene;
  const id = (kind: string, label: string | null = "first"): string | undefined =>
    label === null ? undefined : `${kind}-${session}-${label}`;
  const ids = { requestId: id("request", step.request), conversationId: id("conversation", step.conversation) };
  return {
    tool: step.tool,
    args: step.args,
    tools: step.tools,
    agent: step.scene.agent ?? MAIN_AGENT,
    principal,
    facts,
    userMessage,
    records,
    read,
    ...ids,
  };
}
