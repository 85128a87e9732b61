// Any process may settle a remote call, and the ledger has no secrets. So they travel with the host, sealed in its token.
import type { Lease } from "../ledger/call.js";
import type { Ledger } from "../ledger/contract.js";
import { seal, unseal } from "./stored-result.js";

const FORMAT = "scopegate:token";

/** What settling a call needs, and the ledger lacks. */
export interface Withheld {
  secrets: readonly string[];
  /** JSON text of the arguments, if copies of secrets were masked in them. */
  args?: string;
}

/** A lease whose token also carries this. */
export function leaseWith({ callId, token }: Lease, withheld: Withheld, ledger: Ledger): Lease {
  const sealed = seal(JSON.stringify(withheld), FORMAT, ledger, [callId]);
  return { callId, token: `${token}.${Buffer.from(sealed, "base64").toString("base64url")}` };
}

/** The ledger's own part of a lease. */
export function bareLease({ callId, token }: Lease): Lease {
  return { callId, token: String(token).split(".", 1)[0] as string };
}

/** What a token carries: undefined if nothing, and null if it cannot be opened. */
export function withheldIn({ callId, token }: Lease, ledger: Ledger): Withheld | null | undefined {
  const [, sealed] = token.split(".", 2);
  return sealed === undefined ? undefined : JSON.parse(unseal(sealed, FORMAT, ledger, [callId]) ?? "null");
}
