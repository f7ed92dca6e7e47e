//! The source line of each row of a table, run-length encoded.

/// Maps row indices to line numbers. A file whose rows are evenly spaced takes one entry.
#[derive(Clone, Debug, Default)]
pub(super) struct LineMap {
    runs: Vec<Run>,
}

/// Consecutive rows that start `stride` lines apart.
#[derive(Clone, Copy, Debug)]
struct Run {
    first_row: usize,
    first_line: u64,
    stride: u64,
}

impl Run {
    fn line_of(&self, row: usize) -> u64 {
        self.first_line + (row - self.first_row) as u64 * self.stride
    }
}

impl LineMap {
    /// Records the `line` of the next `row`.
    pub fn push(&mut self, row: usize, line: u64) {
        match self.runs.last_mut() {
            Some(run) if run.line_of(row) == line => {}
            Some(run) if row == run.first_row + 1 => run.stride = line - run.first_line,
            _ => self.runs.push(Run { first_row: row, first_line: line, stride: 1 }),
        }
    }

    /// Returns the line, from 1, on which `row` starts. Without recorded lines it is the row's number.
    pub fn line_of(&self, row: usize) -> u64 {
        let started_runs = &self.runs[..self.runs.partition_point(|run| run.first_row <= row)];
        started_runs.last().map_or(row as u64 + 1, |run| run.line_of(row))
    }
}
