/** A failure that the user can act on: its message names the cause and, where there is one, the fix. */
export class GoldensError extends Error {
  override name = "GoldensError";

  /** A message of several lines is given as a list. Any other line break came with a quoted name, and starts no line. */
  constructor(message: string | string[] = "", options?: ErrorOptions) {
    // After a spelled-out `\n`, a credential would no longer start a word, and so would not be hidden.
    super(
      [message]
        .flat()
        .map((line) => line.replace(/\r\n?|\n/g, "↵"))
        .join("\n"),
      options,
    );
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function cannotRead(path: string, error: unknown): GoldensError {
  return error instanceof GoldensError ? error : new GoldensError(`cannot read ${path}: ${messageOf(error)}`);
}

/** Whether a system call failed with one of these codes, such as `ENOENT`. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

export const diskFull = ["ENOSPC", "EDQUOT"];
const remedies: [codes: string[], remedy: string][] = [
  [diskFull, "Free some space for the output, TMPDIR and GOLDENS_CACHE, or move them to another disk."],
  [["EACCES"], "This user lacks the permission: change the owner or the mode there, or give another path."],
  [["ENOTDIR"], "A file stands where a folder is needed: give another path."],
  [["EISDIR"], "That names a folder, where a file is needed: give another path."],
];

/**
 * A failed system call as an error for the user, with its `code` and any remedy. Given `what` failed, any other error
 * becomes one too.
 */
export function explained(error: unknown, what?: string): unknown {
  const isSystem = error instanceof Error && "syscall" in error && "code" in error;
  if (error instanceof GoldensError || !(isSystem || what)) return error;
  const remedy = remedies.find(([codes]) => hasCode(error, ...codes))?.[1];
  const message = `${what ? `${what}: ` : ""}${messageOf(error)}${remedy ? `. ${remedy}` : ""}`;
  return Object.assign(new GoldensError(message, { cause: error }), isSystem && { code: error.code });
}
