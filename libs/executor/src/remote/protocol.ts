/** A whole block, or one reducer's part of a map file. */
export interface Piece {
  name: string;
  /** The reducer's, in the file's index. */
  place?: number;
}

/** The pieces follow each other in the order in which they were asked for. */
export interface Chunk {
  /**
   * For each piece that begins here, its length or why it cannot be read. Only the last can be cut short, and its
   * rest follows in chunks that begin none.
   */
  begun: (number | string)[];
  bytes: Uint8Array;
  /** The CRC-32 of `bytes`. */
  checksum: number;
}

export interface BlockProtocol {
  readPieces(pieces: readonly Piece[]): AsyncIterable<Chunk>;
  /** Removes a block that had only this reader. */
  discard(name: string): void;
}
