#!/usr/bin/env node
import * as modules from "node:module";

// From Node 22.1 on, compiled code is cached. That holds only for files loaded later, so the bundle is a file apart.
(modules as { enableCompileCache?(): void }).enableCompileCache?.();
modules.createRequire(__filename)("./main.js");
