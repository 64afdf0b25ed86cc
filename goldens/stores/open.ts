import { Readable } from "node:stream";
import pRetry from "p-retry";
import { GoldensError } from "../../harness/errors.ts";
import { folderStore } from "./folder.ts";
import { schemeOf } from "./location.ts";
import { hasProblem, ifAbsent, type Store, type StoreOptions } from "./store.ts";

const remoteStores = new Map<string, (location: string, options: StoreOptions) => Promise<Store>>([
  ["s3", async (location, options) => (await import("./s3.ts")).s3Store(location, options)],
  ["hf", async (location, options) => (await import("./hub.ts")).hubStore(location, options)],
]);

/** A store whose calls are tried again while it is unreachable. */
export interface OpenStore extends Pick<Store, "list" | "write"> {
  location: string;
  /** A small file's content, or undefined if the store says that it is absent. */
  readWhole(key: string): Promise<Buffer | undefined>;
  /** The bytes from `start` on. A broken connection is taken up where it ended. */
  read(key: string, start: number, size: number): AsyncIterable<Uint8Array>;
  snapshot?(): Promise<OpenStore>;
}

export async function openStore(location: string, options: StoreOptions = {}): Promise<OpenStore> {
  const scheme = schemeOf(location);
  if (scheme === undefined) return withRetries(folderStore(location), location, options);
  const open = remoteStores.get(scheme);
  if (!open) throw new GoldensError(`${location}: a store is a folder, ${[...remoteStores.keys()].join(":// or ")}://`);
  return withRetries(await open(location, options), location, options);
}

function withRetries(store: Store, location: string, options: StoreOptions): OpenStore {
  const retry = <Result>(attempt: () => Promise<Result>) =>
    pRetry(attempt, {
      retries: 5,
      minTimeout: 200,
      randomize: true,
      signal: options.signal,
      shouldRetry: ({ error }) => hasProblem(error, "unreachable"),
    });
  const readStream = async (key: string) => Buffer.concat(await Readable.from(await store.read(key)).toArray());
  const readWhole = (key: string) => (store.readWhole?.(key) ?? retry(() => readStream(key))).catch(ifAbsent);
  const { snapshot } = store;
  return {
    location,
    readWhole,
    list: (folder) => retry(() => store.list(folder)),
    // Where the answer to a write was lost, the next try finds the marker that this very call wrote.
    write: async (change) =>
      (await retry(() => store.write(change))) ||
      ((await readWhole(change.marker.key))?.equals(change.marker.content) ?? false),
    async *read(key, start, size) {
      for (let position = start; position < size; ) {
        // Only tries that bring no byte count against the limit.
        const { chunks, first } = await retry(async () => {
          const chunks = (await store.read(key, position))[Symbol.asyncIterator]();
          return { chunks, first: await chunks.next() };
        });
        try {
          for (let next = first; !next.done; next = await chunks.next()) {
            position += next.value.length;
            yield next.value;
          }
          return;
        } catch (error) {
          if (!hasProblem(error, "unreachable")) throw error;
        } finally {
          await chunks.return?.();
        }
      }
    },
    snapshot: snapshot && (async () => openStore(await retry(snapshot), options)),
  };
}
