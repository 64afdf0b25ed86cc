import * as z from "zod";
import { blockFactsSchema, formatSchema, manifestSchema } from "../run-folder/manifest.ts";
import type { Tensor } from "../tensor/tensor.ts";

/** The context is JSON: in a file, a tensor of bytes with this name, which every format and library keeps. */
export const contextName = "goldens";
export const contextFile = "goldens-export.json";

/** Beside a tensor that covers only some rows of `input` lies one with this suffix, which numbers them. */
export const rowsSuffix = "_rows";

/** The sketches of the golden's output for the copies, whose inputs are the last rows of `input`. */
export const copiesName = "copy_sketch";

const idSchema = blockFactsSchema.pick({ layer: true, site: true }).extend({ nth: z.int().min(2).optional() });

const partSchema = idSchema.extend({
  /** In a file, what its tensors' names start with. In a folder, its file. */
  name: z.string().regex(/^(\w[\w.]*)?$/),
  /** Which case each stretch of `cu_seqlens` is. The manifest's copies follow. */
  cases: z.array(z.int().nonnegative()),
  tensors: z.array(z.string()),
  /** By tensor. Older exports have none. */
  checksums: z.record(z.string(), z.int()).optional(),
  /** The unit of its sketches. */
  sketchScale: z.number().positive().optional(),
});

/** What lets `compare` judge an output as the run that it came from would. */
export const contextSchema = z.object({
  format: formatSchema,
  layout: z.enum(["file", "folder"]),
  /** Whether cases were asked for by name. */
  namedCases: z.boolean(),
  cases: z.array(z.object({ name: z.string(), promptLength: z.int(), promptIds: z.array(z.int()).optional() })),
  manifest: manifestSchema.optional(),
  /** The formats that the kernel computes in, where they are a port's and not the golden's. */
  port: manifestSchema
    .pick({ precision: true })
    .extend({
      blocks: z.array(
        idSchema.extend({ binaryScales: z.boolean().optional(), plainScales: z.array(z.string()).optional() }),
      ),
    })
    .optional(),
  parts: z.array(partSchema).min(1),
});

export type Context = z.output<typeof contextSchema>;
export type PartFacts = z.output<typeof partSchema>;

/** One block's inputs and expected outputs: for all cases in a file, and for one case in a folder. */
export interface Part extends Omit<PartFacts, "tensors"> {
  tensors: Map<string, Tensor>;
}

export interface Export extends Omit<Context, "parts" | "format"> {
  parts: Part[];
}

const vllmNames: Record<string, string> = {
  expertIds: "topk_ids",
  expertWeights: "topk_weights",
  selection: "topk_indices",
};

/** A role's name in an export. */
export function tensorName(role: string): string {
  return vllmNames[role] ?? role.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}

/** All tensors, by their part's name and their own. */
export function tensorsOf(parts: Part[], joint = ""): Map<string, Tensor> {
  return new Map(
    parts.flatMap((part) => [...part.tensors].map(([name, tensor]) => [part.name + joint + name, tensor])),
  );
}

/** In the `.npy` form, the named file is the expected output, and every other tensor lies beside it. */
export function npyPath(path: string, name: string): string {
  return name === "output" ? path : path.replace(/npy$/i, `${name}.npy`);
}
