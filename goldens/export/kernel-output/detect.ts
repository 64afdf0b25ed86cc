import type { Run } from "../../run/run.ts";

/** Whether the candidate is what a kernel made of an export, and not a run of a whole model. */
export function isKernelOutput(golden: Run, candidate: Run, layers: number[] | undefined): boolean {
  const isLoose = ({ blocks, generations, tensors }: Run) =>
    blocks.length + generations.length === 0 && tensors !== undefined;
  if (golden.blocks.length === 0) return false;
  if (candidate.exported) return true;
  // SGLang's dumps hold named tensors too, which a loose file is compared with unless a layer is asked for.
  if (isLoose(candidate)) return Boolean(golden.exported || layers || !golden.tensors);
  if (golden.exported?.layout !== "folder" || candidate.generations.length > 0) return false;
  return candidate.kind === "dump folder" || (candidate.kind === "dump file" && golden.exported.parts.length === 1);
}
