import * as z from "zod";
import type { Generation } from "../../goldens/logprobs/generation.ts";
import { blockFactsSchema } from "../../goldens/run-folder/manifest.ts";
import { GoldensError } from "../../harness/errors.ts";
import { packInts, parseReply, type Roles, type RowsReply } from "../engine/exchange.ts";
import type { CasePins } from "../plan/pins.ts";
import type { PlannedCase } from "../suites/cases.ts";
import { warmLength, wavesByRank } from "../suites/waves.ts";
import { stepsSchema, toSchedules, toSpans } from "./schedule.ts";

export const topK = 50;

const logprob = z.custom<number>((value) => typeof value === "number");
const resultSchema = z.object({
  jobs: z.array(
    z.object({
      tokens: z.array(z.int()),
      text: z.string().nullable(),
      recycledPages: z.int(),
      steps: z
        .object({
          topIds: z.array(z.array(z.int())),
          topLogprobs: z.array(z.array(logprob)),
          choices: z.array(z.int()),
          logprobs: z.array(logprob),
        })
        .nullable(),
    }),
  ),
  steps: stepsSchema,
  facts: z.record(
    z.string(),
    blockFactsSchema
      .pick({ rankSpread: true, inside: true })
      .extend({ insideGaps: z.array(z.string()).optional(), untapped: z.string().optional() }),
  ),
  tokenText: z.record(z.string(), z.string()),
});

export interface Pass {
  /** `tokens` taps no block, `record` takes real rows from them, and the others feed them from their banks. */
  kind: "tokens" | "record" | "pin" | "copies";
  status: string;
  cases: PlannedCase[];
  /** By case name. Without it the engine decodes greedily. */
  forced?: Map<string, number[]>;
  /** By block name. */
  plans?(planned: PlannedCase): (readonly [string, CasePins])[];
  /** The blocks of a pinned pass whose rows are wanted. */
  record?: string[];
  /** Shakes every pinned value by up to this share of itself. */
  jitter?: number;
  onRows?(block: string, planned: PlannedCase, roles: Roles): Promise<void>;
}

/** Sends a group of cases through the engine together. */
export function runPass({ kind, status, cases, forced, plans, record = [], jitter = 0, onRows }: Pass) {
  const waveOf = new Map(
    wavesByRank(cases)
      .flat()
      .flatMap((wave, at) => wave.map((planned) => [planned, at])),
  );
  const jobs = cases.map((planned, at) => ({
    id: String(at),
    prompt: planned.promptIds,
    steps: planned.steps,
    warm: warmLength(planned),
    wave: waveOf.get(planned),
    rank: planned.rank ?? 0,
    forced: forced?.get(planned.name),
    plans: Object.fromEntries((plans?.(planned) ?? []).map(([block, pins]) => [block, packPins(pins)])),
  }));
  return {
    status,
    request: { op: "run", kind, jobs, record, jitter, top_k: kind === "pin" || kind === "copies" ? 1 : topK },
    async onRows({ block, rows }: RowsReply) {
      for (const [at, roles] of Object.entries(rows)) await onRows?.(block, cases[Number(at)]!, roles);
    },
    onResult(reply: unknown) {
      const { jobs: results, facts, tokenText, ...logged } = parseReply(resultSchema, reply);
      const steps = toSpans(logged.steps, cases);
      return {
        generations: results.map((job, at) => toGeneration(cases[at]!, job, jobs[at]!.forced)),
        schedules: toSchedules(steps, cases).map((own, at) => ({ ...own, recycledPages: results[at]!.recycledPages })),
        steps,
        facts,
        tokenText,
      };
    },
  };
}

type JobResult = z.output<typeof resultSchema>["jobs"][number];

function packPins(pins: CasePins): object {
  return Object.fromEntries(Object.entries(pins).map(([name, values]) => [name, packInts(values)]));
}

function toGeneration(
  { name, promptIds, steps: asked }: PlannedCase,
  { tokens, text, steps }: JobResult,
  forced?: number[],
): Generation {
  if (tokens.length !== asked || steps?.choices.length !== asked)
    throw new GoldensError(
      `case "${name}" gave ${tokens.length} tokens and the logits of ${steps?.choices.length ?? 0}, not ${asked}. The engine must hold the whole case, and call compute_logits (enable_batch_sharded_sampling does not).`,
    );
  const strayed = forced?.findIndex((token, step) => token !== tokens[step]) ?? -1;
  if (strayed >= 0)
    throw new GoldensError(
      `case "${name}" was forced to token ${forced?.[strayed]} at step ${strayed}, but the engine's sampler gave ${tokens[strayed]}`,
    );
  return {
    name,
    promptIds,
    text: text ?? undefined,
    tokens,
    logprobs: steps.logprobs,
    top: steps.topIds.map((keys, step) => ({ keys, logprobs: steps.topLogprobs[step]! })),
    choices: forced && steps.choices,
  };
}
