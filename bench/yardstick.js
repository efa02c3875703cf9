// A database server with metastores in it, and its own tools' dump and restore, against which metaferry is measured.
import { cpus } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { METASTORE_TABLES } from '../dist/backends/hive-sql/tables.js';
import {
  addressOf,
  createMetastore,
  makeCertificate,
  queryOnce,
  startDatabase,
  toolLogin,
} from '../test/servers/databases.js';
import { program } from '../test/servers/install.js';
import { fillCatalog } from './catalog.js';
import { timed } from './measure.js';

const SETTINGS = {
  mariadb: ['--innodb-buffer-pool-size=6G', '--innodb-log-file-size=1G', '--skip-ssl'],
  postgres: ['shared_buffers=2GB', 'max_wal_size=8GB', 'ssl=off'],
};

/** The server has memory enough for the catalog, and otherwise its default durability. */
export async function withServer(engine, scratch, work) {
  const { server, stop } = await startDatabase(engine, scratch, await makeCertificate(scratch), SETTINGS[engine]);
  const isPostgres = engine === 'postgres';
  const file = join(scratch, 'dump.sql');
  const empty = async (name) => {
    await queryOnce(server, undefined, `DROP DATABASE IF EXISTS ${name}`);
    return createMetastore(server, name, '2.3');
  };
  const tables = Object.keys(METASTORE_TABLES).filter((table) => table !== 'SEQUENCE_TABLE');
  const dumper = await (isPostgres ? program('pg_dump', 'postgresql') : program('mariadb-dump', 'mariadb-client'));
  return work({
    server,
    empty,
    /** Waits until the server has stopped tidying up after the last writes, which would be counted against the next run. */
    async settle() {
      const busyTicks = () => cpus().reduce((sum, { times }) => sum + times.user + times.sys, 0);
      for (let looks = 0, before = -Infinity; looks < 40 && busyTicks() - before > 50; looks++) {
        before = busyTicks();
        await sleep(250);
      }
    },
    address: (name) => addressOf(server, name),
    count: async (name, table = 'PARTITIONS') =>
      Number((await queryOnce(server, name, `SELECT COUNT(*) AS n FROM "${table}"`))[0].n),
    async filled(name, size) {
      const address = await empty(name);
      await fillCatalog(address, size);
      if (isPostgres) await queryOnce(server, name, 'VACUUM ANALYZE');
      return address;
    },
    dump(name) {
      const { args, env } = toolLogin(server, name);
      const flags = isPostgres
        ? ['--data-only', ...tables.flatMap((table) => ['-t', `"${table}"`]), ...args]
        : ['--single-transaction', '--no-create-info', ...args, ...tables];
      return timed(dumper, flags, { env, output: file });
    },
    async restore(name) {
      await empty(name);
      const { args, env } = toolLogin(server, name);
      return timed(server.client, args, { env, input: file });
    },
  }).finally(stop);
}
