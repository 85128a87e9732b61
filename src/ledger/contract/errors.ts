/** Why the ledger refused, or could not answer. */
export class LedgerError extends Error {
  override readonly name = "LedgerError";

  constructor(
    readonly code:
      | "unavailable"
      | "cannot_open"
      | "not_found"
      | "bad_token"
      | "wrong_state"
      | "self_approval"
      | "not_permitted"
      | "invalid",
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** The error for a store that could not answer. `cause` is the driver's error, or a few words. */
export function unavailable(cause: unknown): LedgerError {
  if (cause instanceof LedgerError) return cause;
  return new LedgerError("unavailable", `The ledger is unavailable: ${reasonOf(cause)}.`, { cause });
}

/** Why a driver failed. Node reports a host with several addresses as several errors and no message. */
export function reasonOf(error: unknown): string {
  if (error instanceof AggregateError) return reasonOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}
