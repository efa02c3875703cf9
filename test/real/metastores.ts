import { randomUUID } from 'node:crypto';
import { inject } from 'vitest';
import { METASTORE_TABLES } from '../../src/backends/hive-sql/tables.js';
import { connectTo, createMetastore, queryOnce } from '../servers/databases.js';
import { hiveClient, startHive } from '../servers/hive.js';
import { scratch } from '../support/catalogs.js';
import { metastoreDamage } from '../support/metastore-damage.js';

export const { servers, tls } = inject('real');

/** A new database with Hive's own schema, and plain SQL on it. */
export async function newMetastore(engine, version, { lowerCase = false, name = `m${randomUUID().slice(0, 8)}` } = {}) {
  const server = servers[engine];
  const tables = new RegExp(
    `\\b(${[...Object.keys(METASTORE_TABLES), 'CTLGS', 'KEY_CONSTRAINTS', 'TAB_COL_STATS', 'PART_COL_STATS'].join('|')})\\b`,
    'g',
  );
  const spell = (sql) => (lowerCase ? sql.replace(tables, (table) => table.toLowerCase()) : sql);
  const address = await createMetastore(server, name, version, spell);
  const query = (sql) => queryOnce(server, name, spell(sql));
  const damage = async () => {
    const connection = await connectTo(server, name);
    return metastoreDamage((sql) => connection.query(spell(sql))).finally(connection.end);
  };
  const empty = async () => {
    const tables = ['PART_COL_STATS', 'TAB_COL_STATS', 'KEY_CONSTRAINTS', ...Object.keys(METASTORE_TABLES).reverse()];
    await query(tables.map((table) => `DELETE FROM "${table}"`).join(';'));
    return address;
  };
  return { server, name, version, address, query, damage, empty, connect: () => connectTo(server, name) };
}

/** A metastore with Hive's service running on it, and Hive's own client. */
export async function newLiveMetastore(engine, version, settings) {
  const metastore = await newMetastore(engine, version);
  const { service, stop } = await startHive({
    version,
    server: metastore.server,
    database: metastore.name,
    scratch: scratch(),
    settings,
  });
  const hive = await hiveClient(service);
  return { ...metastore, service, hive, stop: () => hive.close().then(stop) };
}
