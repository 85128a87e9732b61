import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { folderWith } from "../support/folder.js";
import { startPostgres } from "../support/postgres.js";
import { POLICY, payout, serve } from "./harness.js";

const patiently = { timeout: 30_000 };
const BUDGET = 200_000;
let postgres: Awaited<ReturnType<typeof startPostgres>>;

beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.stop());

async function twoInstances() {
  const folder = folderWith({ "scopegate.yaml": POLICY });
  const args = ["--ledger", await postgres.newDatabase(), "--lease", "2s"];
  return Promise.all([serve(folder, args), serve(folder, args)]);
}

test("two instances on one PostgreSQL, one killed under load, pass no budget and repeat no effect", async () => {
  const [doomed, survivor] = await twoInstances();
  const payments: { order: string; principal: string; amount: number }[] = [];
  const admittedBy = [0, 0];
  const codes = new Set<string>();
  const unanswered = [0, 0];
  let cutOff = 0;

  /** One commit answers many requests, so at any one moment an instance may owe no answer. */
  async function killMidRequest() {
    doomed.child.kill("SIGSTOP");
    await sleep(100);
    if (unanswered[0] > 0) return doomed.child.kill("SIGKILL");
    doomed.child.kill("SIGCONT");
    await sleep(1);
    return killMidRequest();
  }

  /** A host that turns to the other instance when one does not answer, as a load balancer would. */
  async function post(first: number, path: string, body: object) {
    unanswered[first]++;
    const answer = await (first === 0 ? doomed : survivor).host.post(path, body).catch((error) => {
      if (error.code === "ECONNRESET") cutOff++;
    });
    unanswered[first]--;
    if (answer?.body.status === "admitted") admittedBy[first] = (admittedBy[first] as number) + 1;
    return (answer ?? (await survivor.host.post(path, body))).body;
  }

  async function attempt(number: number, instance: number) {
    const [order, principal, amount] = [`order-${number}`, `u${number % 3}`, (number % 3 === 0 ? 1 : 3000) + number];
    const call = payout({ amount }, { principal: { id: principal }, requestId: order });
    const { status, decision, callId, token, args } = await post(instance, "/v1/admit", call);
    codes.add(decision.code);
    if (status !== "admitted") return;
    if (payments.push({ order, principal, amount: args.amount }) === 80) void killMidRequest();
    await sleep(number % 5);
    // Some hosts die after paying, and the rest settle at the instance that did not admit them.
    if (number % 10 !== 0) await post(1 - instance, "/v1/settle", { callId, token, outcome: "done" });
  }

  // u1 and u2 ask for 1.6 times their budgets. u0 stays far below, so that only idempotency can stop its repeats.
  // Each order goes to both instances at once, and all are sent again after the leases have run out.
  for (let round = 0; round < 2; round++) {
    const orders = Array.from({ length: 300 }, (_, number) => number).values();
    const worker = async () => {
      for (const number of orders) await Promise.all([attempt(number, 0), attempt(number, 1)]);
    };
    await Promise.all(Array.from({ length: 16 }, worker));
    const running = async () => (await survivor.operator.get("/v1/calls?status=running")).body.calls;
    await expect.poll(running, patiently).toEqual([]);
  }

  expect(await doomed.exited).toEqual([null, "SIGKILL"]);
  expect(Math.min(cutOff, ...admittedBy)).toBeGreaterThan(0);
  expect([...codes]).toEqual(expect.arrayContaining(["over_budget", "replayed", "still_running", "outcome_unknown"]));
  expect(new Set(payments.map(({ order }) => order)).size).toBe(payments.length);

  const { budgets } = (await survivor.operator.get("/v1/budgets")).body;
  expect(budgets).toHaveLength(3);
  for (const { per, lines } of budgets) {
    const paid = payments.reduce((sum, { principal, amount }) => sum + (principal === per ? amount : 0), 0);
    const drawn = lines[0].spent + lines[0].reserved;
    expect(paid).toBeLessThanOrEqual(drawn);
    expect(drawn).toBeLessThanOrEqual(BUDGET);
    if (per !== "u0") expect(drawn).toBeGreaterThan(BUDGET - 3300);
  }

  await survivor.operator.post("/v1/log/verify");
  const chain = async () => (await survivor.operator.get("/v1/log/chain")).body.last;
  await expect.poll(chain, patiently).toMatchObject({ intact: true });
}, 180_000);

test("while PostgreSQL is away calls are denied and settling is 503, and the same token settles afterwards", async () => {
  const [first, second] = await twoInstances();
  const ticket = await first.admit(payout());
  await postgres.crash();
  expect((await first.admit(payout({ amount: 1 }))).decision).toMatchObject({
    outcome: "deny",
    code: "ledger_unavailable",
  });
  expect(await first.settle(ticket)).toMatchObject({ status: 503, body: { error: { code: "ledger_unavailable" } } });
  expect([(await first.host.get("/healthz")).status, (await first.host.get("/readyz")).status]).toEqual([200, 503]);
  expect((await first.operator.get("/metrics")).body).toContain("scopegate_ledger_up 0");

  await postgres.restart();
  await expect.poll(async () => (await second.host.get("/readyz")).status, patiently).toBe(200);
  expect((await second.settle(ticket, "done", "po_1")).status).toBe(200);
  await expect.poll(() => first.admit(payout()), patiently).toMatchObject({ status: "replayed", result: "po_1" });
}, 180_000);
