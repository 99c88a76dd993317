import * as fs from 'node:fs';
import type { Readable } from 'node:stream';
import { createGunzip, gzipSync } from 'node:zlib';
import { Conf } from '@firesteel/config';
import { beginSave, createReader, createWriter, planInput, type InputSpec, type OutputSpec } from '@firesteel/storage';
import { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } from 'hyparquet';
import Papa from 'papaparse';

const SAVED_LINES = 3_000_000;
const conf = new Conf();

/** Each side gives its count of records. */
interface Case {
  prepare(folder: string, bytes: number): string | Promise<string>;
  firesteel(path: string): Promise<number>;
  plain(path: string): number | Promise<number>;
}

function order(id: number): Record<string, unknown> {
  const random = Math.imul(id + 1, 0x9e3779b1) >>> 0;
  const note = random % 5 === 0 ? 'left at the door, "as asked"' : `parcel ${random.toString(36)} is on its way`;
  return {
    id,
    customer: `customer-${random % 99_991}`,
    city: `city ${random % 500}`,
    total: (random % 100_000) / 100,
    paid: id % 3 > 0,
    note,
  };
}

const orders = (count: number): Record<string, unknown>[] => Array.from({ length: count }, (_, id) => order(id));
const jsonLines = (): string =>
  orders(20_000)
    .map((record) => `${JSON.stringify(record)}\n`)
    .join('');

function repeat(path: string, bytes: number, block: string, header = '', pack?: (block: string) => Buffer): string {
  fs.writeFileSync(path, header);
  const packed = pack?.(block) ?? block;
  for (let written = 0; written < bytes; written += block.length) fs.appendFileSync(path, packed);
  return path;
}

function reading(format: 'text' | 'json' | 'csv' | 'parquet'): Case['firesteel'] {
  return async (path) => {
    const spec: InputSpec = { format, path, options: {} };
    const reader = await createReader(spec, conf);
    const context = {
      signal: new AbortController().signal,
      progress: { file: undefined, bytesRead: 0 },
      onSkipped() {},
    };
    let count = 0;
    for (const partition of await planInput(spec, { conf, defaultMinPartitions: 2 })) {
      const chunks = reader.read(partition, context);
      if (Symbol.iterator in chunks) for (const records of chunks) count += records.length;
      else for await (const records of chunks) count += records.length;
    }
    return count;
  };
}

async function save(spec: OutputSpec, count: number, recordAt: (index: number) => unknown): Promise<number> {
  const { target, commit } = await beginSave(spec, conf, async () => [recordAt(0)]);
  const part = (await createWriter(target, conf)).open(0, 0);
  for (let index = 0; index < count; index++) part.write(recordAt(index));
  await commit([await part.finish()]);
  return count;
}

async function countLines(stream: Readable, parse?: (line: string) => unknown): Promise<number> {
  let [count, rest] = [0, ''];
  for await (const chunk of stream.setEncoding('utf8')) {
    const lines = (rest + chunk).split('\n');
    rest = lines.pop()!;
    if (parse) for (const line of lines) parse(line);
    count += lines.length;
  }
  return count;
}

function csvCase(toCsv: (records: Record<string, unknown>[]) => string): Case {
  return {
    prepare: (folder, bytes) =>
      repeat(`${folder}/f.csv`, bytes, `${toCsv(orders(20_000))}\n`, `${Object.keys(order(0)).join()}\n`),
    firesteel: reading('csv'),
    plain: (path) =>
      new Promise((resolve) => {
        let count = 0;
        const chunk = ({ data }: Papa.ParseResult<unknown>): void => void (count += data.length);
        Papa.parse(fs.createReadStream(path, 'utf8'), { header: true, chunk, complete: () => resolve(count) });
      }),
  };
}

const hundredByteLines = Array.from({ length: 4096 }, (_, index) => JSON.stringify(order(index)).slice(0, 99));

export const CASES: Record<string, Case> = {
  text: {
    prepare: (folder, bytes) => repeat(`${folder}/f`, bytes, jsonLines()),
    firesteel: reading('text'),
    plain: (path) => countLines(fs.createReadStream(path)),
  },
  gzip: {
    prepare: (folder, bytes) => repeat(`${folder}/f.gz`, bytes, jsonLines(), '', gzipSync),
    firesteel: reading('text'),
    plain: (path) => countLines(fs.createReadStream(path).pipe(createGunzip())),
  },
  json: {
    prepare: (folder, bytes) => repeat(`${folder}/f.jsonl`, bytes, jsonLines()),
    firesteel: reading('json'),
    plain: (path) => countLines(fs.createReadStream(path), JSON.parse),
  },
  'json-array': {
    prepare(folder, bytes) {
      const path = repeat(`${folder}/f.json`, bytes, jsonLines().replaceAll('\n', ','), '[');
      fs.appendFileSync(path, `${JSON.stringify(order(0))}]`);
      return path;
    },
    firesteel: reading('json'),
    plain: (path) => JSON.parse(fs.readFileSync(path, 'utf8')).length,
  },
  csv: csvCase((records) => Papa.unparse(records, { header: false, newline: '\n' })),
  'csv-unquoted': csvCase((records) =>
    records.map((record) => Object.values({ ...record, note: 'none' }).join()).join('\n'),
  ),
  parquet: {
    // Files of about 25 MB, each a link to the first.
    async prepare(folder, bytes) {
      await save({ format: 'parquet', path: `${folder}/out`, options: {} }, 800_000, order);
      const first = `${folder}/out/part-00000.parquet`;
      for (let copy = 1; copy < bytes / fs.statSync(first).size; copy++)
        fs.linkSync(first, `${folder}/out/copy-${copy}`);
      return `${folder}/out`;
    },
    firesteel: reading('parquet'),
    async plain(path) {
      let count = 0;
      for (const name of fs.readdirSync(path).filter((entry) => entry !== '_SUCCESS')) {
        const file = await asyncBufferFromFile(`${path}/${name}`);
        const metadata = await parquetMetadataAsync(file);
        let rowEnd = 0;
        for (const group of metadata.row_groups) {
          const rowStart = rowEnd;
          rowEnd += Number(group.num_rows);
          count += (await parquetReadObjects({ file, metadata, rowStart, rowEnd })).length;
        }
      }
      return count;
    },
  },
  'save-text': {
    prepare: (folder) => folder,
    firesteel: (folder) =>
      save(
        { format: 'text', path: `${folder}/${process.pid}`, options: {} },
        SAVED_LINES,
        (index) => hundredByteLines[index & 4095],
      ),
    plain(folder) {
      const descriptor = fs.openSync(`${folder}/${process.pid}`, 'w');
      for (let index = 0; index < SAVED_LINES;) {
        let text = '';
        for (; index < SAVED_LINES && text.length < 65_536; index++) text += `${hundredByteLines[index & 4095]}\n`;
        fs.writeSync(descriptor, text);
      }
      return SAVED_LINES;
    },
  },
};
