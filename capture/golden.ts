import type { RunWriter } from "../goldens/run-folder/write.ts";
import { byteSize, count } from "../harness/format.ts";
import { BlockRows } from "./block-rows.ts";
import { encodePrompts, type ModelDescription } from "./engine/describe.ts";
import type { Taps } from "./engine/load.ts";
import { type Perform, type ProbeOptions, withProbe } from "./engine/probe.ts";
import { defaultChunk, draftRoom, numberSetting } from "./engine/settings.ts";
import { copiesPass, planCopies } from "./passes/copies.ts";
import { pinnedPass, sendBanks } from "./passes/pinned.ts";
import { recordPass } from "./passes/record.ts";
import { pinnedPassWithStream } from "./passes/stream.ts";
import type { Forced } from "./passes/tokens.ts";
import { planBudget } from "./plan/budget.ts";
import { checkDeep, type Deep, deepLayers, widthsOf } from "./plan/deep.ts";
import { planGoldenPins } from "./plan/golden-pins.ts";
import type { Recording } from "./recording.ts";
import { goldenGroups } from "./reference.ts";
import type { LiveEngine } from "./reuse-engine.ts";
import { type PlannedCase, type Prompt, tokenizeCases } from "./suites/cases.ts";
import type { Suite } from "./suites/resolve.ts";

interface GoldenOptions extends ProbeOptions {
  suite: Suite;
  steps: number;
  deep: Deep;
  taps: Taps;
  /** Takes the rows of the pass that measures rounding noise. */
  shaken: RunWriter;
  /** Gets the engine before it ends. */
  afterwards(engine: LiveEngine): Promise<void>;
}

/** One rounding of bfloat16, the coarsest format that rows are stored in. */
const jitter = 2 ** -8;

/** Records real rows, fills banks with them, and runs the pinned pass: as it is, shaken by one rounding, and in copies. */
export function recordGolden(recording: Recording, options: GoldenOptions): Promise<Forced> {
  return withProbe(recording.target, options, async (perform) => {
    const description = await perform(recording.describe());
    const { config: shape } = description;
    const { engine } = recording.target;
    const cases = await planCases(recording, description, options, perform);
    recording.cases = cases;
    const [widths, deep] = [widthsOf(engine), options.deep];
    checkDeep(shape, deep);
    const estimate = planBudget(shape, cases, widths, deep).bytes;
    if (options.taps)
      options.onNotice?.(`${count(cases.length, "case")}; the golden will take about ${byteSize(estimate)}`);
    const groups = goldenGroups(recording.target, cases);
    await perform({ ...recording.load(options.taps), passes: options.taps ? 3 * groups.length + 1 : groups.length });

    const { forced, banks } = await recordPass(recording, perform);
    const layers = deepLayers(shape, [...recording.blocks.values()], deep);
    const pins = planGoldenPins(shape, cases, banks, { widths, deep, layers });
    for await (const exchange of sendBanks(pins)) await perform(exchange);
    for (const [at, group] of groups.entries()) {
      const pass = { group, forced, pins, wanted: pins };
      if (pins.length > 0) {
        await perform((at === 0 ? pinnedPassWithStream : pinnedPass)(recording, pass));
        await perform(pinnedPass(recording, { ...pass, jitter, into: new BlockRows(options.shaken) }));
      }
      for (const planned of group) recording.finished.add(planned);
    }
    if (pins.length > 0) {
      recording.copies = planCopies(cases);
      await perform(copiesPass(recording, recording.copies, pins, pins));
    }
    await options.afterwards({ recording, perform, forced, pins });
    return forced;
  });
}

function planCases(
  recording: Recording,
  { config, hashes }: ModelDescription,
  { suite, steps }: GoldenOptions,
  perform: Perform,
): Promise<PlannedCase[]> {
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
      : perform(encodePrompts(prompts));
  return tokenizeCases(specs, encode, { steps, maxLength, vocabulary: config.vocabulary });
}
