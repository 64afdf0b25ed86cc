import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { RunWriter } from "../goldens/run-folder/write.ts";
import { byteSize, count } from "../harness/format.ts";
import { BlockRows } from "./block-rows.ts";
import { calibrate } from "./calibrate.ts";
import { planControls } from "./controls.ts";
import type { ModelDescription, ModelShape } from "./engine/describe.ts";
import { query } from "./engine/exchange.ts";
import { failureOf, type Perform, type ProbeOptions, performAll, withProbe } from "./engine/probe.ts";
import { defaultChunk, draftRoom, numberSetting } from "./engine/settings.ts";
import { copiesPass, planCopies } from "./passes/copies.ts";
import { pinnedPass, sendBanks } from "./passes/pinned.ts";
import { recordPass } from "./passes/record.ts";
import { pinnedPassWithStream } from "./passes/stream.ts";
import { planBudget } from "./plan/budget.ts";
import { checkDeep, deepLayers, widthsOf } from "./plan/deep.ts";
import { planGoldenPins } from "./plan/golden-pins.ts";
import { kindOf, tapsOf } from "./prepare.ts";
import { needsProduction, productionStart } from "./production.ts";
import type { Recording } from "./recording.ts";
import { goldenGroups } from "./reference.ts";
import type { Configured } from "./request.ts";
import { reuseEngine } from "./run-control.ts";
import { defaultSteps, type Prompt, tokenizeCases } from "./suites/cases.ts";
import { resolveSuite, type Suite } from "./suites/resolve.ts";

/** One rounding of bfloat16, the coarsest format that rows are stored in. */
const jitter = 2 ** -8;

export async function captureGolden(recording: Recording, options: Configured, probe: ProbeOptions) {
  const { config, steps = config.steps ?? defaultSteps, controls: amount = 0 } = options;
  const { target, writer } = recording;
  const suite = await resolveSuite(config, options.suite);
  const shaken = new RunWriter(join(writer.folder, "shaken"));
  await mkdir(shaken.folder);
  const { forced, controls } = await withProbe(target, probe, async (perform) => {
    const description = await perform(recording.describe());
    recording.cases = await planCases(recording, description, suite, steps, perform);
    const { forced, pins } = await recordGolden(recording, description.config, shaken, options, perform);
    const controls = planControls(amount, config.controls ?? [], target, recording.chunk!);
    await reuseEngine({ recording, perform, forced, pins }, controls, probe);
    return { forced, controls };
  });
  if (needsProduction(target, options.production)) {
    const failure = await failureOf(performAll(productionStart(recording, forced), probe), probe);
    if (failure !== undefined) recording.note(`the pass in production mode did not run: ${failure}`);
  }
  // From here on, a failure leaves no case unfinished.
  recording.running = [];
  await recording.finish(kindOf(options));
  return calibrate(writer.folder, { ...probe, taps: tapsOf(options), shaken, controls });
}

/** Records real rows, fills banks with them, and runs the pinned pass: as it is, shaken by one rounding, and in copies. */
async function recordGolden(
  recording: Recording,
  shape: ModelShape,
  shaken: RunWriter,
  options: Configured,
  perform: Perform,
) {
  const { cases, target } = recording;
  const [taps, widths, deep] = [tapsOf(options), widthsOf(target.engine), options.deep ?? options.config.deep];
  checkDeep(shape, deep);
  const estimate = planBudget(shape, cases, widths, deep).bytes;
  if (taps) options.onNotice?.(`${count(cases.length, "case")}; the golden will take about ${byteSize(estimate)}`);
  const groups = goldenGroups(target, cases);
  await perform({ ...recording.load(taps), passes: taps ? 3 * groups.length + 1 : groups.length });

  const { forced, banks } = await recordPass(recording, perform);
  const layers = deepLayers(shape, [...recording.blocks.values()], deep);
  const pins = planGoldenPins(shape, cases, banks, { widths, deep, layers });
  for await (const exchange of sendBanks(pins)) await perform(exchange);
  for (const [at, group] of groups.entries()) {
    const pass = { group, forced, pins, wanted: pins };
    if (pins.length > 0) {
      await perform((at === 0 ? pinnedPassWithStream : pinnedPass)(recording, pass));
      await perform(pinnedPass(recording, { ...pass, jitter, into: new BlockRows(shaken) }));
    }
    for (const planned of group) recording.finished.add(planned);
  }
  if (pins.length > 0) {
    recording.copies = planCopies(cases);
    await perform(copiesPass(recording, recording.copies, pins, pins));
  }
  return { forced, pins };
}

function planCases(
  recording: Recording,
  { config, hashes }: ModelDescription,
  suite: Suite,
  steps: number,
  perform: Perform,
) {
  const maxLength = numberSetting(recording.target.engine, "max_model_len") ?? config.maxLength;
  recording.chunk ??= defaultChunk(maxLength);
  const specs = suite({
    longest: Math.max(1, maxLength - steps - draftRoom(recording.target.engine)),
    chunk: recording.chunk,
    indexTopk: config.indexTopk,
  });
  const asBytes = (prompt: Prompt) => Array.from(Buffer.from(prompt as string), (byte) => byte % config.vocabulary);
  const encode = async (prompts: Prompt[]) =>
    hashes.tokenizer === null && prompts.every((prompt) => typeof prompt === "string")
      ? prompts.map(asBytes)
      : perform(query("tokenizing the prompts", { op: "encode", prompts }, z.array(z.array(z.int()))));
  return tokenizeCases(specs, encode, { steps, maxLength, vocabulary: config.vocabulary });
}
