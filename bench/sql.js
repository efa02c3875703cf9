// metaferry beside MariaDB's own dump and restore of the same rows.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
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
import { median, metaferry, printTable, requireEqual, timed } from './measure.js';

export async function benchmarkSql({ scratch, size, rounds }) {
  const settings = ['--innodb-buffer-pool-size=4G', '--innodb-log-file-size=1G', '--skip-ssl'];
  const { server, stop } = await startDatabase('mariadb', scratch, await makeCertificate(scratch), settings);
  try {
    const total = size.tables * size.partitions;
    const source = await createMetastore(server, 'source', '2.3');
    await fillCatalog(source, size);
    const emptyTarget = async () => {
      await queryOnce(server, undefined, 'DROP DATABASE IF EXISTS target');
      return createMetastore(server, 'target', '2.3');
    };
    const countInTarget = async () => (await queryOnce(server, 'target', 'SELECT COUNT(*) AS n FROM PARTITIONS'))[0].n;

    const file = join(scratch, 'dump.sql');
    const [from, into] = [toolLogin(server, 'source'), toolLogin(server, 'target')];
    const dumpArgs = ['--single-transaction', '--no-create-info', ...from.args, ...Object.keys(METASTORE_TABLES)];
    const dumper = await program('mariadb-dump', 'mariadb-client');
    const dump = await median(rounds, () => timed(dumper, dumpArgs, { env: from.env, output: file }));
    const restore = await median(rounds, async () => {
      await emptyTarget();
      return timed(server.client, into.args, { env: into.env, input: file });
    });
    requireEqual('Partitions restored', await countInTarget(), total);

    const copy = await median(rounds, async () => metaferry(['sync', source, await emptyTarget()]));
    requireEqual('Partitions copied', await countInTarget(), total);
    const idle = await median(rounds, () => metaferry(['sync', source, addressOf(server, 'target')]));
    requireEqual('Partitions compared', idle.report.totals.target.partition, total);
    requireEqual('Changes on a second run', idle.report.changes.length, 0);
    const exported = await median(rounds, () => {
      rmSync(join(scratch, 'snapshots'), { recursive: true, force: true });
      return metaferry(['export', source, join(scratch, 'snapshots')]);
    });
    requireEqual('Partitions exported', exported.report.counts.partition, total);

    const row = (work, { seconds, megabytes }, yardstick, name) => [
      work,
      seconds.toFixed(2),
      megabytes?.toFixed(0),
      yardstick && `${(seconds / yardstick).toFixed(2)} × ${name}`,
    ];
    printTable(`MariaDB, ${size.tables} tables of ${size.partitions} partitions, median of ${rounds}`, [
      ['Work', 'Seconds', 'Peak MB', 'Ratio'],
      row('mariadb-dump', dump),
      row('Restoring that dump', restore),
      row('Copy into an empty metastore', copy, dump.seconds + restore.seconds, 'dump and restore'),
      row('Export to a snapshot', exported, dump.seconds, 'dump'),
      row('Sync with nothing to do', idle, dump.seconds, 'dump'),
    ]);
  } finally {
    await stop();
  }
}
