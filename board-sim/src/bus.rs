//! The emulated board as a transport that never fails.

use sand_spec::{Bus, BusError, ConfigOffset, Cycles, Line, RegisterOffset};

use crate::Board;

impl Bus for Board {
    fn read_config(&mut self, offset: ConfigOffset) -> Result<u32, BusError> {
        Ok(Board::read_config(self, offset))
    }

    fn write_config(&mut self, offset: ConfigOffset, value: u32) -> Result<(), BusError> {
        Board::write_config(self, offset, value);
        Ok(())
    }

    #[inline(always)]
    fn read(&mut self, offset: RegisterOffset) -> Result<u32, BusError> {
        Ok(Board::read(self, offset))
    }

    #[inline(always)]
    fn write(&mut self, offset: RegisterOffset, value: u32) -> Result<(), BusError> {
        Board::write(self, offset, value);
        Ok(())
    }

    #[inline(always)]
    fn host_memory(&mut self) -> &mut [Line] {
        Board::host_memory(self)
    }

    #[inline(always)]
    fn wait(&mut self, limit: Cycles) -> Result<bool, BusError> {
        Ok(Board::wait(self, limit))
    }
}
