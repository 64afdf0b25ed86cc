import { sameBlock } from "../../goldens/run/block-id.ts";
import { blockOf, listModules } from "../../goldens/run/modules.ts";
import type { Manifest } from "../../goldens/run-folder/manifest.ts";
import type { ModelModule } from "../../goldens/run-folder/modules.ts";
import { numbered, someOf } from "../../harness/format.ts";
import { groupBy } from "../../harness/group.ts";
import { listBlocks } from "../list-blocks.ts";
import type { AccountEntry } from "../result.ts";
import { type Compared, setAside, those, unchecked } from "./entry.ts";

const nameIt = "Name the block under `blocks` in goldens.yaml, and capture again";

/** The weights of either model that no compared block holds, and that do not lie between two blocks. */
export function moduleEntries({ golden, candidate, scope }: Compared): AccountEntry[] {
  if (golden.exported || scope.tokensOnly || golden.blocks.length === 0) return [];
  const inScope = (manifest: Manifest | undefined) =>
    (manifest?.modules ?? []).filter(({ layer }) => !scope.layers || scope.layers.includes(layer ?? -1));
  const [ours, theirs] = [inScope(golden.manifest), inScope(candidate.manifest)];
  // A golden of a model that was cut short does not speak for deeper layers.
  const listed = golden.manifest?.blocks ?? [];
  const depth = listed.find(({ site }) => site === "head")?.layer ?? (listed.at(-1)?.layer ?? -1) + 1;
  const unknown = theirs.filter((module) => {
    const block = blockOf(module);
    return block && block.layer < depth && !golden.blocks.some((own) => sameBlock(own, block));
  });
  const outside = listModules([...ours, ...theirs].filter(({ kind }) => kind === "outside"));
  return those(
    ...untapped("the golden", ours),
    ...untapped("the candidate", theirs),
    unknown.length > 0 &&
      unchecked("the golden", `it has no block for the candidate's ${someOf(listModules(unknown))}`, {
        next: "goldens capture --out NEW_GOLDEN",
      }),
    golden.manifest?.kind === "golden" && !golden.manifest.modules && thinLayers(golden.manifest, depth, scope.layers),
    outside.length > 0 && setAside(`${someOf(outside)}, outside the language model`),
  );
}

function untapped(run: string, modules: ModelModule[]): AccountEntry[] {
  const loose = listModules(modules.filter(({ kind }) => kind === "loose"));
  return those(
    ...[...groupBy(modules, ({ untapped }) => untapped)].map(
      ([why, alike]) => why && unchecked(run, `${someOf(listModules(alike))} could not be tapped: ${why}`),
    ),
    loose.length > 0 && unchecked(run, `no block holds ${someOf(loose)}. ${nameIt}`),
  );
}

/** An older golden does not list its modules. Most layers have two blocks, so one with fewer may hide another. */
function thinLayers({ blocks }: Manifest, depth: number, asked = [...Array(depth).keys()]): AccountEntry | false {
  const tapped = groupBy(blocks, ({ layer }) => layer);
  const layers = asked.filter((layer) => layer < depth && (tapped.get(layer)?.length ?? 0) < 2);
  return (
    layers.length > 0 &&
    unchecked("the golden", `a block was not found in ${numbered("layer", layers)}. Capture it again`)
  );
}

/** Without margins, nothing shows that a row went to other experts because of a tie. */
export function routerEntries({ blocks, digests }: Compared): AccountEntry[] {
  const unexplained = blocks.filter(
    (block) =>
      (block.output?.setAside || block.choices?.differing) &&
      digests.some((digest) => digest.facts.golden?.noMargins && sameBlock(digest, block)),
  );
  const why = "some rows went to other experts, and goldens cannot work out how near a tie this kind of router was";
  return those(unexplained.length > 0 && unchecked(listBlocks(unexplained), why));
}
