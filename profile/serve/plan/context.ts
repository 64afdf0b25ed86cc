import type { ResolvedTarget } from "../../../harness/config/resolve-target.ts";
import type { Command } from "../../launch/command.ts";
import type { Job } from "../job/schema.ts";
import type { Worker } from "./layout.ts";
import type { Site } from "./site.ts";

/** What every part of a plan is made from. */
export interface Context {
  job: Job;
  target: ResolvedTarget;
  site: Site;
  workers: Worker[];
  servedName: string;
  /** The variables that the processes will find set, as far as they are known here. */
  environment: Record<string, string | undefined>;
}

/** A process that stays up until the job ends. */
export interface Server extends Command {
  /** Answers 200 once the server is ready. */
  health?: string;
  /** Files to write first, by their paths in the output folder. */
  files?: Record<string, string>;
}

export interface Call {
  url: string;
  body?: object;
}
