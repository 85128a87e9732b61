import fc from "fast-check";
import { expect, test } from "vitest";
import { isFlatJson, snapshot } from "../../src/json/snapshot.js";

test("arguments that need no copy are those that a copy would leave as they are", () => {
  const name = fc.constantFrom("a", "b", "constructor", "__proto__", "\ud800", "é", "7", "");
  const odd = fc.constantFrom(undefined, null, Number.NaN, 2 ** 53, "\udc00", 1n, new Date(0), [], {}, () => 1);
  const item = fc.oneof(fc.string({ unit: "binary", maxLength: 40 }), fc.integer(), fc.boolean(), odd);
  let flat = 0;
  fc.assert(
    fc.property(
      fc.array(fc.tuple(name, item), { maxLength: 4 }),
      fc.integer({ min: 2, max: 3000 }),
      (entries, maxBytes) => {
        const [args, limits] = [Object.fromEntries(entries), { maxBytes, maxDepth: 8 }];
        if (!isFlatJson(args, limits)) return;
        flat++;
        expect(snapshot(args, limits)).toStrictEqual(args);
      },
    ),
    { seed: 1, numRuns: 3000 },
  );
  expect(flat).toBeGreaterThan(500);
});
