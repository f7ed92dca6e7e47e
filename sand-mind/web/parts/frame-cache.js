// Fetches the cycles of a replay in blocks, and keeps the most recently used ones.

import { callApi } from '../app/api.js';

/**
 * One cycle. `read` returns a register's value by its name; `command` writes the trace of the cycles around it.
 * @typedef {import('../app/types.js').Frame & {read: (name: string) => string, command: string}} ReadableFrame
 */

const BLOCK_CYCLES = 128;
const MAX_BLOCK_COUNT = 8;

/** Throws if the first block cannot be fetched. @param {object} request the server's `InferenceRequest` */
export async function createFrameCache(request) {
  /** By their first cycle, least recently used first. @type {Map<number, Promise<import('../app/types.js').CycleBlock>>} */
  const blocks = new Map();

  /** @param {number} cycle */
  function getBlock(cycle) {
    const start = cycle - (cycle % BLOCK_CYCLES);
    const block = blocks.get(start) ?? callApi('board/step', { ...request, start, end: start + BLOCK_CYCLES });
    blocks.delete(start);
    blocks.set(start, block);
    block.catch(() => blocks.delete(start));
    if (blocks.size > MAX_BLOCK_COUNT) blocks.delete([...blocks.keys()][0]);
    return block;
  }

  const { summary } = await getBlock(0);
  const signalIndices = new Map(summary.signals.map((name, index) => [name, index]));
  return {
    summary,

    /** @param {number} cycle @returns {Promise<ReadableFrame>} */
    async getFrame(cycle) {
      const { frames, command } = await getBlock(cycle);
      const frame = frames[cycle % BLOCK_CYCLES];
      const values = frame.values.split(' ');
      return { ...frame, command, read: (name) => values[signalIndices.get(name) ?? -1] };
    },

    /** Starts to fetch the block after that of `cycle`. @param {number} cycle @param {number} cycleCount */
    prefetchAfter(cycle, cycleCount) {
      if (cycle + BLOCK_CYCLES < cycleCount) void getBlock(cycle + BLOCK_CYCLES);
    },
  };
}
