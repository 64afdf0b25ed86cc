import { listBlocks } from "../../compare/list-blocks.ts";
import type { BlockId } from "../../goldens/run/run.ts";
import { count } from "../../harness/format.ts";
import { shellLine } from "../../harness/shell.ts";
import { terminalText } from "../../harness/terminal.ts";
import type { TensorInfo } from "./inspect.ts";
import { table } from "./table.ts";

export interface Exported {
  path: string;
  layout: "file" | "folder";
  /** `name` is a part's file in a folder, and in a file what its tensors' names start with. */
  parts: (BlockId & { name: string; tensors: TensorInfo[] })[];
}

const meanings: Record<string, string> = {
  input: "what the block reads, after its norm",
  positions: "each row's position in its case",
  cu_seqlens: "where each case's rows start, and where the last one's end",
  batch_order: "the rows of input in the order in which the engine ran them",
  cu_batches: "where in batch_order each of the engine's steps starts",
  output: "expected, for input[output_rows]",
  topk_ids: "the golden's routing",
  topk_indices: "the positions that the golden attended to",
  query: "with kv_pages, what the attention kernel read",
  kernel_output: "expected of the attention kernel alone",
  mha_output: "expected of a kernel that expands keys and values",
  kv_pages: "as stored, in order; kv_pages_rows has each page's first row",
  output_sketch: "for compare only: fingerprints of the other rows of output",
  choice_digest: "for compare only: fingerprints of the other selections",
  copy_sketch: "for compare only: fingerprints of the copies, which are the last rows of input",
  routing_margin: "for compare only: how near each row is to other experts",
};

export function renderExport({ path, layout, parts }: Exported): string {
  const inFolder = layout === "folder";
  const widens = /\.np[yz]$/i.test(path);
  const rows = parts
    .slice(0, inFolder ? 1 : 2)
    .flatMap((part) =>
      part.tensors.map(({ name, dtype, shape }) => [
        inFolder ? name : part.name + name,
        widens && /^(BF16|F8)/.test(dtype) ? "F32" : dtype,
        `[${shape.join(", ")}]`,
        meanings[name] ?? "",
      ]),
    );
  const files = inFolder ? `, in ${count(parts.length, "file")} such as ${parts[0]!.name}` : "";
  const arrays = /\.npy$/i.test(path) ? ". It is the output; each other array lies beside it" : "";
  const save = inFolder ? 'as "output" in a copy of each file' : `as "${parts[0]!.name}output"`;
  const compare = shellLine(["goldens", "compare", path, inFolder ? "COPY" : "out.safetensors"]);
  return terminalText([
    `${path}: ${listBlocks(parts)}${files}${arrays}`,
    ...table(rows.slice(0, 40), { indent: "  " }),
    "",
    `next  save the kernel's result ${save}, then: ${compare}`,
  ]);
}
