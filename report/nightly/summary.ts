import { type NightlyResult, shortSha } from "../../nightly/ledger/result.ts";
import { figure } from "../drift/words.ts";
import { code, escapeMarkdown, markdownDocument, markdownTable } from "../markdown/text.ts";

/** The `summary.md` that is stored with a commit's logs. */
export function renderSummary(result: NightlyResult): string {
  const { commit, repository, branch, device, status, summary, metrics, problems } = result;
  const errors = result.errors
    .filter(({ error }) => error !== 0)
    .map(({ name, error, limit }) => ({ name, error: error ?? Infinity, limit: limit ?? Infinity }))
    .sort((a, b) => (b.error / b.limit || 0) - (a.error / a.limit || 0))
    .slice(0, 10)
    .map(({ name, error, limit }) => [
      name,
      ...[error, limit].map((value) => figure(value, { kind: "error", name, unit: "" })),
    ]);
  const benchmarks = metrics.map((metric) => [metric.name, figure(metric.value, { ...metric, kind: "benchmark" })]);
  const tableOf = (header: string[], rows: string[][]) =>
    rows.length > 0 &&
    markdownTable(
      header,
      rows.map((row) => row.map(escapeMarkdown)),
      [1, 2],
    );
  return markdownDocument([
    `## ${status.toUpperCase()}: ${escapeMarkdown(summary)}`,
    `${code(shortSha(commit.sha))} ${escapeMarkdown(commit.subject)}`,
    escapeMarkdown(`${repository}, branch ${branch}, on ${device}, against the golden ${result.golden}`),
    tableOf(["nearest the limit", "error", "limit"], errors),
    tableOf(["benchmark", "value"], benchmarks),
    problems.map((problem) => `- ${escapeMarkdown(problem)}`).join("\n"),
  ]);
}
