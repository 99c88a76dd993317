/** The partition that a builtin is made for. */
export interface PartitionInfo {
  index: number;
  count: number;
}
