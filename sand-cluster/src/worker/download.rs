//! Downloads a job's setup in chunks. The worker controls the flow, so a slow one never fills the hub's buffers.

use crate::transport::CHUNK_BYTES;

/// Maximum number of outstanding chunk requests.
const WINDOW_CHUNKS: u64 = 4;
/// Number of consecutive `Offer` messages without a `Chunk` after which outstanding requests are retried.
const RETRY_OFFER_COUNT: u32 = 8;

#[derive(Default)]
pub(super) struct Download {
    received: Vec<u8>,
    /// Known once the first chunk has arrived.
    total_bytes: Option<u64>,
    next_request_offset: u64,
    offers_since_chunk: u32,
}

impl Download {
    /// Returns the byte offset of the next chunk to request, or `None` if the window is full or all are requested.
    pub fn next_request(&mut self) -> Option<u64> {
        let window_end = self.received.len() as u64 + WINDOW_CHUNKS * CHUNK_BYTES as u64;
        // Until the size is known, only the first chunk is requested.
        let end = self.total_bytes.map_or(1, |total_bytes| total_bytes.min(window_end));
        let offset = Some(self.next_request_offset).filter(|&offset| offset < end)?;
        self.next_request_offset += CHUNK_BYTES as u64;
        Some(offset)
    }

    pub fn record_offer(&mut self) {
        self.offers_since_chunk += 1;
        if self.offers_since_chunk > RETRY_OFFER_COUNT {
            self.next_request_offset = self.received.len() as u64;
            self.offers_since_chunk = 0;
        }
    }

    /// Appends `chunk` if it is the next one, and returns the setup once it is complete. Fails if memory is exhausted.
    pub fn accept_chunk(&mut self, offset: u64, total_bytes: u64, chunk: &[u8]) -> Result<Option<Vec<u8>>, String> {
        if offset != self.received.len() as u64 || *self.total_bytes.get_or_insert(total_bytes) != total_bytes {
            return Ok(None);
        }
        let reserved = self.received.try_reserve(chunk.len());
        reserved.map_err(|_| format!("cannot allocate {total_bytes} bytes for the job's data"))?;
        self.received.extend_from_slice(chunk);
        self.next_request_offset = self.next_request_offset.max(self.received.len() as u64);
        self.offers_since_chunk = 0;
        Ok((self.received.len() as u64 == total_bytes).then(|| std::mem::take(&mut self.received)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_restart_at_the_lost_chunk() {
        let expected = Vec::from_iter((0..10 * CHUNK_BYTES + 5).map(|index| (index / 1000) as u8));
        let mut download = Download::default();
        let mut requested = Vec::new();
        let actual = loop {
            let Some(offset) = download.next_request() else {
                download.record_offer();
                continue;
            };
            let index = offset as usize / CHUNK_BYTES;
            let is_lost = index == 6 && !requested.contains(&6);
            requested.push(index);
            let chunk = if is_lost { continue } else { expected.chunks(CHUNK_BYTES).nth(index).unwrap() };
            if let Some(setup) = download.accept_chunk(offset, expected.len() as u64, chunk).unwrap() {
                break setup;
            }
        };
        assert!(actual == expected);
        assert_eq!(requested, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 6, 7, 8, 9, 10]);
    }
}
