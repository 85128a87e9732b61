import type { Budgets, Hold } from "../ledger/contract.js";

/** The budgets that would deny an open hold's call if it were sent now. An approval lifts none of them. */
export async function fullBudgets(budgets: Budgets, { status, tenant, evidence }: Hold): Promise<string[]> {
  if (status !== "pending" && status !== "approved") return [];
  const full = new Set<string>();
  for (const { name, per, unit, draw } of evidence?.budgets ?? []) {
    const [usage] = await budgets.list({ tenant, name, per, limit: 1 });
    const limit = usage?.lines.find((line) => line.unit === unit)?.limit;
    // Less than one minor unit of slack absorbs the rounding of a share.
    if (usage && typeof limit === "number" && usage.used * limit + draw > limit + 0.001) full.add(name);
  }
  return [...full];
}
