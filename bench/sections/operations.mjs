// Each job of an operator or a host through each way in, on a SQLite ledger of a usual size and one of ten times that.
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connectGate } from "../../dist/client/index.js";
import { createGate, loadPolicy } from "../../dist/index.js";
import { root, run } from "../../scripts/process.mjs";
import { ensurePython, pythonEnv } from "../../scripts/python.mjs";
import { median, microsPerCall, reportWays, scratchFolder, timed } from "../measure.mjs";
import { fill, HOST_JOBS, hostDoes, OPERATOR_JOBS, POLICY, transfer } from "../operations.mjs";
import { HOST_TOKEN, OPERATOR_TOKEN, policyFile, runCommand, serve } from "../programs.mjs";

const USUAL = 1000;
const TRIES = { command: 5, other: 30 };
const python = ensurePython();
const wanted = (jobs) => Object.entries(jobs).filter(([name]) => name.includes(process.argv[2] ?? ""));
let named = 0;

/** The median milliseconds of `act` on subjects that are all made first. */
async function medianOf(subjects, act) {
  const times = [];
  for (const subject of await subjects) times.push(await timed(() => act(subject)));
  return median(times);
}

async function ask(url, path, body, token = OPERATOR_TOKEN) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(`${url}/v1/${path}`, { method: body && "POST", headers, body: JSON.stringify(body) });
  const answer = await response.text();
  if (!response.ok) throw new Error(`${path} answered ${answer}`);
}

/** A webhook's receiver. `posts(count)` resolves once that many more have come. */
async function receiver() {
  const server = createServer((request, response) => request.resume().on("end", () => response.end()));
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const posts = (count) =>
    new Promise((resolve) => {
      const onPost = () => --count === 0 && resolve(server.off("request", onPost));
      server.on("request", onPost);
    });
  return { url: `http://127.0.0.1:${server.address().port}/`, posts };
}

async function timesAt(times) {
  const folder = scratchFolder();
  const [policy, ledger] = [policyFile(folder, POLICY), join(folder, "ledger.db")];
  const start = (...options) => serve(policy, ledger, "--lookups", join(root, "bench/workers/lookups.mjs"), ...options);
  const gate = await createGate({ policy: await loadPolicy(policy), ledger, lookups: { transfer } });
  await fill(gate, USUAL * times);
  const subjects = async (prepare = (_, name) => name, count = TRIES.other) => {
    const made = [];
    while (made.length < count) made.push(await prepare(gate, `job_${named++}`, times));
    return made;
  };
  const figures = {};

  let service = await start();
  for (const [what, { prepare, ...ways }] of wanted(OPERATOR_JOBS)) {
    const acts = {
      library: (subject) => ways.library(gate, subject),
      HTTP: (subject) => ask(service.url, ...ways.HTTP(subject)),
      command: (subject) => runCommand([...ways.command(subject), "--ledger", ledger]),
    };
    figures[what] = {};
    for (const way of Object.keys(ways)) figures[what][way] = await medianOf(subjects(prepare, TRIES[way]), acts[way]);
  }
  const remote = connectGate({ url: service.url, token: HOST_TOKEN });
  for (const [what, prepare] of wanted(HOST_JOBS)) {
    const worker = [join(root, "bench/workers/operations.py"), service.url, HOST_TOKEN];
    const inPython = (jobs) =>
      Number(run(python, worker, { env: pythonEnv, input: JSON.stringify(jobs), stdio: ["pipe", "pipe", 2] }));
    figures[what] = {
      library: await medianOf(subjects(prepare), (job) => hostDoes(gate, job)),
      HTTP: await medianOf(subjects(prepare), (job) => hostDoes(remote, job)),
      Python: inPython(await subjects(prepare)),
    };
  }
  await service.stop();

  const webhook = await receiver();
  process.env.SCOPEGATE_WEBHOOK_SECRET = `whsec_${btoa("a secret for this benchmark only")}`;
  service = await start("--webhook", webhook.url);
  const holding = HOST_JOBS["A call that is held"];
  const untilPosted = async (host) => {
    const waits = [];
    for (const [at, job] of (await subjects(holding, 10)).entries()) {
      // At every point of the service's polling, and not only just after a post.
      await sleep(300 + at * 25);
      waits.push(await timed(() => Promise.all([webhook.posts(1), hostDoes(host, job)])));
    }
    return median(waits);
  };
  figures["A hold, until its webhook comes"] = {
    library: await untilPosted(gate),
    HTTP: await untilPosted(connectGate({ url: service.url, token: HOST_TOKEN })),
  };
  await service.stop();

  const backlog = await subjects(holding, (USUAL * times) / 10);
  await microsPerCall(backlog.length, 64, (at) => hostDoes(gate, backlog[at]));
  const [first, all] = [webhook.posts(1), webhook.posts(backlog.length)];
  const restarting = start("--webhook", webhook.url);
  await first;
  figures["Each post of a backlog of 100"] = { HTTP: (await timed(() => all)) / (backlog.length - 1) };
  await (await restarting).stop();
  await gate.close();
  return figures;
}

const [usual, large] = [await timesAt(1), await timesAt(10)];
for (const what of Object.keys(usual)) reportWays(what, "ms", usual[what], large[what]);
