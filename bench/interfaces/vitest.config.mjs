// An installed package is left to Node, and not transformed as the tests are.
export default {
  test: { include: ["matcher.mjs"], testTimeout: 60_000, server: { deps: { external: [/\/dist\//] } } },
};
