import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execaSync } from "execa";
import { scratch } from "../support/folders.ts";

/** A git repository named `plugin`, on the branch `main`. */
export function makeRepository() {
  const folder = join(scratch(), "plugin");
  mkdirSync(folder);
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"];
  const git = (...args: string[]) => execaSync("git", [...identity, ...args], { cwd: folder }).stdout;
  git("init", "--initial-branch=main");
  return {
    folder,
    git,
    commit(subject: string, files: Record<string, string> = {}) {
      for (const [name, content] of Object.entries(files)) {
        mkdirSync(dirname(join(folder, name)), { recursive: true });
        writeFileSync(join(folder, name), content);
      }
      git("add", "--all");
      git("commit", "--allow-empty", "--message", subject);
      return git("rev-parse", "HEAD");
    },
  };
}
