import { z } from "zod";
import { MAX_NOTE_LENGTH } from "../approval/answer.js";
import { CODE_STAGES, type Code, STAGES } from "../decision/decision.js";
import { RECORD_KINDS } from "../ledger/contract.js";
import { ERROR_STATUS, type ErrorCode } from "./api-error.js";

/** The schemas that several routes share. Those with a name become OpenAPI components. */
export const OutcomeSchema = z.enum(["allow", "deny", "hold"]);
export const StageSchema = z.enum(STAGES);
export const CodeSchema = z.enum(["allowed", "replayed", ...Object.keys(CODE_STAGES)] as [Code, ...Code[]]);
export const SettledSchema = z.enum(["done", "no_effect", "unknown"]);
export const CallStatusSchema = z.enum(["running", ...SettledSchema.options]);
export const HoldStatusSchema = z.enum(["pending", "approved", "rejected", "used", "expired"]);
export const KindSchema = z.enum(RECORD_KINDS);
export const LimitSchema = z.coerce.number().int().min(1).max(1000).default(100);
export const OkSchema = z.object({ ok: z.literal(true) });

export const ErrorSchema = z
  .object({ error: z.object({ code: z.enum(Object.keys(ERROR_STATUS) as [ErrorCode]), message: z.string() }) })
  .meta({ id: "Error" });

export const DecisionSchema = z
  .object({
    outcome: z.enum([...OutcomeSchema.options, "replay"]),
    stage: StageSchema.nullable(),
    code: CodeSchema,
    path: z.string().nullable(),
    message: z.string().describe("Safe to show to the model."),
    holdId: z.string().nullable(),
  })
  .meta({ id: "Decision" });

const time = z.number().describe("Milliseconds since the epoch.");
const text = z.string().nullable();
const jsonText = text.describe("JSON text with secrets masked; null once erased.");
const callFields = {
  tenant: z.string(),
  principal: z.string(),
  requestId: text,
  tool: z.string(),
  args: jsonText,
  money: z.object({ currency: z.string(), minor: z.number().describe("ISO 4217 minor units.") }).nullable(),
};

const originFields = {
  conversationId: text,
  agents: z.array(z.string()).readonly().nullable().describe("The sub-agents that the request was delegated to."),
};

const ApprovalNeedSchema = z.object({ role: text, count: z.number() });
const HoldAnswerSchema = z.object({
  answer: z.enum(["approved", "rejected"]),
  by: z.string(),
  roles: z.array(z.string()).readonly(),
  at: time,
  note: text,
  remember: z.boolean().optional(),
});
export const NoteSchema = z.string().max(MAX_NOTE_LENGTH).optional().describe("The model is told this.");

const EvidenceSchema = z
  .object({
    userMessages: z.array(z.string()),
    rules: z.array(
      z.object({
        code: CodeSchema,
        why: z.string(),
        path: text,
        value: text,
        nearMiss: text,
        file: text,
        line: z.number().nullable(),
      }),
    ),
    origins: z.array(
      z.object({
        path: z.string(),
        value: z.string(),
        source: z.enum(["user_message", "result", "none", "unknown"]),
        tool: text,
        callId: text,
        trusted: z.boolean().nullable(),
        excerpt: text.describe("Of a result that is not trusted, an outsider's words."),
      }),
    ),
    lookups: z.array(z.object({ name: z.string(), key: z.string(), value: z.string() })),
    budgets: z.array(
      z.object({
        name: z.string(),
        per: z.string(),
        unit: z.string(),
        limit: z.number(),
        left: z.number(),
        draw: z.number(),
      }),
    ),
    earlierAnswers: z.array(HoldAnswerSchema.extend({ holdId: z.string() })),
  })
  .meta({ id: "Evidence", description: "For operators. Never show it to a model." });

export const OwnHoldSchema = z
  .object({
    id: z.string(),
    status: HoldStatusSchema,
    ...callFields,
    ...originFields,
    hasSecrets: z.boolean(),
    reasons: z.array(DecisionSchema),
    earlierCall: z.object({ id: z.string(), status: CallStatusSchema, args: jsonText, at: time }).nullable(),
    selfApproval: z.boolean(),
    createdAt: time,
    expiresAt: time,
    answeredBy: text,
    answeredAt: time.nullable(),
    approval: z.array(ApprovalNeedSchema),
    answers: z.array(HoldAnswerSchema),
    stillNeeded: z.array(ApprovalNeedSchema),
    note: text,
    toolCallIds: z.array(z.string()),
    offers: z.array(
      z.object({
        by: z.enum(["value", "host", "folder"]),
        value: z.string(),
        path: text,
        inConversation: z.boolean(),
        forMs: z.number(),
      }),
    ),
  })
  .meta({ id: "OwnHold" });

export const HoldSchema = OwnHoldSchema.extend({ evidence: z.union([EvidenceSchema, z.null()]) }).meta({ id: "Hold" });

export const CallSchema = z
  .object({
    id: z.string(),
    status: CallStatusSchema,
    effect: z.enum(["read", "repeatable", "once"]),
    ...callFields,
    idempotencyKey: z.string(),
    admittedAt: time,
    settledAt: time.nullable(),
    resolvedBy: text,
  })
  .meta({ id: "Call" });

export const CallStorySchema = CallSchema.extend({
  conversationId: text,
  doubt: z.object({ cause: z.enum(["failed", "silent"]), at: time }).nullable(),
  retries: z.array(z.object({ id: z.string(), status: CallStatusSchema, at: time })),
  holds: z.array(z.object({ id: z.string(), status: HoldStatusSchema })),
}).meta({ id: "CallStory" });

export const FullBudgetsSchema = z.array(z.string()).describe("The budgets that have no room for the call now.");

export const BudgetSchema = z
  .object({
    name: z.string(),
    tenant: z.string(),
    per: z.string(),
    window: z.string().describe("Such as 1d, forever or month in Europe/Berlin."),
    windowMs: z.number().describe("The furthest that the window reaches back."),
    lines: z.array(
      z.object({ unit: z.string(), limit: z.number().nullable(), spent: z.number(), reserved: z.number() }),
    ),
    used: z.number().describe("The share that is spent or reserved."),
  })
  .meta({ id: "Budget" });

export const LogRecordSchema = z
  .object({
    chain: z.string(),
    seq: z.number(),
    hash: z.string(),
    at: time,
    kind: KindSchema,
    observed: z.boolean(),
    ...callFields,
    ...originFields,
    decision: z.union([DecisionSchema, z.null()]),
    rule: z.object({ path: z.string(), file: text, line: z.number().nullable(), budget: text }).nullable(),
    outcome: SettledSchema.nullable(),
    callId: text,
    holdId: text,
    by: text,
    policyDigest: text,
    argsCut: z.boolean(),
    result: jsonText,
    context: jsonText,
  })
  .meta({ id: "LogRecord" });
