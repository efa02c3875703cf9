import type { Readable } from 'node:stream';
import OSS from 'ali-oss';
import { alibabaKeys } from '../cloud/alibaba.js';
import { invalidInput, MetaferryError, messageOf } from '../support/errors.js';
import { type Bucket, ObjectStore } from './object-store.js';
import { resolveOssLocation } from './oss-location.js';
import type { Store, StoreDefaults } from './store.js';

/** The client's typings misstate this call. */
interface UntypedCalls {
  listV2(
    query: object,
  ): Promise<{ objects?: { name: string }[]; prefixes?: string[] | null; nextContinuationToken?: string | null }>;
}

type Client = Omit<OSS, keyof UntypedCalls> & UntypedCalls;

export async function openOss(location: string, defaults: StoreDefaults): Promise<Store> {
  const { bucket, path, protocol, host, accessKey } = await resolveOssLocation(location, defaults);
  const keys = await alibabaKeys(accessKey);
  const label = `oss://${bucket}`;
  const region = /^(oss-.+?)(?:-internal)?\.aliyuncs\.com$/.exec(host)?.[1];
  const settings = {
    bucket,
    endpoint: `${protocol}://${host}`,
    timeout: 120_000,
    // The newer signature needs the region, which only Alibaba's own host names tell.
    ...(region && region !== 'oss-accelerate' && { region, authorizationV4: true }),
    // A bucket cannot be a sub-domain of an IP address, so there it goes into the path.
    sldEnable: /^([\d.]+|localhost)(:\d+)?$/.test(host),
  };
  const call = async <T>(permission: string, key: string, work: (client: Client) => Promise<T>): Promise<T> => {
    const { id, secret, securityToken } = await keys();
    const renewal = securityToken
      ? {
          stsToken: securityToken,
          refreshSTSToken: async () => ({ accessKeyId: id, accessKeySecret: secret, stsToken: securityToken }),
          refreshSTSTokenInterval: 3_600_000,
        }
      : {};
    try {
      return await work(
        new OSS({ ...settings, accessKeyId: id, accessKeySecret: secret, ...renewal }) as unknown as Client,
      );
    } catch (error) {
      throw translate(error, permission, `${label}/${key}`, host);
    }
  };
  const calls: Bucket = {
    label,
    list: (prefix, token) =>
      call('ListObjects', prefix, async (client) => {
        const reply = await client.listV2({
          prefix,
          delimiter: '/',
          'max-keys': 1000,
          ...(token && { 'continuation-token': token }),
        });
        return {
          keys: reply.objects?.map(({ name }) => name) ?? [],
          prefixes: reply.prefixes ?? [],
          next: reply.nextContinuationToken ?? undefined,
        };
      }),
    delete: (key) => call('DeleteObject', key, async (client) => void (await client.delete(key))),
    get: (key, Range) =>
      call('GetObject', key, async (client) => {
        // Without this header OSS answers a range that it finds wrong with the whole object.
        const headers = Range ? { Range, 'x-oss-range-behavior': 'standard' } : {};
        return (await client.getStream(key, { headers })).stream as Readable;
      }),
    put: (key, bytes) => call('PutObject', key, async (client) => void (await client.put(key, bytes))),
    // A bucket with versioning ignores the header, hence the look first.
    putIfAbsent: async (key) =>
      (await calls.list(key, undefined)).keys.length === 0 &&
      call('PutObject', key, (client) =>
        client.put(key, Buffer.alloc(0), { headers: { 'x-oss-forbid-overwrite': 'true' } }).then(
          () => true,
          (error: { status?: number }) => (error.status === 409 ? false : Promise.reject(error)),
        ),
      ),
    startUpload: (key) => call('PutObject', key, async (client) => (await client.initMultipartUpload(key)).uploadId),
    uploadPart: (key, upload, part, bytes) =>
      call('PutObject', key, async (client) => ({
        tag: (await client.uploadPart(key, upload, part, bytes, 0, bytes.length)).etag,
      })),
    finishUpload: (key, upload, parts) =>
      call(
        'PutObject',
        key,
        async (client) =>
          void (await client.completeMultipartUpload(
            key,
            upload,
            parts.map(({ tag }, index) => ({ number: index + 1, etag: tag })),
          )),
      ),
    abortUpload: (key, upload) =>
      call('AbortMultipartUpload', key, async (client) => void (await client.abortMultipartUpload(key, upload))),
  };
  return new ObjectStore(calls, path);
}

function translate(error: unknown, permission: string, place: string, host: string): MetaferryError {
  const { status = 0, code = '' } = error as { status?: number; code?: string };
  if (
    /^(InvalidAccessKeyId|SignatureDoesNotMatch|SecurityTokenExpired|InvalidSecurityToken|RequestTimeTooSkewed)/.test(
      code,
    )
  ) {
    return new MetaferryError(
      'unauthenticated',
      `OSS refused the credentials for ${place} (${code}).`,
      "Check the access key and its secret, and this machine's clock.",
    );
  }
  if (status === 403) {
    return new MetaferryError(
      'unauthenticated',
      `Access to ${place} is denied: ${messageOf(error)}`,
      `Grant oss:${permission} on it, and check that ${host} is its region's endpoint.`,
    );
  }
  if (status === 404) {
    return invalidInput(
      `${code === 'NoSuchBucket' ? 'The bucket of ' : ''}${place} does not exist.`,
      'Check the path.',
    );
  }
  return new MetaferryError(
    status < 0 ? 'unreachable' : 'storage',
    `OSS at ${host} failed on ${place}: ${messageOf(error).split(/[\n,]/)[0]}.`,
  );
}
