import { randomUUID } from "node:crypto";
import { createReadStream, readFileSync } from "node:fs";
import { link, mkdir, open, readdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode, messageOf } from "../../harness/errors.ts";
import { ifAbsent, type Store, StoreError, type Upload } from "./store.ts";

export function folderStore(root: string): Store {
  const failing = (key: string) => (error: unknown) => {
    const problem = hasCode(error, "ENOENT")
      ? "not found"
      : hasCode(error, "EACCES", "EPERM")
        ? "forbidden"
        : "refused";
    throw new StoreError(problem, join(root, key), messageOf(error));
  };

  async function put({ key, content, onDone }: Upload, exclusive: boolean): Promise<boolean> {
    const path = join(root, key);
    const draft = join(dirname(path), `.${randomUUID()}`);
    await mkdir(dirname(path), { recursive: true });
    try {
      await writeFile(draft, "path" in content ? createReadStream(content.path) : content, { flush: true });
      // Unlike a rename, a link fails where the name is taken, on NFS too.
      await (exclusive ? link : rename)(draft, path);
      onDone?.();
      return true;
    } catch (error) {
      if (hasCode(error, "EEXIST")) return false;
      throw error;
    } finally {
      await rm(draft, { force: true });
    }
  }

  return {
    read: async (key, start) => (await open(join(root, key)).catch(failing(key))).createReadStream({ start }),
    async readWhole(key) {
      try {
        return readFileSync(join(root, key));
      } catch (error) {
        return failing(key)(error);
      }
    },
    async list(folder) {
      const entries = await readdir(join(root, folder), { withFileTypes: true }).catch(failing(folder)).catch(ifAbsent);
      return (entries ?? []).filter((entry) => entry.isFile() && !entry.name.startsWith(".")).map(({ name }) => name);
    },
    async write({ files, marker, exclusive }) {
      for (const file of files) await put(file, false).catch(failing(file.key));
      return put(marker, exclusive).catch(failing(marker.key));
    },
  };
}
