import { createRequire } from "node:module";
import { URL } from "node:url";

// The linters are installed under .deps, by scripts/setup.
const { configs } = createRequire(new URL("../../../.deps/node/", import.meta.url))("@eslint/js");

export default [
  configs.recommended,
  {
    files: ["**/*.js"],
    languageOptions: { sourceType: "script" },
    // A page's files share one scope, which only the type checker sees whole.
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }], eqeqeq: "error", "prefer-const": "error" },
  },
];
