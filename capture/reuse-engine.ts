import { mkdir, rm } from "node:fs/promises";
import * as z from "zod";
import { GoldensError } from "../harness/errors.ts";
import { throwIfCancelled } from "../harness/time-limit.ts";
import { type Control, controlFolder } from "./controls.ts";
import { parseReply } from "./engine/exchange.ts";
import { type Perform, type ProbeOptions, reasonOf } from "./engine/probe.ts";
import type { Forced } from "./passes/tokens.ts";
import type { BlockPins } from "./plan/pins.ts";
import type { Recording } from "./recording.ts";
import { passCount, replayPasses } from "./replay.ts";
import type { PlannedCase } from "./suites/cases.ts";

/** A golden's engine after its last pass. It still holds the banks. */
export interface LiveEngine {
  recording: Recording;
  perform: Perform;
  forced: Forced;
  pins: BlockPins[];
}

/** Runs the controls that need no other engine, each into its own folder. One that this engine cannot run leaves none. */
export async function reuseEngine(
  live: LiveEngine,
  controls: Control[],
  draft: string,
  { signal, onNotice }: ProbeOptions,
): Promise<void> {
  for (const [at, control] of controls.entries()) {
    try {
      if (control.limits) await runControl(live, control, controlFolder(draft, at));
    } catch (error) {
      // The golden took too long to make to be lost with a control.
      throwIfCancelled(signal);
      if (!(error instanceof GoldensError)) throw error;
      await rm(controlFolder(draft, at), { recursive: true, force: true });
      return onNotice?.(`the golden's engine stopped in the control with ${control.name}: ${reasonOf(error)}`);
    }
  }
}

async function runControl(live: LiveEngine, { name, target, batched, limits }: Control, folder: string): Promise<void> {
  const { recording: golden, forced, perform } = live;
  const originals = new Map(golden.cases.map((own): [PlannedCase, PlannedCase] => [{ ...own }, own]));
  const planned = [...originals.keys()];
  if (batched) for (const own of planned) own.group = "all";
  const pins = live.pins.map((block) => ({
    ...block,
    forCase: (own: PlannedCase) => block.forCase(originals.get(own)!),
  }));
  const plan = { planned, forced, pins, wanted: pins, copies: golden.copies };
  const isTaken = await perform({
    status: `control (${name}): changing the engine's limits`,
    passes: passCount(plan),
    request: { op: "limit", rows: limits?.rows ?? null, requests: limits?.requests ?? null },
    onResult: (result) => parseReply(z.boolean(), result),
  });
  if (!isTaken) return;
  await mkdir(folder, { recursive: true });
  const recording = golden.inSameEngine(folder, target, planned);
  for (const pass of replayPasses(recording, plan))
    await perform({ ...pass, status: `control (${name}): ${pass.status}` });
  await recording.finish({ kind: "replay" });
}
