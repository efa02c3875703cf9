import { randomUUID } from 'node:crypto';
import { inject } from 'vitest';
import { METASTORE_TABLES } from '../../src/backends/hive-sql/tables.js';
import { connectTo, createMetastore, queryOnce } from '../servers/databases.js';
import { hiveClient, startHive } from '../servers/hive.js';
import { scratch } from '../support/catalogs.js';
import { metastoreDamage } from '../support/metastore-damage.js';

export const { servers, tls } = inject('real');

/** These cases, unless `METAFERRY_TEST_PAIRS=few` asks for a shorter run. */
export const inFullRun = (...cases) => (process.env.METAFERRY_TEST_PAIRS === 'few' ? [] : cases);

/** The parameters that Hive's service sets by itself. */
export const SERVER_SET = [
  'transient_lastDdlTime',
  'numFiles',
  'totalSize',
  'numFilesErasureCoded',
  'COLUMN_STATS_ACCURATE',
];

/** A new database with Hive's own schema, and plain SQL on it. */
export async function newMetastore(engine, version, { lowerCase = false, name = `m${randomUUID().slice(0, 8)}` } = {}) {
  const server = servers[engine];
  const tables = new RegExp(`\\b(${[...Object.keys(METASTORE_TABLES), 'CTLGS'].join('|')})\\b`, 'g');
  const spell = (sql) => (lowerCase ? sql.replace(tables, (table) => table.toLowerCase()) : sql);
  const address = await createMetastore(server, name, version, spell);
  const query = (sql) => queryOnce(server, name, spell(sql));
  const damage = async () => {
    const connection = await connectTo(server, name);
    return metastoreDamage((sql) => connection.query(spell(sql))).finally(connection.end);
  };
  const empty = async (except) => {
    const tables = Object.keys(METASTORE_TABLES)
      .filter((table) => table !== except)
      .reverse();
    await query(tables.map((table) => `DELETE FROM "${table}"`).join(';'));
    return address;
  };
  return { server, name, version, address, query, damage, empty, connect: () => connectTo(server, name) };
}

/** A metastore with Hive's service running on it, and Hive's own client. */
export async function newLiveMetastore(engine, version, settings, jars) {
  const metastore = await newMetastore(engine, version);
  const { service, stop } = await startHive({
    version,
    server: metastore.server,
    database: metastore.name,
    scratch: scratch(),
    settings,
    jars,
  });
  const hive = await hiveClient(service);
  return {
    ...metastore,
    // A running service holds blocks of ids in memory, so the sequences must go on from where they are.
    empty: () => metastore.empty('SEQUENCE_TABLE'),
    service,
    hive,
    thrift: `thrift://127.0.0.1:${service.port}`,
    stop: () => hive.close().then(stop),
  };
}
