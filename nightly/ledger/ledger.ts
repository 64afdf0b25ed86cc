import type * as z from "zod";
import { joinKey } from "../../goldens/stores/location.ts";
import type { OpenStore } from "../../goldens/stores/open.ts";
import { GoldensError, messageOf } from "../../harness/errors.ts";
import { parseWith } from "../../harness/parse.ts";
import { type NightlyResult, resultSchema } from "./result.ts";

/** The part of a store that one branch's results on one device take. */
export interface Ledger {
  store: OpenStore;
  repository: string;
  branch: string;
  device: string;
}

type Branch = Omit<Ledger, "device">;

/** A name as one part of a key. */
export function keyPart(name: string): string {
  return name.replace(/[^A-Za-z0-9.-]|^\.+/gu, "_");
}

export function branchKey({ repository, branch }: Pick<Ledger, "repository" | "branch">): string {
  return joinKey(...`${repository}/${branch}`.split("/").map(keyPart));
}

export function filesKey(ledger: Omit<Ledger, "store">, sha: string): string {
  return joinKey(branchKey(ledger), sha, keyPart(ledger.device));
}

/** Results and claims each lie in one flat folder, so that a history takes one listing. */
export function entryKey(ledger: Ledger, folder: "results" | "claims", sha: string, suffix = ".json"): string {
  return joinKey(branchKey(ledger), folder, `${sha}.${keyPart(ledger.device)}${suffix}`);
}

export async function listEntries(
  at: Branch,
  folder: "results" | "claims",
): Promise<{ sha: string; device: string }[]> {
  return (await at.store.list(joinKey(branchKey(at), folder))).flatMap((name) => {
    const [, sha, device] = /^([0-9a-f]{40,64})\.(.+)\.(?:json|\d+)$/.exec(name) ?? [];
    return sha && device ? [{ sha, device }] : [];
  });
}

export async function listCommits(ledger: Ledger, folder: "results" | "claims"): Promise<Set<string>> {
  const entries = await listEntries(ledger, folder);
  return new Set(entries.filter(({ device }) => device === keyPart(ledger.device)).map(({ sha }) => sha));
}

export function readResult(ledger: Ledger, sha: string): Promise<NightlyResult | undefined> {
  return readEntry(ledger.store, entryKey(ledger, "results", sha), resultSchema);
}

export async function readEntry<Schema extends z.ZodType>(
  store: OpenStore,
  key: string,
  schema: Schema,
): Promise<z.output<Schema> | undefined> {
  const bytes = await store.readWhole(key);
  if (!bytes) return undefined;
  try {
    return parseWith(schema, JSON.parse(new TextDecoder().decode(bytes)), "it");
  } catch (error) {
    throw new GoldensError(
      `cannot read ${joinKey(store.location, key)}. Delete it, or upgrade goldens: ${messageOf(error)}`,
    );
  }
}
