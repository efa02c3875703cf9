// Kerberos, TLS and passwords against real services. Kerberos reads its settings once, so the command runs on its own.
import { execFile, spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { FAST_START, siteXml, startHive } from '../servers/hive.js';
import { program } from '../servers/install.js';
import { REALM, startKdc } from '../servers/kdc.js';
import { run } from '../servers/processes.js';
import { startDlf } from '../stand-ins/dlf.js';
import { cli, newSqlite, put, readTable, scratch, snapshotOf, tableNames } from '../support/catalogs.js';
import { dlfFile } from '../support/dlf-file.js';
import { catalog, numbers, partitioned, table } from '../support/objects.js';
import { meddlingProxy } from '../support/proxy.js';
import { eventually } from '../support/waiting.js';
import { newMetastore, tls } from './metastores.js';

async function serve(version, settings, javaOptions = []) {
  const { server, name, address } = await newMetastore('mariadb', version);
  const { service, stop } = await startHive({
    version,
    server,
    database: name,
    scratch: scratch(),
    settings,
    javaOptions: [...FAST_START, ...javaOptions],
  });
  return { address, stop, thrift: `thrift://localhost:${service.port}` };
}

const refusal = (pattern) => ({ code: 1, stderr: expect.stringMatching(pattern) });

describe('Kerberos', () => {
  let kdc;
  beforeAll(async () => {
    kdc = await startKdc(scratch(), ['hive/localhost', 'ferry', 'other']);
  });
  afterAll(() => kdc?.stop());
  const command = (...args) =>
    new Promise((resolve) => {
      const options = { env: { ...process.env, ...kdc.variables } };
      execFile(process.execPath, ['dist/cli/main.js', ...args], options, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      );
    });
  const site = { 'hive.metastore.sasl.enabled': true, 'hive.metastore.kerberos.principal': `hive/_HOST@${REALM}` };
  const secured = (version, protection) =>
    serve(
      version,
      {
        ...site,
        'hive.metastore.kerberos.principal': `hive/localhost@${REALM}`,
        'hive.metastore.kerberos.keytab.file': kdc.keytab('hive/localhost'),
        'hadoop.security.authentication': 'kerberos',
        'hadoop.rpc.protection': protection,
      },
      [`-Djava.security.krb5.conf=${kdc.config}`],
    );
  const withKeytab = (hive, owner = 'ferry') => `${hive.thrift}?principal=ferry&keytab=${kdc.keytab(owner)}`;

  describe.each([
    ['2.3', 'authentication'],
    ['3.1', 'integrity'],
    ['4.0', 'privacy'],
  ])('Hive %s with %s', (version, protection) => {
    let hive;
    beforeAll(async () => {
      hive = await secured(version, protection);
    });
    afterAll(() => hive?.stop());

    test('a keytab logs in, and messages of many frames pass both ways', async () => {
      const source = await snapshotOf(catalog(partitioned('shop.visits', numbers(250))));
      expect(await command('sync', source, withKeytab(hive))).toMatchObject({ code: 0 });
      expect((await readTable(hive.address, 'shop.visits')).partitions).toHaveLength(250);
      expect(await command('diff', source, withKeytab(hive))).toMatchObject({ code: 0 });
      const strict = await command('ls', `${withKeytab(hive)}&qop=auth-conf`);
      expect(strict).toMatchObject(protection === 'privacy' ? { code: 0 } : refusal(/auth-conf/));
    });

    if (protection !== 'integrity') return;

    test('a ticket cache logs in until its ticket expires, and a keytab after that too', async () => {
      expect(await command('ls', `${hive.thrift}?auth=kerberos`)).toMatchObject(refusal(/kinit/));
      await kdc.kinit('ferry');
      expect(await command('ls', `${hive.thrift}?auth=kerberos`)).toMatchObject({ code: 0 });
      await kdc.kinit('ferry', '-l', '1s');
      await sleep(5000);
      expect(await command('ls', `${hive.thrift}?auth=kerberos`)).toMatchObject(refusal(/expired.*kinit/is));
      expect(await command('ls', withKeytab(hive))).toMatchObject({ code: 0 });
    });

    test('a follower keeps a replica of some of its tables, and logs in again after its connections are cut', async () => {
      await put(hive.address, catalog(table('kept.a1'), table('kept.b1')));
      const [proxy, replica] = [await meddlingProxy(Number(new URL(hive.thrift).port), /$^/, () => {}), newSqlite()];
      const source = withKeytab({ thrift: `thrift://localhost:${proxy.port}` });
      const args = ['dist/cli/main.js', 'follow', source, replica, '--policy', 'kept.a*', '--compare-every', '1'];
      const follower = spawn(process.execPath, args, { env: { ...process.env, ...kdc.variables }, stdio: 'ignore' });
      onTestFinished(() => proxy.close(follower.kill('SIGKILL')));
      await eventually(async () => expect(await tableNames(replica)).toEqual(['kept.a1']));
      proxy.cut();
      await put(hive.address, catalog(table('kept.a2')));
      await eventually(async () => expect(await tableNames(replica)).toEqual(['kept.a1', 'kept.a2']));
    });

    test('a missing or wrong login is named', async () => {
      expect(await command('ls', `${hive.thrift}?timeout=5`)).toMatchObject(refusal(/auth=kerberos/));
      expect(await command('ls', withKeytab(hive, 'other'))).toMatchObject(refusal(/keytab/));
      expect(await command('ls', `${withKeytab(hive)}&service=nobody/_HOST`)).toMatchObject(refusal(/service=/));
    });

    test('a clock that is an hour ahead is named', async () => {
      const faked = [await program('faketime', 'faketime'), '-f', '+1h', process.execPath];
      const env = { ...process.env, ...kdc.variables };
      await expect(
        run(faked[0], [...faked.slice(1), 'dist/cli/main.js', 'ls', withKeytab(hive)], { env }),
      ).rejects.toThrow(/clock differs/);
    });

    test('a DLF export file without a mysql section writes through the service', async () => {
      const [dlf, hiveConfPath] = [await startDlf(), join(scratch(), 'hive-site.xml')];
      const source = dlf.newCatalog();
      await put(source.address, catalog(table('logs.hits')));
      writeFileSync(hiveConfPath, siteXml({ ...site, 'hive.metastore.uris': hive.thrift }));
      const kerberosInfo = `{ principal: ferry@${REALM}, keytab: ${kdc.keytab('ferry')} }`;
      const runOptions = { hiveConfPath, kerberosInfo, skipFixTime: 0, validateDatabases: 'logs' };
      const file = dlfFile({ clientInfo: { endPoint: dlf.endpoint, catalogId: source.id }, mysql: null, runOptions });
      expect(await command('run', file).finally(dlf.close)).toMatchObject({ code: 0 });
      expect(await tableNames(hive.address)).toContain('logs.hits');
    });
  });
});

describe('TLS and a password', () => {
  let hive;
  beforeAll(async () => {
    const store = join(scratch(), 'server.p12');
    await run('openssl', [
      'pkcs12',
      '-export',
      '-in',
      tls.certificate,
      '-inkey',
      tls.key,
      '-out',
      store,
      '-passout',
      'pass:dummy-store',
    ]);
    hive = await serve('4.0', {
      ...{ 'metastore.use.SSL': true, 'metastore.keystore.path': store, 'metastore.keystore.password': 'dummy-store' },
      ...{ 'metastore.authentication': 'CONFIG', 'metastore.authentication.config.username': 'ferry' },
      'metastore.authentication.config.password': 'dummy-word',
      'metastore.execute.setugi': false,
    });
  });
  afterAll(() => hive?.stop());
  const address = (password, query = `?sslrootcert=${tls.certificate}`) =>
    hive.thrift.replace('//', `//ferry:${password}@`) + query;

  test('both are used', async () => {
    expect(await cli('sync', await snapshotOf(catalog(table('shop.items'))), address('dummy-word'))).toMatchObject({
      code: 0,
    });
    expect(await tableNames(hive.address)).toEqual(['shop.items']);
  });

  test('a wrong password, an unknown certificate, another host name and no TLS are each named', async () => {
    const wrong = await cli('ls', address('wrong-word'));
    expect(wrong).toMatchObject(refusal(/password/));
    expect(wrong.stderr).not.toContain('wrong-word');
    expect(await cli('ls', address('dummy-word', '?tls=true'))).toMatchObject(refusal(/certificate.*sslrootcert/s));
    expect(await cli('ls', address('dummy-word').replace('localhost', '127.0.0.1'))).toMatchObject(
      refusal(/certificate/),
    );
    expect(await cli('ls', address('dummy-word', '?timeout=5'))).toMatchObject(refusal(/tls=true/));
  });
});
