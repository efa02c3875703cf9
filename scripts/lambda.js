// Builds the Lambda handlers into one zip: npm run lambda [-- FILE]
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { build } from 'esbuild';
import { zipSync } from 'fflate';

const [file = 'build/metaferry-lambda.zip'] = process.argv.slice(2);
const { outputFiles } = await build({
  entryPoints: { index: 'dist/fanout/lambda.js' },
  // Each driver stays a file of its own, which is loaded only if a job needs it.
  splitting: true,
  outdir: '.',
  outExtension: { '.js': '.mjs' },
  bundle: true,
  write: false,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  external: ['ali-oss', 'libsql', 'pg-native'],
  // The drivers are CommonJS, and ask for Node's own modules by `require`.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
});
mkdirSync(dirname(file), { recursive: true });
// A fixed time makes the same source give the same zip.
const attributes = { mtime: '2000-01-01T12:00', os: 3, attrs: 0o100644 << 16 };
writeFileSync(
  file,
  zipSync(Object.fromEntries(outputFiles.map(({ path, contents }) => [basename(path), [contents, attributes]]))),
);
console.log(file);
