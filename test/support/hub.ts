import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

const digest = (kind: string, bytes) => createHash(kind).update(bytes).digest("hex");
const oids = new WeakMap<Buffer, string>();
const oidOf = (file: Buffer) => oids.get(file) ?? oids.set(file, digest("sha256", file)).get(file);
const token = "hf_dummy";

/**
 * A stand-in for the Hub on loopback: repositories, revisions, trees in pages, `resolve` with ranges and redirects,
 * pre-upload, basic LFS transfers, and commits with a parent. It does not speak Xet.
 */
export async function startHub() {
  const repos = new Map<string, { private: boolean; commits: { sha: string; files: Map<string, Buffer> }[] }>();
  const lfs = new Map<string, Buffer>();
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const url = new URL(request.url, endpoint);
    const path = decodeURIComponent(url.pathname);
    const json = (value, status = 200, headers = {}) =>
      response.writeHead(status, { "Content-Type": "application/json", ...headers }).end(JSON.stringify(value));
    const fail = (status, error, code = "") =>
      json({ error }, status, { "X-Error-Message": error, "X-Error-Code": code });
    const send = (file: Buffer) => {
      const [, from, to] = /bytes=(\d+)-(\d*)/.exec(request.headers.range ?? "") ?? [];
      const [start, end] = [Number(from ?? 0), to ? Number(to) : file.length - 1];
      const range = from && { "Content-Range": `bytes ${start}-${end}/${file.length}` };
      response.writeHead(from ? 206 : 200, {
        ETag: `"${oidOf(file)}"`,
        "Content-Length": end - start + 1,
        ...range,
      });
      response.end(file.subarray(start, end + 1));
    };

    if (path.startsWith("/lfs/")) {
      if (request.method === "GET") return send(lfs.get(path.slice(5)));
      lfs.set(oidOf(body), body);
      return response.end();
    }
    const { authorization } = request.headers;
    if (authorization && authorization !== `Bearer ${token}`)
      return fail(401, "Invalid credentials in Authorization header");
    if (path === "/api/repos/create") {
      const { type, organization, name, visibility } = JSON.parse(body);
      const id = `${type}s/${organization}/${name}`;
      if (repos.has(id)) return fail(409, "You already created this repo");
      repos.set(id, { private: visibility === "private", commits: [{ sha: digest("sha1", id), files: new Map() }] });
      return json({ url: `${endpoint}/${id}`, id });
    }
    const [, type = "models", name, action, revision, rest = ""] =
      /^(?:\/api)?(?:\/(models|datasets))?\/([^/]+\/[^/]+?)(?:\.git)?\/(\w+)\/([^/]+)(?:\/(.*))?$/.exec(path);
    const repo = repos.get(`${type}/${name}`);
    if (!authorization && (!repo || repo.private || request.method !== "GET"))
      return fail(401, "Invalid username or password.");
    if (!repo) return fail(404, "Repository not found", "RepoNotFound");
    if (action === "info") {
      const objects = JSON.parse(body).objects.map((object) => ({
        ...object,
        actions: lfs.has(object.oid) ? undefined : { upload: { href: `${endpoint}/lfs/${object.oid}` } },
      }));
      return json({ transfer: "basic", objects });
    }
    const head = revision === "main" ? repo.commits.at(-1) : repo.commits.find(({ sha }) => sha === revision);
    if (!head) return fail(404, `Invalid rev id: ${revision}`, "RevisionNotFound");
    if (action === "revision") return json({ id: name, sha: head.sha, private: repo.private });
    if (action === "preupload") {
      const mode = (path) => (path.endsWith(".safetensors") ? "lfs" : "regular");
      return json({ files: JSON.parse(body).files.map(({ path }) => ({ path, uploadMode: mode(path) })) });
    }
    if (action === "commit") {
      const [header, ...operations] = String(body)
        .split("\n")
        .map((line) => JSON.parse(line).value);
      if (header.parentCommit && header.parentCommit !== head.sha) return fail(412, "A commit has happened since.");
      const files = new Map(head.files);
      for (const { path, oid, content } of operations)
        files.set(path, oid ? lfs.get(oid) : Buffer.from(content, "base64"));
      const sha = digest("sha1", head.sha + body);
      repo.commits.push({ sha, files });
      return json({ commitOid: sha, commitUrl: `${endpoint}/${name}/commit/${sha}` });
    }
    if (action === "tree") {
      const below = [...head.files.keys()].filter((path) => path.startsWith(`${rest}/`));
      if (below.length === 0) return fail(404, `${rest} does not exist`, "EntryNotFound");
      const paths = [...new Set(below.map((path) => `${rest}/${path.slice(rest.length + 1).split("/")[0]}`))];
      const cursor = Number(url.searchParams.get("cursor"));
      const next = cursor + 3 < paths.length && {
        Link: `<${endpoint}${url.pathname}?cursor=${cursor + 3}>; rel="next"`,
      };
      const page = paths.slice(cursor, cursor + 3);
      return json(
        page.map((path) => ({ type: head.files.has(path) ? "file" : "directory", path })),
        200,
        next,
      );
    }
    const file = head.files.get(rest);
    if (!file) return fail(404, "Entry not found", "EntryNotFound");
    const oid = oidOf(file);
    return lfs.has(oid) ? response.writeHead(302, { Location: `/lfs/${oid}` }).end() : send(file);
  });
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  return {
    env: { HF_ENDPOINT: endpoint, HF_TOKEN: token },
    repos,
    forgetUploads: () => lfs.clear(),
    stop: () => server.close().closeAllConnections(),
  };
}
