import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { GoldensError } from "../../harness/errors.ts";
import { hideCredentials } from "../../harness/secrets.ts";
import type { Commit } from "../ledger/result.ts";

/** A clone of our own. The user's repository is only ever fetched from. */
export interface Checkout {
  folder: string;
  git(...args: string[]): Promise<string>;
  /** For commands whose failure is an answer. */
  ask(...args: string[]): Promise<string | undefined>;
}

/** Inside a git hook these point at the user's repository. */
export const withoutGitPaths = {
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_COMMON_DIR: undefined,
  GIT_OBJECT_DIRECTORY: undefined,
};

/** Makes or updates the clone. The caller must be the only one to use `folder`. */
export async function openCheckout(folder: string, repository: string, signal?: AbortSignal): Promise<Checkout> {
  const { url, env } = remoteOf(repository);
  const run = async (args: string[]) => {
    const result = await execa("git", args, {
      cwd: folder,
      env: { ...withoutGitPaths, ...env, GIT_TERMINAL_PROMPT: "0" },
      stdin: "ignore",
      cancelSignal: signal,
      reject: false,
    });
    signal?.throwIfAborted();
    return result;
  };
  const git = async (...args: string[]) => {
    const { failed, stdout, stderr, shortMessage } = await run(args);
    if (failed)
      throw new GoldensError(hideCredentials(`git ${args[0]} failed in ${folder}: ${stderr || shortMessage}`));
    return stdout;
  };
  await mkdir(folder, { recursive: true });
  // What a killed runner may leave.
  for (const file of ["index", "config", "HEAD"]) await rm(join(folder, ".git", `${file}.lock`), { force: true });
  await git("init", "--quiet");
  await git("config", "--", "remote.origin.url", url);
  await git("fetch", "--quiet", "--prune", "--force", "--tags", "origin", "refs/heads/*:refs/remotes/origin/*");
  return { folder, git, ask: (...args) => run(args).then(({ failed, stdout }) => (failed ? undefined : stdout)) };
}

/** The address for the clone's config file, and the variables by which git puts its credentials back. */
function remoteOf(repository: string): { url: string; env: Record<string, string> } {
  const [, scheme, user = "", host, path] = /^(https?:\/\/)([^/]*@)?([^/]*\/)([^?]*)/.exec(repository) ?? [];
  const url = scheme ? scheme + host + path : repository;
  if (url === repository) return { url, env: {} };
  // Submodules on the same host may need the same user.
  const [from, to] = repository.includes("?") ? [url, repository] : [`${scheme}${host}`, scheme + user + host];
  const at = Number(process.env.GIT_CONFIG_COUNT ?? 0);
  const env = {
    GIT_CONFIG_COUNT: String(at + 1),
    [`GIT_CONFIG_KEY_${at}`]: `url.${to}.insteadOf`,
    [`GIT_CONFIG_VALUE_${at}`]: from,
  };
  return { url, env };
}

/** A branch, tag or hash, with `~` or `^` if need be. `HEAD` stands for the tip of `branch`. */
export async function resolveCommit({ ask }: Checkout, revision: string, branch: string): Promise<string> {
  const name = revision.replace(/^HEAD(?![\w-])/, () => branch);
  const find = (ref: string) => ask("rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`);
  const sha =
    (await find(`refs/remotes/origin/${name}`)) ??
    (await find(name)) ??
    // A pull request's commits are on no branch.
    ((await ask("fetch", "--quiet", "--", "origin", name)) === undefined ? undefined : await find("FETCH_HEAD"));
  if (!sha) throw new GoldensError(`the repository has no branch, tag or commit "${name}"`);
  return sha;
}

/** The commits that `tip` has on its line of first parents and `since` lacks, oldest first. */
export async function firstParents({ git }: Checkout, tip: string, since?: string): Promise<string[]> {
  const lines = await git("rev-list", "--first-parent", "--reverse", tip, ...(since ? [`^${since}`] : []), "--");
  return lines.split("\n").filter(Boolean);
}

export async function describeCommit({ git }: Checkout, sha: string): Promise<Commit> {
  const [date = "", subject = ""] = (
    await git("log", "-1", "--no-show-signature", "--format=%cI%n%s", sha, "--")
  ).split("\n");
  const depth = Number(await git("rev-list", "--first-parent", "--count", sha, "--"));
  return { sha, subject: subject.slice(0, 200), date, depth };
}

/** Leaves nothing of an earlier build, which could otherwise stand in for this one. */
export async function switchTo({ git }: Checkout, sha: string): Promise<void> {
  await git("checkout", "--quiet", "--force", "--detach", sha);
  await git("clean", "--quiet", "-ffdx");
  await git("submodule", "--quiet", "update", "--init", "--recursive", "--force");
}
