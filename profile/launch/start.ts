import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { GoldensError, messageOf } from "../../harness/errors.ts";
import { logLines } from "../../harness/log.ts";
import { startGroup } from "../../harness/process.ts";
import { redactor } from "../../harness/secrets.ts";
import { shellLine } from "../../harness/shell.ts";
import { within } from "../../harness/time-limit.ts";
import { assignments, type Command, sourceVariable } from "./command.ts";

export interface StartOptions {
  /** The target's launch prefix. */
  launch: string[];
  /** The file that both output streams are appended to. */
  log: string;
  /** By default it knows only the inherited variables. */
  redact?: (text: string) => string;
  /** How long the process has between TERM and KILL. */
  graceSeconds: number;
  onLine?: (line: string, raw: string) => void;
}

export type Started = ReturnType<typeof start>;

const tailLines = 25;

export function start(command: Command, { launch, log, redact = redactor(), graceSeconds, onLine }: StartOptions) {
  const env = { ...command.env, ...(command.source && { [sourceVariable]: command.source }) };
  const remote = launch.length > 0;
  const group = startGroup(remote ? [...launch, "sh", "-s"] : command.argv, {
    env: remote ? {} : env,
    stdin: "pipe",
    buffer: false,
  });
  const child = group.process;
  if (remote) child.stdin.write(tethered(command.argv, env, graceSeconds));
  else child.stdin.end();
  const logFailure = logLines([child.stdout, child.stderr], log, redact, onLine);
  // A dead server's children keep its pipes open, so the wait for the rest of its output is short.
  const gone = new Promise((resolve) => child.once("exit", resolve)).then(() => within(1, child));
  const exited = Promise.race([child, gone]).then((result) => {
    if (child.pid === undefined) return `could not start (${redact(result?.originalMessage ?? "")})`;
    if (child.signalCode) return `was ended by ${child.signalCode}`;
    return child.exitCode === 0 ? undefined : `exited with code ${child.exitCode}`;
  });
  const unlogged = once(logFailure, "abort").then(() => `could not be logged (${messageOf(logFailure.reason)})`);
  return {
    /** Resolves when the process ends or its log fails: with nothing if its exit code was 0, else with what happened. */
    exited: Promise.race([exited, unlogged]),
    /** An error that says what happened, and quotes the end of the log. */
    failure: (what: string) => loggedFailure(`${command.name} ${what}`, log),
    /** With `asked`, something else has already sent TERM. */
    async end(asked = false) {
      child.stdin.end();
      const waits = asked || remote;
      if (waits) await within(graceSeconds + 2, exited);
      await group.end(waits ? undefined : graceSeconds * 1000);
    },
  };
}

export async function linesOf(log: string): Promise<string[]> {
  return (await readFile(log, "utf8").catch(() => "")).split("\n").filter(Boolean);
}

export async function loggedFailure(what: string, log: string): Promise<GoldensError> {
  const tail = (await linesOf(log)).slice(-tailLines).map((line) => `  ${line.slice(0, 400)}`);
  return new GoldensError([`${what}.${tail.length > 0 ? ` The end of ${log}:` : ""}`, ...tail]);
}

/**
 * A script for the far side of `ssh` or `docker exec`, which pass on neither variables nor signals, and of which `ssh`
 * splits arguments again. The command's process group ends when it does, or when the script's stdin closes.
 */
function tethered(argv: string[], env: Record<string, string>, graceSeconds: number): string {
  return `{
${assignments(env)
  .map((setting) => `export ${shellLine([setting])}`)
  .join("\n")}
exec 3<&0
setsid ${shellLine(argv)} </dev/null 3<&- &
leader=$!
{ cat <&3; kill -s TERM -- -$leader; sleep ${graceSeconds}; kill -s KILL -- -$leader; } >/dev/null 2>&1 &
watcher=$!
wait $leader
code=$?
kill -s KILL -- -$leader $watcher 2>/dev/null
exit $code
}
`;
}
