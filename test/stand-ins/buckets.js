// A stand-in for the part of S3 and OSS that the two share, addressed by path.
import { Behaviour, listen } from './service.js';

const tag = (name, text) => `<${name}>${text}</${name}>`;
const SMALLEST_PART = 5 << 20;

/** `objects`, and the bytes `served` of each, are keyed by `bucket/key`. `faults.cutDownloads` cuts each whole download in its middle. */
export async function startBuckets() {
  const [objects, uploads, logins, behaviour] = [new Map(), [], new Set(), new Behaviour()];

  const served = new Map();

  function list(bucket, query) {
    const prefix = query.get('prefix') ?? '';
    const keys = [...objects.keys()]
      .filter((path) => path.startsWith(`${bucket}/${prefix}`))
      .map((path) => path.slice(bucket.length + 1));
    const entries = [
      ...new Set(keys.map((key) => key.slice(0, key.indexOf('/', prefix.length) + 1 || undefined))),
    ].sort();
    const { items, next } = behaviour.page(entries, query.get('continuation-token'), 3);
    const entry = (key) =>
      key.endsWith('/') && key !== prefix
        ? tag('CommonPrefixes', tag('Prefix', key))
        : tag('Contents', tag('Key', key) + tag('Size', 0));
    return tag(
      'ListBucketResult',
      tag('IsTruncated', Boolean(next)) + items.map(entry).join('') + (next ? tag('NextContinuationToken', next) : ''),
    );
  }

  const server = await listen(({ method, url: target, headers }, body, response) => {
    const url = new URL(target, 'http://stand-in');
    const [path, query] = [decodeURIComponent(url.pathname.slice(1)), url.searchParams];
    const [bucket] = path.split('/');
    const send = (status, text = '', more = {}) =>
      response.writeHead(status, { 'content-type': 'application/xml', ...more }).end(text);
    const refuse = (status, code) => send(status, tag('Error', tag('Code', code) + tag('Message', code)));
    logins.add(/(?:Credential=|^OSS )([^/:]+)/.exec(headers.authorization)[1]);
    behaviour.calls.push(`${method} ${[...query.keys()].filter((name) => name !== 'x-id').sort()}`.trim());
    if (bucket === 'absent') return refuse(404, 'NoSuchBucket');
    if (bucket === 'locked') return refuse(403, 'AccessDenied');
    if (behaviour.isTurn('throttleEvery')) return refuse(503, 'SlowDown');
    if (query.has('list-type')) return send(200, list(bucket, query));
    if (query.has('uploads'))
      return send(
        200,
        tag(
          'InitiateMultipartUploadResult',
          tag('UploadId', uploads.push(Object.assign([], { algorithm: headers['x-amz-checksum-algorithm'] })) - 1),
        ),
      );
    const parts = query.has('uploadId') ? uploads[query.get('uploadId')] : undefined;
    if (parts && method === 'PUT') {
      const checksum = headers['x-amz-checksum-crc32'];
      if (Boolean(checksum) !== (parts.algorithm === 'CRC32')) return refuse(400, 'InvalidRequest');
      parts[query.get('partNumber') - 1] = Object.assign(body, { checksum });
      return send(200, '', {
        etag: `"${query.get('partNumber')}"`,
        ...(checksum && { 'x-amz-checksum-crc32': checksum }),
      });
    }
    if (parts && method === 'POST') {
      if (parts.slice(0, -1).some(({ length }) => length < SMALLEST_PART)) return refuse(400, 'EntityTooSmall');
      if (parts.some(({ checksum }) => checksum && !String(body).includes(checksum)))
        return refuse(400, 'InvalidRequest');
      objects.set(path, Buffer.concat(parts));
      return send(200, tag('CompleteMultipartUploadResult', ''));
    }
    if (parts) return send(204);
    if (method === 'PUT') {
      if (objects.has(path) && headers['if-none-match']) return refuse(412, 'PreconditionFailed');
      if (objects.has(path) && headers['x-oss-forbid-overwrite']) return refuse(409, 'FileAlreadyExists');
      objects.set(path, body);
      return send(200);
    }
    if (method === 'DELETE') return send(204, void objects.delete(path));
    if (!objects.has(path)) return refuse(404, 'NoSuchKey');
    const [, first = 0, last] = /bytes=(\d+)-(\d+)?/.exec(headers.range) ?? [];
    const offset = Number(first);
    const bytes = Buffer.from(objects.get(path)).subarray(offset, last && Number(last) + 1);
    served.set(path, (served.get(path) ?? 0) + bytes.length);
    response.writeHead(headers.range ? 206 : 200, { 'content-length': bytes.length });
    if (!behaviour.faults.cutDownloads || offset > 0 || bytes.length < 2) return response.end(bytes);
    return response.write(bytes.subarray(0, bytes.length >> 1), () => setTimeout(() => response.destroy(), 100));
  });
  return { ...server, objects, served, logins, behaviour };
}
