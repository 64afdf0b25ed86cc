export { GoldensError } from "../harness/errors.ts";
export { type CopyOptions, pull, push } from "./store.ts";
