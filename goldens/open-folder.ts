import type { Opened, Reading } from "./dumps/dump.ts";
import { filesUnder } from "./dumps/listing.ts";
import { takeLooseFiles } from "./dumps/loose.ts";
import { recogniseExport } from "./export/open.ts";
import { jsonName, noLogprobs, opensLikeJson, takeResponses } from "./logprobs/open.ts";
import { blocklessRun } from "./run/blockless.ts";
import type { Run } from "./run/run.ts";

/**
 * Reads every file of a folder that `dump` has not: tensors, then responses. Each reader takes its own files away, and
 * what is left over stays with the run, so that no file is passed over unseen.
 */
export async function openFolder(path: string, reading: Reading, dump?: Opened): Promise<Run | undefined> {
  const inDump = new Set(dump?.files);
  const files = new Map([...filesUnder(path)].filter(([name, file]) => !inDump.has(file) && !reading.ignores(name)));
  const loose = takeLooseFiles(files, reading, !dump);
  // Beside a dump, JSON is more often a trace or a config, which may be huge or loosely written.
  const mayBeResponses = ([name, file]: [string, string]) =>
    jsonName.test(name) ? !dump || opensLikeJson(file, "logprob") : opensLikeJson(file, '"logprobs"');
  const json = new Map([...files].filter(mayBeResponses));
  for (const name of json.keys()) files.delete(name);
  const { generations, tokenText, unread, failed } = takeResponses(json, reading);
  const tensors = new Map([...(dump?.tensors ?? []), ...loose.tensors]);
  if (!dump && tensors.size + generations.length === 0) {
    if (failed[0]) throw noLogprobs(failed[0]);
    return undefined;
  }
  const base = dump ?? blocklessRun(path, generations[0] ? "logprob folder" : "folder of tensor files", generations);
  const run = {
    ...base,
    generations: [...(dump?.generations ?? []), ...generations],
    tokenText,
    tensors: tensors.size > 0 ? tensors : undefined,
    values: loose.values,
    unread: [...(dump?.unread ?? []), ...unread],
    otherFiles: new Map([...files, ...json]),
  };
  return dump ? run : recogniseExport(run);
}
