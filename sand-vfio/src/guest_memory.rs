//! The guest memory that the hypervisor has mapped for DMA.
//!
//! It is accessed with `pread` and `pwrite` on the hypervisor's files. Unlike a mapping, those cannot raise `SIGBUS`,
//! and are sound while the guest changes the same bytes.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use board_sim::{MasterAbort, SystemMemory};
use parking_lot::Mutex;
use vfio_user::DmaMapFlags;

#[derive(Debug)]
struct Mapping {
    addresses: Range<u64>,
    permissions: DmaMapFlags,
    file: File,
    file_offset: u64,
}

/// Disjoint mappings. Clones share them.
#[derive(Clone, Debug, Default)]
pub(crate) struct GuestMemory(Arc<Mutex<Vec<Mapping>>>);

impl GuestMemory {
    /// Makes `byte_count` bytes of `file` from `file_offset` accessible at `address`.
    pub fn map(
        &self,
        address: u64,
        byte_count: u64,
        permissions: DmaMapFlags,
        file: File,
        file_offset: u64,
    ) -> io::Result<()> {
        let file_length = file.metadata()?.len();
        let is_in_file = file_offset.checked_add(byte_count).is_some_and(|end| end <= file_length);
        let end = address.checked_add(byte_count).filter(|_| is_in_file).ok_or(io::ErrorKind::InvalidInput)?;
        let mut mappings = self.0.lock();
        if mappings.iter().any(|other| other.addresses.start < end && address < other.addresses.end) {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        mappings.push(Mapping { addresses: address..end, permissions, file, file_offset });
        Ok(())
    }

    /// Removes every mapping that overlaps `addresses`.
    pub fn unmap(&self, addresses: Range<u64>) {
        self.0.lock().retain(|other| other.addresses.end <= addresses.start || addresses.end <= other.addresses.start);
    }

    /// Calls `transfer` with the file, file offset and buffer range of each mapped piece of an access.
    fn access(
        &self,
        address: u64,
        byte_count: usize,
        permission: DmaMapFlags,
        mut transfer: impl FnMut(&File, u64, Range<usize>) -> io::Result<()>,
    ) -> Result<(), MasterAbort> {
        let mappings = self.0.lock();
        let mut done_count = 0;
        while done_count < byte_count {
            let next_address = address.checked_add(done_count as u64).ok_or(MasterAbort)?;
            let mapping = mappings.iter().find(|mapping| mapping.addresses.contains(&next_address));
            let mapping = mapping.filter(|mapping| mapping.permissions.contains(permission)).ok_or(MasterAbort)?;
            let piece_length = (mapping.addresses.end - next_address).min((byte_count - done_count) as u64) as usize;
            let file_offset = mapping.file_offset + (next_address - mapping.addresses.start);
            transfer(&mapping.file, file_offset, done_count..done_count + piece_length).map_err(|_| MasterAbort)?;
            done_count += piece_length;
        }
        Ok(())
    }
}

impl SystemMemory for GuestMemory {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), MasterAbort> {
        self.access(address, bytes.len(), DmaMapFlags::READ, |file, offset, range| {
            file.read_exact_at(&mut bytes[range], offset)
        })
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MasterAbort> {
        self.access(address, bytes.len(), DmaMapFlags::WRITE, |file, offset, range| {
            file.write_all_at(&bytes[range], offset)
        })
    }
}
