import { blockName } from "../run/block-id.ts";
import { blockFile, storedName, tokensFile } from "./layout.ts";
import type { Manifest, NoiseLevel } from "./manifest.ts";

/** A typical row is the median one. Only allowances, which are small, can put it above the worst. */
const isImpossible = (level: NoiseLevel | undefined) => level && level.typical > Math.max(0.02, 2 * level.worst);

/** A manifest of format 1 has no checksum, so damage shows only where one part of it contradicts another. */
export function contradictionIn({ blocks, cases, files, rounding, controls }: Manifest): string | undefined {
  const impossible = [rounding, ...controls]
    .flatMap((noise) => noise?.blocks ?? [])
    .find(({ output, arrival, faulty }) => !faulty && (isImpossible(output) || isImpossible(arrival)));
  if (impossible) return `its typical noise in ${blockName(impossible)} is far above its worst`;

  const listed = new Set(blocks.map((block) => `${blockFile(block)} ${storedName(block, "output")}`));
  for (const [file, { tensors }] of Object.entries(files))
    for (const name of Object.keys(tensors)) {
      if (name.endsWith("/output") && !listed.has(`${file} ${name.replace(/^compiled\//, "")}`))
        return `it lists no block for ${name} of ${file}`;
      if (file === tokensFile && Number.parseInt(name, 10) >= cases.length) return `it lists no case for ${name}`;
    }
  return undefined;
}
