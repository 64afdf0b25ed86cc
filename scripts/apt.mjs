import { $ } from "execa";

/** Installs the Debian packages that are missing. Elsewhere, or without root, it says what to install. */
export async function needPackages(...names) {
  const status = (name) => $({ reject: false })`dpkg --status ${name}`;
  const found = await Promise.all(names.map(status));
  const missing = names.filter((_, at) => !found[at].stdout?.includes("install ok installed"));
  if (missing.length === 0) return;
  if (process.getuid?.() !== 0 || found[0].code === "ENOENT")
    return console.warn(`Make sure that these are installed, or their equivalents: ${missing.join(" ")}`);
  const apt = $({ stdio: "inherit", env: { DEBIAN_FRONTEND: "noninteractive" } });
  await apt`apt-get update --quiet`;
  await apt`apt-get install --yes --quiet --no-install-recommends ${missing}`;
}
