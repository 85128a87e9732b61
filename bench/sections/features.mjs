// Each feature of a policy through each way in, at its usual size and at ten times that, on SQLite.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { connectGate } from "../../dist/client/index.js";
import { createGate, loadPolicy } from "../../dist/index.js";
import { root, run } from "../../scripts/process.mjs";
import { ensurePython, pythonEnv } from "../../scripts/python.mjs";
import { FEATURES, order, policyOf } from "../features.mjs";
import { median, reportWays, scratchFolder, timed } from "../measure.mjs";
import { HOST_TOKEN, policyFile, runCommand, serve } from "../programs.mjs";

const CALLS = 60;
const LOOKUPS = join(root, "bench/workers/lookups.mjs");
const python = ensurePython();

/** The median microseconds of a call to `use`, each in a request of its own. */
async function play(gate, id, { context, calls }, expect) {
  const times = [];
  for (const [index, { tool, args, result }] of calls.entries()) {
    let decision = { outcome: "allow" };
    const ms = await timed(async () => {
      const request = gate.forRequest({
        ...context,
        principal: { id },
        requestId: `request_${index}`,
        conversationId: "conversation",
      });
      await request
        .guard(
          tool,
          () => result,
        )(args)
        .catch((refusal) => {
          decision = refusal.decision ?? { message: refusal.message };
        });
    });
    if (tool !== "use") continue;
    if (decision.outcome !== expect) throw new Error(`Expected ${expect}, got ${JSON.stringify(decision)}`);
    times.push(ms * 1000);
  }
  return median(times);
}

async function timesOf({ context = {}, source, sourceArgs = {}, args, result = "ok", expect = "allow", ...feature }) {
  const folder = scratchFolder();
  const policy = policyFile(folder, policyOf(feature));
  const opening = source ? [{ tool: "source", args: sourceArgs, result: source }] : [];
  const calls = [...opening, ...Array.from({ length: CALLS }, (_, n) => ({ tool: "use", args: args(n), result }))];
  const trace = join(folder, "trace.jsonl");
  writeFileSync(trace, JSON.stringify({ context: { principal: { id: "user" }, ...context }, calls }));

  const gate = await createGate({
    policy: await loadPolicy(policy),
    ledger: join(folder, "library.db"),
    lookups: { order },
  });
  await play(gate, "warm-up", { context, calls }, expect);
  const library = await play(gate, "library", { context, calls }, expect);
  await gate.close();

  const service = await serve(policy, join(folder, "service.db"), "--lookups", LOOKUPS);
  const remote = connectGate({ url: service.url, token: HOST_TOKEN });
  await play(remote, "warm-up", { context, calls }, expect);
  const http = await play(remote, "http", { context, calls }, expect);
  const worker = [join(root, "bench/workers/features.py"), service.url, HOST_TOKEN, trace, expect];
  const fromPython = Number(run(python, worker, { env: pythonEnv, stdio: ["ignore", "pipe", 2] }));
  await service.stop();

  const { ms } = await runCommand(["backtest", policy, trace, "--json", "--lookups", LOOKUPS]);
  return { library, HTTP: http, Python: fromPython, backtest: (ms * 1000) / CALLS };
}

for (const [what, feature] of Object.entries(FEATURES).filter(([name]) => name.includes(process.argv[2] ?? ""))) {
  reportWays(what, "µs a call", await timesOf(feature(1)), await timesOf(feature(10)));
}
