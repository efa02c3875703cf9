import { userInfo } from 'node:os';
import { afterAll, beforeAll, describe } from 'vitest';
import { conformance } from '../conformance/suite.js';
import { inFullRun, newLiveMetastore, SERVER_SET } from './metastores.js';

describe.each(['2.3', ...inFullRun('3.1', '4.0'), '4.2'])('Hive %s', (version) => {
  let live;
  beforeAll(async () => {
    // The generated catalogs change columns' types, which Hive refuses by default.
    live = await newLiveMetastore('mariadb', version, {
      'hive.metastore.disallow.incompatible.col.type.changes': false,
    });
  });
  afterAll(() => live?.stop());
  conformance('over Thrift', {
    empty: () => live.empty().then(() => live.thrift),
    serverSet: SERVER_SET,
    defaultOwner: userInfo().username,
    generatedRuns: 4,
  });
});
