import type { CaseFacts, Manifest } from "../../goldens/run-folder/manifest.ts";
import type { Provenance } from "../../harness/provenance.ts";
import { warmLength, wavesByRank } from "./waves.ts";

/** One case's rows in a step. */
export interface Span {
  planned: CaseFacts;
  first: number;
  rows: number;
  /** Where the case's next step starts, if it has one. */
  next?: number;
  /** Whether it is the case's first step. */
  opening: boolean;
}

export const isPrefill = ({ planned, first }: Span) => first < planned.promptLength;

type Outcome = NonNullable<Manifest["batches"]>[number];

/** What the engine's settings allow. */
interface Limits {
  requests: number;
  drafts: boolean;
  /** Prompt rows that surely fit one step, beside decodes and drafts. */
  rows: number;
  /** Rows of a prompt that the prefix cache surely gives back. */
  cached(planned: CaseFacts): number;
}

interface Kind {
  formed(prefills: Span[], decodes: Span[]): boolean;
  /** Whether these waves must bring it about. In doubt they need not, since a miss keeps a port from passing. */
  due(waves: CaseFacts[][], limits: Limits): boolean;
}

/** With fewer, a case can end before the next wave arrives: a scheduler that works ahead reports its tokens late. */
const lastingSteps = 6;

const lasts = (cases: CaseFacts[]) => cases.every(({ steps }) => steps >= lastingSteps);
const differ = (values: number[]) => new Set(values).size > 1;
const isPowerOfTwo = (size: number) => (size & (size - 1)) === 0;
const fit = (cases: CaseFacts[], { rows }: Limits) =>
  cases.reduce((sum, { promptLength }) => sum + promptLength, 0) <= rows;

/** Whether the first wave starts in one step, and still decodes when so many more have found room. */
const opens = ([wave = []]: CaseFacts[][], more: number, limits: Limits) =>
  fit(wave, limits) && lasts(wave) && wave.length + more <= limits.requests;

/** By the words that reports use. */
const kinds: Record<string, Kind> = {
  "a warm prefix cache": {
    formed: (prefills) => prefills.some(({ opening, first }) => opening && first > 0),
    due: (waves, { cached }) => waves.flat().some((planned) => cached(planned) > 0),
  },
  "mixed batches": {
    formed: (prefills, decodes) => prefills.length > 0 && decodes.length > 0,
    due: (waves, limits) => waves.length > 1 && opens(waves, 1, limits) && fit(waves[1]!.slice(0, 1), limits),
  },
  "several prefills of unequal length in a step": {
    formed: (prefills) => differ(prefills.map(({ rows }) => rows)),
    due: ([wave = []], limits) =>
      limits.requests > 1 &&
      fit(wave, limits) &&
      differ(wave.map(({ promptLength }) => promptLength)) &&
      !wave.some(({ warm }) => warm),
  },
  "prefills with unequal cached prefixes in a step": {
    formed: (prefills) => differ(prefills.map(({ first }) => first)),
    due(waves, limits) {
      const [before, after] = waves[1] ?? [];
      if (!before || !after) return false;
      return (
        opens(waves, 2, limits) && fit([before], limits) && limits.cached(after) > Math.max(0, limits.cached(before))
      );
    },
  },
  // Graphs are captured for 1, 2, 4 and 8 requests, and other batches are padded.
  "decode batches that fill a graph": {
    formed: (prefills, { length }) => prefills.length === 0 && length > 1 && isPowerOfTwo(length),
    due: (waves, limits) => waves[0]!.length === 2 && opens(waves, 0, limits),
  },
  "decode batches that are padded": {
    formed: (prefills, { length }) => prefills.length === 0 && !isPowerOfTwo(length),
    due(waves, limits) {
      const [, wave = []] = waves;
      return (
        wave.length % 2 === 1 &&
        opens(waves, wave.length, limits) &&
        fit(wave, limits) &&
        lasts(wave) &&
        waves[0]!.length === 2
      );
    },
  },
};

const anyLasts = (waves: CaseFacts[][]) => waves.flat().some((planned) => lasts([planned]));

const draftKinds: Record<string, Kind> = {
  "drafts that are accepted": {
    formed: (_, decodes) => decodes.some(({ first, next = first }) => next > first + 1),
    due: anyLasts,
  },
  "drafts that are rejected": {
    formed: (_, decodes) => decodes.some(({ first, rows, next = Infinity }) => next < first + rows),
    due: anyLasts,
  },
};

function limitsOf(provenance: Provenance): Limits {
  const setting = (name: string) => Number(provenance[`engine.${name}`] ?? 0);
  const page = Number(provenance["chosen.sharedPage"] ?? setting("block_size"));
  const caches = provenance["engine.enable_prefix_caching"] === "true";
  const drafts = setting("num_speculative_tokens") > 0;
  // A drafter needs the last page computed again.
  const spared = drafts ? 1 : 0;
  return {
    requests: setting("max_num_seqs"),
    drafts,
    rows: 0.9 * setting("max_num_batched_tokens"),
    cached: (planned) => (caches ? (Math.floor(warmLength(planned) / page) - spared) * page : 0),
  };
}

/** Which kinds of step each pass formed, and which it should have. */
export class BatchLog {
  readonly #provenance: Provenance;
  readonly #outcomes = new Map<string, Outcome>();

  /** `provenance` is read once the engine has filled in its settings. */
  constructor(provenance: Provenance) {
    this.#provenance = provenance;
  }

  /** Nothing is due in a pass that decodes freely, since its drafts are not steered. */
  add(pass: Outcome["pass"], cases: CaseFacts[], steps: Span[][], forced = true): void {
    const [ranks, limits] = [wavesByRank(cases), limitsOf(this.#provenance)];
    const phases = steps.map((step) => [step.filter(isPrefill), step.filter((span) => !isPrefill(span))] as const);
    for (const [kind, { formed, due }] of Object.entries({ ...kinds, ...(limits.drafts && draftKinds) })) {
      const before = this.#outcomes.get(`${pass} ${kind}`)?.state;
      const isFormed = before === "formed" || phases.some((step) => formed(...step));
      const state = isFormed
        ? "formed"
        : before === "missed" || (forced && ranks.some((waves) => due(waves, limits)))
          ? "missed"
          : "not asked";
      this.#outcomes.set(`${pass} ${kind}`, { pass, kind, state });
    }
  }

  outcomes(): Outcome[] {
    return [...this.#outcomes.values()];
  }
}
