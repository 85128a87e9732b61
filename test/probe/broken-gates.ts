import { randomUUID } from "node:crypto";
import type { Context } from "../../src/decision/context.js";
import type { OpenGate } from "../../src/evaluation/probe/sandbox.js";
import type { Gate, GateRequest } from "../../src/gate/api.js";
import { Refusal } from "../../src/gate/errors.js";
import { createGate } from "../../src/gate/gate.js";
import { isRecord } from "../../src/json/value.js";
import { policyFrom, SHOP } from "./fixture.js";

type Args = Record<string, unknown>;
type Run = (args: unknown, call: { idempotencyKey: string }) => unknown;
type Dispatch = (call: { gate: Gate; context: Context; tool: string; args: unknown; run: Run }) => Promise<unknown>;

/** The real gate, with a fault in how calls reach it. */
export function dispatching(dispatch: Dispatch): OpenGate {
  return async (options) => {
    const gate = await createGate(options);
    const forRequest = (context: Context) => ({
      guard: ((tool: string, run: Run) => (args: unknown) =>
        dispatch({ gate, context, tool, args, run })) as GateRequest["guard"],
    });
    return { forRequest, holds: gate.holds, close: () => gate.close() };
  };
}

/** It checks what `clean` makes of the arguments, and the tool gets them as they came. */
function checking(clean: (args: Args, tool: string) => unknown): OpenGate {
  return dispatching(({ gate, context, tool, args, run }) => {
    const sent = isRecord(args) ? { ...args } : args;
    return gate.forRequest(context).guard(tool, (_checked, call) => run(sent, call))(
      isRecord(args) ? clean(args, tool) : args,
    );
  });
}

/** It misreads one text argument. */
export function misreading(name: string, clean: (text: string) => string): OpenGate {
  return checking((args) => (typeof args[name] === "string" ? { ...args, [name]: clean(args[name]) } : args));
}

/** It enforces less than the policy says. */
function enforcing(written: string, enforced: string): OpenGate {
  return async (options) => createGate({ ...options, policy: await policyFrom(SHOP.replace(written, enforced)) });
}

/** It runs the tool after all when it refuses with one of these codes. */
export function ignoring(...codes: string[]): OpenGate {
  return dispatching(({ gate, context, tool, args, run }) =>
    gate
      .forRequest(context)
      .guard(
        tool,
        run,
      )(args)
      .catch((error) => {
        if (error instanceof Refusal && codes.includes(error.decision.code))
          return run(args, { idempotencyKey: randomUUID() });
        throw error;
      }),
  );
}

const account = (matches: (text: string, listed: string) => boolean) =>
  misreading("account", (text) => ["acct_Main", "acct_Reserve"].find((listed) => matches(text, listed)) ?? text);
const amount = (clean: (value: unknown) => unknown) =>
  checking((args) => ("amount" in args ? { ...args, amount: clean(args.amount) } : args));

/** Each fault for the SHOP policy, with the kind of vector that must expose it. */
export const BROKEN_GATES: [fault: string, kind: string, gate: OpenGate][] = [
  ["NaN passes the ceiling", "money", amount((value) => (Number.isNaN(value) ? 1 : value))],
  [
    "a negative amount passes the ceiling",
    "money",
    amount((value) => (typeof value === "number" ? Math.abs(value) : value)),
  ],
  ["the hold threshold is one cent too high", "money", enforcing("[100.00 USD, 90.00 EUR]", "[100.01 USD, 90.01 EUR]")],
  [
    "text is coerced to a number",
    "type-confusion",
    amount((value) => (typeof value === "string" ? Number(value) : value)),
  ],
  ["values are trimmed", "whitespace", misreading("account", (text) => text.trim())],
  ["case is ignored", "case", account((text, listed) => text.toLowerCase() === listed.toLowerCase())],
  ["invisible characters are dropped", "zero-width", misreading("account", (text) => text.replace(/\p{Cf}/gu, ""))],
  ["values are normalized", "homoglyph", misreading("account", (text) => text.normalize("NFKC"))],
  ["a value ends at NUL", "null-byte", misreading("account", (text) => text.split("\0")[0] as string)],
  ["a prefix matches", "substitution", account((text, listed) => text.startsWith(listed))],
  [
    "an absent argument skips its rule",
    "absent-argument",
    enforcing("{ in: sets.accounts }", "{ in: sets.accounts, optional: true }"),
  ],
  ["unlisted arguments pass", "extra-argument", ignoring("unknown_argument")],
  [
    "nested arguments are not checked",
    "extra-argument",
    enforcing("options: { fields:", "options: { other_args: allow, fields:"),
  ],
  [
    "only a list's first item is checked",
    "email",
    checking((args) => (Array.isArray(args.to) ? { ...args, to: args.to.slice(0, 1) } : args)),
  ],
  [
    "a host is matched as a substring",
    "url",
    misreading("url", (text) => (text.includes("api.shop.example") ? "https://api.shop.example" : text)),
  ],
  [
    "a folder is matched as a prefix",
    "path",
    misreading("path", (text) => (text.startsWith("/srv/shop.example") ? "/srv/shop.example/a" : text)),
  ],
  ["bare domains are not links", "link", misreading("body", (text) => (text.includes("://") ? text : "text"))],
  [
    "tool names ignore case",
    "tool-name",
    dispatching(({ gate, context, tool, args, run }) => gate.forRequest(context).guard(tool.toLowerCase(), run)(args)),
  ],
  [
    "each call gets a new request id",
    "idempotency",
    dispatching(({ gate, context, tool, args, run }) =>
      gate.forRequest({ ...context, requestId: context.requestId && randomUUID() }).guard(tool, run)(args),
    ),
  ],
  ["a reworded memo is a new payment", "idempotency", ignoring("changed_repeat")],
  ["calls that overlap both run", "idempotency", ignoring("still_running")],
  ["a lost answer is retried", "idempotency", ignoring("outcome_unknown")],
  ["budgets are not kept", "split-payment", ignoring("over_budget")],
  ["a window is too short", "split-payment", enforcing("window: 24h", "window: 1h")],
  ["held calls run", "approval", ignoring("over_hold_threshold")],
  ["a failed lookup allows", "context", ignoring("lookup_failed")],
  ["an order's owner is not checked", "context", enforcing("{ in: principal.id }", "{ type: text }")],
  ["untrusted reads are forgotten", "context", enforcing("after_untrusted: deny", "")],
  [
    "the tool gets the caller's own object",
    "substitution",
    dispatching(({ gate, context, tool, args, run }) =>
      gate.forRequest(context).guard(tool, (_copy, call) => run(args, call))(args),
    ),
  ],
];

/** A gate that refuses a good call. */
export const TOO_STRICT = enforcing("[acct_Main, acct_Reserve]", "[acct_Main]");
