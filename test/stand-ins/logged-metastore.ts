// An embedded catalog whose author logs each change as Hive's listener would. Real Hive is followed in test/real.
import { gzipSync } from 'node:zlib';
import { newSqlite, put, readTable, withWriter } from '../support/catalogs.js';
import { catalog, database, partitioned, storage } from '../support/objects.js';
import { sqliteQuery } from '../support/sqlite.js';

export async function loggedMetastore() {
  const address = await put(newSqlite(), catalog(database('default')));
  const query = (sql) => sqliteQuery(address, sql);
  query(`CREATE TABLE NOTIFICATION_LOG (EVENT_ID INTEGER, EVENT_TIME INTEGER, EVENT_TYPE TEXT, DB_NAME TEXT, TBL_NAME TEXT, MESSAGE TEXT, MESSAGE_FORMAT TEXT);
    CREATE INDEX BY_ID ON NOTIFICATION_LOG (EVENT_ID);
    CREATE TABLE NOTIFICATION_SEQUENCE (NEXT_EVENT_ID INTEGER); INSERT INTO NOTIFICATION_SEQUENCE VALUES (1)`);
  let count = 0;
  const log = (type, qualified, fields = {}) => {
    const [db, name] = qualified.split('.');
    const text = typeof fields === 'string' ? fields : JSON.stringify({ db, table: name, ...fields });
    const [message, format] = ++count % 2 ? [text, 'json-0.2'] : [gzipSync(text).toString('base64'), 'gzip(json-2.0)'];
    query(`BEGIN; INSERT INTO NOTIFICATION_LOG SELECT NEXT_EVENT_ID, ${count}, '${type}', '${db}', ${name ? `'${name}'` : 'NULL'}, '${message}', '${format}' FROM NOTIFICATION_SEQUENCE;
      UPDATE NOTIFICATION_SEQUENCE SET NEXT_EVENT_ID = NEXT_EVENT_ID + 1; COMMIT`);
  };
  const change = async (name, work) => {
    const { partitions, ...found } = await readTable(address, name);
    await withWriter(address, (writer) => work(writer, found, partitions));
  };
  return {
    address,
    query,
    log,
    async createDatabase(name) {
      await put(address, catalog(database(name)));
      log('CREATE_DATABASE', name);
    },
    async create(name) {
      await put(address, catalog(partitioned(name, [])));
      log('CREATE_TABLE', name);
    },
    async drop(name) {
      await change(name, (writer, found) => writer.dropTable(found));
      log('DROP_TABLE', name);
    },
    async rename(from, to) {
      const [[db, old], [into, name]] = [from.split('.'), to.split('.')];
      await change(from, (writer, before) =>
        writer.updateTable({ before, after: { ...before, database: into, name } }),
      );
      log('ALTER_TABLE', to, { db, table: old });
    },
    async addColumn(name) {
      await change(name, (writer, before) =>
        writer.updateTable({
          before,
          after: { ...before, storage: storage([...before.storage.columns, { name: `c${count}`, type: 'int' }]) },
        }),
      );
      log('ALTER_TABLE', name);
    },
    async addPartition(name, day) {
      await change(name, (writer, found) => writer.createPartitions(found, partitioned(name, [day]).partitions));
      log('ADD_PARTITION', name, { partitions: [{ day }] });
    },
    async dropPartition(name, day) {
      await change(name, (writer, found) => writer.dropPartitions(found, [{ values: [day] }]));
      log('DROP_PARTITION', name, { partitions: [{ day }] });
    },
  };
}
