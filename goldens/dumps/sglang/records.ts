import { basename, join } from "node:path";
import { readTensorFile } from "../../formats/read.ts";
import type { Tensor } from "../../tensor/tensor.ts";
import { type Listing, subfolders } from "../listing.ts";
import { resultAsTensor } from "../plain-values.ts";

/** One dumped value, on one rank in one forward pass. */
export interface Dumped {
  step: number;
  rank: number;
  name: string;
  layer?: number;
  path: string;
  /** A tuple has a tensor for each index, under `.0`, `.1` and so on. `dims` tells how ranks share them. */
  load(): { tensors: Map<string, Tensor>; dims?: string };
}

const modulePath = /^(?:.*\.)?layers\.(\d+)(?:\.|$)/;

/** Takes the layer out of a module's path, so that a name means the same in every layer. */
function splitLayer(path: string, tagged?: string): { name: string; layer?: number } {
  const match = modulePath.exec(path);
  const layer = Number(match?.[1] ?? tagged);
  return {
    name: match ? path.slice(match[0].length) || "output" : path,
    layer: Number.isInteger(layer) ? layer : undefined,
  };
}

const taggedFile = /^(step|forward_pass_id)=\w+___(.*___)?name=.*\.pt$/;

function loadTagged(path: string, name: string): ReturnType<Dumped["load"]> {
  const { tensors, values } = readTensorFile(path);
  const dims = values.get("meta.dims");
  for (const [key, value] of values) {
    const result = Array.isArray(value) && resultAsTensor(name, value);
    if (result) tensors.set(key, result);
  }
  // Older versions saved the bare value, and newer ones save it beside its tags.
  const kept = [...tensors].filter(([key]) => !key.startsWith("meta."));
  const suffixOf = (key: string) => `.${key}`.replace(/^\.(value|tensor)(?=\.|$)/, "");
  return {
    tensors: new Map(kept.map(([key, tensor]) => [suffixOf(key), tensor])),
    dims: typeof dims === "string" ? dims : undefined,
  };
}

/** The dumper writes a file a value: `step=0___rank=0___dump_index=1___name=hidden_states___layer_id=0.pt`. */
function fromDumper({ folder, names }: Listing): Dumped[] {
  const files = names.filter((file) => taggedFile.test(file));
  const tagged = files.map((file) => {
    const pairs = file.slice(0, -".pt".length).split("___");
    const tags = new Map(pairs.map((pair) => [pair.split("=", 1)[0], pair.slice(pair.indexOf("=") + 1)]));
    const number = (tag: string) => Number(tags.get(tag)) || 0;
    const dumped: Dumped = {
      step: number("step") + number("forward_pass_id"),
      rank: number("rank"),
      ...splitLayer(tags.get("name")!.replace(/^non_intrusive__/, ""), tags.get("layer_id")),
      path: join(folder, file),
      load: () => loadTagged(join(folder, file), dumped.name),
    };
    return { dumped, index: number("dump_index") };
  });
  return tagged.sort((a, b) => a.index - b.index).map(({ dumped }) => dumped);
}

/** `--debug-tensor-dump-output-folder` writes a file a pass, `TP0_PP0_Rank0_pid7/Pass00000.pt`, keyed by module. */
function fromForwardHooks({ folder, names }: Listing): Dumped[] {
  const rank = Number(/_Rank(\d+)/.exec(basename(folder))?.[1] ?? 0);
  return names
    .filter((file) => /^Pass\d+\.pt$/.test(file))
    .flatMap((file) =>
      [...readTensorFile(join(folder, file)).tensors].map(([key, tensor]) => ({
        step: Number.parseInt(file.slice("Pass".length), 10),
        rank,
        ...splitLayer(key.replace(/^.*\.forward_batch_info\./, "")),
        path: join(folder, file),
        load: () => ({ tensors: new Map([["", tensor]]) }),
      })),
    );
}

/** What each folder of dumps holds: the given one, or else those inside it. */
export function findDumped(listing: Listing): { folder: string; dumped: Dumped[] }[] {
  const within = (listings: Listing[]) =>
    listings
      .map((inner) => ({ folder: inner.path, dumped: [...fromDumper(inner), ...fromForwardHooks(inner)] }))
      .filter(({ dumped }) => dumped.length > 0);
  const own = within([listing]);
  return own.length > 0 ? own : within(subfolders(listing));
}
