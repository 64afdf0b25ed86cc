// Installs the browser that the HTML reports are tested in.
import { needPackages } from "../apt.mjs";

await needPackages("chromium");
