// The main job from end to end: Spark fills a metastore, metaferry copies it, and Spark reads the copy through Hive.
import { cpSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { sparkSql } from '../servers/spark.js';
import { changes, json, scratch, tableNames } from '../support/catalogs.js';
import { newLiveMetastore } from './metastores.js';
import { sparkQueries, sparkStatements } from './spark-catalog.js';

const lake = scratch();
const stops = [];
let original;
let tables;
let expected;

async function live(engine, version) {
  const metastore = await newLiveMetastore(engine, version);
  stops.push(metastore.stop);
  return metastore;
}

beforeAll(async () => {
  original = await live('mariadb', '2.3');
  await sparkSql(original.service, lake, sparkStatements(lake));
  tables = await tableNames(original.address);
  expected = await sparkSql(original.service, scratch(), sparkQueries(tables));
  expect([tables.length, expected.at(-1), expected.flat().length > 250]).toEqual([11, ["('QUIET',)"], true]);
});
afterAll(() => Promise.all(stops.map((stop) => stop())));

test('Spark returns the same rows from a copy in Hive 3.1 on PostgreSQL, and dropping its tables deletes no file', async () => {
  const copy = await live('postgres', '3.1');
  expect(await json('sync', original.address, copy.address)).toMatchObject({
    code: 0,
    applied: { create: { table: 11, function: 1 } },
  });
  expect(changes(await json('sync', original.address, copy.address))).toEqual([]);
  const files = readdirSync(lake, { recursive: true });
  const drops = ['sales.refunds', 'telemetry.wide'].map((name) => `DROP TABLE ${name}`);
  expect(await sparkSql(copy.service, scratch(), [...sparkQueries(tables), ...drops])).toEqual([...expected, [], []]);
  expect(readdirSync(lake, { recursive: true })).toEqual(files);
});

test('and from a copy made through a snapshot, under other names, with its files moved', async () => {
  const [copy, newLake] = [await live('mariadb', '2.3'), join(scratch(), 'lake')];
  const { location } = await json('export', original.address, scratch(), '--gzip');
  const mapping = [
    '--map-location',
    `file:${lake}=file:${newLake}`,
    '--database-prefix',
    'eu_',
    '--table-prefix',
    'r_',
  ];
  expect(
    (await json('sync', location, copy.address, '--policy', 'sales', '--policy', 'telemetry', ...mapping)).code,
  ).toBe(0);
  cpSync(lake, newLake, { recursive: true });
  renameSync(lake, `${lake}-away`);
  const queries = sparkQueries(tables, (name) => `eu_${name.replace('.', '.r_')}`);
  expect(await sparkSql(copy.service, scratch(), queries).finally(() => renameSync(`${lake}-away`, lake))).toEqual(
    expected,
  );
});
