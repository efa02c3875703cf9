import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from './catalogs.js';

/** A file for Alibaba's export tool, from its sections' lines as they would be typed. Undefined leaves a key out, and null the `mysql` section. */
export function dlfFile({ clientInfo, mysql, runOptions }, top = '') {
  const sections = {
    clientInfo: {
      accessKeyId: 'EXAMPLEKEYID',
      accessKeySecret: 'example-secret',
      endPoint: 'http://127.0.0.1:9',
      regionId: 'cn-shanghai',
      catalogId: '19007199254740993',
      ...clientInfo,
    },
    mysql: {
      connectionUri: 'jdbc:mysql://127.0.0.1:9/hivemeta?useSSL=false&characterEncoding=UTF-8',
      driver: 'com.mysql.cj.jdbc.Driver',
      userName: 'hive',
      password: '007123',
      ...mysql,
    },
    runOptions: { operations: '\n    - validate', fixIfInConsistence: true, fixMode: 'to_hive', ...runOptions },
  };
  if (mysql === null) delete sections.mysql;
  const lines = Object.entries(sections).flatMap(([section, keys]) => [
    `${section}:`,
    ...Object.entries(keys).flatMap(([key, value]) => (value === undefined ? [] : `  ${key}: ${value}`)),
  ]);
  const path = join(scratch(), 'export.yml');
  writeFileSync(path, `!!com.aliyun.dlf.migrator.app.config.MigratorConfig\n${lines.join('\n')}\n${top}`);
  return path;
}
