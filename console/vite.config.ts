import license from "rollup-plugin-license";
import { defineConfig } from "vitest/config";

export default defineConfig({
  build: {
    target: "es2022",
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1024,
    modulePreload: false,
    reportCompressedSize: false,
    rollupOptions: {
      // The program embeds the files by these names.
      output: {
        entryFileNames: "assets/console.js",
        assetFileNames: ({ names }) =>
          names[0]?.endsWith(".woff2") ? "assets/inter.woff2" : "assets/console[extname]",
      },
      onwarn: (warning, warn) => {
        if (warning.code !== "MODULE_LEVEL_DIRECTIVE") warn(warning);
      },
      plugins: [license({ thirdParty: { output: "dist/assets/licenses.txt" } })],
    },
  },
  server: {
    proxy: { "^/([a-z-]+/v1|metrics|openapi\\.json)": process.env.SKUA_URL ?? "http://127.0.0.1:7582" },
  },
  test: { testTimeout: 90_000, hookTimeout: 90_000, expect: { poll: { timeout: 20_000 } } },
});
