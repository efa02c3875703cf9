// Makes a bare clone ready to run: installs the dependencies if they are missing or older than the lock file, and builds.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const isInstalled = changedAt('node_modules/.package-lock.json') >= changedAt('package-lock.json');
// Installing runs the build by itself.
const command = isInstalled ? 'npm run -s build' : 'npm ci --include=dev';
process.exitCode = spawnSync(command, { shell: true, stdio: ['ignore', 2, 2] }).status ?? 1;
