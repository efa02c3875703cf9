// Alibaba's own Python client keeps the DLF stand-in honest: it drops any field, path or name that is not DLF's.
import { afterAll, expect, test } from 'vitest';
import { python } from '../servers/moto.js';
import { startDlf } from '../stand-ins/dlf.js';
import { essence, json, readAll, snapshotOf } from '../support/catalogs.js';
import { catalog, partitioned, udf } from '../support/objects.js';
import { RICH } from '../support/rich-catalog.js';
import { analyzed, STATISTICS, WITH_STATISTICS } from '../support/statistics.js';

const dlf = await startDlf();
afterAll(dlf.close);

const REPLAY = `
import re
from alibabacloud_datalake20200710 import models
from alibabacloud_datalake20200710.client import Client
from alibabacloud_tea_openapi.models import Config
client = Client(Config(access_key_id='dummy-id', access_key_secret='dummy-secret', endpoint=given['host'], protocol='http'))
def call(action, arguments):
    request = getattr(models, action + 'Request')()
    arguments = {key: json.loads(value) if key.endswith('Names') and isinstance(value, str) else value for key, value in arguments.items()}
    request.from_map({'UpdateTablePartitionColumnStatisticsRequest': arguments} if re.match('Update.*Statistics', action) else arguments)
    return getattr(client, re.sub('(?<!^)([A-Z])', r'_\\1', action).lower())(request).body.to_map()
print(json.dumps([call(*pair) for pair in given['calls']]))`;

test("every call of ours, made again through Alibaba's client, is the same call with the same effect and reply", async () => {
  const [ours, theirs] = [dlf.newCatalog(), dlf.newCatalog()];
  const calls = [];
  const record = () =>
    dlf.behaviour.reset({ before: (action, input) => void calls.push([action, structuredClone(input)]) });
  record();
  const sync = async (objects, ...flags) =>
    json('sync', await snapshotOf(objects), ours.address, '--prune', '--max-drop', '100%', ...flags);
  for (const some of [STATISTICS, STATISTICS.slice(1)])
    expect((await sync(analyzed(some), ...WITH_STATISTICS)).code).toBe(0);
  const changed = [
    { ...RICH.databases[0], description: 'next' },
    partitioned('shop.visits', [{ values: ['7'], location: 's3://cold' }], { owner: 'next' }),
    udf('shop.mask'),
  ];
  for (const objects of [
    catalog(...changed, partitioned('logs.a', ['1'])),
    catalog(...changed),
    RICH,
    catalog(...changed),
    RICH,
  ])
    expect((await sync(objects)).code).toBe(0);
  await json('sync', ours.address, dlf.newCatalog().address, '--dry-run');
  const sent = calls.splice(0).filter(([, { CatalogId }]) => CatalogId === ours.id || CatalogId === undefined);
  sent.push([
    'BatchGetPartitions',
    {
      DatabaseName: 'shop',
      TableName: 'visits',
      PartitionValueList: [{ Values: ['7'] }, { Values: ['none'] }],
      IsShareSd: true,
    },
  ]);
  expect(new Set(sent.map(([action]) => action)).size).toBe(27);

  // The second catalog's tasks get other ids, so the stand-in's are taken in the order of their making.
  const tasks = new Set(sent.flatMap(([, { TaskId }]) => TaskId ?? [])).size;
  const moved = sent.map(([action, input]) => [
    action,
    {
      ...input,
      CatalogId: theirs.id,
      ...(input.TaskId && { TaskId: `task-${Number(input.TaskId.slice(5)) + tasks}` }),
    },
  ]);
  const replies = await python(REPLAY, { host: dlf.endpoint.slice('http://'.length), calls: moved });
  const plain = (all) =>
    JSON.parse(
      JSON.stringify(all, (_, value) =>
        /^(true|false)$/i.test(value) ? String(value).toLowerCase() : value === '' ? undefined : value,
      ),
    );
  expect(plain(calls)).toEqual(plain(moved));
  expect(replies.filter(({ Success }) => !Success)).toEqual([]);
  expect(replies.at(-1)).toMatchObject({
    PartitionSpecs: [
      {
        SharedStorageDescriptor: { Location: 's3://lake/shop/visits' },
        SharedSDPartitions: [{ Values: ['7'], Sd: { Location: '/p37' } }],
      },
    ],
    PartitionErrors: [{ PartitionValues: ['none'], ErrorDetail: { Code: 'NoSuchObject' } }],
  });
  expect(essence(await readAll(theirs.address))).toEqual(essence(RICH));
});
