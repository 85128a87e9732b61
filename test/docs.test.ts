import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { checkPolicy } from "../src/authoring/check/check-policy.js";
import { CODE_STAGES } from "../src/decision/decision.js";
import { root } from "./support/cli.js";
import { policyFrom } from "./support/policy.js";

const read = (page: string) => readFileSync(join(root, page), "utf8");
const pages = ["README.md", "CONTRIBUTING.md", "SECURITY.md"].concat(
  readdirSync(join(root, "docs"), { recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => join("docs", name)),
);

test("every link between pages leads to a file, and to a heading in it", () => {
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor))
        ? []
        : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test("the policies in the README and the reference load with no warning", async () => {
  const policies = [
    ...(read("README.md") + read("docs/reference/policy.md")).matchAll(/```yaml\n(version: 1[^`]+)```/g),
  ];
  expect(policies).toHaveLength(6);
  for (const [, yaml] of policies) expect((await policyFrom(yaml)).warnings).toEqual([]);
});

test.each(["docs/reference/matching.md", "docs/reference/open-ended.md"])(
  "the policy in %s loads with no warning",
  async (page) => {
    const [, yaml] = /```yaml\n(version: 1[^`]+)```/.exec(read(page));
    expect(checkPolicy(await policyFrom(yaml))).toMatchObject({ problems: [], warnings: [] });
  },
);

test("the library page lists every code under its stage", () => {
  for (const [code, stage] of Object.entries(CODE_STAGES)) {
    expect(read("docs/reference/library.md")).toMatch(new RegExp(`^\\| \`${stage}\` +\\|.*\`${code}\``, "m"));
  }
});
