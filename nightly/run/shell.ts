import { createWriteStream } from "node:fs";
import { createInterface } from "node:readline";
import { finished } from "node:stream/promises";
import { GoldensError } from "../../harness/errors.ts";
import { startGroup } from "../../harness/process.ts";
import { redactor } from "../../harness/secrets.ts";
import { withoutGitPaths } from "../source/checkout.ts";

export interface ShellStep {
  cwd: string;
  env: Record<string, string>;
  /** The file that gets all output, less secrets. */
  log: string;
  signal: AbortSignal;
}

// Our end of stdin closes even when we are killed. A build that lived on would write into the next runner's checkout.
const prelude = "exec 3<&0 </dev/null 2>&1; ( (read -r _ <&3 || kill -KILL 0) >/dev/null 2>&1 & ); exec 3<&-";

/** Runs a script until its first failing command, and then ends whatever it left running. */
export async function runShell(script: string, { cwd, env, log, signal }: ShellStep): Promise<void> {
  signal.throwIfAborted();
  const group = startGroup(["sh", "-ec", `${prelude}; ${script}`], {
    cwd,
    env: { ...withoutGitPaths, ...env },
    stderr: "ignore",
    buffer: false,
  });
  const end = () => group.end(signal.aborted ? 5000 : 0);
  signal.addEventListener("abort", end);
  // A server that the script left behind would hold its output open.
  group.process.once("exit", () => end().then(() => setTimeout(() => group.process.stdout.destroy(), 1000).unref()));
  const [file, redact] = [createWriteStream(log), redactor(env)];
  let lastWords = "";
  createInterface({ input: group.process.stdout, crlfDelay: Infinity }).on("line", (line) => {
    const text = redact(line);
    file.write(`${text}\n`);
    lastWords = text.trim() || lastWords;
  });
  const [{ exitCode, signal: killedBy }] = await Promise.all([group.process.finally(() => file.end()), finished(file)]);
  signal.removeEventListener("abort", end);
  await end();
  signal.throwIfAborted();
  if (exitCode !== 0)
    throw new GoldensError([killedBy ?? `exit code ${exitCode}`, lastWords.slice(0, 300)].filter(Boolean).join(": "));
}
