import type { Gate, GateEvent } from "../gate/api.js";
import { consoleUrl } from "../ledger/operator/links.js";
import { siteCheck } from "../wire/access.js";
import { listen } from "../wire/listener.js";
import { ApiError } from "./api-error.js";
import { createApp } from "./app.js";
import type { Credentials } from "./credentials.js";
import { createMetrics, type Metrics } from "./metrics.js";
import { Courier } from "./notices/courier.js";
import type { Destination } from "./notices/destination.js";
import { withOpenApi } from "./openapi.js";
import { bodyLimit } from "./request-body.js";
import { authzenEndpoints } from "./routes/authzen.js";
import { grantEndpoints } from "./routes/grants.js";
import { hostEndpoints } from "./routes/host.js";
import { limitEndpoints } from "./routes/limits.js";
import { linkEndpoints } from "./routes/link.js";
import { logEndpoints } from "./routes/log.js";
import { operatorEndpoints } from "./routes/operator.js";
import { ownHoldEndpoints } from "./routes/own-holds.js";
import { statusEndpoints } from "./routes/status.js";
import { RunningCalls } from "./running-calls.js";
import { waitingReader } from "./waiting.js";

const LAST_ANSWERS_MS = 10_000;

/** What `startService` takes. */
export interface ServiceOptions {
  /** Opens the gate with this listener. The service closes it when it stops. */
  openGate(onEvent: (event: GateEvent) => void): Promise<Gate>;
  credentials: Credentials;
  /** 0 picks a free port. */
  port: number;
  /** The address to bind. By default, loopback. */
  host?: string;
  /** Names by which the service is reached, beside `localhost` and addresses. */
  allowHosts?: readonly string[];
  /** Where people reach the console, for links. By default, the address that is bound. */
  publicUrl?: string;
  /** Where holds, answers and unknown outcomes are posted. */
  destinations?: readonly Destination[];
  /** Told why a request failed, when that was not the caller's fault. */
  onError(error: unknown): void;
}

/** A running decision service. */
export interface Service {
  url: string;
  gate: Gate;
  /** Admits no more, gives running calls this long to settle, finishes its answers and closes the gate. */
  stop(graceMs?: number): Promise<void>;
}

/** Serves a gate over HTTP, with its console. */
export async function startService(options: ServiceOptions): Promise<Service> {
  const givenUrl = options.publicUrl === undefined ? undefined : consoleUrl(options.publicUrl);
  const hosts = [...(options.allowHosts ?? []), ...(givenUrl ? [new URL(givenUrl).hostname] : [])];
  // A reverse proxy may rewrite Host, while the browser still sends the public name as the origin.
  const siteFault = siteCheck({ hosts, origins: hosts, originOption: "--allow-host" });
  let metrics: Metrics | undefined;
  let policyFault: string | null = null;
  const onEvent = (event: GateEvent): void => {
    if (event.type === "policy_rejected") policyFault = event.error.message;
    else if (event.type === "policy_reloaded") policyFault = null;
    metrics?.count(event);
  };

  const onError = (error: unknown): void => {
    onEvent({ type: "error", error });
    options.onError(error);
  };

  const gate = await options.openGate(onEvent);
  const running = new RunningCalls();
  const waiting = waitingReader(gate);
  metrics = createMetrics(gate, waiting);
  const endpoints = withOpenApi([
    ...hostEndpoints(gate, running),
    ...ownHoldEndpoints(gate, running),
    ...linkEndpoints(gate.forService.links, gate.budgets),
    ...authzenEndpoints(gate),
    ...operatorEndpoints(gate),
    ...limitEndpoints(gate),
    ...grantEndpoints(gate),
    ...logEndpoints(gate.log),
    ...statusEndpoints({ gate, running, metrics, waiting, policyFault: () => policyFault }),
  ]);
  const app = createApp(endpoints, {
    credentials: options.credentials,
    metrics,
    checkSite(headers) {
      const fault = siteFault(headers);
      if (fault) throw new ApiError(fault.code, fault.message);
    },
    bodyLimit: () => bodyLimit(gate.policy),
    onError,
  });

  const address = { host: options.host ?? "127.0.0.1", port: options.port };
  const listener = await listen(app.fetch, address).catch(async (error: unknown) => {
    await gate.close();
    throw error;
  });

  gate.forService.summaries.keep();
  const couriers: Courier[] = [];
  let stopped: Promise<void> | undefined;
  const stop = async (graceMs: number): Promise<void> => {
    await running.drain(graceMs);
    await listener.close(LAST_ANSWERS_MS);
    await Promise.all(couriers.map((courier) => courier.stop()));
    await gate.close();
  };
  try {
    const publicUrl = givenUrl ?? consoleUrl(listener.origin.replace(/\/\/(0\.0\.0\.0|\[::\]):/, "//localhost:"));
    await gate.forService.links.publish(publicUrl);
    for (const destination of options.destinations ?? [])
      couriers.push(await Courier.start(destination, { gate, publicUrl, onError }));
  } catch (error) {
    await stop(0);
    throw error;
  }
  return { url: listener.origin, gate, stop: (graceMs = 0) => (stopped ??= stop(graceMs)) };
}
