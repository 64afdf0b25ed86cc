import { setTimeout as sleep } from "node:timers/promises";
import { execa, type Options, type ResultPromise } from "execa";
import { hasCode } from "./errors.ts";

interface ProcessGroup<Given extends Options> {
  process: ResultPromise<Given & { detached: true; reject: false }>;
  /** Ends the process and all that it started: TERM, then KILL after `graceMs`. */
  end(graceMs?: number): Promise<void>;
}

/** Starts a command as the leader of its own group, because vLLM's engine core and workers outlive a killed parent. */
export function startGroup<const Given extends Options>(
  command: readonly string[],
  options: Given,
): ProcessGroup<Given> {
  const [file = "", ...args] = command;
  const child = execa(file, args, { ...options, detached: true, reject: false });
  const kill = () => signalGroup(child.pid, "SIGKILL");
  process.once("exit", kill);
  return {
    process: child as unknown as ProcessGroup<Given>["process"],
    async end(graceMs = 5000) {
      const deadline = Date.now() + graceMs;
      signalGroup(child.pid, "SIGTERM");
      while (signalGroup(child.pid, 0) && Date.now() < deadline) await sleep(20);
      kill();
      process.off("exit", kill);
    },
  };
}

function signalGroup(leader: number | undefined, signal: NodeJS.Signals | 0): boolean {
  try {
    return leader !== undefined && process.kill(-leader, signal);
  } catch (error) {
    if (hasCode(error, "ESRCH", "EPERM")) return false;
    throw error;
  }
}
