import { afterAttention } from "../goldens/dumps/roles/names.ts";
import { groupBy } from "../harness/group.ts";

/**
 * Puts names such as `layers.10.mlp` in the order of a forward pass, since folders and safetensors list them as text.
 * Names with another start, or with no number, keep their places.
 */
export function inForwardOrder(names: string[]): string[] {
  const parts = names.map((name) => /^(\D*)(\d*)(.*)$/s.exec(name)!);
  const depths = parts.map(([, , layer, rest]) => 2 * Number(layer) + Number(afterAttention.test(rest!)));
  const ordered = [...names];
  for (const places of groupBy(names.keys(), (at) => parts[at]![1]).values())
    for (const [rank, from] of places.toSorted((a, b) => depths[a]! - depths[b]!).entries())
      ordered[places[rank]!] = names[from]!;
  return ordered;
}
