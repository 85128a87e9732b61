import { randomUUID } from "node:crypto";
import type { Context } from "../decision/context.js";
import { type Decision, refusal } from "../decision/decision.js";
import type { AdmittedTicket, Gate, GateRequest, Outcome, Ticket } from "../gate/api.js";
import { digestText } from "../json/digest.js";
import type { Lease } from "../ledger/call.js";
import { callOf, pathsIn } from "./calls.js";
import type { Client, HookAnswer, HookEvent, ToolUse } from "./contract.js";
import type { Notes } from "./notes.js";

const PASS: HookAnswer = { kind: "pass" };
const MAX_REPLAY_SHOWN = 4000;

/** What the hooks of one client work with. */
export interface Host {
  client: Client;
  /** Absolute. It comes from whoever installed the hook. */
  workspace: string;
  /** Who the agent works for, and any facts beside `workspace`. */
  context: Pick<Context, "principal" | "facts" | "tools">;
  /** What no call may change, beside the gate's own files. */
  readOnlyFiles: readonly string[];
  /** Tells the model how its user can approve a hold. */
  approvalAdvice(holdId: string): string;
  /** Told of each call that starts, where the process lives on while it runs. */
  onStart?(ticket: AdmittedTicket): void;
}

/** The user's request that is being worked on. */
interface Request {
  requestId: string;
  userMessage?: string;
}

/** A call that has had its answer from the hook, and has not ended. */
type OpenCall = { lease: Lease } | { holdId: string; cwd: string | undefined; request: Request };

// The names of notes.
const REQUEST = "request";
const ADMITTED = "admitted-";
const ASKED = "asked-";
/** A tool has run, and the ledger may not know. */
const UNRECORDED = "unrecorded-";

/** Takes one event of a session through the gate. Rejects when it cannot, which the caller must turn into a denial. */
export async function answerEvent(
  event: HookEvent,
  host: Host,
  notes: Notes,
  open: () => Promise<Gate>,
): Promise<HookAnswer> {
  if (event.kind === "other") return PASS;
  const unrecorded = UNRECORDED + randomUUID();
  if (event.kind === "after") notes.write(unrecorded, event.use.tool);
  const turn = new Turn(await open(), host, notes, event.session);
  if (event.kind === "before") return turn.before(event.use);
  if (event.kind === "prompt") await turn.begin(event.typed);
  else if (event.kind === "stopped") await turn.stopped(event.use);
  else {
    await turn.after(event.use, event.outcome);
    notes.take(unrecorded);
  }
  return PASS;
}

class Turn {
  constructor(
    private readonly gate: Gate,
    private readonly host: Host,
    private readonly notes: Notes,
    private readonly session: string,
  ) {}

  async begin(typed: string | undefined): Promise<void> {
    const request: Request = { requestId: randomUUID(), userMessage: typed };
    this.notes.write(REQUEST, request);
    // Binding a request puts its message in the conversation, even if no call follows.
    this.#bind(request);
    if (typed === undefined) return;
    // No client reports a "no", but a person who has gone on to something else did not say yes.
    for (const name of this.#named(ASKED)) await this.#close(this.notes.take<OpenCall>(name));
  }

  async before(use: ToolUse): Promise<HookAnswer> {
    const request = this.#request();
    const bound = this.#bind(request);
    for (const name of this.#named(UNRECORDED)) await this.#countAsRead(this.notes.read<string>(name), bound);
    const ticket = await this.#admit(use, bound, this.#pathDenial(use));
    if (ticket.status === "admitted") {
      this.notes.write(this.#noteOf(ADMITTED, use) + randomUUID(), { lease: ticket.lease });
      this.host.onStart?.(ticket);
      return PASS;
    }
    const { holdId, message } = ticket.decision;
    if (holdId === null) return { kind: "deny", reason: `ScopeGate: ${message}${replayText(ticket)}` };
    const question = await this.#question(holdId, use.tool);
    if (question === undefined)
      return {
        kind: "deny",
        reason: `ScopeGate: ${message} The hold is ${holdId}. ${this.host.approvalAdvice(holdId)}`.trim(),
      };
    this.notes.write(this.#noteOf(ASKED, use) + randomUUID(), { holdId, cwd: use.cwd, request });
    return { kind: "ask", reason: question };
  }

  async after(use: ToolUse, outcome: Outcome): Promise<void> {
    const open = this.#take(use);
    if (open && "lease" in open) return this.gate.settle(open.lease, outcome);
    const bound = this.#bind(open?.request ?? this.#request());
    if (open) {
      // The client ran it, so the person said yes. If the hold has been answered since, deciding afresh shows how.
      await this.gate.holds.approve(open.holdId, { by: this.#person() }).catch(unlessAnswered);
      const ticket = await this.#admit({ ...use, cwd: open.cwd }, bound);
      if (ticket.status === "admitted") return this.gate.settle(ticket.lease, outcome);
    }
    await this.#countAsRead(use.tool, bound);
  }

  stopped(use: ToolUse): Promise<void> {
    return this.#close(this.#take(use));
  }

  #admit(use: ToolUse, bound: GateRequest, denial?: Decision): Promise<Ticket> {
    const { workspace, readOnlyFiles } = this.host;
    return bound.admit(callOf(use, workspace), { remote: true, denial, readOnlyFiles });
  }

  /** Records that a call did not run. */
  async #close(open: OpenCall | undefined): Promise<void> {
    if (!open) return;
    if ("lease" in open) await this.gate.settle(open.lease, { status: "no_effect" });
    else if ((await this.gate.holds.get(open.holdId))?.status === "pending")
      await this.gate.holds.reject(open.holdId, { by: this.#person() }).catch(unlessAnswered);
  }

  /** The model has a result that the ledger may lack. */
  async #countAsRead(tool: string | undefined, bound: GateRequest): Promise<void> {
    if (tool === undefined || this.gate.policy.tools.get(tool)?.cases.every(({ returnsTrusted }) => returnsTrusted))
      return;
    await bound.markUntrusted(tool);
  }

  /**
   * The client runs a call as soon as the person says yes, and the ledger hears only afterwards. So it asks only
   * where this person's yes is enough, and nothing has to be reserved first.
   */
  async #question(holdId: string, tool: string): Promise<string | undefined> {
    const needsMore = this.gate.policy.tools
      .get(tool)
      ?.cases.some(({ money, budgets, approval }) => money || budgets.length > 0 || approval?.length);
    if (!this.host.client.canAsk || needsMore) return undefined;
    const hold = await this.gate.holds.get(holdId);
    if (hold?.status !== "pending" || !hold.selfApproval) return undefined;
    const reasons = hold.reasons.map(({ message }) => message.replace(/ It waits for a person.*/s, ""));
    return `ScopeGate (${holdId}): ${[...new Set(reasons)].join(" ")}`;
  }

  #pathDenial(use: ToolUse): Decision | undefined {
    if (use.isRemote)
      return refusal("deny", "invalid_value", "This call would run on another machine, whose files cannot be checked.");
    const fault = pathsIn(use)
      .map((path) => this.host.client.pathFault?.(path, use))
      .find(Boolean);
    const message = `A path in this call ${fault}, so the client may open another file. Give the plain, absolute path.`;
    return fault ? refusal("deny", "invalid_value", message, "args") : undefined;
  }

  #request(): Request {
    return this.notes.read<Request>(REQUEST) ?? { requestId: this.session };
  }

  #bind(request: Request): GateRequest {
    const { context, workspace } = this.host;
    return this.gate.forRequest({
      ...context,
      facts: { ...context.facts, workspace },
      conversationId: this.session,
      ...request,
    });
  }

  #person(): string {
    return String(this.host.context.principal.id);
  }

  #named(prefix: string): string[] {
    return this.notes.names().filter((name) => name.startsWith(prefix));
  }

  #noteOf(kind: string, { id }: ToolUse): string {
    return `${kind}${digestText(id).slice(0, 32)}-`;
  }

  #take(use: ToolUse): OpenCall | undefined {
    for (const name of [ADMITTED, ASKED].flatMap((kind) => this.#named(this.#noteOf(kind, use)))) {
      const open = this.notes.take<OpenCall>(name);
      if (open) return open;
    }
    return undefined;
  }
}

function unlessAnswered(error: unknown): void {
  if (!["wrong_state", "not_found"].includes((error as { code?: string }).code ?? "")) throw error;
}

/** A hook cannot stand in for the tool, so a replay is a denial that carries the first result. */
function replayText(ticket: Ticket): string {
  return ticket.status === "replayed" ? ` ${JSON.stringify(ticket.result ?? null).slice(0, MAX_REPLAY_SHOWN)}` : "";
}
