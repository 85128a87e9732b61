import fc from "fast-check";
import { expect, test } from "vitest";
import { decide, formatAmount, loadPolicy } from "../../src/index.js";
import { shiftDecimal } from "../../src/money/decimal.js";
import { gateFor } from "../support/policy.js";

const max = ["500 USD", "500 JPY", "500 KWD", "500 ISK", "500 MGA", "500 UGX", "500 HUF", "500 IQD"];
const policyIn = (unit, args = {}) =>
  loadPolicy({
    version: 1,
    tools: { t: { effect: "read", args, money: { amount: "args.amount", currency: "args.currency", unit, max } } },
  });

test.each([
  ["major", 19.99, "usd", "19.99 USD"],
  ["major", 0.07, "UsD", "0.07 USD"],
  ["major", 500, "USD", "500.00 USD"],
  ["major", 500.01, "USD", "over_ceiling"],
  ["major", 500.00000000000006, "USD", "invalid_amount"],
  ["major", 0.1 + 0.2, "USD", "invalid_amount"],
  ["major", 1e-7, "USD", "invalid_amount"],
  ["major", 9e15, "USD", "over_ceiling"],
  ["major", 1.5, "JPY", "invalid_amount"],
  ["major", 1.234, "KWD", "1.234 KWD"],
  ["major", 1.234, "IQD", "1.234 IQD"],
  ["major", 1, "UſD", "currency_not_allowed"],
  ["major", 1, "usdc", "currency_not_allowed"],
  ["major", 1, "US", "currency_not_allowed"],
  ["major", 1, "ŕSD", "currency_not_allowed"],
  ["minor", 50000, "USD", "500.00 USD"],
  ["minor", 501, "JPY", "over_ceiling"],
  ["minor", 1.5, "USD", "invalid_amount"],
  ["minor", 150, "HUF", "1.50 HUF"],
  ["stripe", 1999, "USD", "19.99 USD"],
  ["stripe", 50000, "ISK", "500 ISK"],
  ["stripe", 550, "ISK", "invalid_amount"],
  ["stripe", 500, "MGA", "500.00 MGA"],
  ["stripe", 501, "MGA", "over_ceiling"],
  ["stripe", 501, "UGX", "over_ceiling"],
  ["stripe", 1230, "KWD", "1.230 KWD"],
  ["stripe", 1234, "KWD", "invalid_amount"],
])("%s %d %s is %s", async (unit, amount, currency, expected) => {
  const request = (await gateFor(await policyIn(unit))).forRequest({ principal: { id: "u" } });
  const { money, decision } = await request.explain({ tool: "t", args: { amount, currency } });
  expect(decision.outcome === "deny" ? decision.code : formatAmount(money)).toBe(expected);
});

test("a decimal string is an amount only where the rule says so", async () => {
  const [plain, decimal] = [await policyIn("major"), await policyIn("major", { amount: { type: "decimal" } })];
  const code = (policy, amount) =>
    decide(policy, { tool: "t", args: { amount, currency: "USD" } }, { principal: { id: "u" } }).code;
  expect(code(plain, "5.00")).toBe("wrong_type");
  expect(
    ["500.000", "500.00000000000000000001", "500.01", "-1", "0.00", "0x10"].map((amount) => code(decimal, amount)),
  ).toEqual(["allowed", "invalid_amount", "over_ceiling", "invalid_amount", "invalid_amount", "invalid_value"]);
});

test("a number is scaled exactly as its digits are", () => {
  const decimals = fc.tuple(fc.bigInt(1n, 10n ** 17n), fc.integer({ min: 0, max: 5 }), fc.integer({ min: 0, max: 4 }));
  fc.assert(
    fc.property(decimals, ([digits, scale, places]) => {
      const value = Number(`${digits}e-${scale}`);
      expect(shiftDecimal(value, places)).toBe(shiftDecimal(String(value), places));
    }),
    { seed: 1, numRuns: 5000 },
  );
});
