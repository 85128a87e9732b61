import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { build } from "vite";
import { root } from "../support/cli.js";

/** A file under src, a text in it, and what replaces that text. */
export type Cut = [file: string, text: string | RegExp, replacement: string];

const input = { probe: join(root, "src/evaluation/probe/probe.ts"), load: join(root, "src/policy/load.ts") };

/** Probes a policy with a build of the sources from which a fix has been cut. */
export async function probeWithout(cuts: Cut[], policy: string | object) {
  const left = new Set(cuts);
  const transform = (code: string, id: string) =>
    cuts.reduce((source, cut) => {
      const changed = id === join(root, "src", cut[0]) ? source.replace(cut[1], cut[2]) : source;
      if (changed !== source) left.delete(cut);
      return changed;
    }, code);
  // There, the build finds the project's packages.
  const cache = join(root, "node_modules/.cache");
  mkdirSync(cache, { recursive: true });
  const outDir = mkdtempSync(join(cache, "without-fix-"));
  try {
    const external = (id: string) => !id.startsWith(".") && !isAbsolute(id);
    const output = { entryFileNames: "[name].mjs", chunkFileNames: "[name]-[hash].mjs" };
    await build({
      configFile: false,
      logLevel: "silent",
      plugins: [{ name: "cut", enforce: "pre", transform }],
      build: { ssr: true, outDir, rolldownOptions: { input, external, output } },
    });
    if (left.size > 0) throw new Error(`The source has changed, so these cuts found nothing: ${[...left].join("; ")}`);
    const [{ probe }, { loadPolicy }] = await Promise.all(
      Object.keys(input).map((name) => import(join(outDir, `${name}.mjs`))),
    );
    return await probe(await loadPolicy(policy), { seed: 1 });
  } finally {
    rmSync(outDir, { recursive: true });
  }
}
