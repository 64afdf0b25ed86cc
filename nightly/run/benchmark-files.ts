import { readdir } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { parsePythonJson } from "../../goldens/logprobs/python-json.ts";
import { GoldensError } from "../../harness/errors.ts";
import { parseWith } from "../../harness/parse.ts";
import { median } from "../../harness/select.ts";
import { readText } from "../../harness/text.ts";
import type { Metric } from "../../profile/metrics.ts";

/** A record of PyTorch's benchmark database, as vLLM's benchmarks write it. */
const recordSchema = z.looseObject({
  benchmark: z.looseObject({ name: z.string() }),
  model: z.looseObject({ name: z.string() }).optional(),
  metric: z.looseObject({ name: z.string(), benchmark_values: z.array(z.number()).min(1) }),
});

export interface Measurement extends Metric {
  record?: z.output<typeof recordSchema>;
}

const rate = /throughput|goodput|per_sec|bandwidth|speedup|accuracy/i;
const time = /latency|duration|time$|_(ms|us|seconds)$/i;

/** The figures in a folder's JSON files: v3 records, and the rates and times at the top of any other object. */
export async function readMeasurements(benchmark: string, folder: string): Promise<Measurement[]> {
  const files = (await readdir(folder)).filter((name) => /\.jsonl?$/i.test(name)).sort();
  const found = new Map<string, Measurement>();
  // vLLM writes each result twice, as X.json and then X.pytorch.json. The second has more to say, and wins.
  for (const file of files) {
    const path = join(folder, file);
    const prefix = `${benchmark}/${file.replace(/(\.pytorch)?\.jsonl?$/i, "")}`;
    const figures = parseObjects(await readText(path), path).flatMap((object) => figuresOf(object, path));
    const repeats = new Map<string, number>();
    for (const { name, ...figure } of figures) {
      const repeat = (repeats.get(name) ?? 0) + 1;
      repeats.set(name, repeat);
      const fullName = `${prefix}/${name}${repeat > 1 ? ` (${repeat})` : ""}`;
      const unit = /_(ms|us)$/.exec(name)?.[1] ?? "";
      found.set(fullName, { ...figure, name: fullName, unit, better: rate.test(name) ? "higher" : "lower" });
    }
  }
  if (found.size === 0) throw new GoldensError("it wrote no rate or time to a JSON file in $GOLDENS_RESULTS");
  return [...found.values()];
}

function figuresOf(object: unknown, path: string): Pick<Measurement, "name" | "value" | "record">[] {
  const fields = parseWith(z.record(z.string(), z.unknown()), object, path);
  if (!("benchmark" in fields && "metric" in fields))
    return Object.entries(fields).flatMap(([name, value]) =>
      typeof value === "number" && Number.isFinite(value) && (rate.test(name) || time.test(name))
        ? [{ name, value }]
        : [],
    );
  const record = parseWith(recordSchema, fields, path);
  return [{ name: record.metric.name, value: median(record.metric.benchmark_values), record }];
}

/** A list, one object, or one object a line. */
function parseObjects(text: string, path: string): unknown[] {
  // In valid JSON, no object follows another without a comma.
  return (parsePythonJson(`[${text.replace(/}\s*\n\s*{/g, "},{")}]`, path) as unknown[]).flat();
}
