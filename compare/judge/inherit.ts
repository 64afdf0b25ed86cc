import type { JudgedBlock } from "./block.ts";

/**
 * Folds the blocks that only carry an earlier error. Pinning a block's output does not restore the residual stream, so
 * a wrong embedding or hand-off shows at every later arrival. Behind a failure, a free-running block can prove nothing.
 */
export function foldInherited(blocks: JudgedBlock[]): JudgedBlock[] {
  let [residualWrong, failed] = [false, false];
  return blocks.map(({ result, findings }) => {
    const reading = result.site === "head" ? result.output : result.arrival;
    const inherits = (part: string | undefined) =>
      (failed && !result.pinned) || (residualWrong && (part === "input" || result.site === "head"));
    const own = findings.filter(({ block }) => !inherits(block?.part));
    // The error fades as the stream grows, so one arrival just under its limit does not end the chain.
    if (reading)
      residualWrong =
        reading.status === "fail" || (residualWrong && (reading.worst?.error ?? 0) > reading.rowLimit / 2);
    failed ||= own.some(({ verdict }) => verdict === "fail");
    if (own.length === findings.length) return { result, findings };
    const fold = (part: "arrival" | "output") => {
      const tensor = result[part];
      return tensor && tensor.status !== "pass" && inherits(part === "arrival" ? "input" : part)
        ? { ...tensor, status: "inherits" as const }
        : tensor;
    };
    return {
      findings: own,
      result: { ...result, status: own[0]?.verdict ?? "inherits", arrival: fold("arrival"), output: fold("output") },
    };
  });
}
