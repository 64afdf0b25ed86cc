import { GoldensError } from "../../harness/errors.ts";
import { type NightlyResult, shortSha } from "../ledger/result.ts";

interface Criterion {
  /** What makes a commit bad, in words. */
  description: string;
  mark(result: NightlyResult): "good" | "bad" | "skip";
}

/** Bad is whatever is wrong with `bad` and not with `good`. Another fault on the way does not mislead the search. */
export function criterionOf(good: NightlyResult, bad: NightlyResult, series?: string): Criterion {
  const hasRun = ({ status }: NightlyResult) => !status.endsWith("failed");
  if (!hasRun(good))
    throw new GoldensError([
      `GOOD cannot be judged: ${good.summary}`,
      "Choose another, or run it again with goldens nightly --overwrite.",
    ]);
  if (series !== undefined) return bySeries(good, bad, series);
  const newlyWrong = bad.failed.filter((name) => !good.failed.includes(name));
  const block = newlyWrong.find((name) => name === bad.origin) ?? newlyWrong[0];
  if (block)
    return {
      description: `${block} is wrong`,
      mark: (result) => (!hasRun(result) ? "skip" : result.failed.includes(block) ? "bad" : "good"),
    };
  if (good.status === bad.status || bad.status === "pass")
    throw new GoldensError(
      `there is nothing to look for: GOOD gives "${good.status}" and BAD gives "${bad.status}". To follow an error or a benchmark, name it with --series.`,
    );
  return {
    description: `the result is "${bad.status}"`,
    mark(result) {
      if (result.status === bad.status) return "bad";
      const gotFurther = !hasRun(bad) && result.status !== "build failed";
      return result.status === good.status || gotFurther ? "good" : "skip";
    },
  };
}

function bySeries(good: NightlyResult, bad: NightlyResult, series: string): Criterion {
  const figuresOf = ({ errors, metrics }: NightlyResult) =>
    new Map([
      ...errors.map(({ name, error }) => [name, error ?? Infinity] as const),
      ...metrics.map(({ name, value }) => [name, value] as const),
    ]);
  const [before, after] = [good, bad].map((result) => {
    const figures = figuresOf(result);
    if (figures.has(series)) return figures.get(series)!;
    const names = [...figures.keys()];
    const some = names.length > 6 ? [...names.slice(0, 3), "…", ...names.slice(-3)] : names;
    throw new GoldensError(
      `${shortSha(result.commit.sha)} has no "${series}" (it has ${some.join(", ") || "no figures"})`,
    );
  }) as [number, number];
  if (before === after) throw new GoldensError(`there is nothing to look for: ${series} is ${before} at both ends`);
  const [middle, rises] = [(before + after) / 2, after > before];
  return {
    description: `${series} is ${rises ? "at least" : "below"} ${Number(middle.toPrecision(4))}`,
    mark(result) {
      const value = figuresOf(result).get(series);
      if (value === undefined) return "skip";
      return (rises ? value >= middle : value < middle) ? "bad" : "good";
    },
  };
}
