import { rename } from "node:fs/promises";
import { basename } from "node:path";
import { placeOf } from "../goldens/run-folder/place.ts";
import { publishFolder } from "../goldens/run-folder/publish.ts";
import type { StoredManifest } from "../goldens/run-folder/read-manifest.ts";
import { GoldensError } from "../harness/errors.ts";
import type { JobOptions } from "../harness/job.ts";

/** Puts a finished capture in the place of `earlier`, the run that was in `out` when it began, and of no other. */
export async function publishCapture(
  draft: string,
  out: string,
  earlier: StoredManifest | undefined,
  { onNotice }: JobOptions,
): Promise<void> {
  const published = await publishFolder(draft, out, earlier);
  if (!published) {
    // The draft is the only copy of what may be hours of work.
    const aside = `${placeOf(out)}.refused-${basename(draft).slice(-8)}`;
    await rename(draft, aside);
    throw new GoldensError(
      `another command wrote a run to ${out} during this capture, and it stays. This capture's run is in ${aside}.`,
    );
  }
  if (published.kept) onNotice?.(`what was in ${out} is now in ${published.kept}`);
}
