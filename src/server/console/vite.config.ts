import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses, so that the console also works under a reverse proxy's path.
  base: "./",
  oxc: { jsx: { runtime: "automatic", importSource: "preact" } },
  build: {
    outDir: "../../../dist/server/console",
    emptyOutDir: true,
    // The content security policy admits no inline or data: resource.
    assetsInlineLimit: 0,
    // For older browsers, the build would turn `:dir(rtl)` into a list of languages, which no text here is marked with.
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
    modulePreload: false,
    license: { fileName: "licenses.md" },
  },
});
