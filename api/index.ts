export { GoldensError } from "../harness/errors.ts";
export {
  type CompareTracesOptions,
  compareTraces,
  type TraceComparison,
  type TraceOptions,
  type TraceReport,
  trace,
} from "./profile.ts";
export { type CopyOptions, pull, push } from "./store.ts";
