import * as z from "zod";
import { declarations } from "../declarations.ts";
import { captureSections } from "./capture.ts";
import { waiverSchema } from "./gate.ts";
import { nightlySchema } from "./nightly.ts";
import { profileSections } from "./profile.ts";
import { targetSchema } from "./target.ts";

export const configSchema = targetSchema.extend({
  targets: z.record(z.string(), targetSchema).optional().describe("Named deployments, chosen with --target"),
  golden: z.string().optional().describe("The trusted run (default: .goldens/golden)"),
  candidate: z.string().optional().describe("The run under test (default: .goldens/candidate)"),
  names: z.record(z.string(), z.string()).optional().describe("Maps a candidate's tensor names to the golden's"),
  declare: z
    .array(z.enum(declarations))
    .optional()
    .describe("What the port rounds to 8 bits although its provenance does not show it"),
  ignore: z.array(z.string().min(1)).optional().describe("Files, tensors and keys of other tools' runs to leave out"),
  ...captureSections,
  waivers: z.array(waiverSchema).max(1000).nullish().describe("Known differences that do not fail a comparison"),
  ...profileSections,
  nightly: nightlySchema.optional(),
});

export type ConfigFile = z.output<typeof configSchema>;

export interface Config extends ConfigFile {
  /** The folder that relative paths start from: the one with `goldens.yaml`, or else the working folder. */
  folder: string;
}
