import { someOf } from "../../harness/format.ts";
import type { Site } from "../run/run.ts";
import type { OpenBlock } from "./layout/calls.ts";
import { addresses, isCalled, realRowCounts } from "./roles/names.ts";

/** What a report should say about how a block's files were understood. */
export function describeKeys(site: Site, { files, keys, inferred, calls, samples }: OpenBlock): string[] {
  const skipped = [
    ...[...samples.keys()].filter((key) => isCalled(key, addresses)),
    ...files.flatMap(({ values }) => [...values.keys()]).filter((key) => !realRowCounts.includes(key)),
  ];
  const guesses = inferred.map((role) => `${keys[role]} as ${role}`).join(", ");
  return [
    inferred.length > 0 && `${site} keys were recognised by their shapes and values: ${guesses}`,
    skipped.length > 0 && `${site} keys that hold cache addresses or no tensor are not compared: ${someOf(skipped)}`,
    calls.some(({ positions }) => !positions) && `${site} files have no positions, so their rows are aligned by call`,
  ].filter((note) => note !== false);
}
