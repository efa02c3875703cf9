import { makeCertificate, startDatabase } from '../test/servers/databases.js';

const SETTINGS = {
  mariadb: ['--innodb-buffer-pool-size=4G', '--innodb-log-file-size=1G', '--skip-ssl'],
  postgres: ['shared_buffers=2GB', 'max_wal_size=8GB', 'ssl=off'],
};

/** A database server with memory enough for the catalog, and otherwise its default durability. */
export async function withServer(engine, scratch, work) {
  const { server, stop } = await startDatabase(engine, scratch, await makeCertificate(scratch), SETTINGS[engine]);
  return work(server).finally(stop);
}
