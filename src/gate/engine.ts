import type { Ledger } from "../ledger/contract.js";
import type { AnswerWatch } from "./answer-watch.js";
import type { GateEvent, Lookup } from "./api.js";
import type { Conversations } from "./conversations.js";
import type { History } from "./evidence/history.js";
import type { KnownSecrets } from "./known-secrets.js";
import type { TurnQueues } from "./patience.js";
import type { Rules } from "./rules.js";

/** What every step of the path shares. */
export interface Engine {
  /** Replaced whole on a reload. Setting it throws if the policy has a secret and the ledger can have no key. */
  rules: Rules;
  ledger: Ledger;
  lookups: ReadonlyMap<string, Lookup>;
  conversations: Conversations;
  history: History;
  secrets: KnownSecrets;
  answers: AnswerWatch;
  /** Beside the policy's own. */
  protectedFiles: readonly string[];
  turnQueues: TurnQueues;
  turnWaitMs: number;
  observeOnly: boolean;
  /** Whether this gate's policy sets the ledger's retention. */
  ownsLedger: boolean;
  traceArguments: boolean;
  /** Never throws. */
  emit(event: GateEvent): void;
}
