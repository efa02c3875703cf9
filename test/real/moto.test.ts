// moto as a second opinion on Glue and S3, and the flags of AWS's scripts from end to end. boto3 judges the writes.
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { PASSWORD, USER } from '../servers/databases.js';
import { startMoto } from '../servers/moto.js';
import {
  changes,
  cli,
  essence,
  json,
  put,
  readAll,
  readTable,
  scratch,
  snapshotOf,
  tableNames,
} from '../support/catalogs.js';
import { catalog, numbers, partitioned, table } from '../support/objects.js';
import { RICH } from '../support/rich-catalog.js';
import { newMetastore } from './metastores.js';

// moto has no functions and no partition indexes.
const KINDS = ['--objects', 'database,table,partition'];
const NO_FUNCTIONS = { ...RICH, functions: [] };
let moto;
beforeAll(async () => {
  moto = await startMoto(scratch());
  vi.stubEnv('AWS_ENDPOINT_URL', moto.endpoint);
  await moto.boto('s3', 'create_bucket', { Bucket: 'lake' });
});
afterAll(() => moto.stop());

const viaSnapshot = async (source) =>
  readAll((await json('export', source, 's3://lake/copies', '--gzip', ...KINDS)).location);

test('creates, updates and drops in Glue, and reads it back through S3', async () => {
  const sync = async (objects) =>
    json('sync', await snapshotOf(objects), 'glue://eu-west-1', ...KINDS, '--prune', '--max-drop', '100%');
  expect(await sync(RICH)).toMatchObject({ code: 0, notices: [] });
  expect(changes(await sync(RICH))).toEqual([]);
  expect(essence(await viaSnapshot('glue://eu-west-1'))).toEqual(essence(NO_FUNCTIONS));
  const { Table } = await moto.boto('glue', 'get_table', { DatabaseName: 'shop', Name: 'events' }, 'eu-west-1');
  expect(Table.StorageDescriptor).toMatchObject({
    NumberOfBuckets: 8,
    SortColumns: [
      { Column: 'zeta', SortOrder: 0 },
      { Column: '10', SortOrder: 1 },
    ],
    SkewedInfo: { SkewedColumnValues: ['1$15$north', '1$23$3$x'] },
    SerdeInfo: { Parameters: { 'escape.delim': '\\', 'collection.delim': '\u0002' } },
  });

  const next = catalog(
    ...RICH.databases,
    partitioned('shop.visits', [...numbers(130), { values: ['cold'], location: 's3://colder' }], { owner: 'next' }),
  );
  expect(await sync(next)).toMatchObject({
    code: 0,
    applied: { update: { table: 1, partition: 1 }, drop: { table: 2, partition: 13 } },
  });
  const { Partitions } = await moto.boto(
    'glue',
    'get_partitions',
    { DatabaseName: 'shop', TableName: 'visits' },
    'eu-west-1',
  );
  expect([Partitions.length, Partitions.find(({ Values }) => Values[0] === 'cold').StorageDescriptor.Location]).toEqual(
    [131, 's3://colder'],
  );
});

test('uploads a large snapshot in parts, into the account of an assumed role', async () => {
  const role = '?role=arn:aws:iam::222222222222:role/writer';
  const objects = catalog(
    partitioned(
      'big.a',
      numbers(1500).map((day) => ({ values: [day], parameters: { pad: 'x'.repeat(7000) } })),
    ),
  );
  const { location } = await json('export', await snapshotOf(objects), 's3://lake/large');
  expect((await json('sync', location, `glue://eu-west-2${role}`, '--objects', 'table')).code).toBe(0);
  expect([await tableNames(`glue://eu-west-2${role}`), await tableNames('glue://eu-west-2')]).toEqual([['big.a'], []]);
});

test("runs every mode of AWS's scripts", async () => {
  const [first, second, third] = await Promise.all(numbers(3).map(() => newMetastore('mariadb', '2.3')));
  const hive = await newMetastore('mariadb', '3.1', { name: 'hive' });
  const objects = catalog(
    partitioned('shop.visits', ['a/b']),
    table('shop.carts', { type: 'MANAGED_TABLE' }),
    table('logs.hits'),
  );
  await put(first.address, objects);
  const url = ({ server, name }) => `jdbc:mysql://127.0.0.1:${server.port}/${name}`;
  const connect = (Name, metastore, login) =>
    moto.boto('glue', 'create_connection', {
      ConnectionInput: {
        Name,
        ConnectionType: 'JDBC',
        ConnectionProperties: { JDBC_CONNECTION_URL: url(metastore), ...login },
      },
    });
  const run = async (...args) => {
    const { code, stdout, stderr } = await cli(...args);
    expect([code, code === 0 ? '' : stdout + stderr]).toEqual([0, '']);
    expect(stdout + stderr).not.toContain(PASSWORD);
    return stdout.trim();
  };

  const exported = await run(
    'export',
    '-m',
    'from-metastore',
    '-U',
    url(first),
    '-u',
    USER,
    '-p',
    PASSWORD,
    '-o',
    's3://lake/scripts/',
    '-d',
    'old_',
    '-t',
    't_',
  );
  await put(hive.address, catalog(table('old_shop.t_carts', { owner: 'overwritten' }), table('old_shop.stays')));
  await run(
    'import',
    '--mode',
    'to-metastore',
    '--jdbc-url',
    url(hive).replace(/\/hive$/, ''),
    '--jdbc-username',
    USER,
    '--jdbc-password',
    PASSWORD,
    '--input_path',
    exported,
  );
  expect(await tableNames(hive.address)).toEqual([
    'old_logs.t_hits',
    'old_shop.stays',
    'old_shop.t_carts',
    'old_shop.t_visits',
  ]);
  expect(await readTable(hive.address, 'old_shop.t_carts')).toMatchObject({ type: 'MANAGED_TABLE', owner: 'etl' });

  await connect('plain', first, { USERNAME: USER, PASSWORD, JDBC_ENFORCE_SSL: 'true' });
  await run('import', '-m', 'from-jdbc', '-c', 'plain');
  const fromGlue = await run('export', '-m', 'to-s3', '--database-names', 'shop; logs;', '-o', 's3://lake/glue');
  await run(
    'import',
    '-m',
    'from-s3',
    '-R',
    'ap-south-1',
    '-D',
    `${fromGlue}/databases`,
    '-T',
    `${fromGlue}/tables/`,
    '-P',
    `${fromGlue}/partitions`,
  );
  expect(essence(await viaSnapshot('glue://ap-south-1'))).toEqual(essence(objects));

  await moto.boto('secretsmanager', 'create_secret', {
    Name: 'login',
    SecretString: JSON.stringify({ username: USER, password: PASSWORD }),
  });
  await connect('secret', second, { SECRET_ID: 'login' });
  const { KeyMetadata } = await moto.boto('kms', 'create_key');
  const { CiphertextBlob } = await moto.boto('kms', 'encrypt', { KeyId: KeyMetadata.KeyId, Plaintext: PASSWORD });
  await connect('encrypted', third, { USERNAME: USER, ENCRYPTED_PASSWORD: CiphertextBlob });
  for (const [connection, metastore] of [
    ['secret', second],
    ['encrypted', third],
  ]) {
    await run('export', '-m', 'to-jdbc', '--database-names', 'shop;logs', '--connection-name', connection);
    expect(essence(await readAll(metastore.address))).toEqual(essence(objects));
  }
  expect((await cli('import', '-m', 'from-jdbc', '-c', 'absent')).stderr).toContain('has no connection absent');
});
