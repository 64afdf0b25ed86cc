import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    testTimeout: 600_000,
    hookTimeout: 600_000,
    maxWorkers: 2,
    env: { AWS_EC2_METADATA_DISABLED: "true", VLLM_NO_USAGE_STATS: "1", VLLM_HOST_IP: "127.0.0.1", NO_COLOR: "1" },
  },
});
