// metaferry beside Hive's own Java client, against one Hive 4 service.
import { join } from 'node:path';
import { createMetastore, queryOnce } from '../test/servers/databases.js';
import { startHive } from '../test/servers/hive.js';
import { classPath, java } from '../test/servers/hive-classes.js';
import { fillCatalog } from './catalog.js';
import { metaferry, printTable, requireEqual, timed } from './measure.js';
import { withServer } from './yardstick.js';

/** One table, so that metaferry gains nothing from writing several at once. */
export function benchmarkThrift({ scratch, size }) {
  const total = size.tables * size.partitions;
  return withServer('mariadb', scratch, async ({ server }) => {
    const address = await createMetastore(server, 'hive', '4.0');
    await fillCatalog(address, { tables: 1, partitions: total });
    const { service, stop } = await startHive({ version: '4.0', server, database: 'hive', scratch, javaOptions: [] });
    try {
      const thrift = `thrift://127.0.0.1:${service.port}`;
      const exportAll = (folder) => metaferry(['export', thrift, join(scratch, folder), '--policy', 'bench']);
      // The service is slow until its code is compiled, and whoever came first would pay for that.
      const { location } = (await exportAll('warm')).report;
      await metaferry(['sync', location, thrift, '--map-database', 'bench=warm', '--partition-filter', 'hour < 4']);

      const peer = await timed(await java(), [
        '-cp',
        await classPath('4.0'),
        'PartitionRates',
        String(service.port),
        'theirs',
      ]);
      const [reading, writing] = JSON.parse(peer.stdout.trim().split('\n').at(-1));
      const read = await exportAll('read');
      requireEqual('Partitions read', read.report.counts.partition, total);
      const written = await metaferry(['sync', location, thrift, '--map-database', 'bench=ours']);
      const counting = `SELECT COUNT(*) AS n FROM PARTITIONS JOIN TBLS USING (TBL_ID) JOIN DBS USING (DB_ID) WHERE NAME IN ('ours', 'theirs')`;
      requireEqual('Partitions written by both', (await queryOnce(server, 'hive', counting))[0].n, 2 * total);

      const row = (work, theirs, { seconds, megabytes }) => [
        work,
        theirs.toFixed(1),
        seconds.toFixed(1),
        megabytes.toFixed(0),
        `${Math.round((100 * theirs) / seconds)}%`,
      ];
      printTable(`Hive 4 on MariaDB, one table of ${total} partitions`, [
        ['Work', 'Java client, seconds', 'metaferry, seconds', 'Peak MB', "Rate, of Java's"],
        row('Read', reading, read),
        row('Write', writing, written),
      ]);
    } finally {
      await stop();
    }
  });
}
