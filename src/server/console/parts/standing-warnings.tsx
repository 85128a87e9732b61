import type { JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import type { Freeze } from "../../../ledger/contract.js";
import type { Summary } from "../../routes/status.js";
import { post } from "../api.js";
import { Live, useLive } from "../live.js";
import { Alert, Time } from "./basics.js";
import { Text } from "./untrusted.js";

function RejectedPolicy({ fault }: { fault: string }): JSX.Element {
  const { operator, changed } = useContext(Live);
  const [failure, setFailure] = useState<string>();
  const reload = (): void => {
    setFailure(undefined);
    post("v1/policy/reload").then(
      () => changed("The policy is reloaded."),
      ({ code, message }) => {
        setFailure(code === "invalid_policy" ? "It still has a fault." : message);
        changed("");
      },
    );
  };
  return (
    <Alert>
      <div class="spread">
        <details open={failure !== undefined}>
          <summary>The policy file has a fault, so the earlier policy is still in force. {failure}</summary>
          <pre>{fault}</pre>
        </details>
        {!operator.tenants && (
          <button type="button" onClick={reload}>
            Reload
          </button>
        )}
      </div>
    </Alert>
  );
}

function Frozen({ freeze: { tool, tenant, by, at, reason } }: { freeze: Freeze }): JSX.Element {
  const what = `${tool === null ? "All writes" : `Calls to ${tool}`}${tenant === null ? "" : ` for ${tenant}`}`;
  return (
    <Alert tone="warn">
      <strong>
        <Text>{`${what} are frozen,`}</Text>
      </strong>{" "}
      even approved ones. <Text>{by}</Text> ordered it <Time at={at} />
      {reason === null ? "." : ": "}
      <Text>{reason ?? ""}</Text>
    </Alert>
  );
}

/** What an operator must know on every view: that the gate is not doing what its policy file says. */
export function StandingWarnings({ summary }: { summary: Summary }): JSX.Element {
  const { data } = useLive<{ freezes: Freeze[] }>("v1/freezes");
  return (
    <>
      {summary.observing && (
        <Alert tone="seen">
          <strong>Observing only. Every call runs,</strong> even one that the policy would deny or hold.
        </Alert>
      )}
      {data?.freezes.map((freeze) => (
        <Frozen key={`${freeze.tenant} ${freeze.tool}`} freeze={freeze} />
      ))}
      {summary.policy.rejected && <RejectedPolicy fault={summary.policy.rejected} />}
    </>
  );
}
