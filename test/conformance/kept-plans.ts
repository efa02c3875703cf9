import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { changes, json, readAll, readTable, scratch, snapshotOf } from '../support/catalogs.js';
import { catalogs } from '../support/generated.js';
import { catalog, numbers, partitioned, storage, table, udf } from '../support/objects.js';
import { analyzed, readStatistics, STATISTICS, WITH_STATISTICS } from '../support/statistics.js';

const PRUNE = ['--prune', '--max-drop', '100%'];

/** The part of the conformance suite that is about `plan`, `apply` and `undo`. `target()` is the current test's catalog. */
export function keptPlans({ target, sync, seed, held, expectToHold, generatedRuns }) {
  const plan = async (objects, ...flags) => {
    const file = join(scratch(), 'the.plan');
    expect(await json('plan', await snapshotOf(objects), target(), '-o', file, ...flags)).toMatchObject({ code: 0 });
    return file;
  };
  const onTarget = (...args) => json(...args, '--target', target());
  const outcome = ({ code, error, refusals, notices }) => [
    code,
    error,
    refusals,
    notices?.filter(({ type }) => /conflict|failure/.test(type)),
  ];
  const FINE = [0, undefined, [], []];
  const owners = async () =>
    (await readAll(target())).tables.map(({ name, parameters }) => [name, parameters['metaferry.job']]);

  test('applies a saved plan exactly, and a second time does nothing', async () => {
    await sync(catalog(partitioned('shop.visits', ['1', '2']), table('shop.old'), udf('shop.f')));
    const next = catalog(
      partitioned('shop.visits', ['2', '3'], { storage: storage('id bigint, note string, more int') }),
      table('logs.new'),
      udf('shop.g'),
    );
    const file = await plan(next, ...PRUNE);
    const report = await onTarget('apply', file);
    expect(outcome(report)).toEqual(FINE);
    expect(report.applied).toEqual((await json('show', file)).planned);
    await expectToHold(next);
    expect(await onTarget('apply', file)).toMatchObject({ code: 0, changes: [] });
    expect(changes(await sync(next, ...PRUNE))).toEqual([]);
  });

  test('refuses a saved plan whose objects have changed since, and writes none of it', async () => {
    await sync(catalog(table('shop.items'), partitioned('shop.old', ['1'])));
    const file = await plan(catalog(table('shop.items', { owner: 'planned' }), table('shop.new')), ...PRUNE);
    await sync(catalog(table('shop.items', { owner: 'meanwhile' }), partitioned('shop.old', ['1', '2'])));
    const before = await readAll(target());
    const report = await onTarget('apply', file);
    expect([report.code, report.refusals[0].message]).toEqual([
      3,
      expect.stringContaining('shop.items, shop.old changed'),
    ]);
    expect(await readAll(target())).toEqual(before);
  });

  test('undoes a prune, with partitions and statistics that the run never compared', async () => {
    const objects = analyzed(STATISTICS);
    await sync({ ...objects, tables: [...objects.tables, table('shop.stays')] }, ...WITH_STATISTICS);
    const before = await held(target());
    const { records } = await sync(catalog(table('shop.stays')), ...PRUNE);
    const report = await onTarget('undo', records);
    expect(outcome(report)).toEqual(FINE);
    expect(report.notices.map(({ code }) => code)).toEqual(['not-restorable', 'not-restorable']);
    expect(await held(target())).toEqual(before);
    expect(await readStatistics(target())).toEqual([STATISTICS, STATISTICS]);
  });

  test('does not undo over a later change, and undoes the rest on request', async () => {
    await seed(catalog(table('shop.theirs', { owner: 'them' })));
    const { records } = await sync(catalog(table('shop.theirs'), partitioned('shop.visits', numbers(3))), '--adopt');
    await sync(catalog(table('shop.theirs'), partitioned('shop.visits', numbers(4))));
    expect(await onTarget('undo', records)).toMatchObject({
      code: 3,
      notices: expect.arrayContaining([expect.objectContaining({ partitions: ['day=3'] })]),
    });
    expect((await readTable(target(), 'shop.theirs')).owner).toBe('etl');
    expect((await onTarget('undo', records, '--skip-changed')).code).toBe(4);
    expect((await readTable(target(), 'shop.theirs')).owner).toBe('them');
    expect(await owners()).toEqual([
      ['theirs', undefined],
      ['visits', 'test-0123456789ab'],
    ]);
  });

  test('gives back the original after any sync and its undo', async () => {
    await seed(catalog(table('base.always')));
    await sync(catalog(table('base.always')), '--adopt');
    for (const objects of fc.sample(catalogs, { seed: 20260202, numRuns: Math.ceil(generatedRuns / 2) })) {
      const [before, ownersBefore] = [await held(target()), await owners()];
      const { records } = await sync(objects, ...PRUNE);
      if (records) expect(outcome(await onTarget('undo', records))).toEqual(FINE);
      expect([await held(target()), await owners()]).toEqual([before, ownersBefore]);
      expect(outcome(await sync(objects, ...PRUNE))).toEqual(FINE);
      await expectToHold(objects);
    }
  });
}
