// Statements with which Spark fills a metastore with every shape of table that it has, and queries that read them all.
import { readFileSync } from 'node:fs';
import { numbers } from '../support/objects.js';

const wideColumns = numbers(220).map((number) => `gauge_${number} double`);
const deepFields = numbers(130).map((number) => `part_${number}:struct<id:bigint,label:string>`);

const STATEMENTS = `
CREATE DATABASE sales COMMENT 'What was bought' WITH DBPROPERTIES ('team' = 'shop');
CREATE DATABASE telemetry LOCATION '\${lake}/telemetry';
CREATE EXTERNAL TABLE sales.orders (id bigint COMMENT 'the key', amount decimal(12,2), labels array<string>)
  PARTITIONED BY (dt string COMMENT 'when', region string) STORED AS parquet LOCATION '\${lake}/orders';
INSERT INTO sales.orders PARTITION (dt, region) VALUES (1, 7.25, array('gift'), '2026-03-01', 'eu'),
  (2, 0.5, array(), '2026-03-01', 'us/west'), (3, 8, null, '2026-03-02 08:15:00', 'k=v%'),
  (4, 2, null, '2026-03-03', null), (5, 1, null, '2026-03-03', 'EU'), (10, 9, null, '2026-03-04', 'a#b?');
ALTER TABLE sales.orders ADD PARTITION (dt = '2025-01-01', region = 'eu') LOCATION '\${lake}/cold/orders';
INSERT INTO sales.orders PARTITION (dt = '2025-01-01', region = 'eu') VALUES (0, 3, null);
CREATE TABLE sales.refunds (id bigint, reasons array<string>) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\001'
  COLLECTION ITEMS TERMINATED BY '\\002' LINES TERMINATED BY '\\n' NULL DEFINED AS '' STORED AS textfile;
INSERT INTO sales.refunds VALUES (1, array('broken', 'late')), (2, null);
ANALYZE TABLE sales.refunds COMPUTE STATISTICS FOR COLUMNS id;
CREATE EXTERNAL TABLE sales.people (id string, name string) ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'
  WITH SERDEPROPERTIES ('separatorChar' = '\\t', 'quoteChar' = '"', 'escapeChar' = '\\\\') LOCATION '\${lake}/people';
INSERT INTO sales.people VALUES ('1', 'tab\\there');
CREATE TABLE sales.bucketed (k int, s string, d date) CLUSTERED BY (k, s) SORTED BY (d ASC, s ASC) INTO 8 BUCKETS STORED AS orc;
CREATE TABLE sales.clicks (id bigint, url varchar(200), code char(3)) USING parquet PARTITIONED BY (code);
INSERT INTO sales.clicks VALUES (1, '/a', 'deu'), (2, '/b', 'fra');
CREATE TABLE sales.payloads (id bigint, body map<string,string>) USING json LOCATION '\${lake}/payloads';
INSERT INTO sales.payloads VALUES (1, map('colour', 'red'));
CREATE VIEW sales.large COMMENT 'above five' AS SELECT orders.id, amount FROM sales.orders WHERE amount > 5;
CREATE EXTERNAL TABLE telemetry.readings (device string, value double) PARTITIONED BY (day date, hour int)
  STORED AS orc LOCATION '\${lake}/telemetry/readings';
INSERT INTO telemetry.readings PARTITION (day, hour) VALUES ('a', 0.5, date'2026-03-01', 2), ('b', 1.5, date'2026-03-01', 10);
ALTER TABLE telemetry.readings ADD COLUMNS (unit string);
INSERT INTO telemetry.readings PARTITION (day, hour) VALUES ('c', 2.5, 'm', date'2026-03-02', 0);
CREATE TABLE telemetry.wide (${wideColumns}) USING parquet;
INSERT INTO telemetry.wide (gauge_219) VALUES (1.5);
CREATE EXTERNAL TABLE telemetry.deep (id int, body struct<${deepFields}>) STORED AS parquet LOCATION '\${lake}/telemetry/deep';
INSERT INTO telemetry.deep VALUES (1, null);
CREATE VIEW telemetry.joined AS SELECT o.id, r.device FROM sales.orders o JOIN telemetry.readings r ON o.id = r.hour
  WHERE r.device <> 'sales.orders';
CREATE FUNCTION sales.to_upper AS 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper';
`;

/** METAFERRY_TEST_SPARK_SQL may name a file with other statements for the databases `sales` and `telemetry`. */
export function sparkStatements(lake) {
  const file = process.env.METAFERRY_TEST_SPARK_SQL;
  const text = (file ? readFileSync(file, 'utf8') : STATEMENTS).replace(/^--.*$/gm, '').replaceAll('${lake}', lake);
  return text.split(/;\s*(?:\n|$)/).filter((statement) => statement.trim() !== '');
}

/** `rename` gives the name of each `database.table` in the catalog at hand. */
export function sparkQueries(tables, rename = (name) => name) {
  return [
    ...tables.flatMap((name) => [`SELECT * FROM ${rename(name)}`, `DESCRIBE ${rename(name)}`]),
    `SHOW PARTITIONS ${rename('sales.orders')}`,
    `SELECT id FROM ${rename('sales.orders')} WHERE region = 'eu' OR region IS NULL`,
    `SELECT device FROM ${rename('telemetry.readings')} WHERE hour > 2`,
    `SELECT ${rename('sales.').split('.')[0]}.to_upper('quiet')`,
  ];
}
