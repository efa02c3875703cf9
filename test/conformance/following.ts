import { expect, test } from 'vitest';
import { changes, json, newSqlite, tableNames } from '../support/catalogs.js';
import { perform, SCENARIOS } from './replication-scenarios.js';

export const FREELY = ['--prune', '--max-drop', '100%'];

/** A generator of numbers below `limit` that is the same on every run. */
export function seeded(seed) {
  let state = seed;
  return (limit) => {
    state = (Math.imul(state, 1103515245) + 12345) >>> 0;
    return (state >>> 8) % limit;
  };
}

/** What any source with a notification log must do. `source()` gives its author, and `address(author)` the way to read it. */
export function following({ source, address, prefix, rounds }) {
  test.each(Object.entries(SCENARIOS).map(([name, steps], index) => [name, steps, `${prefix}${index}`]))(
    '%s',
    async (_, steps, database) => {
      const [author, target] = [await source(), newSqlite()];
      await author.createDatabase(database);
      for (const [index, [happening, policy, expected]] of steps.entries()) {
        await perform(author, database, happening);
        const selection = ['--policy', database.toUpperCase() + policy];
        expect(
          await json('follow', address(author), target, '--once', '--name', 'replica', ...selection, ...FREELY),
        ).toMatchObject({ code: 0, comparisons: index === 0 ? 1 : 0 });
        expect(await tableNames(target)).toEqual(
          expected
            .split(' ')
            .filter(Boolean)
            .map((name) => `${database}.${name}`),
        );
        expect(changes(await json('diff', address(author), target, ...selection))).toEqual([]);
      }
    },
  );

  test('random changes, policy edits, lost events and kills end where a full sync does', async () => {
    const [author, target, random] = [await source(), newSqlite(), seeded(7)];
    const databases = [`${prefix}_one`, `${prefix}_two`];
    for (const name of databases) await author.createDatabase(name);
    const names = databases.flatMap((database) =>
      ['in1', 'in2', 'in3', 'out1', 'out2'].map((name) => `${database}.${name}`),
    );
    const policies = [
      [`${prefix}_*.in*`],
      [`${prefix}_*`],
      [databases[0]],
      [`${databases[1]}.'.*1'`, `${databases[0]}.in*`],
    ];
    const days = new Map();
    const pick = (items) => items[random(items.length)];
    const change = async () => {
      const [name, other, day] = [pick(names), pick(names), pick(['1', 'a/b', 'c,d'])];
      const held = days.get(name);
      const kind = held
        ? pick(['drop', 'rename', 'rename', 'column', 'partition', 'partition', 'partition'])
        : 'create';
      if (kind === 'create') await author.create(name).then(() => days.set(name, new Set()));
      else if (kind === 'drop') await author.drop(name).then(() => days.delete(name));
      else if (kind === 'column') await author.addColumn(name);
      else if (kind === 'partition')
        await (held.delete(day)
          ? author.dropPartition(name, day)
          : author.addPartition(name, day).then(() => held.add(day)));
      else if (!days.has(other)) await author.rename(name, other).then(() => days.set(other, held).delete(name));
    };
    // An empty source never causes a drop.
    for (const database of databases) await author.create(`${database}.in_always1`);
    const { follow } = await import('../../src/index.js');
    let policy = policies[0];
    for (let round = 0; round < rounds; round++) {
      for (let count = random(8); count >= 0; count--) await change();
      if (random(4) === 0) policy = pick(policies);
      if (random(8) === 0) {
        const [{ id }] = await author.query('SELECT MAX("EVENT_ID") AS id FROM "NOTIFICATION_LOG"');
        await author.query(`DELETE FROM "NOTIFICATION_LOG" WHERE "EVENT_ID" = ${id - random(2)}`);
      }
      const options = { source: address(author), target, name: 'model', once: true, prune: true, maxDrop: '100%' };
      if (random(3) === 0) {
        const [stop, after] = [new AbortController(), 1 + random(3)];
        await follow({
          ...options,
          policies: pick([policy, ...policies]),
          signal: stop.signal,
          onProgress: ({ phase, done }) => phase === 'applying' && done >= after && stop.abort(),
        });
      }
      expect(await follow({ ...options, policies: policy })).toMatchObject({ status: 'done' });
      const [selection, fresh] = [policy.flatMap((one) => ['--policy', one]), newSqlite()];
      await json('sync', address(author), fresh, ...selection);
      expect([round, ...changes(await json('diff', fresh, target)).filter((line) => line.includes('.'))]).toEqual([
        round,
      ]);
    }
  });
}
