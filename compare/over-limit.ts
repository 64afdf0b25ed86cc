import { percent } from "../harness/format.ts";
import type { Finding } from "./result.ts";

/** Such as "error 16%, limit 2.5%". */
export function overLimit({ measure, value, limit }: NonNullable<Finding["evidence"]>): string {
  const write =
    percent(value) === percent(limit.value) ? (share: number) => `${Number((100 * share).toPrecision(4))}%` : percent;
  return `${measure} ${write(value)}, limit ${write(limit.value)}`;
}
