import { z } from "zod";
import type { Log } from "../../ledger/contract.js";
import { csvLines } from "../../ledger/export.js";
import { activityOf, RANGES, type Range } from "../activity.js";
import { ChainCheck } from "../chain-check.js";
import { type Endpoint, endpoint } from "../endpoint.js";
import { CodeSchema, KindSchema, LimitSchema, LogRecordSchema, OutcomeSchema, StageSchema } from "../schemas.js";

const time = z.coerce
  .number("must be milliseconds since the epoch")
  .int()
  .min(0)
  .describe("Milliseconds since the epoch.");
const CountedSchema = z.enum([...OutcomeSchema.options, "replay"]);
const Filter = z
  .strictObject({
    text: z.string().describe("Words, each of which must be somewhere in the record."),
    tenant: z.string(),
    principal: z.string(),
    tool: z.string(),
    requestId: z.string(),
    conversationId: z.string(),
    holdId: z.string(),
    kind: KindSchema,
    outcome: CountedSchema,
    observed: z.stringbool(),
    stage: StageSchema,
    code: CodeSchema,
    since: time,
    until: time,
  })
  .partial();

const ChainSchema = z
  .object({
    progress: z.object({ checked: z.number(), total: z.number() }).nullable().describe("Set while a check runs."),
    last: z
      .object({
        intact: z.boolean(),
        records: z.number(),
        head: z.string(),
        pruned: z.number().describe("Records that retention has removed."),
        faults: z.array(z.object({ chain: z.string(), seq: z.number(), message: z.string() })),
        at: z.number(),
      })
      .nullable(),
    error: z.string().nullable(),
  })
  .meta({ id: "Chain" });

/** The routes by which an operator reads the log. */
export function logEndpoints(log: Log): Endpoint[] {
  const chain = new ChainCheck(log);

  return [
    endpoint({
      method: "get",
      path: "/v1/log",
      operationId: "searchLog",
      summary: "Search the log, newest first",
      roles: ["operator"],
      keepsToTenants: true,
      query: Filter.extend({
        record: z
          .string()
          .regex(/^[^-]*-\d{1,15}$/)
          .optional()
          .describe("One record, as `CHAIN-SEQ`."),
        limit: LimitSchema,
        cursor: z.string().optional().describe("An earlier page's `next`."),
        order: z.enum(["newest", "oldest"]).optional(),
        partial: z
          .stringbool()
          .optional()
          .describe("Answer soon with what is found so far, and a `next` to go on from."),
      }),
      answer: z.object({ records: z.array(LogRecordSchema), next: z.string().optional() }),
      handle({ query: { record, ...query }, operator: { tenants } }) {
        const [chain, seq] = record?.split("-") ?? [];
        return log.search({ ...query, tenants, record: chain === undefined ? undefined : { chain, seq: Number(seq) } });
      },
    }),
    endpoint({
      method: "get",
      path: "/v1/log/export",
      operationId: "exportLog",
      summary: "Export the log as CSV with no live formulas, oldest first",
      roles: ["operator"],
      keepsToTenants: true,
      query: Filter,
      answer: "text/csv",
      handle: ({ query, operator: { tenants } }) =>
        new Response(
          ReadableStream.from(csvLines(log.stream({ ...query, tenants }))).pipeThrough(new TextEncoderStream()),
          {
            headers: {
              "content-type": "text/csv; charset=utf-8",
              "content-disposition": 'attachment; filename="scopegate-log.csv"',
              "cache-control": "no-store",
            },
          },
        ),
    }),
    endpoint({
      method: "get",
      path: "/v1/log/chain",
      operationId: "getChain",
      summary: "What this instance's last check of the hash chain found",
      roles: ["operator"],
      answer: ChainSchema,
      handle: () => chain.state,
    }),
    endpoint({
      method: "post",
      path: "/v1/log/verify",
      operationId: "verifyChain",
      summary: "Start a check of the whole hash chain",
      roles: ["operator"],
      answer: ChainSchema,
      handle() {
        chain.start();
        return chain.state;
      },
    }),
    endpoint({
      method: "get",
      path: "/v1/activity",
      operationId: "countDecisions",
      summary: "Count decisions by time, outcome and stage",
      roles: ["operator"],
      keepsToTenants: true,
      query: z.strictObject({ range: z.enum(Object.keys(RANGES) as [Range]).default("24h") }),
      answer: z.object({
        since: z.number(),
        until: z.number(),
        bucketMs: z.number(),
        buckets: z.number(),
        counts: z.array(
          z.object({
            at: z.number(),
            outcome: CountedSchema,
            stage: StageSchema.nullable(),
            observed: z.literal(true).optional(),
            count: z.number(),
          }),
        ),
      }),
      handle: ({ query, operator }) => activityOf(log, query.range, operator.tenants),
    }),
  ];
}
