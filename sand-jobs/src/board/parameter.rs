//! The parameters of a board, under the names that options and board files use.

use std::str::FromStr;

use sand_spec::BoardConfig;

use super::Unit;

/// One field of a [`BoardConfig`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Parameter {
    /// The number of chips.
    Chips,
    /// The board's clock frequency, in hertz.
    Clock,
    /// The weight memory of each chip, in words.
    WeightMemory,
    /// The activity memory, in words.
    ActivityMemory,
    /// The control memory, in words.
    ControlMemory,
    /// The wide buffer, in entries.
    WideBuffer,
    /// The PCI clock frequency, in hertz.
    BusClock,
    /// The PCI width, in bits.
    BusWidth,
}

impl Parameter {
    /// Every parameter.
    pub const ALL: [Self; 8] = [
        Self::Chips,
        Self::Clock,
        Self::WeightMemory,
        Self::ActivityMemory,
        Self::ControlMemory,
        Self::WideBuffer,
        Self::BusClock,
        Self::BusWidth,
    ];

    /// Its name in kebab case, which is its key in a board file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Chips => "chips",
            Self::Clock => "clock",
            Self::WeightMemory => "weight-memory",
            Self::ActivityMemory => "activity-memory",
            Self::ControlMemory => "control-memory",
            Self::WideBuffer => "wide-buffer",
            Self::BusClock => "bus-clock",
            Self::BusWidth => "bus-width",
        }
    }

    /// The unit in which its values are parsed and formatted.
    pub fn unit(self) -> Unit {
        match self {
            Self::Chips | Self::BusWidth => Unit::Count,
            Self::Clock | Self::BusClock => Unit::Hertz,
            Self::WeightMemory | Self::ActivityMemory | Self::ControlMemory => Unit::Words { bytes: 2 },
            Self::WideBuffer => Unit::Words { bytes: 4 },
        }
    }

    pub(crate) fn field_mut(self, config: &mut BoardConfig) -> &mut u32 {
        match self {
            Self::Chips => &mut config.chips,
            Self::Clock => &mut config.clock_hz,
            Self::WeightMemory => &mut config.weight_words,
            Self::ActivityMemory => &mut config.activity_words,
            Self::ControlMemory => &mut config.control_words,
            Self::WideBuffer => &mut config.wide_entries,
            Self::BusClock => &mut config.bus_hz,
            Self::BusWidth => &mut config.bus_bits,
        }
    }

    /// Parses a list as [`Unit::parse_list`] does.
    ///
    /// # Errors
    /// If the list is malformed, or a value is outside the parameter's range.
    pub fn parse_list(self, text: &str) -> Result<Vec<u32>, String> {
        let values = self.unit().parse_list(text)?;
        let mut config = BoardConfig::default();
        for &value in &values {
            *self.field_mut(&mut config) = value;
            config.check().map_err(|error| error.to_string())?;
        }
        Ok(values)
    }
}

impl FromStr for Parameter {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let normalised = name.trim().to_lowercase().replace(['_', ' '], "-");
        Self::ALL.into_iter().find(|parameter| parameter.name() == normalised).ok_or_else(|| {
            format!("a board has no parameter {name:?}; it has {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}
