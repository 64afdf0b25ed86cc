import { groupBy } from "../../../harness/group.ts";
import type { Trace } from "../read/trace.ts";
import { enclosing } from "./order.ts";

/** Whether a runtime call can hold the CPU until the GPU's queue has drained. */
export function canBlock(call: string): boolean {
  return /^(cuda|cu|hip)(Memcpy|\w{0,20}Synchronize)/.test(call);
}

/** `blockedUs` is the part spent in runtime calls that wait for the GPU's earlier work. */
export function findCopies({ operators, calls, text }: Trace) {
  const copies = operators.outermost(operators.named(text, (name) => name === "aten::copy_"));
  const copyOf = enclosing(operators, copies);
  const blocking = calls.named(text, canBlock).filter((call) => {
    const copy = copyOf(calls, call);
    return copy >= 0 && operators.thread[copy] === calls.thread[call];
  });
  return { count: copies.length, totalUs: operators.totalUs(copies), blockedUs: calls.totalUs(blocking) };
}

/** Operators that no other operator calls, costliest first. */
export function topOperators({ operators, text }: Trace, limit: number) {
  const outermost = operators.outermost(Array.from({ length: operators.length }, (_, index) => index));
  return [...groupBy(outermost, (index) => operators.name[index]!)]
    .map(([name, calls]) => ({ name: text(name), count: calls.length, totalUs: operators.totalUs(calls) }))
    .sort((a, b) => b.totalUs - a.totalUs)
    .slice(0, limit);
}
