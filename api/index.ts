export type { InsidePart, InsideResult, KernelResult } from "../compare/inside/result.ts";
export type * from "../compare/result.ts";
export type { TokenResult } from "../compare/tokens/result.ts";
export { decodeCache } from "../goldens/cache/decode.ts";
export { GoldensError } from "../harness/errors.ts";
export type { Bisection, BisectOptions } from "../nightly/bisect/bisect.ts";
export type { Drift } from "../nightly/drift/drift.ts";
export type { NightlyResult } from "../nightly/ledger/result.ts";
export type { Nightly, NightlyOptions } from "../nightly/nightly.ts";
export { renderComparisonHtml } from "../report/compare/html.ts";
export { renderComparisonJunit } from "../report/compare/junit.ts";
export { renderComparisonMarkdown } from "../report/compare/markdown.ts";
export { renderJson } from "../report/json.ts";
export { renderComparison } from "../report/terminal/compare.ts";
export {
  type AllReduceResult,
  type BenchAllReduceOptions,
  type BenchServeOptions,
  benchAllReduce,
  benchServe,
  type Plan,
  planBenchServe,
  type ServeResult,
  submitBenchServe,
} from "./bench.ts";
export { type CaptureOptions, capture } from "./capture.ts";
export { type CompareOptions, compare } from "./compare.ts";
export { type DoctorOptions, doctor } from "./doctor.ts";
export { type DriftOptions, drift } from "./drift.ts";
export { type ExportOptions, exportBlocks } from "./export.ts";
export { type InitOptions, init } from "./init.ts";
export { type InspectOptions, inspect } from "./inspect.ts";
export { bisect, nightly } from "./nightly.ts";
export {
  type CompareTracesOptions,
  compareTraces,
  type TraceComparison,
  type TraceOptions,
  type TraceReport,
  trace,
} from "./profile.ts";
export { type PromoteOptions, type Promotion, promote } from "./promote.ts";
export { type SealOptions, seal } from "./seal.ts";
export { type CopyOptions, pull, push } from "./store.ts";
export { type VerifyOptions, verify } from "./verify.ts";
