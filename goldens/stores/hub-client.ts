import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { GoldensError, messageOf } from "../../harness/errors.ts";
import { problemOf, StoreError } from "./store.ts";

/** Reads the form that `huggingface_hub` uses. */
export function parseHubLocation(location: string) {
  const [, kind, name, revision = "main", folder = ""] =
    /^hf:\/\/(?:(datasets|models)\/|(?!(?:datasets|models|spaces|buckets)\/))([\w.-]+\/[\w.-]+)(?:@([^/]+))?(?:\/(.*))?$/i.exec(
      location,
    ) ?? [];
  if (!name || folder.split("/").includes(".."))
    throw new GoldensError(`${location} is not of the form hf://[datasets/]OWNER/NAME[@REVISION][/PATH]`);
  const isDataset = kind === "datasets";
  return {
    repo: { type: isDataset ? "dataset" : "model", name } as const,
    /** The repository's path on the Hub. */
    repoPath: isDataset ? `datasets/${name}` : name,
    revision: revision.replace(/%2f/gi, "/"),
    folder,
  };
}

/** What @huggingface/hub does not look up by itself, from the places where the `hf` command keeps it. */
export function hubSettings(): { hubUrl: string; accessToken: string | undefined } {
  const { env } = process;
  const home = env.HF_HOME || join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "huggingface");
  const tokenFile = env.HF_TOKEN_PATH || join(home, "token");
  const accessToken = (env.HF_TOKEN || (existsSync(tokenFile) ? readFileSync(tokenFile, "utf8") : "")).trim();
  if (accessToken && !/^hf_[!-~]+$/.test(accessToken))
    throw new GoldensError(`${env.HF_TOKEN ? "HF_TOKEN" : tokenFile} is not a Hub token, which starts with hf_`);
  return {
    hubUrl: (env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, ""),
    accessToken: accessToken || undefined,
  };
}

/** A `fetch` that turns every failure into a `StoreError`. The library's own errors lose the Hub's error code. */
export function hubFetch(location: string, signal: AbortSignal | undefined): typeof fetch {
  return async (url, init) => {
    const signals = [signal, init?.signal].filter((one) => one != null);
    const response = await fetch(url, { ...init, signal: AbortSignal.any(signals) }).catch(lostHub(location, signal));
    // The Xet uploader asks for chunks that may not exist, and reads such answers itself.
    if (response.ok || /\/v\d\/chunks\//.test(String(url))) return response;
    await response.body?.cancel();
    const { status, statusText, headers } = response;
    const code = headers.get("X-Error-Code");
    const detail = `${status} ${headers.get("X-Error-Message") ?? statusText}`;
    if (status === 404 && code === "EntryNotFound") throw new StoreError("not found", location, "no such file");
    if (status === 404 && code === "RepoNotFound")
      throw new StoreError("not found", location, "no such repository, among those that this token can see");
    const problem = problemOf(status);
    const advice = "; set HF_TOKEN to a token with access. Without one, a missing repository gets this answer too";
    throw new StoreError(problem, location, problem === "forbidden" ? detail + advice : detail);
  };
}

export function lostHub(location: string, signal: AbortSignal | undefined): (error: unknown) => never {
  return (error) => {
    signal?.throwIfAborted();
    throw new StoreError("unreachable", location, messageOf((error as Error).cause ?? error));
  };
}
