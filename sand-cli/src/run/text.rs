//! Renders a run's report as text: the configuration, the scores, the verdict on 16 bits, and the timing.

use sand_driver::Precision;
use sand_jobs::board::Unit;
use sand_jobs::run::{RunOptions, RunReport};

use super::{tables, verdict};
use crate::console::escape_control_characters;
use crate::formatting::{
    format_count, format_duration, format_integer, format_percent, format_shape, format_significant,
};

/// Lines that each have a heading in their first column.
#[derive(Default)]
struct Section {
    lines: Vec<String>,
}

impl Section {
    fn add_line(&mut self, heading: &str, text: impl AsRef<str>) {
        self.lines.push(format!("{heading:<12}{}", escape_control_characters(text.as_ref())));
    }

    fn add_timed_line(&mut self, heading: &str, seconds: f64, text: String) {
        self.add_line(heading, format!("{:>7}  {text}", format_duration(seconds)));
    }

    fn into_text(self) -> String {
        self.lines.join("\n")
    }
}

pub fn render_report(report: &RunReport, options: &RunOptions) -> String {
    let mut results = Section::default();
    add_scores(&mut results, report);
    add_verdict(&mut results, report);
    let sections = [
        Some(render_configuration(report, options)),
        Some(results.into_text()),
        report.classification.as_ref().and_then(tables::render_confusion),
        tables::render_layer_statistics(report, options),
        Some(tables::render_layer_cycles(report)),
        Some(render_timing(report)),
    ];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

fn render_configuration(report: &RunReport, options: &RunOptions) -> String {
    let mut section = Section::default();
    let kind = match report.net.kind {
        "kohonen" => "Kohonen map".to_owned(),
        kind => kind.to_uppercase(),
    };
    let connections = format_count(report.net.connections as u64, "connection");
    let rows = format_count(report.rows, "row");
    section.add_line("Net", format!("{} {kind}, {connections}, on {rows}", format_shape(&report.net.sizes)));

    let board = &report.board;
    let boards = if board.boards > 1 { format!("{} boards of ", board.boards) } else { String::new() };
    let chips = format_count(board.hardware.chips.into(), "chip");
    let clock = Unit::Hertz.format_value(board.hardware.clock_hz);
    let precision = match options.precision {
        Precision::Default => String::new(),
        Precision::Full => ", full precision".to_owned(),
        Precision::Fixed(_) => format!(", format {}", board.precision),
    };
    section.add_line("Board", format!("{boards}{chips} at {clock}, {} engine{precision}", board.engine));
    section.into_text()
}

fn format_pair(board: f64, float: f64, format: impl Fn(f64) -> String) -> String {
    format!("{} on the board, {} in floats", format(board), format(float))
}

fn add_scores(section: &mut Section, report: &RunReport) {
    let as_percent: fn(f64) -> String = |value| format_percent(value, 2);
    let as_decimal: fn(f64) -> String = |value| format!("{value:.5}");
    let as_significant: fn(f64) -> String = |value| format_significant(value, 5);
    if let Some(scores) = &report.classification {
        section.add_line("Accuracy", format_pair(scores.accuracy, scores.float_accuracy, as_percent));
        if let Some(roc) = &scores.roc {
            section.add_line("ROC area", format_pair(roc.board.auc, roc.float.auc, as_decimal));
            let efficiency = format_pair(roc.board.signal_efficiency, roc.float.signal_efficiency, as_percent);
            let rate = (100.0 * roc.background_rate) as f32;
            section.add_line("Efficiency", format!("{efficiency}, for signal {:?} at {rate}% background", roc.signal));
        }
    }
    if let Some(scores) = &report.regression {
        for (heading, values, format) in [
            ("R²", scores.board.r2.zip(scores.float_fit.r2), as_decimal),
            ("RMSE", scores.board.rmse.zip(scores.float_fit.rmse), as_significant),
            ("MAE", scores.board.mae.zip(scores.float_fit.mae), as_significant),
        ] {
            if let Some((board, float)) = values {
                section.add_line(heading, format_pair(board, float, format));
            }
        }
    }
}

fn add_verdict(section: &mut Section, report: &RunReport) {
    let verdict = if report.comparison.enough_bits { "are enough" } else { "are NOT enough" };
    section.add_line("16 bits", format!("{verdict}: {}", verdict::describe_errors(report)));
    section.add_line("", verdict::describe_counts(report));
    for explanation in verdict::describe_multiword_layers(report).into_iter().chain(verdict::explain_failure(report)) {
        section.add_line("", explanation);
    }
    if let Some(format) = &report.suggested_format {
        section.add_line("Best format", format!("--format {format}"));
    }
}

fn render_timing(report: &RunReport) -> String {
    let mut section = Section::default();
    let timing = &report.timing;
    let rate = format!(
        "{} MCPS of a peak {}",
        format_significant(timing.mcps, 3),
        format_significant(report.board.peak_mcps, 3)
    );
    section.add_timed_line(
        "Board time",
        timing.board_seconds,
        format!("{}, {rate}", format_count(timing.cycles, "cycle")),
    );

    let hardware = &report.board.hardware;
    let mut bus = format!("{} bits at {}", hardware.bus_bits, Unit::Hertz.format_value(hardware.bus_hz));
    if report.reload_bus_words > 0 {
        let reload_fraction = report.reload_bus_words as f64 / timing.bus_words as f64;
        bus += &format!(", {} of it reloading weights", format_percent(reload_fraction, 0));
    }
    let limit = if timing.bus_is_limit { "the BUS is the limit" } else { "the board is the limit" };
    section.add_timed_line("PCI time", timing.bus_seconds, format!("{bus}; {limit}"));

    let latency = &report.latency;
    let text = format!(
        "{} for one row; {} with PCI",
        format_count(latency.cycles, "cycle"),
        format_duration(latency.total_seconds)
    );
    section.add_timed_line("Latency", latency.board_seconds, text);

    let speed = format_significant(timing.board_seconds / report.emulation_seconds, 2);
    let text = format!("{} of it emulating, at {speed}x real time", format_duration(report.emulation_seconds));
    section.add_timed_line("Host time", report.host_seconds, text);
    if let Some(trace) = report.trace {
        section.add_line(
            "Traced",
            format!("{} from cycle {}", format_count(trace.cycles, "cycle"), format_integer(trace.first_cycle)),
        );
    }
    section.into_text()
}
