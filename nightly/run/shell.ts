import { writeFile } from "node:fs/promises";
import { GoldensError } from "../../harness/errors.ts";
import { logLines } from "../../harness/log.ts";
import { startGroup } from "../../harness/process.ts";
import { redactor } from "../../harness/secrets.ts";
import { withoutGitPaths } from "../source/checkout.ts";

interface ShellStep {
  cwd: string;
  env: Record<string, string>;
  /** The file that gets all output, less secrets. */
  log: string;
  /** By default it knows only the inherited variables. */
  redact?: (text: string) => string;
  signal: AbortSignal;
}

// Our end of stdin closes even when we are killed. A build that lived on would write into the next runner's checkout.
const prelude = "exec 3<&0 </dev/null 2>&1; ( (read -r _ <&3 || kill -KILL 0) >/dev/null 2>&1 & ); exec 3<&-";

/** Runs a script until its first failing command, and then ends whatever it left running. */
export async function runShell(
  script: string,
  { cwd, env, log, redact = redactor(), signal }: ShellStep,
): Promise<void> {
  await writeFile(log, "");
  signal.throwIfAborted();
  const group = startGroup(["sh", "-ec", `${prelude}; ${script}`], {
    cwd,
    env: { ...withoutGitPaths, ...env },
    stderr: "ignore",
    buffer: false,
  });
  let lastWords = "";
  const logFailure = logLines([group.process.stdout], log, redact, (line) => {
    lastWords = line.trim() || lastWords;
  });
  const stopped = AbortSignal.any([signal, logFailure]);
  const end = () => group.end(stopped.aborted ? 5000 : 0);
  stopped.addEventListener("abort", end);
  // A server that the script left behind would hold its output open.
  group.process.once("exit", () => end().then(() => setTimeout(() => group.process.stdout.destroy(), 1000).unref()));
  const { exitCode, signal: killedBy } = await group.process;
  stopped.removeEventListener("abort", end);
  await end();
  stopped.throwIfAborted();
  if (exitCode !== 0)
    throw new GoldensError([killedBy ?? `exit code ${exitCode}`, lastWords.slice(0, 300)].filter(Boolean).join(": "));
}
