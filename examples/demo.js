// A tour: a first copy, a change at the source, its diff, its sync, and a run with nothing to do.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { writeExport } from './warehouse.js';

const COMMAND = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
const SIDES = 'exports sqlite:replica.db --map-location hdfs://prod:8020/warehouse=s3://lake';
const folder = mkdtempSync(join(tmpdir(), 'metaferry-demo-'));

function step(title, commandLine, expectedExitCode = 0) {
  console.log(`\n# ${title}\n$ metaferry ${commandLine}`);
  const { status } = spawnSync(process.execPath, [COMMAND, ...commandLine.split(' ')], {
    cwd: folder,
    stdio: 'inherit',
    env: { ...process.env, METAFERRY_RECORDS: 'records' },
  });
  if (status !== expectedExitCode) throw new Error(`That ended with exit code ${status}.`);
}

try {
  writeExport(join(folder, 'exports/2026-03-31-02-00-00'), false);
  step('Copy a warehouse into an embedded catalog, moving its locations to S3', `sync ${SIDES}`);
  step('Look at the copy', 'ls -l sqlite:replica.db');
  writeExport(join(folder, 'exports/2026-04-01-02-00-00'), true);
  step('A day later the source has changed', `diff ${SIDES}`, 2);
  step('Bring the copy up to date, drops included', `sync ${SIDES} --prune`);
  step('Now there is nothing to do', `sync ${SIDES} --prune`);
} finally {
  rmSync(folder, { recursive: true });
}
