// What each key of a DLF export file does, from the DLF stand-in into a real metastore's MySQL.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { PASSWORD } from '../servers/databases.js';
import { siteXml } from '../servers/hive.js';
import { sparkSql } from '../servers/spark.js';
import { startBuckets } from '../stand-ins/buckets.js';
import { startDlf } from '../stand-ins/dlf.js';
import {
  changes,
  cli,
  essence,
  json,
  notices,
  put,
  readAll,
  readTable,
  scratch,
  snapshotOf,
  tableNames,
} from '../support/catalogs.js';
import { dlfFile } from '../support/dlf-file.js';
import { catalog, database, numbers, partitioned, storage, table, udf } from '../support/objects.js';
import { newLiveMetastore, newMetastore } from './metastores.js';

const [dlf, buckets] = [await startDlf(), await startBuckets()];
afterAll(dlf.close);
afterAll(buckets.close);
let hive;
let source;
beforeAll(async () => {
  hive = await newMetastore('mysql', '3.1');
});
beforeEach(async () => {
  await hive.empty();
  source = dlf.newCatalog();
  dlf.behaviour.reset();
});

const fileFor = (runOptions, { server, name } = hive) =>
  dlfFile({
    clientInfo: { endPoint: dlf.endpoint, catalogId: source.id },
    mysql: {
      connectionUri: `jdbc:mysql://127.0.0.1:${server.port}/${name}?characterEncoding=UTF-8`,
      password: PASSWORD,
    },
    runOptions: { schema: name, skipFixTime: 0, ignoreValidateCreateTime: true, ...runOptions },
  });
const run = async (runOptions, ...flags) => {
  const { code, jobs, error } = await json('run', fileFor(runOptions), ...flags);
  return { code, error, ...jobs?.[0] };
};
const inDlf = (...objects) => put(source.address, catalog(...objects));
const inHive = (...objects) => put(hive.address, catalog(...objects));

test('makes an exact copy: it adopts, adds no markers, keeps managed tables, drops, and never writes to DLF', async () => {
  const objects = [
    database('shop', { description: 'from DLF' }),
    table('shop.carts', { type: 'MANAGED_TABLE' }),
    partitioned('shop.visits', ['1']),
    udf('shop.f'),
  ];
  await inDlf(...objects);
  await inHive(database('default'), table('shop.carts', { owner: 'other' }), table('shop.gone'), udf('shop.gone'));
  dlf.behaviour.reset();
  expect((await run()).code).toBe(0);
  const held = await readAll(hive.address);
  expect(essence(held)).toEqual(essence(catalog(...objects)));
  expect([
    JSON.stringify(held).includes('metaferry'),
    held.databases[0].name,
    dlf.behaviour.count(/Create|Update|Delete/),
  ]).toEqual([false, 'default', 0]);
  expect(changes(await run())).toEqual([]);
});

test("keeps the drop brake, which --max-drop overrides, and other jobs' markers", async () => {
  await inDlf(table('shop.a'), table('shop.marked', { owner: 'dlf' }));
  await inHive(table('shop.a'), table('shop.b'), table('shop.c'));
  await json('sync', await snapshotOf(catalog(table('shop.marked'), table('shop.marked_too'))), hive.address);
  expect((await run()).code).toBe(3);
  expect(notices(await run({}, '--max-drop', '2'))).toEqual([
    'conflict not-owned shop.marked',
    'kept not-owned shop.marked_too',
  ]);
  expect(await tableNames(hive.address)).toEqual(['shop.a', 'shop.marked', 'shop.marked_too']);
});

test('ignoreDropOperation, validateDatabases, excludeTables, excludeTablePrefixes and objectTypes narrow it', async () => {
  await inDlf(
    partitioned('shop.a', ['1']),
    table('shop.scratch'),
    table('shop.tmp_new'),
    table('logs.b'),
    udf('shop.f'),
  );
  await inHive(table('shop.bak_old'), table('shop.gone'));
  const narrow = {
    validateDatabases: '[Shop]',
    excludeTables: '[scratch]',
    excludeTablePrefixes: '[tmp_, bak_]',
    objectTypes: '[database, table]',
  };
  expect(await run({ ...narrow, ignoreDropOperation: true })).toMatchObject({
    code: 0,
    applied: { create: { database: 0, table: 1, partition: 0, function: 0 }, drop: { table: 0 } },
  });
  expect(changes(await run(narrow))).toEqual(['drop shop.gone']);
});

test('skipFixTime leaves the last 240 minutes alone by default, and says how many objects that was', async () => {
  const minutesAgo = (minutes) => ({ createTime: Math.floor(Date.now() / 1000) - minutes * 60 });
  await inDlf(table('shop.old', minutesAgo(241)), table('shop.new', minutesAgo(239)));
  await inHive(table('shop.just_made', minutesAgo(5)));
  expect((await cli('run', fileFor({ skipFixTime: undefined }))).stdout).toContain('2 skipped as too recent');
  expect(changes(await run({ skipFixTime: 6 }))).toEqual(['create shop.new']);
});

test('creation times are compared unless ignoreValidateCreateTime', async () => {
  await inDlf(table('shop.a', { createTime: 100 }));
  await inHive(table('shop.a', { createTime: 200 }));
  expect([changes(await run()), changes(await run({ ignoreValidateCreateTime: undefined }))]).toEqual([
    [],
    ['update shop.a'],
  ]);
});

test('fixIfInConsistence: false only compares, and records what differs', async () => {
  await inDlf(partitioned('shop.a', ['1']));
  const { code, records } = await run({ fixIfInConsistence: false, records: scratch() });
  expect([code, await tableNames(hive.address)]).toEqual([2, []]);
  expect(readFileSync(join(records, 'objects-00000.jsonl'), 'utf8')).toContain(
    '"itemName":"shop.a/day=1","diffResult":"create","isSuccess":true,"applied":false',
  );
});

test('fixMode: to_dlf goes the other way, batchSize records at a time', async () => {
  await inHive(partitioned('shop.a', numbers(10)));
  expect((await run({ fixMode: 'to_dlf', batchSize: 4, ignoreValidateCreateTime: false })).code).toBe(0);
  expect([(await readTable(source.address, 'shop.a')).partitions.length, dlf.behaviour.count(/BatchCreate/)]).toEqual([
    10, 3,
  ]);
});

test('compareTotalNumber reports the totals after the run', async () => {
  await inDlf(partitioned('shop.a', ['1', '2']));
  expect((await cli('run', fileFor({ compareTotalNumber: true }))).stdout).toContain(
    'Total in the target: 1 database, 1 table, 2 partitions, 0 functions.',
  );
  expect((await cli('run', fileFor())).stdout).not.toContain('Total in');
});

test("a location that is not in the cluster's HDFS, once mapped, fails alone", async () => {
  const folder = scratch();
  writeFileSync(join(folder, 'hive-site.xml'), siteXml({ 'hive.metastore.warehouse.dir': '/warehouse' }));
  writeFileSync(join(folder, 'core-site.xml'), siteXml({ 'fs.defaultFS': 'hdfs://emr-cluster' }));
  const at = (name, location) => table(`shop.${name}`, { location });
  await inDlf(
    at('mapped', 'hdfs://old:9000/user/hive/t'),
    at('own', 'hdfs://EMR-cluster:8020/t'),
    at('oss', 'oss://b/t'),
    at('far', 'hdfs://far/t'),
    partitioned('shop.some', ['1', { values: ['2'], location: 'hdfs://far/2' }]),
  );
  const report = await run({
    hiveConfPath: join(folder, 'hive-site.xml'),
    locationMappings: '\n    source: hdfs://old:9000/user/hive/\n    target: hdfs://emr-cluster/w/',
  });
  expect([report.code, ...notices(report)]).toEqual([
    4,
    'failure unsupported shop.far',
    'failure unsupported shop.some',
  ]);
  expect([report.applied.create, (await readTable(hive.address, 'shop.mapped')).location]).toEqual([
    { database: 1, table: 4, partition: 1, function: 0 },
    'hdfs://emr-cluster/w/t',
  ]);
});

test('lowerCaseTableNames chooses between two sets of tables', async () => {
  const both = await newMetastore('mariadb', '2.3', { lowerCase: true });
  await both.connect().then((connection) => connection.query('CREATE TABLE TBLS (X INT)').finally(connection.end));
  await inDlf(table('shop.a'));
  expect([
    (await cli('run', fileFor({ lowerCaseTableNames: false }, both))).code,
    (await cli('run', fileFor({ lowerCaseTableNames: true }, both))).code,
  ]).toEqual([1, 0]);
});

test("runs from OSS into a live Hive 3.1, with records on OSS under clientInfo's key, and Spark reads the result", async () => {
  const [live, lake] = [await newLiveMetastore('mysql', '3.1'), scratch()];
  writeFileSync(join(lake, 'rows'), '1\u0001one\n');
  const days = [{ values: ['2026-01-01 10:30'], location: 'hdfs://old:9000/data' }];
  await inDlf(
    partitioned('shop.visits', days, {
      location: 'hdfs://old:9000/visits',
      storage: storage('id bigint, note string'),
    }),
    udf('shop.shout', { className: 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper' }),
  );
  const locationMappings = `[{ source: "hdfs://old:9000/data/", target: "file:${lake}/" }, { source: "hdfs://old:9000/", target: "file:${scratch()}/" }]`;
  buckets.objects.set('ops/export.yml', readFileSync(fileFor({ locationMappings, records: 'oss://ops/log/' }, live)));
  vi.stubEnv('OSS_ENDPOINT', buckets.endpoint);
  vi.stubEnv('ALIBABA_CLOUD_ACCESS_KEY_ID', '');
  try {
    const { code, stdout, stderr } = await cli('run', 'oss://from-address:hunter2@ops/export.yml').finally(
      vi.unstubAllEnvs,
    );
    expect([code, [...buckets.logins]]).toEqual([0, ['from-address', 'EXAMPLEKEYID']]);
    const logs = [...buckets.objects]
      .filter(([key]) => key.startsWith('ops/log/'))
      .map(([, bytes]) => bytes)
      .join('');
    expect(logs).toContain('"itemName":"shop.visits/day=2026-01-01 10%3A30"');
    expect(stdout + stderr + logs).not.toMatch(/hunter2|example-secret|dummy-p4ss/);
    expect(await sparkSql(live.service, scratch(), ['SELECT id, shop.shout(note), day FROM shop.visits'])).toEqual([
      ["(1, 'ONE', '2026-01-01 10:30')"],
    ]);
    expect(readdirSync(lake)).toEqual(['rows']);
  } finally {
    await live.stop();
  }
});
