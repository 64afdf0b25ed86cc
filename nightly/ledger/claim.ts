import { randomUUID } from "node:crypto";
import { existsSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import * as z from "zod";
import { hasCode, messageOf } from "../../harness/errors.ts";
import type { JobOptions } from "../../harness/job.ts";
import { entryKey, type Ledger, readEntry } from "./ledger.ts";

const leaseMs = 30 * 60_000;
const claimSchema = z.object({
  id: z.string(),
  host: z.string(),
  pids: z.string(),
  pid: z.int().positive(),
  until: z.number(),
});

type Claim = z.output<typeof claimSchema>;

/**
 * Reserves a commit for this runner, or names the runner that has it. Claims are numbered, and each number can be
 * written first only once, so of two runners that find a claim lapsed, only one takes over.
 */
export async function claimCommit(
  ledger: Ledger,
  sha: string,
  { onNotice }: JobOptions,
): Promise<{ release(): Promise<void> } | { heldBy: string }> {
  const mine = { id: randomUUID(), ...thisMachine(), pid: process.pid };
  for (let number = 0; ; ) {
    const key = entryKey(ledger, "claims", sha, `.${number}`);
    const write = (until: number, exclusive = false) =>
      ledger.store.write({
        files: [],
        marker: { key, content: Buffer.from(JSON.stringify({ ...mine, until })) },
        exclusive,
      });
    const claim = await readEntry(ledger.store, key, claimSchema);
    if (claim && isHeld(claim)) return { heldBy: `${claim.host}, process ${claim.pid}` };
    if (claim) number++;
    else if (await write(Date.now() + leaseMs, true)) {
      let updates: Promise<unknown> = Promise.resolve();
      const update = (until: number) => {
        updates = updates
          .then(() => write(until))
          .catch((error) => onNotice?.(`cannot update a claim: ${messageOf(error)}`));
        return updates;
      };
      const renewal = setInterval(() => update(Date.now() + leaseMs), leaseMs / 4);
      return {
        async release() {
          clearInterval(renewal);
          await update(0);
        },
      };
    }
  }
}

/** Containers can share a host name and still not see each other's processes. */
function thisMachine(): Pick<Claim, "host" | "pids"> {
  const namespace = "/proc/self/ns/pid";
  return { host: hostname(), pids: existsSync(namespace) ? readlinkSync(namespace) : "" };
}

function isHeld({ host, pids, pid, until }: Claim): boolean {
  if (until < Date.now()) return false;
  const here = thisMachine();
  try {
    return host !== here.host || pids !== here.pids || process.kill(pid, 0);
  } catch (error) {
    return !hasCode(error, "ESRCH");
  }
}
