import { serve } from "../../../harness/thread.ts";
import { scanFiles } from "./files.ts";

serve(scanFiles, ({ batches, outlines }) => {
  const arrays = batches.flatMap(({ table, fileEnds }) => [table.ends, table.codes, table.logprobs, fileEnds]);
  // Small buffers are cut from Node's pool, which cannot be handed over.
  const own = outlines.filter(({ length }) => length >= Buffer.poolSize);
  return [...arrays, ...own].map(({ buffer }) => buffer as ArrayBuffer);
});
