//! The table of each host's share of a job's tasks.

use sand_train::pool::{HostShare, WorkDistribution};

use crate::console::render_table;
use crate::formatting::{format_count, format_integer, format_percent};

/// Renders the last section of a job's report; `task_heading` is `folds` or `shards`. It is empty for a local job.
pub fn render_shares(distribution: Option<&WorkDistribution>, task_heading: &str) -> String {
    let Some(distribution) = distribution else { return String::new() };
    if distribution.hosts.len() <= 1 {
        return "\nThis host did all the work".to_owned();
    }
    let to_cells =
        |host: &HostShare| vec![host.name.clone(), format_integer(host.tasks), format_percent(host.share, 1)];
    let hosts = render_table(&["host", task_heading, "share"], &[1, 2], distribution.hosts.iter().map(to_cells));
    let speedup = distribution.speedup;
    let data_bytes = format_count(distribution.data_bytes, "byte");
    let step_bytes = format_count(distribution.bytes_per_step, "byte");
    let steps = match distribution.shared_steps {
        1 => "of tasks and results".to_owned(),
        step_count => format!("in each of {} steps", format_integer(step_count)),
    };
    format!(
        "\n\n{hosts}\nSpeed-up: about {speedup:.2} times this host alone\n\
         Sent: {data_bytes} of data, and {step_bytes} {steps}"
    )
}
