import type { BlockId } from "../../goldens/run/run.ts";
import type { Noise } from "../../goldens/run-folder/manifest.ts";
import { percent } from "../../harness/format.ts";
import { listBlocks } from "../list-blocks.ts";

/** A control that shows a fault anywhere widens no limit. */
export function isSound({ blocks, tokens }: Noise): boolean {
  return !tokens?.faulty && !blocks.some(({ faulty }) => faulty);
}

/** Says, for each control that is further off than its formats explain, where and under which setting. */
export function unsoundControls(controls: Noise[]): string[] {
  return controls
    .filter((control) => !isSound(control))
    .map(({ name, blocks }) => {
      const faulty = blocks.filter((block) => block.faulty);
      const size = Math.max(...faulty.map(({ output, arrival }) => Math.max(output?.worst ?? 0, arrival?.worst ?? 0)));
      const where = faulty.length > 0 ? `${listBlocks(faulty as BlockId[])} (up to ${percent(size)})` : "its logprobs";
      return `the golden's engine disagrees with itself: with ${name}, it differs by more than rounding explains in ${where}. Ports get no extra room from that control.`;
    });
}
