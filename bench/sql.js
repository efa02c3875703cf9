// metaferry beside the database's own dump and restore of the same rows.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { median, metaferry, printTable, requireEqual } from './measure.js';
import { withServer } from './yardstick.js';

export function benchmarkSql(engine, { scratch, size, rounds }) {
  return withServer(engine, scratch, async (database) => {
    const total = size.tables * size.partitions;
    const [source, bare] = [
      await database.filled('source', size),
      await database.filled('bare', { ...size, partitions: 0 }),
    ];
    const sync = (from, ...flags) =>
      database.settle().then(() => metaferry(['sync', from, database.address('target'), '--name', 'bench', ...flags]));
    const runs = { dump: [], restore: [], unrecorded: [], copy: [], idle: [], update: [], drop: [], exported: [] };
    // Each round does everything once, so that a machine whose speed drifts treats all alike.
    for (let round = 0; round < rounds; round++) {
      rmSync(join(scratch, 'snapshots'), { recursive: true, force: true });
      await database.settle();
      runs.exported.push(await metaferry(['export', source, join(scratch, 'snapshots')]));
      requireEqual('Partitions exported', runs.exported[round].report.counts.partition, total);
      runs.dump.push(await database.dump('source'));
      runs.restore.push(await database.restore('target'));
      requireEqual('Partitions restored', await database.count('target'), total);
      runs.unrecorded.push(await database.empty('target').then(() => sync(source, '--no-records')));
      runs.copy.push(await database.empty('target').then(() => sync(source)));
      requireEqual('Partitions copied', await database.count('target'), total);
      runs.idle.push(await sync(source));
      requireEqual('Partitions compared', runs.idle[round].report.totals.target.partition, total);
      requireEqual('Changes on a second run', runs.idle[round].report.changes.length, 0);
      runs.update.push(await sync(source, '--map-location', 's3://lake=s3://moved'));
      requireEqual('Partitions updated', runs.update[round].report.applied.update.partition, total);
      runs.drop.push(await sync(bare, '--map-location', 's3://lake=s3://moved', '--prune', '--max-drop', '100%'));
      requireEqual('Partitions left', await database.count('target'), 0);
    }
    const { dump, restore, unrecorded, copy, idle, update, drop, exported } = Object.fromEntries(
      Object.entries(runs).map(([name, all]) => [name, median(all)]),
    );
    const both = [dump.seconds + restore.seconds, 'dump and restore'];
    const row = (work, { seconds, megabytes }, yardstick, name) => [
      work,
      seconds.toFixed(2),
      megabytes?.toFixed(0),
      yardstick && `${(seconds / yardstick).toFixed(2)} × ${name}`,
    ];
    printTable(`${engine}, ${size.tables} tables of ${size.partitions} partitions, median of ${rounds}`, [
      ['Work', 'Seconds', 'Peak MB', 'Ratio'],
      row('Dump', dump),
      row('Restoring that dump', restore),
      row('Copy into an empty metastore', copy, ...both),
      row('The same with --no-records', unrecorded, copy.seconds, 'the copy'),
      row('Export to a snapshot', exported, dump.seconds, 'dump'),
      row('Sync with nothing to do', idle, dump.seconds, 'dump'),
      row('Update every partition', update, ...both),
      row('Drop every partition', drop, ...both),
    ]);
  });
}
