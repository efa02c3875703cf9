// Starts the database servers that all the real tests share. Each test file makes its own databases in them.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { makeCertificate, startDatabase } from '../servers/databases.js';
import { prepare } from '../servers/prepare.js';

// Nothing here outlives the run, so the servers need not wait for the disk.
const SETTINGS = {
  mariadb: ['--innodb-flush-log-at-trx-commit=0', '--sql-mode=', '--innodb-file-per-table=0'],
  mysql: ['--innodb-flush-log-at-trx-commit=0', '--innodb-file-per-table=0'],
  postgres: ['fsync=off', 'deadlock_timeout=200ms'],
};

export default async function setup({ provide }) {
  const scratch = mkdtempSync(join(tmpdir(), 'metaferry-real-'));
  const stops = [];
  const teardown = async () => {
    await Promise.all(stops.map((stop) => stop()));
    rmSync(scratch, { recursive: true, force: true });
  };
  try {
    await prepare();
    const tls = await makeCertificate(scratch);
    const servers = {};
    for (const [engine, settings] of Object.entries(SETTINGS)) {
      const { server, stop } = await startDatabase(engine, scratch, tls, settings);
      servers[engine] = server;
      stops.push(stop);
    }
    provide('real', { servers, tls });
  } catch (error) {
    await teardown();
    throw error;
  }
  return teardown;
}
