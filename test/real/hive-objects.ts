// Objects in the shape of Hive's own Thrift structs, for its Java client.

export const hiveStorage = (
  location,
  cols = [
    { name: 'id', type: 'bigint' },
    { name: 'note', type: 'string' },
  ],
) => ({
  ...{ location, cols, numBuckets: -1, bucketCols: [], sortCols: [], parameters: {} },
  inputFormat: 'org.apache.hadoop.mapred.TextInputFormat',
  outputFormat: 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat',
  serdeInfo: { serializationLib: 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe', parameters: {} },
});

export const hiveTable = (dbName, tableName, more = {}) => ({
  ...{ dbName, tableName, owner: 'them', tableType: 'EXTERNAL_TABLE', parameters: { EXTERNAL: 'TRUE' } },
  sd: hiveStorage(`s3://lake/${dbName}/${tableName}`),
  partitionKeys: [{ name: 'day', type: 'string' }],
  ...more,
});

export const hivePartition = (dbName, tableName, day) => ({
  ...{ dbName, tableName, values: [day], parameters: {} },
  sd: hiveStorage(`s3://lake/${dbName}/${tableName}/day=${day}`),
});

export const getTable = async (hive, dbName, tblName) =>
  (await hive.call('get_table_req', { req: { dbName, tblName } })).table;

export const longStatistics = (
  dbName,
  tableName,
  partName,
  longStats = { lowValue: 1, highValue: 9, numNulls: 0, numDVs: 5 },
) => ({
  statsDesc: { isTblLevel: partName === undefined, dbName, tableName, partName },
  statsObj: [{ colName: 'id', colType: 'bigint', statsData: { longStats } }],
  engine: 'hive',
});
