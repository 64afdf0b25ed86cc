import { shellLine } from "../../harness/shell.ts";

/** A process to start, as data: what `--dry-run` prints is what runs. */
export interface Command {
  name: string;
  argv: string[];
  env: Record<string, string>;
  /** Python source for `runSource`. It travels in the environment, and is not shown. */
  source?: string;
}

export const sourceVariable = "GOLDENS_SOURCE";
/** Arguments that make an interpreter run a command's source, so that its machine needs none of our files. */
export const runSource = ["-c", `import os; exec(os.environ.pop("${sourceVariable}"))`];

/** Splits a line of words into arguments. A value is one argument, or a list of them, whatever it holds. */
export function words(
  parts: TemplateStringsArray,
  ...values: (string | number | false | undefined | string[])[]
): string[] {
  return parts.flatMap((part, index) => {
    const value = values[index];
    const given = value === undefined || value === false ? [] : Array.isArray(value) ? value : [String(value)];
    return [...(part.match(/\S+/g) ?? []), ...given];
  });
}

export function assignments(env: Record<string, string>): string[] {
  return Object.entries(env).map(([name, value]) => `${name}=${value}`);
}

/** The command as a line of shell. */
export function describeCommand({ argv, env }: Command): string {
  const settings = assignments(env);
  return shellLine(settings.length > 0 ? ["env", ...settings, ...argv] : argv);
}
