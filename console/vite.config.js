import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  build: {
    outDir: "../src/stanchion/server/console",
    emptyOutDir: true,
    // The server's content security policy allows no data: URLs for scripts or fonts.
    assetsInlineLimit: 0,
    license: { fileName: "THIRD-PARTY-LICENSES.md" },
    // Only a test helper of @rjsf/core imports it, and that is left out of the bundle.
    rolldownOptions: { external: ["@rjsf/validator-ajv8"] },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1500,
  },
  server: { proxy: { "/api": "http://127.0.0.1:8080" } },
});
