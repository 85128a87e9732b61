// Retakes the console's screenshots from the built demo. With a folder, it saves every view there, at both widths, light and dark.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import { root } from "./process.mjs";
import { ensureChromium } from "./programs.mjs";

const [folder] = process.argv.slice(2);
const IN_DOCS = { "desktop-overview": "console", "desktop-hold": "console-hold", "phone-confirm": "console-phone" };
const SCREENS = { desktop: { width: 1280, height: 900 }, phone: { width: 390, height: 844 } };

async function walk(page, shoot) {
  const visit = async (view, content, name = view) => {
    await page.evaluate(`location.hash = "#/${view}"`);
    await page.locator(content).first().waitFor();
    await shoot(name);
  };
  await visit("", ".budget", "overview");
  await visit("unknown", "article");
  await visit("budgets", ".budget");
  await visit("log?outcome=hold", ".record", "log");
  await page.locator("summary").first().click();
  await shoot("record");
  await visit("holds", "article");
  await page
    .getByRole("link", { name: /^hold_/ })
    .first()
    .click();
  await page.getByRole("heading", { name: "Held call" }).waitFor();
  await shoot("hold");
  await page.getByRole("button", { name: "Approve" }).click();
  await shoot("confirm");
  await page.getByRole("button", { name: "Cancel" }).click();
  await visit("holds?status=used", "article", "used");
  await page
    .getByRole("link", { name: /^conv_/ })
    .first()
    .click();
  await page.locator(".step").first().waitFor();
  await shoot("conversation");
}

const demo = spawn(process.execPath, [join(root, "dist/cli/main.js"), "demo", "--console"]);
const browser = await chromium.launch({ executablePath: ensureChromium(), args: ["--disable-background-networking"] });
try {
  let address;
  for await (const line of createInterface(demo.stdout)) {
    [address] = /http:\S+/.exec(line) ?? [];
    if (address) break;
  }
  for (const [screen, viewport] of Object.entries(SCREENS)) {
    const page = await browser.newPage({ viewport, locale: "en-US", deviceScaleFactor: folder ? 1 : 1.5 });
    await page.goto(address);
    await walk(page, async (view) => {
      const name = folder ? `${screen}-${view}` : IN_DOCS[`${screen}-${view}`];
      if (!name) return;
      await page.waitForTimeout(400);
      await page.screenshot({ path: join(folder ?? join(root, "docs/images"), `${name}.png`) });
      if (!folder) return;
      await page.emulateMedia({ colorScheme: "dark" });
      await page.screenshot({ path: join(folder, `${name}-dark.png`), animations: "disabled" });
      await page.emulateMedia({ colorScheme: "light" });
    });
  }
} finally {
  await browser.close();
  demo.kill("SIGINT");
}
