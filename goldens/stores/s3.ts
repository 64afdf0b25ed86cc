import { setMaxListeners } from "node:events";
import { createReadStream } from "node:fs";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { GetObjectCommand, paginateListObjectsV2, S3Client, S3ServiceException } from "@aws-sdk/client-s3";
import { Upload as MultipartUpload } from "@aws-sdk/lib-storage";
import pMap from "p-map";
import { GoldensError, messageOf } from "../../harness/errors.ts";
import { joinKey } from "./location.ts";
import { problemOf, type Store, StoreError, type StoreOptions, transfers, type Upload } from "./store.ts";

export function s3Store(location: string, options: StoreOptions): Store {
  const [, Bucket, prefix = ""] = /^s3:\/\/([\w.-]+)(?:\/(.*))?$/i.exec(location) ?? [];
  if (!Bucket) throw new GoldensError(`${location} is not of the form s3://BUCKET/PATH`);
  // Each request in flight listens to the signal, and Node warns of more than ten listeners.
  const signal = AbortSignal.any(options.signal ? [options.signal] : []);
  setMaxListeners(0, signal);
  const client = makeClient();
  const failing = (key: string) => (error: unknown) => {
    signal.throwIfAborted();
    throw storeError(error, joinKey(location, key));
  };
  const get = (key: string, Range?: string) =>
    client.send(new GetObjectCommand({ Bucket, Key: joinKey(prefix, key), Range }), { abortSignal: signal });
  // A file that is already up is not sent again when a later one fails and the write is repeated.
  const sent = new WeakSet<Upload>();

  async function put(upload: Upload, condition?: { IfNoneMatch: "*" } | { IfMatch?: string }): Promise<void> {
    const { key, content, type, encoding } = upload;
    signal.throwIfAborted();
    const transfer = new MultipartUpload({
      client,
      partSize: 16 << 20,
      queueSize: 2,
      params: {
        Bucket,
        Key: joinKey(prefix, key),
        Body: "path" in content ? createReadStream(content.path, { highWaterMark: 1 << 20 }) : content,
        ContentType: type,
        ContentEncoding: encoding,
        ACL: options.public ? "public-read" : undefined,
        ...condition,
      },
    });
    const abort = () => transfer.abort();
    signal.addEventListener("abort", abort);
    await transfer.done().finally(() => signal.removeEventListener("abort", abort));
    sent.add(upload);
    upload.onDone?.();
  }

  async function replace(marker: Upload, old: Buffer): Promise<boolean> {
    const look = async () => {
      const { Body, ETag } = await get(marker.key);
      return old.equals(await buffer(Body as Readable)) && { IfMatch: ETag };
    };
    const condition = await look();
    if (!condition) return false;
    try {
      await put(marker, condition);
    } catch (error) {
      if (statusOf(error) !== 412 && statusOf(error) !== 501) throw error;
      if (!(await look())) return false;
      // Nobody came between, so this server cannot check If-Match.
      await put(marker);
    }
    return true;
  }

  return {
    async read(key, start = 0) {
      const { Body } = await get(key, start ? `bytes=${start}-` : undefined).catch(failing(key));
      return (async function* () {
        try {
          yield* Body as Readable;
        } catch (error) {
          failing(key)(error);
        }
      })();
    },
    async list(folder) {
      const Prefix = `${joinKey(prefix, folder)}/`;
      const pages = paginateListObjectsV2({ client }, { Bucket, Prefix, Delimiter: "/" }, { abortSignal: signal });
      const objects: { Key: string }[] = await Readable.from(pages)
        .flatMap(({ Contents = [] }) => Contents)
        .toArray()
        .catch(failing(folder));
      return objects.map(({ Key }) => Key.slice(Prefix.length)).filter(Boolean);
    },
    async write({ files, marker, exclusive, replaces }) {
      const unsent = files.filter((file) => !sent.has(file));
      await pMap(unsent, (file) => put(file).catch(failing(file.key)), { concurrency: transfers });
      if (replaces) return replace(marker, replaces).catch(failing(marker.key));
      return put(marker, exclusive ? { IfNoneMatch: "*" } : undefined).then(
        () => true,
        (error: unknown) => (statusOf(error) === 412 ? false : failing(marker.key)(error)),
      );
    },
  };
}

function makeClient(): S3Client {
  const { env } = process;
  for (const name of ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"])
    if (env[name] && !/^https?:\/\//i.test(env[name]))
      throw new GoldensError(`${name} must start with http:// or https://`);
  env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  return new S3Client({
    region: env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1",
    followRegionRedirects: true,
    // Servers other than Amazon's seldom have a host name for each bucket.
    forcePathStyle: Boolean(env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL),
    requestHandler: { connectionTimeout: 10_000, socketTimeout: 60_000 },
  });
}

function statusOf(error: unknown): number | undefined {
  return (error as Partial<S3ServiceException>).$metadata?.httpStatusCode;
}

function storeError(error: unknown, location: string): unknown {
  if (!(error instanceof Error) || ("path" in error && "syscall" in error)) return error;
  if (error.name === "NoSuchKey") return new StoreError("not found", location, "there is no such key");
  const credentials = "check AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
  if (error.name === "CredentialsProviderError")
    return new StoreError("forbidden", location, `${error.message}; ${credentials}`);
  const problem = error.name === "RequestTimeout" ? "unreachable" : problemOf(statusOf(error));
  const detail = error instanceof S3ServiceException ? `${error.name}: ${error.message}` : messageOf(error);
  const advice = `; ${credentials}. Without the right to list a bucket, a missing key gets this answer too`;
  return new StoreError(problem, location, problem === "forbidden" ? detail + advice : detail);
}
