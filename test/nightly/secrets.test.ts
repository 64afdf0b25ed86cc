import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { resolveTarget } from "../../harness/config/resolve-target.ts";
import { digestSettings } from "../../nightly/ledger/basis.ts";
import { openCheckout } from "../../nightly/source/checkout.ts";
import { scratch } from "../support/folders.ts";

const config = { folder: "/project", model: "org/model", engine: { additional_config: { tiling: "wide" } } };
const digests = (target) => digestSettings(config, resolveTarget(config, target), "make");
const env = { HF_TOKEN: "dummy-one", FLAVOUR: "vanilla", MIRROR: "https://me:dummy@127.0.0.1/a" };

test("the digests in stored results still hold", () => {
  expect(digests({ env })).toEqual({
    model: "d1e29ac081f8ca97",
    backend: "f119ddca61124609",
    python: "08dfa6577b64e5a3",
    launch: "4f53cda18c2baa0c",
    engine: "758c2e64add942e7",
    env: "a10bfc4159d59506",
    build: "6d4140215d0cb17c",
    waivers: "4f53cda18c2baa0c",
  });
});

test("an unknown value decides whether a result holds, and a credential or `reveal` does not", () => {
  expect(digests({ env: { ...env, FLAVOUR: "mint" } })).not.toEqual(digests({ env }));
  expect(digests({ env: { ...env, HF_TOKEN: "dummy-two", API_KEYS: "a,b" }, reveal: ["FLAVOUR"] })).toEqual(
    digests({ env }),
  );
});

test("a repository's password reaches its server, and not the clone's config", async () => {
  const seen = [];
  const server = createServer(({ headers }, response) => {
    seen.push(headers.authorization);
    response.writeHead(401, { "www-authenticate": "Basic" }).end();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const folder = scratch();
  const error = await openCheckout(folder, `http://me:dummy@127.0.0.1:${server.address().port}/a.git`).catch(String);
  expect(seen).toContain(`Basic ${btoa("me:dummy")}`);
  expect(error + readFileSync(join(folder, ".git/config"), "utf8")).not.toContain("dummy");
});
