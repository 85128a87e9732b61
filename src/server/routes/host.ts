import type { IncomingMessage } from "node:http";
import { z } from "zod";
import { CODE_STAGES, type RefusalCode, refusal } from "../../decision/decision.js";
import type { AdmitOptions, Gate, Ticket } from "../../gate/api.js";
import { own } from "../../json/value.js";
import { markNumber, parseExactJson, restoreNumbers } from "../../wire/exact-json.js";
import { ApiError } from "../api-error.js";
import { type Endpoint, endpoint, JSON_HEADERS } from "../endpoint.js";
import { ContextShape, hostContext, hostDecision } from "../host-call.js";
import { inexactBodyOf, readSettlement, UNREAD_RESULT } from "../request-body.js";
import type { RunningCalls } from "../running-calls.js";
import { DecisionSchema, OkSchema, SettledSchema } from "../schemas.js";

/** Documented with this shape but left for the gate to judge, so that a fault is a logged denial. */
function judgedByGate(shape: z.ZodType): z.ZodType<unknown> {
  const { $schema, ...documented } = z.toJSONSchema(shape, { io: "input" });
  return z.unknown().optional().meta(documented);
}

const context = judgedByGate(ContextShape);
const denial = z
  .strictObject({
    code: z.enum(Object.keys(CODE_STAGES) as [RefusalCode]),
    message: z.string().max(4000),
    path: z.string().max(4000).nullish(),
  })
  .optional()
  .describe("The host's own reason to deny. It is logged like any other, and yields to the policy's.");
const keyless = z
  .boolean()
  .optional()
  .describe("The tool cannot be given the idempotency key, so `retry_within` and `reconcile` deny.");
const repeatWindowMs = z
  .number()
  .positive()
  .optional()
  .describe("For a host with no request ids: a `once` effect that is repeated within this time is held.");
const toolCallId = z.string().optional().describe("The framework's id of a call that pauses if it is held.");
const secretPaths = z
  .array(z.array(z.union([z.string(), z.int()])))
  .optional()
  .describe('Values that are secret whatever the policy says, such as `["args", "pin"]` or `["facts", "pin"]`.');
// Strict, since `arguments` for `args`, or `tools` outside the context, would otherwise go unchecked.
const CallBody = z
  .strictObject({
    tool: z.string(),
    args: judgedByGate(z.looseObject({})),
    context,
    denial,
    keyless,
    repeatWindowMs,
    toolCallId,
    secretPaths,
  })
  .meta({ id: "ToolCall", required: ["tool", "args", "context"] });
const resultIsPartial = z.boolean().optional().describe("The model read more than JSON can show, such as a stream.");
const failure = z
  .unknown()
  .optional()
  .describe("An error's status, code and message, for no_effect_on. The default is the result.");
const final = z.boolean().optional().describe("The outcome stands, whatever no_effect_on says.");
const LeaseBody = z.object({ callId: z.string().max(200), token: z.string() });

/** The answer to a request to run a call. */
export const TicketSchema = z.discriminatedUnion("status", [
  z.object({
    status: z.literal("admitted"),
    decision: DecisionSchema,
    args: z.looseObject({}).describe("Run the tool with these, never with the originals."),
    idempotencyKey: z.string(),
    ...LeaseBody.shape,
    leaseMs: z.number().describe("Renew or settle within this time, or the outcome becomes unknown."),
    readsUntrusted: z.boolean().describe("Outsiders write this result, so do not take its content for an error."),
  }),
  z.object({ status: z.literal("replayed"), decision: DecisionSchema, result: z.unknown().optional() }),
  z.object({ status: z.literal("refused"), decision: DecisionSchema }),
]);

function optionsOf({
  denial,
  keyless,
  repeatWindowMs,
  toolCallId,
  secretPaths,
}: z.infer<typeof CallBody>): AdmitOptions {
  return {
    remote: true,
    keyless,
    repeatWindowMs,
    toolCallId,
    secretPaths,
    denial: denial && refusal("deny", denial.code, denial.message, denial.path),
  };
}

/** A ticket as a host gets it. */
export async function handOver(
  ticket: Ticket,
  incoming: IncomingMessage,
  running: RunningCalls,
): Promise<z.infer<typeof TicketSchema>> {
  const decision = hostDecision(ticket.decision);
  if (ticket.status !== "admitted") return { ...ticket, decision };
  const { status, args, idempotencyKey, lease, leaseMs, readsUntrusted } = ticket;
  // A host that has hung up never gets this ticket, so the tool certainly does not run.
  if (incoming.socket.destroyed) await ticket.settle({ status: "no_effect" });
  else running.admitted(lease.callId, leaseMs);
  return { status, decision, idempotencyKey, ...lease, leaseMs, readsUntrusted, args };
}

/** The routes by which a host gates its tools. */
export function hostEndpoints(gate: Gate, running: RunningCalls): Endpoint[] {
  return [
    endpoint({
      method: "post",
      path: "/v1/preview",
      operationId: "preview",
      summary: "Decide a call, with nothing reserved or recorded",
      roles: ["host"],
      body: CallBody,
      answer: z.object({ decision: DecisionSchema, observeOnly: z.literal(true).optional() }),
      async handle({ body }) {
        const request = gate.forRequest(hostContext(body.context));
        const decision = hostDecision(await request.preview({ tool: body.tool, args: body.args }, optionsOf(body)));
        return gate.observeOnly ? { decision, observeOnly: true as const } : { decision };
      },
    }),
    endpoint({
      method: "post",
      path: "/v1/admit",
      operationId: "admit",
      summary: "Ask leave to run a call once",
      roles: ["host"],
      body: CallBody,
      answer: TicketSchema,
      async handle({ body, incoming }) {
        const { tool, args, context } = body;
        if (running.stopping) throw new ApiError("stopping", "This instance is stopping. Nothing was admitted.");
        const ticket = await gate.forRequest(hostContext(context)).admit({ tool, args }, optionsOf(body));
        const answer = await handOver(ticket, incoming, running);
        // A gate that only observes admits a number that it would deny, and the tool must get that number as sent.
        const sent = gate.observeOnly && args !== undefined ? inexactBodyOf(incoming) : undefined;
        if (sent === undefined || answer.status !== "admitted") return answer;
        const exact = own(parseExactJson(sent, markNumber), "args");
        return new Response(restoreNumbers(JSON.stringify({ ...answer, args: exact })), { headers: JSON_HEADERS });
      },
    }),
    endpoint({
      method: "post",
      path: "/v1/renew",
      operationId: "renew",
      summary: "Extend the lease of a call that is still running",
      roles: ["host"],
      body: LeaseBody,
      answer: OkSchema,
      async handle({ body }) {
        await gate.renew(body);
        running.renewed(body.callId);
        return { ok: true } as const;
      },
    }),
    endpoint({
      method: "post",
      path: "/v1/settle",
      operationId: "settle",
      summary: "Say how an admitted call ended",
      roles: ["host"],
      body: LeaseBody.extend({
        outcome: SettledSchema,
        result: z.unknown().optional(),
        resultIsPartial,
        failure,
        final,
      }),
      readBody: readSettlement,
      answer: OkSchema,
      async handle({ body: { callId, token, outcome: status, result, resultIsPartial, ...more } }) {
        await gate.settle({ callId, token }, { status, result: resultIsPartial ? UNREAD_RESULT : result, ...more });
        running.settled(callId);
        return { ok: true } as const;
      },
    }),
    endpoint({
      method: "post",
      path: "/v1/untrusted",
      operationId: "markUntrusted",
      summary: "Record that untrusted content reached the model some other way than through a gated tool",
      roles: ["host"],
      body: z.object({
        context: ContextShape.extend({ conversationId: z.string().min(1) }),
        source: z.string().max(200),
      }),
      answer: OkSchema,
      async handle({ body }) {
        await gate.forRequest(hostContext(body.context)).markUntrusted(body.source);
        return { ok: true } as const;
      },
    }),
  ];
}
