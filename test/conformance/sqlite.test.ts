import { newSqlite } from '../support/catalogs.js';
import { metastoreDamage } from '../support/metastore-damage.js';
import { sqliteQuery } from '../support/sqlite.js';
import { conformance } from './suite.js';

conformance('sqlite', {
  empty: newSqlite,
  damage: (address) => metastoreDamage((sql) => sqliteQuery(address, sql)),
  generatedRuns: 60,
});
