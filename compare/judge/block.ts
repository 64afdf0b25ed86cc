import { idOf } from "../../goldens/run/block-id.ts";
import { digestOf } from "../block-digest.ts";
import { largest, median } from "../measure/statistics.ts";
import type { ChoiceResult } from "../result.ts";
import type { CheckedBlock } from "./alarm.ts";
import type { BlockCase } from "./basis.ts";
import { blockChecks, type ExaminedBlock } from "./checks.ts";
import { type Examined, examine } from "./examine.ts";
import type { Overrides } from "./limits.ts";
import { picksOf } from "./picks.ts";
import { formatLimit } from "./policy.ts";
import { levelOf } from "./sample.ts";

/** Runs every check that needs the block's rows, and keeps what other layers and the report need of it. */
export async function checkBlock(block: BlockCase, overrides: Overrides): Promise<CheckedBlock> {
  const { measure, healthyPicks } = block;
  const { pinned, input } = measure;
  const { sample, basis } = block.output;
  const arrival = block.arrival && (await examine(block.arrival, overrides));
  const output = await examine(block.output, overrides);
  const others = new Map<string, Examined>();
  for (const other of block.others) others.set(other.key!, await examine(other, overrides));
  const picks = picksOf(measure, block.output, healthyPicks, output.limits);
  const examined = { measure, arrival, output, others, picks };

  const levels = {
    ...idOf(measure),
    output: levelOf(sample, basis.coarseCache),
    arrival: block.arrival && levelOf(block.arrival.sample),
    choices: picks?.differing,
  };
  // A free-running block's own noise is hidden in its whole error, and is no larger.
  const noise = new Map([["output", pinned ? levels.output.typical : output.result.error]]);
  if (pinned && picks) noise.set("picks", picks.differing);
  for (const other of pinned ? block.others : []) noise.set(other.key!, other.sample.summary.typical);
  const status = !pinned && differs(examined) ? "inherits" : "pass";
  return {
    ...digestOf(measure, sample, levels),
    alarms: blockChecks.flatMap((check) => check(examined) ?? []),
    noise: sample.judged.length > 0 ? noise : new Map(),
    response: basis.rounding?.typical,
    copied: basis.copies,
    rerouted:
      pinned && picks?.choices.kind === "routing" && picks.matters(picks.moved)
        ? { share: picks.differing, rows: picks.distinct, healthy: largest(healthyPicks) }
        : undefined,
    result: {
      ...idOf(measure),
      status,
      pinned,
      inputError: input && median(input.error),
      arrival: arrival?.result,
      output: { ...output.result, status },
      others: others.size > 0 ? Object.fromEntries([...others].map(([key, { result }]) => [key, result])) : undefined,
      copies: basis.copies?.result,
      choices: choiceResult(examined),
    },
  };
}

function differs({ measure, output: { result, limits } }: ExaminedBlock): boolean {
  return (
    result.error > limits.typical.value ||
    (result.worst?.error ?? 0) > limits.row.value ||
    result.setAside > 0 ||
    measure.output.nonFinite.some(Boolean) ||
    // What is allowed for such an input would hide any fault.
    largest(measure.input?.error ?? []) > Math.max(limits.row.value, formatLimit["8-bit"])
  );
}

function choiceResult({ measure: { facts }, picks }: ExaminedBlock): ChoiceResult | undefined {
  if (!picks || facts.candidate?.routing === "assumed") return undefined;
  const { choices, differing, limit, moved, open } = picks;
  const { kind, share } = choices;
  const renumbered = kind === "routing" && share.filter(Boolean).length - moved.length > open.length / 2;
  const recomputed = [facts.golden, facts.candidate].some((own) => own?.routing === "recomputed");
  return { kind, differing, limit, renumbered: renumbered || undefined, recomputed: recomputed || undefined };
}
