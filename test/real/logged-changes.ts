// Calls to Hive that its listener logs, beyond those of the replication scenarios.
import { hivePartition, longStatistics } from './hive-objects.js';

/** For a database with the tables `a` and `b`, where `a` has the days `x` and `y/z`. They build on each other. */
export function loggedChanges(version, database) {
  const ofA = { db_name: database, tbl_name: 'a' };
  const moved = (day, folder) => {
    const partition = hivePartition(database, 'a', day);
    return { ...partition, sd: { ...partition.sd, location: `s3://${folder}/${day}` } };
  };
  const key = { table_db: database, table_name: 'b', column_name: 'id', rely_cstr: true, catName: 'hive' };
  const keyName = `${database}_key`;
  const func = { dbName: database, functionName: 'mask', className: 'org.example.Mask', functionType: 'JAVA' };
  const since = (first, ...changes) => (version >= first ? changes : []);
  return [
    ['ALTER_PARTITION', 'alter_partition', { ...ofA, new_part: moved('x', 'cold') }],
    [
      version >= '4.1' ? 'ALTER_PARTITIONS' : 'ALTER_PARTITION',
      'alter_partitions',
      { ...ofA, new_parts: [moved('x', 'colder'), moved('y/z', 'colder')] },
    ],
    ['CREATE_FUNCTION', 'create_function', { func: { ...func, ownerType: 'USER' } }],
    ['DROP_FUNCTION', 'drop_function', { dbName: database, funcName: 'mask' }],
    ...since(
      '3.1',
      ['ALTER_DATABASE', 'alter_database', { dbname: database, db: { name: database, parameters: { team: 'ads' } } }],
      ['ADD_PRIMARYKEY', 'add_primary_key', { req: { primaryKeyCols: [{ ...key, key_seq: 1, pk_name: keyName }] } }],
      ['DROP_CONSTRAINT', 'drop_constraint', { req: { dbname: database, tablename: 'b', constraintname: keyName } }],
      ['ADD_NOTNULLCONSTRAINT', 'add_not_null_constraint', { req: { notNullConstraintCols: [key] } }],
    ),
    ...since(
      '4.0',
      ['UPDATE_TBL_COL_STAT_EVENT', 'update_table_column_statistics', { stats_obj: longStatistics(database, 'b') }],
      [
        'UPDATE_PART_COL_STAT_EVENT',
        'update_partition_column_statistics',
        { stats_obj: longStatistics(database, 'a', 'day=y%2Fz') },
      ],
      [
        'DELETE_PART_COL_STAT_EVENT',
        'delete_partition_column_statistics',
        { ...ofA, part_name: 'day=y%2Fz', col_name: 'id', engine: 'hive' },
      ],
      [
        'DELETE_TBL_COL_STAT_EVENT',
        'delete_table_column_statistics',
        { db_name: database, tbl_name: 'b', col_name: 'id', engine: 'hive' },
      ],
    ),
    [
      'DROP_PARTITION',
      'drop_partitions_req',
      { req: { dbName: database, tblName: 'a', parts: { names: ['day=x', 'day=y%2Fz'] }, deleteData: false } },
    ],
  ].map(([type, method, values]) => ({ type, method, values }));
}
