import { accessSync, chmodSync, constants, existsSync, mkdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { GoldensError, hasCode } from "../../harness/errors.ts";

const othersMayWrite = 0o022;

/**
 * Where this user keeps an entry of the cache. Users who share a cache get a folder each. Common entries would show a
 * private run to those without its credentials, and let one user change another's golden.
 */
export function cacheEntry(name: string): string {
  const { GOLDENS_CACHE, XDG_CACHE_HOME } = process.env;
  const root = GOLDENS_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "goldens", "runs");
  const [user, direct] = [process.geteuid?.() ?? 0, join(root, name)];
  if (existsSync(direct) && statSync(direct).uid === user) return direct;
  try {
    if (GOLDENS_CACHE) makeAsOpenAsParent(resolve(root));
    mkdirSync(root, { recursive: true, mode: 0o700 });
    const { uid, mode } = statSync(root);
    const folder = uid === user && !(mode & othersMayWrite) && !existsSync(direct) ? root : join(root, `user-${user}`);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    accessSync(folder, constants.W_OK | constants.X_OK);
    return join(folder, name);
  } catch (error) {
    if (!hasCode(error, "EACCES", "EPERM", "EROFS")) throw error;
    // Somebody may have filled a cache for others to read.
    if (existsSync(`${direct}/.`)) return direct;
    throw closed(root, user, error as NodeJS.ErrnoException);
  }
}

/** Otherwise the first user of a new cache in a team's folder would shut the others out. */
function makeAsOpenAsParent(folder: string): void {
  if (existsSync(folder)) return;
  makeAsOpenAsParent(dirname(folder));
  const { mode } = statSync(dirname(folder));
  if (mkdirSync(folder, { recursive: true, mode: 0o700 }) && mode & othersMayWrite) chmodSync(folder, mode);
}

function closed(root: string, user: number, { code, path = root }: NodeJS.ErrnoException): GoldensError {
  const fix = "Set GOLDENS_CACHE to a folder of your own";
  if (code === "EROFS") return new GoldensError(`the cache ${root} is on a read-only file system. ${fix}.`);
  let blocker = resolve(path);
  while (!existsSync(blocker)) blocker = dirname(blocker);
  const { uid, mode } = statSync(blocker);
  // Opening this one would also open whatever its owner keeps in it.
  const share = blocker === resolve(root) ? ", or share a new one, made with `mkdir -m 1777 FOLDER`" : "";
  return new GoldensError(
    `user ${user} has no permission to write to the cache ${root}: ${blocker} belongs to user ${uid}, with mode ${(mode & 0o7777).toString(8)}. ${fix}${share}.`,
  );
}
