// Faults at random points of a run on the real databases. FAULT_ROUNDS=200 runs more than the few of each kind here.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { seeded } from '../conformance/following.js';
import { connectTo, createMetastore, startDatabase } from '../servers/databases.js';
import { hiveClient, startHive } from '../servers/hive.js';
import { changes, cli, essence, json, readAll, scratch, snapshotOf } from '../support/catalogs.js';
import { metastoreDamage } from '../support/metastore-damage.js';
import { catalog, numbers, partitioned, storage, table, udf } from '../support/objects.js';
import { meddlingProxy } from '../support/proxy.js';
import { hivePartition, hiveTable } from './hive-objects.js';
import { tls } from './metastores.js';

const ENGINES = ['mariadb', 'postgres'];
const PRUNE = ['--prune', '--max-drop', '100%'];
const WRITE = /INSERT|DELETE|UPDATE|COPY|COMMIT/;
const FAULTS = [
  'SIGKILL',
  'a cut connection',
  'a restarted server',
  'a full disk',
  'two runs at once',
  'Hive doing DDL',
];
const ROUNDS = Math.ceil(Number(process.env.FAULT_ROUNDS ?? 12) / ENGINES.length / FAULTS.length);

function randomCatalog(random) {
  const tables = numbers(8)
    .filter(() => random(4) > 0)
    .map((number) => {
      const days = numbers(60 + random(60), random(40)).map((day) => ({
        values: [day],
        parameters: { rows: String(random(2)) },
      }));
      return partitioned(`shop.t${number}`, days, {
        storage: storage(random(3) ? 'id bigint' : 'id bigint, more string'),
      });
    });
  return catalog(table('shop.always'), ...tables, ...numbers(random(3)).map((number) => udf(`shop.f${number}`)));
}

/** Past a limit on the size of files, a write fails as it does on a full disk. A pipe has no such limit. */
function start(args, kilobytes = 'unlimited') {
  const child = spawn(
    'bash',
    ['-c', `trap '' XFSZ; ulimit -f ${kilobytes}; exec "$@"`, 'bash', process.execPath, 'dist/cli/main.js', ...args],
    { stdio: ['ignore', 'ignore', 'pipe'] },
  );
  const ended = Promise.all([once(child, 'close'), child.stderr.toArray()]).then(([[code], said]) => ({
    code,
    stderr: said.join(''),
  }));
  return { child, ended };
}

describe.each(ENGINES)('%s', (engine) => {
  const random = seeded(engine.length);
  let [database, target, service, hive, theirs] = [];
  beforeAll(async () => {
    // A server of its own, which may be killed.
    database = await startDatabase(engine, scratch({ shared: true }), tls);
    target = await createMetastore(database.server, 'faults', '3.1');
    service = await startHive({ version: '3.1', server: database.server, database: 'faults', scratch: scratch() });
    hive = await hiveClient(service.service);
    theirs = 0;
  });
  afterAll(async () => {
    await hive?.close();
    await service?.stop();
    await database?.stop();
  });

  const ours = async () => {
    const all = await readAll(target);
    return essence({ ...all, tables: all.tables.filter(({ name }) => !name.startsWith('theirs')) });
  };
  async function hiveAtWork() {
    const name = `theirs${theirs++}`;
    await hive.call('create_table', { tbl: hiveTable('shop', name) });
    await hive.call('add_partitions', { new_parts: numbers(5).map((day) => hivePartition('shop', name, day)) });
  }

  /** Every object is as it was or as it should become, and whatever is in both is still there. */
  function expectWholeObjects(now, before, after) {
    const flat = ({ tables, functions }) =>
      new Map([
        ...tables.flatMap(({ partitions = [], ...one }) => [
          [one.name, one],
          ...partitions.map((partition) => [`${one.name}/${partition.values}`, partition]),
        ]),
        ...functions.map((one) => [one.name, one]),
      ]);
    const [held, old, wanted] = [now, before, after].map(flat);
    for (const [name, object] of held) expect([old.get(name), wanted.get(name)], name).toContainEqual(object);
    expect([...wanted.keys()].filter((name) => old.has(name) && !held.has(name))).toEqual([]);
  }

  // Hive's pool does not outlive its database's restart, so Hive goes first.
  test.each(FAULTS.toReversed().flatMap((fault) => numbers(ROUNDS, 1).map((round) => [fault, round])))(
    '%s, round %s',
    async (fault) => {
      if (theirs === 0) await cli('sync', await snapshotOf(randomCatalog(random)), target).then(hiveAtWork);
      const [before, objects] = [await ours(), randomCatalog(random)];
      const source = await snapshotOf(objects);
      let [run, hasStruck, second] = [];
      const strike = {
        SIGKILL: () => run.child.kill('SIGKILL'),
        'a cut connection': () => proxy.cut(),
        'a restarted server': () => {
          second = database.restart();
          return second;
        },
        'two runs at once': async () => {
          second = cli('sync', source, target, ...PRUNE);
        },
        'Hive doing DDL': async () => {
          second = hiveAtWork().then(hiveAtWork);
        },
      }[fault];
      let countdown = 1 + random(40);
      const proxy = await meddlingProxy(
        database.server.port,
        { test: (text) => WRITE.test(text) && --countdown === 0 },
        async () => {
          hasStruck = true;
          await strike?.();
        },
      );
      const proxied = `${target.replace(`:${database.server.port}`, `:${proxy.port}`)}?sslmode=disable`;
      run = start(['sync', source, proxied, ...PRUNE], strike ? undefined : 20 + random(120));
      const { code, stderr } = await run.ended.finally(proxy.close);
      await second;
      expect(stderr).not.toContain('A fault in metaferry');
      if (strike) expect(hasStruck).toBe(true);
      else {
        expect([code, stderr]).toEqual([1, expect.stringMatching(/Cannot write/)]);
        const snapshots = scratch();
        expect((await start(['export', target, snapshots], 20 + random(60)).ended).code).toBe(1);
        expect([readdirSync(snapshots).length, (await cli('ls', snapshots)).stderr]).toEqual([
          1,
          expect.stringContaining('is complete'),
        ]);
      }

      const connection = await connectTo(database.server, 'faults');
      expect(await metastoreDamage(connection.query).finally(connection.end)).toEqual([]);
      expectWholeObjects(await ours(), before, essence(objects));
      expect((await json('sync', source, target, ...PRUNE)).code).toBe(0);
      expect(await ours()).toEqual(essence(objects));
      expect(changes(await json('sync', source, target, ...PRUNE))).toEqual([]);
      const left = (await readAll(target)).tables.filter(({ name }) => name.startsWith('theirs'));
      expect(left.map(({ partitions }) => partitions.length)).toEqual(Array(theirs).fill(5));
    },
  );
});
