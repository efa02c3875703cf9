import Sqlite from 'libsql';

/** Plain SQL on an embedded catalog, past all of metaferry's own code. */
export function sqliteQuery(address, sql) {
  const file = new Sqlite(address.slice('sqlite:'.length), { timeout: 5000 });
  try {
    return /^\s*SELECT/i.test(sql) ? file.prepare(sql).all() : file.exec(sql);
  } finally {
    file.close();
  }
}
