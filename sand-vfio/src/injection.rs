//! A fault that one of a guest's commands will suffer, for testing a driver without changing it.

use std::str::FromStr;

use sand_spec::registers::InjectedFaults;

/// A fault and its command, written as `dma-abort@3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Injection {
    /// The fault.
    pub fault: InjectedFaults,
    /// Counts the guest's writes of `START`, from 1.
    pub command_number: u64,
}

impl FromStr for Injection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, number) = text.split_once('@').unwrap_or((text, "1"));
        let fault = InjectedFaults::from_name(&name.to_uppercase().replace('-', "_"))
            .ok_or_else(|| format!("the fault is {name:?}; expected lost-interrupt, dma-abort or hung-command"))?;
        match number.parse() {
            Ok(command_number @ 1..) => Ok(Self { fault, command_number }),
            _ => Err(format!("the command number is {number:?}; expected an integer from 1")),
        }
    }
}
