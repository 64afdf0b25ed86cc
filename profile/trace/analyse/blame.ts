import type { Kind, Trace } from "../read/trace.ts";

export interface Hole {
  from: number;
  to: number;
  /** The call that launched the GPU event after the hole, or -1. */
  call: number;
}

interface Suspect {
  kind: Kind;
  name: string;
  thread: string;
  durationUs: number;
  coveredUs: number;
}

/** Of two events of equal length, the kind that comes first here is the inner one. */
const cpuKinds = ["calls", "operators", "annotations", "frames"] as const;

export function blame(trace: Trace, holes: Hole[]) {
  const suspects = suspectsOf(trace, holes);
  return holes.map(({ call }, hole) => {
    const inward = suspects[hole]!.sort((a, b) => a.durationUs - b.durationUs);
    // Idle Python threads cover every gap, so a thread counts only if it launched the next work or is in an operator.
    const launcher = call < 0 ? undefined : threadOf(trace, "calls", call);
    const first = inward.find(({ thread }) => thread === launcher) ?? inward.find(({ kind }) => kind !== "frames");
    const stack = inward.filter(({ thread }) => thread === first?.thread);
    const [cause, ...around] = stack;
    return {
      /** The innermost CPU event that covers most of the gap; null if none does. */
      cause: cause?.name ?? null,
      coveredUs: cause?.coveredUs ?? 0,
      /** The operators and annotations around the cause, innermost first. */
      parents: around.filter(({ kind }) => kind !== "frames").map(({ name }) => name),
      /** The innermost Python frame that names a file, where stacks were recorded. */
      source: stack.find(({ kind, name }) => kind === "frames" && /\.py\(\d+\)/.test(name))?.name ?? null,
    };
  });
}

/** For each hole, the CPU events that cover more than half of it. */
function suspectsOf(trace: Trace, holes: Hole[]): Suspect[][] {
  const suspects = holes.map((): Suspect[] => []);
  const shortestUs = Math.min(...holes.map(({ from, to }) => to - from));
  for (const kind of cpuKinds) {
    const { length, start, duration, name } = trace[kind];
    for (let index = 0; index < length; index++) {
      const durationUs = duration[index]!;
      if (durationUs * 2 <= shortestUs) continue;
      for (let hole = 0; hole < holes.length; hole++) {
        const { from, to } = holes[hole]!;
        const coveredUs = Math.min(to, start[index]! + durationUs) - Math.max(from, start[index]!);
        if (coveredUs * 2 <= to - from) continue;
        const thread = threadOf(trace, kind, index);
        suspects[hole]!.push({ kind, name: trace.text(name[index]!), thread, durationUs, coveredUs });
      }
    }
  }
  return suspects;
}

function threadOf(trace: Trace, kind: Kind, index: number): string {
  return `${trace[kind].process[index]} ${trace[kind].thread[index]}`;
}
