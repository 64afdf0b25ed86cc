import { blockName, byDepth } from "../goldens/run/block-id.ts";
import type { Block, BlockId, Rows, Run } from "../goldens/run/run.ts";
import type { BlockFacts } from "../goldens/run-folder/manifest.ts";
import type { RunWriter } from "../goldens/run-folder/write.ts";
import type { Tensor } from "../goldens/tensor/tensor.ts";

/** What one engine's blocks gave: the eager one's, or the compiled one's. */
export class BlockRows {
  /** The engine's blocks by name, once it has started. */
  readonly blocks = new Map<string, BlockFacts>();
  /** The names of the blocks that have rows. */
  readonly recorded = new Set<string>();
  readonly writer: RunWriter;
  readonly compiled: boolean;

  constructor(writer: RunWriter, compiled = false) {
    this.writer = writer;
    this.compiled = compiled;
  }

  add(block: BlockId, role: string, caseName: string, { positions, tensor }: Omit<Rows, "case">): Promise<void> {
    return this.writer.addRows({ ...block, compiled: this.compiled }, role, caseName, positions, tensor);
  }

  addCopies(block: BlockId, tensor: Tensor): Promise<void> {
    return this.writer.addCopies({ ...block, compiled: this.compiled }, tensor);
  }

  /** The inputs of a block in another tool's dump. They show `compare` that it was pinned. */
  async addInputs(block: Block, { cases }: Run): Promise<void> {
    if (!this.recorded.has(blockName(block))) return;
    for (const rows of block.rows.input ?? []) await this.add(block, "input", cases[rows.case]!.name, rows);
  }

  facts(): BlockFacts[] {
    return [...this.recorded].map((name) => this.blocks.get(name)!).sort(byDepth);
  }
}
