import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import * as z from "zod";
import { GoldensError } from "../../harness/errors.ts";
import { parseWith } from "../../harness/parse.ts";
import { hubFetch, hubSettings, lostHub, parseHubLocation } from "./hub-client.ts";
import { joinKey } from "./location.ts";
import { ifAbsent, type Store, StoreError, type StoreOptions } from "./store.ts";

const headSchema = z.object({ sha: z.string(), private: z.boolean().optional() });

export function hubStore(location: string, options: StoreOptions): Store {
  const { repo, repoPath, revision, folder } = parseHubLocation(location);
  const { signal } = options;
  const settings = hubSettings();
  const client = { ...settings, repo, fetch: hubFetch(location, signal) };
  const authorization: Record<string, string> = settings.accessToken
    ? { Authorization: `Bearer ${settings.accessToken}` }
    : {};
  const at = (commit: string) => joinKey(`hf://${repoPath}@${commit}`, folder);

  async function head(): Promise<z.output<typeof headSchema>> {
    const url = `${settings.hubUrl}/api/${repo.type}s/${repo.name}/revision/${encodeURIComponent(revision)}`;
    const response = await client.fetch(`${url}?expand=sha&expand=private`, { headers: authorization });
    return parseWith(headSchema, await response.json().catch(lostHub(location, signal)), `The answer of ${url}`);
  }

  return {
    // The library's downloads take a second request for each file, and do not tell why a stream failed.
    async read(key, start = 0) {
      const path = joinKey(folder, key).split("/").map(encodeURIComponent).join("/");
      const place = joinKey(location, key);
      const response = await hubFetch(place, signal)(
        `${settings.hubUrl}/${repoPath}/resolve/${encodeURIComponent(revision)}/${path}`,
        { headers: { ...authorization, ...(start > 0 && { Range: `bytes=${start}-` }) } },
      );
      // A server may ignore a range, and send the whole file.
      let unwanted = response.status === 206 ? 0 : start;
      return (async function* () {
        try {
          for await (const chunk of response.body ?? []) {
            if (unwanted < chunk.length) yield chunk.subarray(unwanted);
            unwanted = Math.max(0, unwanted - chunk.length);
          }
        } catch (error) {
          lostHub(place, signal)(error);
        }
      })();
    },
    async list(below) {
      const { listFiles } = await import("@huggingface/hub");
      const listing = Readable.from(listFiles({ ...client, revision, path: joinKey(folder, below) }));
      const entries: { type: string; path: string }[] = (await listing.toArray().catch(ifAbsent)) ?? [];
      return entries.filter(({ type }) => type === "file").map(({ path }) => path.slice(path.lastIndexOf("/") + 1));
    },
    async write({ files, marker, exclusive, replaces }) {
      const { accessToken } = settings;
      if (!accessToken) throw new StoreError("forbidden", location, "writing needs a token: set HF_TOKEN");
      const { commit, createRepo, fileDownloadInfo } = await import("@huggingface/hub");
      const visibility = options.public ? "public" : "private";
      const create = async () => {
        await createRepo({ ...client, accessToken, visibility });
        return head();
      };
      const parent = (await head().catch(ifAbsent)) ?? (await create());
      if (!parent.private && !options.public)
        throw new GoldensError(`${repoPath} is a public repository. Use a private one, or allow it with --public.`);
      const path = joinKey(folder, marker.key);
      if (exclusive && (await fileDownloadInfo({ ...client, revision: parent.sha, path }).catch(ifAbsent)))
        return false;
      if (replaces) {
        const present = await hubStore(at(parent.sha), options).read(marker.key).catch(ifAbsent);
        if (!present || !replaces.equals(await buffer(present))) return false;
      }
      await commit({
        ...client,
        branch: revision,
        // Any commit in between makes this one fail, and the next try looks for the marker again.
        parentCommit: exclusive || replaces ? parent.sha : undefined,
        title: `Write ${path}`,
        operations: [...files, marker].map(({ key, content }) => ({
          operation: "addOrUpdate",
          path: joinKey(folder, key),
          content: "path" in content ? pathToFileURL(content.path) : new Blob([content]),
        })),
      });
      return true;
    },
    snapshot: async () => at((await head()).sha),
  };
}
