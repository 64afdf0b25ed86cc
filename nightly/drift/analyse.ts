import { count } from "../../harness/format.ts";
import { type NightlyResult, shortSha } from "../ledger/result.ts";
import type { Drift } from "./drift.ts";
import { findEvents, isHarmful } from "./events.ts";
import { toSeries } from "./series.ts";

const fewest = 4;
const recentResults = 20;
const isJudged = ({ status }: NightlyResult) => status === "pass" || status === "fail";

/** Finds what changed in a history, which holds at least one result and is in the order of its commits. */
export function analyseDrift(results: NightlyResult[]): Drift {
  const { golden, repository, branch, device } = results.reduce((a, b) => (a.finishedAt > b.finishedAt ? a : b));
  const series = toSeries(results, golden);
  const events = findEvents(results, series);
  const comparable = results.filter((result) => result.golden === golden);
  const measured = comparable.filter(({ errors }) => errors.length > 0).length;
  const newest = results.at(-1)!;
  const unmeasured = results.filter(({ status }) => status.endsWith("failed"));
  const lastRun = results.findLastIndex(({ errors }) => errors.length > 0);
  const lapsed = series.filter(({ values }) => values[lastRun] === null).map(({ name }) => name);
  const recent = results.slice(-recentResults).filter(isJudged);
  const failures = recent.filter(({ status }) => status === "fail").length;
  const onsets = recent.filter(({ status }, at) => status === "fail" && recent[at - 1]?.status !== "fail").length;
  const lastJudged = results.findLast(isJudged);
  const troubled = results.length - 1 - results.findLastIndex(({ problems }) => problems.length === 0);
  const notes = [
    onsets > 1 && `${failures} of the last ${recent.length} verdicts are failures, with passes between them`,
    lastJudged !== newest &&
      lastJudged?.status === "fail" &&
      `the last commit with a verdict, ${shortSha(lastJudged.commit.sha)}, failed: ${lastJudged.summary}`,
    lapsed.length > 0 &&
      `${count(lapsed.length, "series", "series")} had no value in the newest run, such as ${lapsed[0]}`,
    comparable.length < results.length &&
      `errors of ${count(results.length - comparable.length, "result")} against another golden are left out`,
    unmeasured.length > 0 &&
      `${count(unmeasured.length, "commit")} did not build or run, the newest being ${shortSha(unmeasured.at(-1)!.commit.sha)}`,
    ...newest.problems.map((problem) => `in the newest result, ${problem}`),
  ].filter((note) => note !== false);

  function conclude(): Pick<Drift, "verdict" | "summary"> {
    const harmful = events.filter(isHarmful);
    const [event] = harmful;
    const fails = event?.moves[0]?.effect === "fails";
    if (event && (fails || newest.status !== "fail")) {
      const [from, to] = [event.from, event.to].map((at) => shortSha(results[at]!.commit.sha));
      const how = fails ? "began to fail" : event.kind === "step" ? "became worse" : "has crept worse";
      const where = event.commits === 1 ? `at ${to}` : `in ${from}..${to}`;
      const others = harmful.length > 1 ? `; ${count(harmful.length - 1, "other change")} for the worse` : "";
      const passes = newest.status === "pass" ? "; the newest commit passes" : "";
      return { verdict: "fail", summary: `${series[event.moves[0]!.series]!.name} ${how} ${where}${others}${passes}` };
    }
    if (newest.status !== "pass")
      return {
        verdict: newest.status === "fail" ? "fail" : "inconclusive",
        summary: `the newest commit, ${shortSha(newest.commit.sha)}, did not pass: ${newest.summary}`,
      };
    if (troubled >= fewest)
      return {
        verdict: "inconclusive",
        summary: `each of the last ${troubled} results lacks a benchmark: ${newest.problems[0]}`,
      };
    if (measured < fewest)
      return { verdict: "inconclusive", summary: `drift needs ${fewest} results to go by, and has ${measured}` };
    return { verdict: "pass", summary: `nothing has stayed worse in ${count(measured, "result")}` };
  }

  const points = results.map(({ commit, status, summary, origin }) => ({ ...commit, status, summary, origin }));
  return { ...conclude(), repository, branch, device, points, series, events, notes };
}
