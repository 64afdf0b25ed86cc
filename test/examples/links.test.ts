import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { packageFile } from "../../harness/package.ts";

const pages = ["docs", "examples"]
  .flatMap((folder) => readdirSync(packageFile(folder), { recursive: true }).map((name) => join(folder, name)))
  .filter((name) => name.endsWith(".md"));

const anchorsOf = (path) =>
  [...readFileSync(path, "utf8").matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each(["README.md", ...pages])("every link in %s leads somewhere", (page) => {
  const links = [...readFileSync(packageFile(page), "utf8").matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)];
  const broken = links.filter(([, file, anchor]) => {
    const target = packageFile(file ? join(dirname(page), file) : page);
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
