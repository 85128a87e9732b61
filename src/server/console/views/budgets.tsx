import type { JSX } from "preact";
import type { BudgetUsage } from "../../../ledger/contract.js";
import { useLive, useTyped } from "../live.js";
import { Empty, PageHeader, WhenLoaded } from "../parts/basics.js";
import { Who } from "../parts/call.js";
import { Filters } from "../parts/filters.js";
import { Text } from "../parts/untrusted.js";
import { type Filter, filterIn, queryOf, type Route, refilter } from "../route.js";
import { exactSpan, quantity } from "../words.js";

const MOST_SHOWN = 200;

function windowOf({ window, windowMs }: BudgetUsage): string {
  if (/^\d/.test(window)) return `last ${exactSpan(windowMs)}`;
  return window === "forever" ? "for good" : `this ${window}`;
}

function Line({ line: { unit, limit, spent, reserved } }: { line: BudgetUsage["lines"][number] }): JSX.Element {
  const figure = (value: number): string => quantity(unit, value).split(" ")[0] as string;
  return (
    <span>
      {limit === null ? quantity(unit, spent) : figure(spent)} spent
      {reserved > 0 && ` and ${figure(reserved)} reserved`} of{" "}
      {limit === null ? "a limit that is not known yet" : quantity(unit, limit)}
    </span>
  );
}

/** One budget as a bar. With several currencies, the shares of their limits add up. */
export function BudgetBar({ budget }: { budget: BudgetUsage }): JSX.Element {
  const share = (part: "spent" | "reserved"): string =>
    `${100 * budget.lines.reduce((sum, line) => sum + (line.limit ? line[part] / line.limit : 0), 0)}%`;
  // Rounded down, so that 100% means that nothing is left.
  const percent = Math.floor(budget.used * 100 + 1e-9);
  const tone = percent >= 90 ? "bad" : percent >= 70 ? "warn" : "info";
  const inUse = budget.lines.filter(({ spent, reserved }) => spent + reserved > 0);
  return (
    <li class="budget">
      <div class="spread">
        <span>
          <strong>
            <Text>{budget.name}</Text>
          </strong>{" "}
          <span class="muted">
            <Who
              call={{ principal: budget.per || "everyone", tenant: budget.per === budget.tenant ? "" : budget.tenant }}
            />
          </span>
        </span>
        <strong class={percent >= 100 ? "figure bad toned" : "figure"}>{percent}%</strong>
      </div>
      <div class={`bar ${tone}`} aria-hidden="true">
        <span style={{ width: share("spent") }} />
        <span class="reserved" style={{ width: share("reserved") }} />
      </div>
      <div class="spread muted small">
        <span class="lines">
          {(inUse.length > 0 ? inUse : budget.lines).map((line) => (
            <Line key={line.unit} line={line} />
          ))}
        </span>
        <span class="window">{windowOf(budget)}</span>
      </div>
    </li>
  );
}

export function BudgetList({ limit, filter = {} }: { limit: number; filter?: Filter }): JSX.Element {
  const query = useTyped(queryOf({ ...filter, inUse: "true", limit: String(limit) }));
  return (
    <WhenLoaded from={useLive<{ budgets: BudgetUsage[] }>(`v1/budgets?${query}`)}>
      {({ budgets }) =>
        budgets.length === 0 ? (
          <Empty icon="budgets" title={queryOf(filter) ? "No budget in use matches" : "No budget is in use"}>
            A budget is listed while something is spent or reserved in its window.
          </Empty>
        ) : (
          <ul class="rows">
            {budgets.map((budget) => (
              <BudgetBar key={JSON.stringify([budget.name, budget.tenant, budget.per])} budget={budget} />
            ))}
            {budgets.length === MOST_SHOWN && (
              <li class="muted">These are the fullest {MOST_SHOWN}. Search for the others.</li>
            )}
          </ul>
        )
      }
    </WhenLoaded>
  );
}

export function Budgets({ params }: Route): JSX.Element {
  const filter = filterIn(params, ["text", "tenant"]);
  return (
    <>
      <PageHeader
        title="Budgets"
        lead="Against the limits now in force, fullest first. Stripes are reserved by calls that are running or unknown."
      />
      <Filters
        hint="Search budgets, users, tenants"
        fields={{ tenant: { label: "Tenant" } }}
        filter={filter}
        onChange={(changed) => refilter("budgets", changed)}
      />
      <div class="card">
        <BudgetList limit={MOST_SHOWN} filter={filter} />
      </div>
    </>
  );
}
