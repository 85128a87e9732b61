import { z } from "zod";
import type { Gate } from "../../gate/api.js";
import { type Endpoint, endpoint } from "../endpoint.js";
import { BudgetSchema } from "../schemas.js";

const FreezeSchema = z
  .object({
    tenant: z.string().nullable().describe("Null for every tenant."),
    tool: z.string().nullable().describe("Null for every tool."),
    by: z.string(),
    at: z.number(),
    reason: z.string().nullable(),
  })
  .meta({ id: "Freeze" });

const reason = z.string().max(1000).optional();

/** The routes by which a person stops writes and corrects budgets. */
export function limitEndpoints(gate: Gate): Endpoint[] {
  const order = (verb: "freeze" | "unfreeze", summary: string): Endpoint =>
    endpoint({
      method: "post",
      path: `/v1/${verb}`,
      operationId: verb,
      summary,
      roles: ["operator"],
      keepsToTenants: true,
      body: z.strictObject({ tenant: z.string().optional(), tool: z.string().optional(), reason }),
      answer: z.object({ freeze: FreezeSchema }),
      handle: async ({ operator: by, body }) => ({ freeze: await gate[verb]({ ...body, by }) }),
    });

  return [
    order("freeze", "Deny writes from the next call: those of one tool, of one tenant, or all"),
    order("unfreeze", "Lift the freeze with this tool and tenant"),
    endpoint({
      method: "get",
      path: "/v1/freezes",
      operationId: "listFreezes",
      summary: "List the freezes in force",
      roles: ["operator"],
      keepsToTenants: true,
      answer: z.object({ freezes: z.array(FreezeSchema) }),
      handle: async ({ operator }) => ({ freezes: await gate.freezes({ tenants: operator.tenants }) }),
    }),
    endpoint({
      method: "post",
      path: "/v1/budgets/{id}/adjust",
      operationId: "adjustBudget",
      summary: "Record a reversal or an opening balance in the budget of this name",
      roles: ["operator"],
      keepsToTenants: true,
      body: z.strictObject({
        amount: z
          .string()
          .max(100)
          .describe('"800.00 EUR" or "3 calls" adds to what is spent, and "-25.00 USD" gives some back.'),
        tenant: z.string().optional(),
        per: z.union([z.string(), z.array(z.string())]).optional(),
        reason,
      }),
      answer: z.object({ budget: BudgetSchema }),
      handle: async ({ id, operator: by, body }) => ({ budget: await gate.budgets.adjust(id, { ...body, by }) }),
    }),
  ];
}
