// Times each view of the console in Chromium: on a small ledger, on one with a million records and 10,000 waiting holds,
// and on one that also has 100,000 budget accounts. Usage: node bench/console.mjs [sqlite|postgres] [FOLDER] [--fill]
// A folder keeps the ledgers for the next run. --fill only fills them, and goes on from where it was stopped.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { chromium } from "playwright-core";
import { createGate } from "../dist/index.js";
import { Credentials } from "../dist/server/credentials.js";
import { startService } from "../dist/server/service.js";
import { ensureChromium } from "../scripts/programs.mjs";
import { accountOf, fill, policy } from "./console-ledger.mjs";
import { postgresSupport } from "./programs.mjs";

const { positionals, values } = parseArgs({ allowPositionals: true, options: { fill: { type: "boolean" } } });
const [store = "sqlite", kept] = positionals;
const SIZES = {
  small: { records: 2000, holds: 50, orders: 200 },
  large: { records: 1_000_000, holds: 10_000, orders: 200 },
  accounts: { records: 1_000_000, holds: 10_000, orders: 100_000 },
};
const ROUNDS = 11;
const HOUR_MS = 3_600_000;
const OPERATORS = {
  all: { name: "sam", token: "a-token-for-the-benchmark" },
  tenant: { name: "tess", token: "a-tenant-token-for-the-benchmark", tenants: ["tenant3"] },
};

const CHART = ".column span";
const OVERVIEW = `main:has(${CHART}):has(.budget):has(.rows .waiting)`;
// A search has ended when its page is full or nothing is left to read.
const SEARCHED = ".log:has(.record):not(:has(.older[aria-disabled=true]))";

/** Each view's address, and what is on the page once it has answered. */
const viewsOf = ({ records, holds }, now) => ({
  all: {
    "overview, 24 hours": ["", OVERVIEW],
    "overview, 30 days": ["?range=30d", OVERVIEW],
    holds: ["holds", "article"],
    "holds, last page": [`holds?page=${holds / 25}`, "article"],
    "holds, two common words": ["holds?text=invoice+morning", "article"],
    "holds, a word of one": [`holds?text=${accountOf(records * 0.8 + holds / 2)}`, "article"],
    unknown: ["unknown", "article"],
    budgets: ["budgets", ".budget"],
    "budgets, searched": ["budgets?text=order_17", ".budget"],
    log: ["log", SEARCHED],
    "log, denied": ["log?outcome=deny", SEARCHED],
    "log, an hour three weeks ago": [`log?since=${now - 504 * HOUR_MS}&until=${now - 503 * HOUR_MS}`, SEARCHED],
    "log, two common words": ["log?text=payout+user7", SEARCHED],
    "log, a word of one old record": [`log?text=${accountOf(9)}`, SEARCHED],
    "log, an old tool": ["log?tool=get_receipt", SEARCHED],
    "log, an old principal": ["log?principal=founder", SEARCHED],
    "log, an old tenant": ["log?tenant=pilot", SEARCHED],
    "log, an old outcome": ["log?outcome=replay", SEARCHED],
    "log, a search that finds nothing": ["log?text=absent", ".empty"],
    "the oldest conversation": ["conversations/conv_0", ".step"],
  },
  tenant: {
    "overview, 30 days": ["?range=30d", OVERVIEW],
    holds: ["holds", "article"],
    budgets: ["budgets", ".budget"],
    "log, a word of one old record": [`log?text=${accountOf(25)}`, SEARCHED],
  },
});

async function timeView(page, [address, content]) {
  await page.evaluate("location.hash = '#/holds/none'");
  await page.getByRole("alert").waitFor();
  return page.evaluate(
    ([hash, selector]) =>
      new Promise((resolve, reject) => {
        setTimeout(() => reject(new Error(`${hash} shows only: ${document.body.textContent}`)), 15_000);
        const started = performance.now();
        const look = () => document.querySelector(selector) && resolve(performance.now() - started);
        new MutationObserver(look).observe(document.body, { childList: true, subtree: true, attributes: true });
        location.hash = hash;
      }),
    [`#/${address}`, content],
  );
}

async function medianOf(time) {
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push(await time());
  return Math.round(rounds.sort((a, b) => a - b)[ROUNDS >> 1]);
}

/** Starts a service, and gives a page on which an operator has signed in and has asked for no view. */
async function withConsole(browser, options, operator, use) {
  const service = await startService({
    openGate: (onEvent) => createGate({ policy, ...options, onEvent, existingLedger: true }),
    credentials: new Credentials([{ role: "operator", ...operator, source: "the benchmark" }]),
    port: 0,
    onError: console.error,
  });
  const page = await browser.newPage();
  try {
    await page.addInitScript(`sessionStorage.setItem("scopegate.token", "${operator.token}")`);
    await page.goto(`${service.url}/#/holds/none`);
    return await use(page);
  } finally {
    await page.close();
    await service.stop();
  }
}

async function timeViews(browser, ledger, size) {
  // However long a ledger has been kept, its last call was just now.
  const gate = await createGate({ policy, ledger, existingLedger: true });
  const now = (await gate.log.search({ kind: "decision", limit: 1 })).records[0].at;
  await gate.close();
  const options = { ledger, clock: () => now };
  const times = {};
  for (const [who, views] of Object.entries(viewsOf(size, now))) {
    const note = (name, ms) => Object.assign(times, { [who === "all" ? name : `one tenant's ${name}`]: ms });
    const open = (use) => withConsole(browser, options, OPERATORS[who], use);
    const first = () => open((page) => timeView(page, views["overview, 30 days"]));
    note("overview, 30 days, first after a start", await medianOf(first));
    await open(async (page) => {
      // The service checks the chain once, when the log is first opened.
      await page.evaluate("location.hash = '#/log'");
      if (who === "all") await page.getByText("The chain is intact").waitFor({ timeout: 600_000 });
      for (const [name, view] of Object.entries(views)) note(name, await medianOf(() => timeView(page, view)));
    });
  }
  return times;
}

const folder = kept ?? mkdtempSync(join(tmpdir(), "scopegate-console-"));
const postgres = store === "postgres" ? await postgresSupport() : undefined;
const server = await postgres?.startPostgres({ kept: kept && join(kept, "postgres") });

async function ledgerOf(name) {
  if (!server) return join(folder, `${name}.db`);
  const found = await postgres.sql(server.urlOf("postgres"), `SELECT FROM pg_database WHERE datname = '${name}'`);
  if (found.length === 0) await postgres.sql(server.urlOf("postgres"), `CREATE DATABASE ${name}`);
  return server.urlOf(name);
}

async function fillAll() {
  const stopping = new AbortController();
  const stop = () => stopping.abort();
  process.on("SIGTERM", stop);
  let isFull = true;
  for (const [name, size] of Object.entries(SIZES)) isFull &&= await fill(await ledgerOf(name), size, stopping.signal);
  process.off("SIGTERM", stop);
  // A month's calls came in minutes, which is too fast for autovacuum to keep the table of running calls small.
  for (const name of server && isFull ? Object.keys(SIZES) : [])
    await postgres.sql(server.urlOf(name), "VACUUM FULL scopegate_live");
  if (server) await postgres.sql(server.urlOf("postgres"), "CHECKPOINT");
  return isFull;
}

async function timeAll() {
  const browser = await chromium.launch({
    executablePath: ensureChromium(),
    args: ["--disable-background-networking"],
  });
  try {
    const table = {};
    for (const [name, size] of Object.entries(SIZES)) {
      const times = await timeViews(browser, await ledgerOf(name), size);
      for (const [view, ms] of Object.entries(times)) table[view] = { ...table[view], [`${name}, ms`]: ms };
    }
    console.table(table);
  } finally {
    await browser.close();
  }
}

try {
  if (!(await fillAll())) process.exitCode = 1;
  else if (!values.fill) await timeAll();
} finally {
  await server?.stop();
  if (!kept) rmSync(folder, { recursive: true });
}
