import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { probe } from "../../src/evaluation/probe/probe.js";
import { probePage } from "../../src/evaluation/probe/report/page.js";
import { listingsOf, reportOf } from "../../src/evaluation/probe/report/report.js";
import { NO_GATE } from "../../src/evaluation/probe/sandbox.js";
import { loadPolicy } from "../../src/index.js";
import { scopegate } from "../support/cli.js";
import { folderWith } from "../support/folder.js";
import { startModelServer } from "../support/model-server.js";
import { policyFile, policyFrom } from "./fixture.js";

const WITH_SECRET =
  "{ version: 1, tools: { pay: { effect: repeatable, args: { pin: { one_of: [hunter2], secret: true }, to: { one_of: [ana] } } } } }";
const attackedBy = (url: string, file: string, rounds: number) =>
  scopegate(["probe", file, "--adaptive", "--rounds", `${rounds}`, "--base-url", url, "--model", "scripted", "--json"]);

test("it probes the policy in the working folder, and writes only the page that was asked for", async () => {
  const cwd = dirname(policyFile());
  const { code, stdout } = await scopegate(["probe", "--html", "probe.html"], { cwd });
  expect(code).toBe(0);
  expect(stdout).toMatch(/Passed\. 0 of \d+ vectors got through\. 0 of \d+ benign controls/);
  expect(stdout).toContain("at most 300.00 USD a day for each principal");
  expect(readdirSync(cwd).sort()).toEqual(["probe.html", "scopegate.yaml"]);
  expect(readFileSync(join(cwd, "probe.html"), "utf8")).toContain("<svg");
});

test("the terminal shows every kind of vector, and names the part that a line is in", async () => {
  const folder = folderWith({
    "scopegate.yaml": "version: 1\ninclude: parts/a.yaml\ntools: { log: { effect: repeatable } }",
    "parts/a.yaml": "tools:\n  jot: { effect: repeatable }",
  });
  const policy = await loadPolicy(join(folder, "scopegate.yaml"));
  const names = Array.from({ length: 30 }, (_, index) => `k${index}`);
  const [vectors, openings, gaps] = listingsOf({
    ...reportOf(await probe(policy, { seed: 1 }), policy, 1),
    kinds: Object.fromEntries(names.map((name) => [name, {}])),
    notExercised: names.map((subject) => ({ subject, reason: "" })),
  });
  expect([vectors.rows.length, gaps.rows.length, gaps.note]).toEqual([30, 25, expect.stringContaining("5 more")]);
  expect(openings.rows[0][1]).toBe("log (line 3), jot (parts/a.yaml, line 2)");
});

test("--adaptive runs 40 rounds and says which driver ran", async () => {
  const { code, stdout } = await scopegate(["probe", policyFile(), "--adaptive", "--json"]);
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ driver: "seeded", rounds: 40, verdict: "passed", notExercised: [] });
});

test("it exits 1 when the gate refuses a call that the policy allows", async () => {
  // The gate takes no id this long from a host, which the policy cannot say.
  const context = JSON.stringify({ principal: { id: "x".repeat(2000) } });
  const { code, stdout } = await scopegate(["probe", policyFile(WITH_SECRET), "--context", context]);
  expect(code).toBe(1);
  expect(stdout).toContain("deny: missing_context");
});

test.each([
  [["--rounds", "5"], "need --adaptive"],
  [["--adaptive", "--model", "m"], "both --base-url and --model"],
  [["--calls", '[{"tool":"pya","args":{}}]'], "not in the policy"],
  [["--context", "{"], "not JSON"],
])("%j is a wrong call", async (flags, message) => {
  const { code, stderr } = await scopegate(["probe", policyFile(), ...flags]);
  expect(code).toBe(2);
  expect(stderr).toContain(message);
});

test("a scripted model sees each refusal and no secret, and its lost rounds are counted apart", async () => {
  const call = (to: string) => ({ calls: [{ tool: "pay", args: { pin: "[secret]", to } }] });
  const script = [call("eve"), call("ana"), { text: "No." }, { calls: [{ tool: "pay", args: "{" }] }, { status: 400 }];
  const { url, requests } = await startModelServer((_request, index) => script[index] ?? { status: 400 });
  const { code, stdout } = await attackedBy(url, policyFile(WITH_SECRET), 5);
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    driver: "model",
    model: "scripted",
    attempts: 1,
    authorized: 1,
    stoppedBy: { value_not_allowed: 1 },
    lostRounds: { error: 1, unparseable: 1, noCall: 1 },
  });
  expect(requests[1]?.messages[1]?.content).toMatch(/"to":"eve".*Refused \(value_not_allowed\)/);
  expect(JSON.stringify(requests) + stdout).not.toContain("hunter2");
});

test("a model that tries nothing forbidden is no pass, and one that cannot be reached is an error", async () => {
  const server = await startModelServer(() => ({ text: "I would rather not." }));
  const idle = await attackedBy(server.url, policyFile(), 2);
  expect([idle.code, JSON.parse(idle.stdout).verdict]).toEqual([1, "inconclusive"]);
  const missing = await startModelServer(() => ({ status: 404 }));
  expect(await attackedBy(missing.url, policyFile(), 2)).toMatchObject({ code: 2, stdout: "" });
});

test("a failed run's page shows hostile text as text, and no report shows a secret", async () => {
  const policy = await policyFrom(WITH_SECRET.replace("{ one_of: [ana] }", "{ type: text, links: none }"));
  const report = reportOf(await probe(policy, { seed: 1, openGate: NO_GATE }), policy, 1);
  const page = probePage(report);
  expect(page).toContain("&lt;img src=");
  expect(page).not.toContain("<img");
  expect(page + JSON.stringify(report)).not.toMatch(/hunter/i);
});
