//! `--split`, shared by `sand run` and `sand train`.

use clap::ValueEnum;
use sand_train::split::Split;

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum SplitFlag {
    /// The rows
    #[default]
    Batch,
    /// An MLP's first layer, by units and then by inputs
    Layer,
}

impl From<SplitFlag> for Split {
    fn from(flag: SplitFlag) -> Self {
        match flag {
            SplitFlag::Batch => Self::Batch,
            SplitFlag::Layer => Self::Layer,
        }
    }
}
