import { execa } from "execa";
import { packageFile } from "../../harness/package.ts";
import { scratch } from "./folders.ts";

export const canMount = process.getuid() === 0;

/** Runs a script beside `disk`, a mount of this size that only it sees. `goldens` is the command line, and `$@` the words. */
export function besideDisk(size: string, script: string, ...words: string[]) {
  const prelude = `goldens() { node "$0" "$@"; }; mkdir disk && mount -t tmpfs -o size=${size} none disk || exit`;
  const command = ["--mount", "sh", "-c", `${prelude}; ${script}`, packageFile("dist/cli.js"), ...words];
  return execa("unshare", command, { cwd: scratch(), reject: false });
}
