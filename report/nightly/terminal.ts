import { joinKey } from "../../goldens/stores/location.ts";
import { count } from "../../harness/format.ts";
import { terminalText } from "../../harness/terminal.ts";
import type { Bisection } from "../../nightly/bisect/bisect.ts";
import { type NightlyResult, shortSha } from "../../nightly/ledger/result.ts";
import type { Nightly } from "../../nightly/nightly.ts";
import { type Cell, statusStyle, table } from "../terminal/table.ts";

export function renderNightly({ store, outcomes }: Nightly): string {
  const rows = outcomes.map((outcome): Cell[] =>
    outcome.action === "left"
      ? [shortSha(outcome.sha), "", `left to the runner on ${outcome.heldBy}`]
      : [...resultRow(outcome.result), outcome.action === "reused" ? "(stored earlier)" : ""],
  );
  const last = outcomes.at(-1)?.result;
  const details = last ? [last.summary, ...last.problems, `summary and logs: ${joinKey(store, last.files)}`] : [];
  if (outcomes.some(({ action, result }) => action === "reused" && result.status.endsWith("failed")))
    details.push("if the machine was at fault and not the commit, run it again with --overwrite");
  return terminalText([...table(rows), ...details]);
}

export function renderBisection({ criterion, firstBad, unjudged, built }: Bisection): string {
  const headline =
    unjudged.length === 0
      ? `${firstBad.commit.sha} is the first commit at which ${criterion}`
      : `the first commit at which ${criterion} is one of these, of which only the last could be judged`;
  const rows = table([...unjudged, firstBad].map(resultRow), { indent: "  " });
  return terminalText([headline, ...rows, `  ${firstBad.summary}`, `built ${count(built, "commit")}`]);
}

function resultRow({ commit, status }: NightlyResult): Cell[] {
  return [shortSha(commit.sha), { text: status, style: statusStyle(status) }, commit.subject.slice(0, 72)];
}
