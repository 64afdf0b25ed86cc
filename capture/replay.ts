import { requireCases } from "../goldens/run/require-cases.ts";
import type { Block, BlockId, Run } from "../goldens/run/run.ts";
import { selectLayers } from "../goldens/run/select-layers.ts";
import type { Copies } from "../goldens/run-folder/manifest.ts";
import { GoldensError } from "../harness/errors.ts";
import type { BlockRows } from "./block-rows.ts";
import { type Exchange, mapResult } from "./engine/exchange.ts";
import type { Taps } from "./engine/load.ts";
import { chunkOf } from "./engine/settings.ts";
import { copiesPass } from "./passes/copies.ts";
import { pinnedPass, sendBanks } from "./passes/pinned.ts";
import { type Forced, groupName, tokenPass } from "./passes/tokens.ts";
import type { Deep } from "./plan/deep.ts";
import type { BlockPins } from "./plan/pins.ts";
import { replayPins } from "./plan/replay-pins.ts";
import { planWindow, type Window } from "./plan/window.ts";
import type { Recording } from "./recording.ts";
import { inGroups, type PlannedCase } from "./suites/cases.ts";

interface ReplayOptions {
  golden: Run;
  /** Runs only the pinned pass, and records only these layers. */
  layers?: number[];
  cases?: string[];
  /** Only `false` counts: it leaves out the inside of the golden's deep layers. */
  deep?: Deep;
  taps: Taps;
  /** With `layers`: what the engine loads, if not the least that they need. */
  window?: Window;
  /** With `layers` that reach the last: the head is recorded too. */
  head?: boolean;
}

export interface ReplayPlan extends ReplayOptions {
  planned: PlannedCase[];
  forced: Forced;
  /** The golden's rows per prefill step. */
  chunk?: number;
  copies?: Copies;
  pins: BlockPins[];
  wanted: BlockPins[];
  /** Blocks of another tool's dump. The replay keeps their inputs, which shows `compare` that they were pinned. */
  dumped: Block[];
}

export async function planReplay(options: ReplayOptions): Promise<ReplayPlan> {
  const { golden, layers, taps } = options;
  const { planned, forced } = replayCases(golden, options.cases);
  const last = selectLayers(golden, layers).at(-1)?.layer ?? -1;
  const isHead = ({ site }: BlockId) => options.head && site === "head";
  const needed = golden.blocks.filter((id) => taps && (id.layer <= last || isHead(id)));
  const blocks = await Promise.all(needed.map((id) => golden.readBlock(id)));
  const pins = blocks.flatMap((block) => replayPins(golden, block, options.deep !== false) ?? []);
  const wanted = pins.filter((id) => !layers || layers.includes(id.layer) || isHead(id));
  const window = options.window ?? (layers && planWindow(golden, layers, true));
  const copies = wanted.some(({ banks }) => banks) ? golden.manifest?.copies : undefined;
  const chunk = chunkOf(golden.manifest ?? { cases: replayCases(golden, undefined).planned });
  return { ...options, planned, forced, chunk, copies, pins, wanted, window, dumped: golden.manifest ? [] : blocks };
}

/** The golden's generations of these cases, or of all. */
export function chosenCases(golden: Run, names: string[] | undefined): Run["generations"] {
  const { location, generations } = golden;
  if (generations.length === 0)
    throw new GoldensError(`${location} holds no prompts to replay. A dump folder needs its e2e_goldens.pt.`);
  requireCases(golden, names);
  return generations.filter(({ name }) => !names || names.includes(name));
}

function replayCases(golden: Run, names: string[] | undefined): Pick<ReplayPlan, "planned" | "forced"> {
  const { location, manifest } = golden;
  if (manifest?.kind === "replay")
    throw new GoldensError(`${location} is a replay, which has no banks. Replay its golden.`);
  const facts = new Map(manifest?.cases.map((own) => [own.name, own]));
  const forced: Forced = new Map();
  const planned = chosenCases(golden, names).map(({ name, promptIds, tokens }): PlannedCase => {
    if (!promptIds || !tokens.every((token) => typeof token === "number"))
      throw new GoldensError(
        `${location} has no token ids for "${name}", so it cannot be replayed. Record it with token ids.`,
      );
    forced.set(name, tokens);
    const { group, warm, crowd } = facts.get(name) ?? {};
    return { name, promptIds, promptLength: promptIds.length, steps: tokens.length, group, warm, crowd };
  });
  return { planned, forced };
}

/** All that a replay asks of the probe. No request depends on a reply. */
export async function* replayExchanges(recording: Recording, plan: ReplayPlan): AsyncGenerator<Exchange<unknown>> {
  const { golden, pins, wanted, layers, window } = plan;
  recording.cases = plan.planned;
  recording.copies = plan.copies;
  recording.chunk ??= plan.chunk;
  yield mapResult(recording.describe(), ({ config }) => {
    const hasMtp = golden.manifest?.provenance["chosen.drafter"] === "mtp";
    const drafts = Boolean(recording.target.engine.speculative_config);
    if (hasMtp && !drafts && !layers)
      recording.note("the golden holds an MTP layer, which runs only with a `speculative_config`");
    const beyond = layers?.find(
      (layer) =>
        layer >= config.layers + Number(drafts) && wanted.some((block) => block.layer === layer && block.banks),
    );
    if (beyond !== undefined)
      throw new GoldensError(`layer ${beyond} is not in this model (it has 0 to ${config.layers - 1})`);
  });
  yield { ...recording.load(pins.length > 0 && plan.taps, window), passes: passCount(plan, recording.eager) };
  yield* sendBanks(pins, window);
  yield* replayPasses(recording, plan);
  for (const block of plan.dumped) await recording.eager.addInputs(block, golden);
}

type Passes = Pick<ReplayPlan, "planned" | "forced" | "pins" | "wanted" | "copies" | "layers" | "window">;

/** Tokens need the whole model, and in production mode they come from an engine without taps. */
const runsTokens = ({ layers }: Passes, { compiled }: BlockRows) => !layers && !compiled;

export function passCount(plan: Passes, into: BlockRows): number {
  const perGroup = Number(runsTokens(plan, into)) + Number(plan.pins.length > 0);
  return inGroups(plan.planned).length * perGroup + Number(Boolean(plan.copies));
}

/** What is asked of an engine that holds the banks. */
export function* replayPasses(
  recording: Recording,
  plan: Passes,
  into = recording.eager,
): Generator<Exchange<unknown>> {
  const { forced, pins, wanted, window } = plan;
  for (const group of inGroups(plan.planned)) {
    const status = `forcing the tokens of ${groupName(group)}`;
    if (runsTokens(plan, into)) yield tokenPass(recording, "decode", { kind: "tokens", status, cases: group, forced });
    if (pins.length > 0) yield pinnedPass(recording, { group, forced, pins, wanted, window, into });
    for (const planned of group) recording.finished.add(planned);
  }
  if (plan.copies) yield copiesPass(recording, plan.copies, pins, wanted, into);
}
