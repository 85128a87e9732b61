/** Something that people outside should hear of. `about` is the hold's or the call's id. */
export interface Notice {
  id: string;
  type: "hold.created" | "hold.partly_approved" | "hold.answered" | "hold.expired" | "call.unknown";
  about: string;
  at: number;
  /** How many deliveries have failed. */
  tries: number;
}

/** The notices that one destination has yet to get. */
export interface Mailbox {
  /** Those that are due, oldest first. Nobody else is given them for `leaseMs`. */
  take(limit: number, leaseMs: number): Promise<Notice[]>;
  delivered(notice: Notice): Promise<void>;
  postpone(notice: Notice, delayMs: number): Promise<void>;
}
