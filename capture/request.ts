import type { Manifest } from "../goldens/run-folder/manifest.ts";
import type { TargetOptions } from "../harness/config/resolve-target.ts";
import type { Config } from "../harness/config/schema.ts";
import type { JobOptions } from "../harness/job.ts";

export interface CaptureSettings extends TargetOptions, JobOptions {
  /** A built-in suite, one from `goldens.yaml`, or a file or folder of prompts. */
  suite?: string;
  /** Greedy steps per case. */
  steps?: number;
  /** How many healthy replays to run, whose noise is stored with the golden. */
  controls?: number;
  /** With `replay`: runs only the pinned pass, for these layers. */
  layers?: number[];
  /** With `replay`: runs only the pinned pass, in engines that hold this many layers each; `true` for as many as fit. */
  window?: number | true;
  /** Computes the golden in float32 from the checkpoint, with one of transformers' layers in memory at a time. */
  reference?: boolean;
  /** With `replay`: runs only these cases. */
  cases?: string[];
  /** Layers whose attention is kept at every row, inside and out; `false` for none. A replay follows its golden. */
  deep?: number[] | false;
  /** Also runs the model compiled, with graphs: its tokens and, in a replay, its blocks. By default a replay does where its golden did. */
  production?: boolean;
  /** Records tokens and logprobs, and no blocks. */
  tokensOnly?: boolean;
}

export interface Configured extends CaptureSettings {
  config: Config;
}

export interface CaptureRunOptions extends Configured {
  out: string;
  /** The golden to replay, as a local path. */
  replay?: string;
  /** The address of a server to record from, in place of an engine. */
  server?: string;
}

export interface Captured {
  path: string;
  manifest: Manifest;
  /** The engine's output, where one was started. */
  log?: string;
  /** Why nothing can pass against this golden: a sentence for each control that disagrees with it. */
  unsound: string[];
}
