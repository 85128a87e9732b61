import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { folderWith } from "../support/folder.js";
import { HOUR, onBothStores, openDesk, usd } from "./stores.js";

/** What a retry of the interrupted calls must get after a kill at each step. */
const STEPS = {
  asked: "allowed",
  "admit locked": "allowed",
  "admit written": "allowed",
  "admit committed": "outcome_unknown",
  "tool started": "outcome_unknown",
  "tool paid": "outcome_unknown",
  "settle locked": "outcome_unknown",
  "settle written": "outcome_unknown",
  "settle committed": "replayed",
  answered: "replayed",
  "any moment": undefined,
};
// The steps once each, unless `npm run soak` asks for more, half of which come at any moment.
const KILLS = Number(process.env.SCOPEGATE_KILLS ?? Object.keys(STEPS).length);
const CYCLE = [...Object.keys(STEPS), ...Array(9).fill("any moment")];
const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));

// Under a policy with a secret, each call first reads the ledger, after which callers no longer share one commit.
const policy = JSON.parse(readFileSync(pathOf("payments.json"), "utf8"));
delete policy.tools.pay.args.pin;

async function killOne(job, delayMs) {
  const victim = fork(pathOf("workers/victim.mjs"), [JSON.stringify(job)], { execArgv: [] });
  victim.once("message", () => setTimeout(() => victim.kill("SIGKILL"), delayMs));
  expect((await once(victim, "exit"))[1]).toBe("SIGKILL");
  const lines = readFileSync(job.journal, "utf8").split("\n");
  return (event) => lines.filter((line) => line.startsWith(event)).map((line) => line.split(" ")[1]);
}

onBothStores((store) => {
  test(`${KILLS} kills lose no call and repeat no payment`, { timeout: KILLS * 20_000 }, async () => {
    const target = await store.newTarget();
    const folder = folderWith(Object.fromEntries(Array.from({ length: KILLS }, (_, round) => [`r${round}`, ""])));
    const totals = { paid: 0, unknown: 0 };
    for (let round = 0; round < KILLS; round++) {
      const step = CYCLE[round % CYCLE.length];
      const id = `r${round}`;
      const job = { policy, ledger: target, journal: join(folder, id), callers: 4 };
      const journalled = await killOne({ ...job, requestId: id, step }, 30 + ((round * 37) % 100));

      // Opened only now, so that it recovers what the victim left. Its clock is past the victim's leases.
      const { gate, request } = await openDesk(store, { policy, target, clock: () => Date.now() + HOUR });
      // This waits for the tenant's lock, and so for a commit that the victim had already sent.
      await request(id, { id }).admit({ tool: "wire", args: {} });
      const calls = (await gate.calls.list({ limit: 10_000 })).filter(({ principal }) => principal === id);
      const statuses = new Map(calls.map(({ args, status }) => [JSON.parse(args).invoice, status]));
      const paid = journalled("paid");
      expect(new Set(paid).size).toBe(paid.length);
      expect(statuses.size).toBe(calls.length);

      const budget = (await gate.budgets.list({ limit: KILLS })).find(({ per }) => per === id)?.lines[0];
      const having = (wanted) => calls.filter(({ status }) => status === wanted).length;
      expect([budget?.spent ?? 0, budget?.reserved ?? 0]).toEqual([having("done"), having("unknown")]);

      for (const invoice of journalled("asked")) {
        const where = `round ${round}, killed at "${step}", invoice ${invoice}`;
        const status = statuses.get(invoice);
        const { code } = await request(id, { id }).preview({ tool: "pay", args: usd(0.01, invoice) });
        if (journalled("answered").includes(invoice)) expect(status, where).toBe("done");
        expect(paid.includes(invoice) ? ["done", "unknown"] : [undefined, "unknown"], where).toContain(status);
        if (status) expect(code, where).toBe(status === "done" ? "replayed" : "outcome_unknown");
        if (STEPS[step]) expect(code, where).toBe(STEPS[step]);
      }
      const retry = request(id, { id }).guard("pay", ({ invoice }) => paid.push(invoice));
      await Promise.allSettled(journalled("asked").map((invoice) => retry(usd(0.01, invoice))));
      expect(new Set(paid).size).toBe(paid.length);

      totals.paid += paid.length;
      totals.unknown += having("unknown");
      if (round === KILLS - 1) expect(await gate.log.verify()).toMatchObject({ intact: true });
      await gate.close();
    }
    const summary = `${KILLS} kills, ${totals.paid} payments, none twice; ${totals.unknown} interrupted calls are unknown`;
    if (process.env.SCOPEGATE_KILLS) console.log(`${store.name}: ${summary}`);
  });
});
