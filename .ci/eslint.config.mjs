// ESLint's recommended rules, for every JavaScript file but those in eslint-ignore.txt. Add no file to that list.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const fromTools = createRequire(new URL("../.tools/eslint/", import.meta.url));
const globals = fromTools("globals");
const linesOf = (name) => readFileSync(new URL(name, import.meta.url), "utf8").split("\n").filter(Boolean);

export default [
  { ignores: [...linesOf("eslint-ignore.txt"), "**/.venv/", ".tools/", "build/", "dist/", "**/.terraform/"] },
  fromTools("@eslint/js").configs.recommended,
  { files: ["shared/tickwork/web/page/**"], languageOptions: { globals: globals.browser } },
  { ignores: ["shared/tickwork/web/page/**"], languageOptions: { globals: globals.node } },
];
