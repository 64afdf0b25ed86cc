import type { Progress } from "../harness/job.ts";
import { safeLine, terminalText } from "../harness/terminal.ts";

type Output = Pick<NodeJS.WriteStream, "isTTY" | "columns"> & { write(text: string): unknown };

/** A quicker job shows no times. */
const shortestSeconds = 2;
/** A log gets a line this often while the status stays. */
const repeatSeconds = 15;

/** Shows what a job does, how long it has run and how long is left: in place on a terminal, and line by line in a log. */
export function statusLine(output: Output) {
  const seconds = () => Date.now() / 1000;
  const [start, clear] = [seconds(), output.isTTY ? "\r\x1b[K" : ""];
  let now: { status: string; detail?: string; end?: number } | undefined;
  let shownAt = start;

  function show(): void {
    if (!now) return;
    shownAt = seconds();
    const [elapsed, left] = [shownAt - start, (now.end ?? 0) - shownAt];
    const facts = [
      now.detail,
      elapsed >= shortestSeconds && `${clock(elapsed)} so far`,
      left >= 1 && `about ${clock(left)} left`,
    ].filter(Boolean);
    const suffix = facts.length > 0 ? ` (${facts.join(", ")})` : "";
    // A long status gives way to the figures.
    const room = (output.columns || 80) - 1;
    const line = safeLine(now.status).slice(0, Math.max(room / 4, room - suffix.length)) + safeLine(suffix);
    output.write(output.isTTY ? clear + line.slice(0, room) : terminalText([now.status + suffix]));
  }

  const timer = setInterval(() => (output.isTTY || seconds() - shownAt >= repeatSeconds) && show(), 1000).unref();
  return {
    onProgress(status: string, { detail, secondsLeft }: Progress = {}): void {
      const isNew = status !== now?.status;
      now = { status, detail, end: secondsLeft === undefined ? undefined : seconds() + secondsLeft };
      if (isNew) show();
    },
    onNotice(notice: string): void {
      output.write(clear + terminalText([notice]));
    },
    end(): void {
      clearInterval(timer);
      output.write(clear);
    },
  };
}

/** Such as 0:07 or 1:02:03. */
function clock(seconds: number): string {
  const [minutes, rest] = [Math.floor(seconds / 60), Math.floor(seconds % 60)];
  const parts = minutes < 60 ? [minutes, rest] : [Math.floor(minutes / 60), minutes % 60, rest];
  return parts.map((part, at) => String(part).padStart(at > 0 ? 2 : 1, "0")).join(":");
}
