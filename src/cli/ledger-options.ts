import { type Command, InvalidArgumentError, Option } from "commander";
import { type Ledger, LedgerError } from "../ledger/contract.js";
import { openLedger } from "../ledger/open.js";
import { durationMs } from "../policy/quantities.js";
import { wholeNumber } from "./option-values.js";
import { EXIT, printError } from "./output.js";

const DEFAULT_LEDGER = "scopegate.db";
const DEFAULT_LIMIT = 50;
const REFUSALS: readonly LedgerError["code"][] = ["wrong_state", "self_approval", "not_permitted"];

/** The values of the options that `addLedgerOptions` and `addListOptions` add. */
export interface LedgerFlags {
  ledger?: string;
  json?: boolean;
  observed?: boolean;
  tenant?: string;
  limit: number;
}

/** Adds the options of every command that works on a ledger. */
export function addLedgerOptions(command: Command): Command {
  const help = `a SQLite path or a postgres:// URL (default: ${DEFAULT_LEDGER})`;
  return command
    .addOption(new Option("--ledger <ledger>", help).env("SCOPEGATE_LEDGER"))
    .option("--json", "print JSON");
}

/** Adds the options of a command that prints a list. */
export function addListOptions(command: Command): Command {
  return addLedgerOptions(command)
    .option("--tenant <tenant>", "only this tenant's")
    .option("--limit <count>", "the most to show", wholeNumber(1), DEFAULT_LIMIT);
}

/** The flags of a list that narrow it. It asks for one more than is shown, to learn whether there are more. */
export function filterOf<Flags extends LedgerFlags>({
  ledger,
  json,
  observed,
  ...filter
}: Flags): Omit<Flags, "ledger" | "json" | "observed"> {
  return { ...filter, limit: filter.limit + 1 };
}

/** The option that turns to what `unsafeObserveOnly` recorded. */
export function observedOption(): Option {
  return new Option("--observed", "those of a gate that only observes, in place of the real ones");
}

/** The option that names who answers. */
export function operatorOption(): Option {
  return new Option("--as <name>", "who you are, for the log").makeOptionMandatory();
}

/** Parses an option that is a time, or a duration before now. A time with no zone is UTC, as all printed times are. */
export function moment(written: string): number {
  const ago = durationMs(written);
  if (ago !== undefined) return Date.now() - ago;
  const [, day, time = "00:00", zone = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/.exec(written) ?? [];
  const at = Date.parse(`${day}T${time}${zone}`);
  // Date.parse takes 31 February for a day in March.
  if (day !== undefined && !Number.isNaN(at) && new Date(day).toISOString().startsWith(day)) return at;
  throw new InvalidArgumentError("Give a time such as 2027-01-31 or 2027-01-31T09:30Z, or a duration such as 24h.");
}

/** Opens a ledger that exists, uses it and closes it. An answer that the ledger refuses exits with 1. */
export async function withLedger(flags: Partial<LedgerFlags>, use: (ledger: Ledger) => Promise<void>): Promise<void> {
  if (flags.ledger === ":memory:") throw new Error("A ledger in memory can be read only by the process that has it.");
  const ledger = await openLedger(flags.ledger || DEFAULT_LEDGER, { create: false, observeOnly: flags.observed }).catch(
    (error: Error) => {
      throw flags.ledger ? error : new Error(`${error.message} Name the ledger with --ledger or SCOPEGATE_LEDGER.`);
    },
  );
  try {
    await use(ledger);
  } catch (error) {
    if (!(error instanceof LedgerError && REFUSALS.includes(error.code))) throw error;
    printError(error);
    process.exitCode = EXIT.negative;
  } finally {
    await ledger.close();
  }
}
