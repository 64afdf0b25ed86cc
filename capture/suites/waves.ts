import type { CaseFacts } from "../../goldens/run-folder/manifest.ts";
import { groupBy } from "../../harness/group.ts";

const laterWave = 3;

/**
 * The order in which cases that run together enter the engine. The first two are prefilled with no decode beside them.
 * The others follow three at a time, once the wave before has decoded a step, so they meet running decodes.
 */
export function inWaves<Case extends CaseFacts>(cases: Case[]): Case[][] {
  const first = cases.length > 2 ? 2 : 1;
  const later = Array.from({ length: Math.ceil((cases.length - first) / laterWave) }, (_, wave) =>
    cases.slice(first + wave * laterWave, first + (wave + 1) * laterWave),
  );
  return [cases.slice(0, first), ...later];
}

/** The waves of each data-parallel rank's engine. */
export function wavesByRank<Case extends CaseFacts>(cases: Case[]): Case[][][] {
  return [...groupBy(cases, ({ rank }) => rank).values()].map(inWaves);
}

/** How much of a prompt is run beforehand, for the prefix cache. */
export function warmLength({ warm, promptLength }: CaseFacts): number {
  return warm ? Math.floor(promptLength / 2) : 0;
}
