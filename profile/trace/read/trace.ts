import { GoldensError, hasCode, messageOf } from "../../../harness/errors.ts";
import { traceBytes } from "./bytes.ts";
import { Events } from "./events.ts";
import { cutShort, rowBytes, Scanner } from "./scanner.ts";

const kindOfCategory = new Map<string, Kind>([
  ["kernel", "gpu"],
  ["gpu_memcpy", "gpu"],
  ["gpu_memset", "gpu"],
  ["memcpy", "gpu"],
  ["memset", "gpu"],
  ["cuda_runtime", "calls"],
  ["cuda_driver", "calls"],
  ["runtime", "calls"],
  ["cpu_op", "operators"],
  ["operator", "operators"],
  ["user_annotation", "annotations"],
  ["python_function", "frames"],
]);
const headerKeys = ["deviceProperties", "distributedInfo", "cuda_runtime_version", "hip_runtime_version"];

export type Kind = "gpu" | "calls" | "operators" | "annotations" | "frames";

export interface Trace extends Record<Kind, Events> {
  header: Record<string, unknown>;
  /** All events, complete or not. */
  events: number;
  /** Complete events that were left out for want of a time or a duration. */
  untimed: number;
  /** First start to last end of all complete events. */
  wallUs: number;
  /** How many complete events each category has that is of no kind above. */
  otherCategories: Map<string, number>;
  text(id: number): string;
}

export async function readTrace(path: string, signal?: AbortSignal): Promise<Trace> {
  try {
    return await scanTrace(traceBytes(path), path, signal);
  } catch (error) {
    if (hasCode(error, "Z_BUF_ERROR")) throw new GoldensError(`${path} ${cutShort}`);
    if (hasCode(error, "ESPIPE")) throw new GoldensError(`${path} is a pipe. Save the trace in a file first.`);
    if (hasCode(error, "Z_DATA_ERROR"))
      throw new GoldensError(`${path} is a damaged gzip file (${messageOf(error)}). Copy it again.`);
    if (error instanceof Error && "syscall" in error) throw new GoldensError(`cannot read ${path}: ${error.message}`);
    throw error;
  }
}

export async function scanTrace(chunks: AsyncIterable<Uint8Array>, path: string, signal?: AbortSignal): Promise<Trace> {
  const tables = Object.fromEntries([...kindOfCategory.values()].map((kind) => [kind, new Events()]));
  const tableOf: (Events | null)[] = [];
  const others = new Map<number, number>();
  const header: Trace["header"] = {};
  const seen = { first: Infinity, last: -Infinity, untimed: 0 };
  const scanner = new Scanner(path, {
    onField(key, json) {
      try {
        if (headerKeys.includes(key)) header[key] = JSON.parse(json());
      } catch (error) {
        throw new GoldensError(`${path}: its "${key}" is not valid JSON (${messageOf(error)})`);
      }
    },
    onRows(doubles, words, count) {
      const stride = rowBytes >> 3;
      for (let double = 0; double < count * stride; double += stride) {
        const word = 2 * double + 6;
        const start = doubles[double]!;
        const duration = doubles[double + 1]!;
        if (!(duration >= 0 && Number.isFinite(start + duration))) {
          seen.untimed++;
          continue;
        }
        if (start < seen.first) seen.first = start;
        if (start + duration > seen.last) seen.last = start + duration;
        const category = words[word + 1]!;
        if (tableOf[category] === undefined)
          tableOf[category] = tables[kindOfCategory.get(scanner.text(category).toLowerCase()) ?? ""] ?? null;
        const table = tableOf[category];
        if (table) table.add(start, duration, doubles[double + 2]!, words, word);
        else others.set(category, (others.get(category) ?? 0) + 1);
      }
    },
  });
  for await (const chunk of chunks) {
    signal?.throwIfAborted();
    scanner.write(chunk);
  }
  scanner.end();
  return {
    ...(tables as Record<Kind, Events>),
    header,
    events: scanner.events,
    untimed: seen.untimed,
    wallUs: Math.max(0, seen.last - seen.first),
    otherCategories: new Map([...others].map(([category, count]) => [scanner.text(category), count])),
    text: scanner.text,
  };
}
