export { GoldensError } from "../harness/errors.ts";
