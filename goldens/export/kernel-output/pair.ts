import { existsSync } from "node:fs";
import { join } from "node:path";
import { GoldensError } from "../../../harness/errors.ts";
import { blockName, sameBlock } from "../../run/block-id.ts";
import type { Run } from "../../run/run.ts";
import { selectLayers } from "../../run/select-layers.ts";
import type { Export } from "../export.ts";
import { gatherExport } from "../gather.ts";
import { readKeys } from "../rows.ts";
import { assignTensors } from "./assign.ts";
import type { AnsweredPart } from "./block.ts";
import { findAnswer } from "./find.ts";
import { answeredRuns } from "./runs.ts";

/** Reads the candidate as a kernel's answer to an export: to the golden if it is one, or else to one made from it. */
export async function pairKernelOutput(golden: Run, candidate: Run, layers?: number[]): Promise<[Run, Run]> {
  const exported = golden.exported ?? (await exportAgain(golden, candidate, layers));
  const keys = await Promise.all(exported.parts.map((part) => readKeys(part, exported, golden.location)));
  for (const { rowsOf } of keys) await rowsOf("output");
  const assigned = await assignTensors(exported, candidate);
  const answers: AnsweredPart[] = [];
  for (const [at, part] of exported.parts.entries()) {
    if (![...assigned.keys()].some((id) => sameBlock(id, part))) continue;
    const given = assigned.get(part) ?? new Map();
    const inFolder = exported.layout === "folder" && exported.parts.length > 1;
    const where = inFolder ? `${part.name} in ${candidate.location}` : candidate.location;
    if (
      exported.layout === "folder" &&
      !existsSync(join(candidate.folder ?? candidate.location, part.name)) &&
      given.size === 0
    )
      throw new GoldensError(`${candidate.location} lacks ${part.name}. Save an output for every file of the export.`);
    answers.push({ part, keys: keys[at]!, given, answer: await findAnswer(given, part, where) });
  }
  // An export names the blocks that must be answered. Against a whole run, a kernel is one block of the layer.
  const parts = golden.exported || candidate.exported ? exported.parts : answers.map(({ part }) => part);
  const locations = { golden: golden.location, kernel: candidate.location };
  const [expected, kernel] = await answeredRuns({ ...exported, parts }, answers, locations);
  return [{ ...expected, unread: golden.exported && golden.unread }, kernel];
}

/** A copy of an export says what it was made of. */
async function exportAgain(golden: Run, { exported, blocks, location }: Run, layers?: number[]): Promise<Export> {
  if (!exported) {
    if (existsSync(join(location, "config.json")))
      throw new GoldensError(`${location} is a model, not a run. Record one with \`goldens capture --model\`.`);
    if (!layers)
      throw new GoldensError(`${location} holds loose tensors. If a kernel wrote them, say for which --layer.`);
    return gatherExport(golden, { blocks: selectLayers(golden, layers), layout: "file" });
  }
  const lacking = blocks.find((id) => !golden.blocks.some((own) => sameBlock(own, id)));
  if (lacking) throw new GoldensError(`${golden.location} has no ${blockName(lacking)}, which ${location} holds`);
  const cases = exported.namedCases ? exported.cases.map(({ name }) => name) : undefined;
  const copies = exported.manifest?.copies !== undefined;
  return { ...(await gatherExport(golden, { blocks, cases, layout: exported.layout, copies })), port: exported.port };
}
