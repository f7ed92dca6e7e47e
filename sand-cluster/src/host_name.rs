//! The name under which this host appears in logs and reports.

use crate::wire::truncate_text;

/// Returns this host's name, truncated to the length that a message can carry.
pub fn get_host_name() -> String {
    truncate_text(&gethostname::gethostname().to_string_lossy()).to_owned()
}
