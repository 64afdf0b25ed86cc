import { execa } from "execa";
import { packageFile } from "../../harness/package.ts";

/** Runs the built command line, and resolves whatever its exit code. */
export const goldens = (args: string[], options = {}) =>
  execa("node", [packageFile("dist/cli.js"), ...args], { reject: false, ...options });
