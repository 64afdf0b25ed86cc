import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CreateBucketCommand, PutObjectCommand, paginateListObjectsV2, S3Client } from "@aws-sdk/client-s3";
import pRetry from "p-retry";
import { startGroup } from "../../harness/process.ts";
import { toolsFolder } from "../../scripts/environment.mjs";
import { freePorts } from "./ports.ts";

/** Starts SeaweedFS in an empty folder, on loopback, with one bucket. `env` points a client at it. */
export async function startS3(folder: string) {
  const credentials = { accessKeyId: "test", secretAccessKey: "dummy-secret" };
  const identity = {
    name: "test",
    credentials: [{ accessKey: "test", secretKey: "dummy-secret" }],
    actions: ["Admin"],
  };
  writeFileSync(join(folder, "s3.json"), JSON.stringify({ identities: [identity] }));
  const port = await freePorts(8);
  const flags = ["s3", "master", "volume", "filer"].flatMap((part, index) => [
    `-${part}.port=${port + index}`,
    `-${part}.port.grpc=${port + index + 4}`,
  ]);
  const server = startGroup(
    [
      join(toolsFolder, "seaweedfs", "bin", "weed"),
      `-logdir=${folder}`,
      "server",
      "-s3",
      "-dir=.",
      "-ip=127.0.0.1",
      "-ip.bind=127.0.0.1",
      "-master.telemetry=false",
      "-master.peers=none",
      "-master.volumeSizeLimitMB=1024",
      "-volume.max=32",
      "-s3.config=s3.json",
      "-s3.port.iceberg=0",
      "-s3.localSocket=s3.sock",
      "-filer.localSocket=filer.sock",
      ...flags,
    ],
    { cwd: folder, stdio: "ignore" },
  );
  const endpoint = `http://127.0.0.1:${port}`;
  const Bucket = "goldens";
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const client = new S3Client({ endpoint, credentials, region: "us-east-1", forcePathStyle: true });
  const put = (Key: string, Body: string | Buffer) => client.send(new PutObjectCommand({ Bucket, Key, Body }));
  const patiently = { retries: 240, factor: 1, minTimeout: 250 };
  await pRetry(() => client.send(new CreateBucketCommand({ Bucket })), patiently);
  await pRetry(() => put("ready", "yes"), patiently);
  return {
    bucket: `s3://${Bucket}`,
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_ENDPOINT_URL_S3: endpoint,
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      AWS_EC2_METADATA_DISABLED: "true",
    },
    client,
    put,
    async keys(Prefix: string) {
      const keys: string[] = [];
      for await (const page of paginateListObjectsV2({ client }, { Bucket, Prefix }))
        keys.push(...(page.Contents ?? []).map(({ Key }) => Key));
      return keys;
    },
    stop: () => server.end(0),
  };
}
