// `push`, `pull` and `compare` with a golden of GLM-5.2's shape in SeaweedFS and in the tests' stand-in for the Hub,
// both on loopback. Real stores have latency, so each command's requests are also counted, through a proxy.
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { readManifest } from "../goldens/run-folder/read-manifest.ts";
import { checksumKey } from "../goldens/stores/remote-run.ts";
import { transfers } from "../goldens/stores/store.ts";
import { byteSize, count } from "../harness/format.ts";
import { startHub } from "../test/support/hub.ts";
import { startProxy } from "../test/support/proxy.ts";
import { startS3 } from "../test/support/s3.ts";
import { glmRun } from "./glm/runs.ts";
import { type Contender, goldens, measure, printRatios } from "./measure.ts";
import { inWorkspace, isWanted, remove } from "./workspace.ts";

const [golden, near] = [await glmRun("golden"), await glmRun("near", 0.003)];
const { files } = await readManifest(golden);
const [server, cache, out] = [inWorkspace("s3"), inWorkspace("cache"), inWorkspace("out")];
const before = () => remove(cache, out);
const titles = { push: "push, 478 MB", fetch: "fetch, 478 MB", layer: "one layer" };
const bare = { name: "node -e 0", command: [process.execPath, "-e", "0"] };

interface Remote {
  name: string;
  env: Record<string, string>;
  /** The variables of `env` that name the server. */
  endpoints: string[];
  place(folder: string): string;
  /** For curl. */
  credentials: string[];
  downloadUrl(name: string): string;
  uploadUrl(name: string): string;
}

async function countRequests(remote: Remote, contenders: Contender[]) {
  const proxy = await startProxy(remote.env[remote.endpoints[0]!]!);
  const viaProxy = Object.fromEntries(remote.endpoints.map((name) => [name, proxy.url]));
  for (const contender of contenders) {
    await measure([{ ...contender, env: { ...contender.env, ...viaProxy } }], 1);
    const requests: { bytes: number }[] = proxy.requests.splice(0);
    const bytes = requests.reduce((sum, request) => sum + request.bytes, 0);
    console.log(`  ${contender.name}: ${count(requests.length, "request")}, ${byteSize(bytes)} received`);
  }
  proxy.stop();
}

async function bench(remote: Remote) {
  const env = { ...remote.env, GOLDENS_CACHE: cache };
  const place = remote.place("golden");
  const curl = ["curl", "-sSfL", "--noproxy", "*", "-Z", "--parallel-max", `${transfers}`, ...remote.credentials];
  const download = (names: string[]) => ({
    name: "curl",
    command: [...curl, "--create-dirs", ...names.flatMap((name) => [remote.downloadUrl(name), "-o", join(out, name)])],
    before,
  });
  const ours = (name: string, ...args: string[]) => ({ name, command: goldens(...args), env, before });
  const group = async (title: string, floors: Contender[], contenders: Contender[]) => {
    if (!isWanted(`${remote.name}: ${title}`)) return;
    printRatios(`${remote.name}: ${title}`, await measure([...floors, ...contenders], 2));
    await countRequests(remote, contenders);
  };
  await execa(process.execPath, goldens("push", golden, place).slice(1), { env });

  let pushes = 0;
  const push = ours("push", "push", golden, "");
  const uploads = readdirSync(golden).flatMap((name) => ["-T", join(golden, name), remote.uploadUrl(name)]);
  await group(
    titles.push,
    [{ name: "curl", command: [...curl, ...uploads] }],
    [{ ...push, before: () => push.command.splice(-1, 1, remote.place(`push-${pushes++}`)) }],
  );
  const all = download(Object.keys(files));
  const hashed = ["sh", "-c", '"$@" && openssl sha256 "$0"/*', out, ...all.command];
  await group(
    titles.fetch,
    [{ name: "curl, then openssl sha256", command: hashed, before }, all],
    [ours("pull", "pull", place, out), ours("verify", "verify", place), ours("compare", "compare", place, near)],
  );
  await group(
    titles.layer,
    [download(["tokens.safetensors", "layer-012.safetensors"]), bare],
    [
      ours("compare --layer 12", "compare", place, near, "--layer", "12"),
      { ...ours("the same, cached", "compare", place, near, "--layer", "12"), before: undefined },
      ours("inspect", "inspect", place),
    ],
  );
  before();
}

const isRemoteWanted = (name: string) => Object.values(titles).some((title) => isWanted(`${name}: ${title}`));

if (isRemoteWanted("S3")) {
  remove(server);
  mkdirSync(server);
  const { env, bucket, stop } = await startS3(server);
  const url = `${env.AWS_ENDPOINT_URL}/${bucket.slice("s3://".length)}`;
  const user = `${env.AWS_ACCESS_KEY_ID}:${env.AWS_SECRET_ACCESS_KEY}`;
  await bench({
    name: "S3",
    env,
    endpoints: ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"],
    place: (folder) => `${bucket}/${folder}`,
    credentials: ["--aws-sigv4", "aws:amz:us-east-1:s3", "-u", user, "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"],
    downloadUrl: (name) => `${url}/golden/${checksumKey(files[name]!.sha256)}`,
    uploadUrl: (name) => `${url}/curl/${name}`,
  }).finally(stop);
  remove(server);
}

if (isRemoteWanted("Hub")) {
  const hub = await startHub();
  await bench({
    name: "Hub",
    env: hub.env,
    endpoints: ["HF_ENDPOINT"],
    place: (folder) => {
      // The Hub is sent no file that it has already.
      hub.forgetUploads();
      return `hf://datasets/team/goldens/${folder}`;
    },
    credentials: ["-H", `Authorization: Bearer ${hub.env.HF_TOKEN}`],
    downloadUrl: (name) => `${hub.env.HF_ENDPOINT}/datasets/team/goldens/resolve/main/golden/${name}`,
    uploadUrl: (name) => `${hub.env.HF_ENDPOINT}/lfs/${name}`,
  }).finally(hub.stop);
}
