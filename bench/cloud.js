// Writing to stand-ins for Glue and DLF that answer each call after 50 ms.
import { join } from 'node:path';
import { startDlf } from '../test/stand-ins/dlf.js';
import { startGlue } from '../test/stand-ins/glue.js';
import { CLOUD_ENVIRONMENT } from '../test/stand-ins/service.js';
import { fillCatalog } from './catalog.js';
import { metaferry, printTable, requireEqual } from './measure.js';

const WRITES = /Create|Update|Delete/;
/** Glue's limit for a batch of new partitions, and DLF's default. */
const BATCH = 100;

export async function benchmarkCloud({ scratch, size }) {
  const source = `sqlite:${join(scratch, 'source.db')}`;
  await fillCatalog(source, size);
  const fewest = 1 + size.tables * (1 + Math.ceil(size.partitions / BATCH));
  const rows = [['Work', 'Seconds', 'Of those writing', 'Peak MB', 'Write calls', 'Against one call at a time']];
  for (const [name, start] of [
    ['Glue', startGlue],
    ['DLF', startDlf],
  ]) {
    const measure = async (service, address, ...flags) => {
      const writeTimes = [];
      service.behaviour.reset({
        latencyMs: 50,
        before: (action) => void (WRITES.test(action) && writeTimes.push(performance.now())),
      });
      const result = await metaferry(['sync', source, address, '--no-records', ...flags], {
        ...process.env,
        ...CLOUD_ENVIRONMENT,
      });
      const { applied, totals } = result.report;
      requireEqual(
        'Partitions in the target',
        applied.create.partition + totals.target.partition,
        size.tables * size.partitions,
      );
      return { ...result, writes: writeTimes.length, writing: (writeTimes.at(-1) - writeTimes[0] + 50) / 1000 };
    };
    const slow = await start();
    const serial = await measure(slow, slow.newCatalog().address, '--concurrency', '1').finally(slow.close);
    const service = await start();
    const { address } = service.newCatalog();
    const first = await measure(service, address);
    const second = await measure(service, address).finally(service.close);
    const row = (work, { seconds, writing, megabytes, writes }, ratio) => [
      ...[`${name}: ${work}`, seconds.toFixed(1), writes ? writing.toFixed(1) : '', megabytes.toFixed(0)],
      ...[writes ? `${writes} (${(writes / fewest).toFixed(2)} × the fewest)` : 0, ratio],
    ];
    rows.push(
      row('first copy, one call at a time', serial),
      row(
        'first copy',
        first,
        `${(serial.seconds / first.seconds).toFixed(1)} × in all, ${(serial.writing / first.writing).toFixed(1)} × writing`,
      ),
      row('second run', second),
    );
  }
  printTable(
    `Stand-ins that answer after 50 ms, ${size.tables} tables of ${size.partitions} partitions, from sqlite:`,
    rows,
  );
}
