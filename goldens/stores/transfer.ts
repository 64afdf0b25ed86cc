import { GoldensError } from "../../harness/errors.ts";
import type { JobOptions } from "../../harness/job.ts";
import type { Manifest } from "../run-folder/manifest.ts";
import { verifyFolder } from "../run-folder/verify.ts";

export interface TransferOptions extends JobOptions {
  /** Allows another run to be at the destination. It is kept, and the result says where. */
  replace?: boolean;
  /** Lets anyone read the upload. */
  public?: boolean;
}

export interface Transfer {
  location: string;
  files: number;
  bytes: number;
  /** The destination held this very run already. */
  unchanged: boolean;
  /** Where the replaced run can now be read. */
  previous?: string;
}

export async function requireWhole(folder: string, { files }: Manifest): Promise<void> {
  const problems = await verifyFolder(folder, files);
  if (problems.length > 0)
    throw new GoldensError([
      "the run is damaged, so nothing was copied:",
      ...problems.slice(0, 10).map((problem) => `  ${problem}`),
    ]);
}

export function describeTransfer(location: string, { files }: Manifest, unchanged: boolean): Transfer {
  const sizes = Object.values(files).map(({ size }) => size);
  return { location, files: sizes.length, bytes: sizes.reduce((sum, size) => sum + size, 0), unchanged };
}

export function occupied(location: string): GoldensError {
  return new GoldensError(
    `${location} holds another run. Choose a new place, or pass --replace, which keeps the old run.`,
  );
}

/** Only a whole golden may take a golden's place. A manifest that cannot be read is no obstacle: replacing mends it. */
export function protectGolden(location: string, present: Buffer, next: Pick<Manifest, "kind" | "partial">): void {
  if (next.kind === "golden" && !next.partial) return;
  const { kind, partial } = peekManifest(present);
  if (kind !== "golden" || partial) return;
  throw new GoldensError(
    `${location} holds a golden, which a ${next.kind === "replay" ? "replay" : "partial run"} never replaces. Choose another place.`,
  );
}

/** The fields of a manifest, unchecked, or none if it is damaged. */
export function peekManifest(manifestBytes: Buffer): Partial<Manifest> {
  try {
    return { ...JSON.parse(new TextDecoder().decode(manifestBytes)) };
  } catch {
    return {};
  }
}
