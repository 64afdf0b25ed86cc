import { percent } from "../harness/format.ts";
import type { Finding } from "./result.ts";

/** Such as "error 16%, limit 2.5%". */
export function overLimit({ measure, value, limit }: NonNullable<Finding["evidence"]>): string {
  return `${measure} ${percent(value)}, limit ${percent(limit.value)}`;
}
