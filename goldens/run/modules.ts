import { numbered } from "../../harness/format.ts";
import { groupBy } from "../../harness/group.ts";
import type { ModelModule } from "../run-folder/modules.ts";
import type { BlockId } from "./run.ts";

/** The block that a module is, if it is one. */
export function blockOf({ kind, layer, nth }: ModelModule): BlockId | undefined {
  const isBlock = kind === "attn" || kind === "mlp" || kind === "moe";
  return isBlock && layer !== undefined ? { layer, site: kind, nth } : undefined;
}

/** Such as "linear_attn in layers 0-1, 3", for each name. */
export function listModules(modules: ModelModule[]): string[] {
  return [...groupBy(modules, ({ name }) => name)].map(([name, alike]) => {
    const layers = alike.flatMap(({ layer }) => layer ?? []);
    return layers.length === 0 ? name : `${name} in ${numbered("layer", layers)}`;
  });
}

/** Ranks and windows list many of the same modules. One that any of them could not tap stays so. */
export function mergeModules(modules: ModelModule[]): ModelModule[] {
  const same = groupBy(modules, ({ layer, name }) => `${layer} ${name}`);
  return [...same.values()].map((own) => own.find(({ untapped }) => untapped) ?? own[0]!);
}
