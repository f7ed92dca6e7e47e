//! Opens the emulated board. Everything else in the driver sees only a `Bus`.

use board_sim::{Board, BoardOptions};

use crate::{AnyBus, Device, Error};

impl Device<Board> {
    /// Opens a new emulated board.
    pub fn emulated(options: &BoardOptions) -> Result<Self, Error> {
        Self::open(Board::new(options)?, options.isa)
    }

    /// A copy of the device and its whole board, a running command included. Keep it to go back to this moment.
    pub fn try_clone(&self) -> Result<Self, Error> {
        Ok(self.with_bus(self.bus().try_clone()?))
    }
}

impl Device<AnyBus> {
    /// A copy of the device and its whole board, a running command included.
    ///
    /// # Errors
    ///
    /// If the board is not emulated, or there is no memory for the copy.
    pub fn try_clone(&self) -> Result<Self, Error> {
        let board = self.bus().as_emulated().ok_or(Error::WrongKind("only an emulated board can be copied"))?;
        Ok(self.with_bus(AnyBus::Emulated(board.try_clone()?)))
    }
}
