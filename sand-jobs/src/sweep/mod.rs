//! Times a net on every combination of board parameters and batch sizes, from the timing formula alone.

mod plot;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sand_data::CsvWriter;
use sand_driver::{CompileError, Precision, Program};
use sand_model::Model;
use sand_remedy::{Message, remedy};
use sand_spec::BoardConfig;
use serde::Serialize;

use crate::board::{BoardRequest, MAX_VALUES, Parameter, ParameterValues};
use crate::output::check_distinct;
use crate::run::NetReport;
use crate::timing::{BoardParameters, Timing, Workload};
use crate::{FileKind, JobError, OutputFile};

const DEFAULT_BATCH_SIZES: [u32; 3] = [1, 64, 4096];

/// What to sweep. Without any list, the sweep covers every chip count.
#[derive(Clone, Debug, Default)]
pub struct SweepOptions {
    /// The path of a SAND, ONNX or FANN model file.
    pub model: PathBuf,
    /// The values of each board parameter.
    pub board: BoardRequest,
    /// The numbers of patterns in a call; 1, 64 and 4096 if it is empty.
    pub batches: Vec<u32>,
    /// Determines the size of the function tables, which must fit the control memory.
    pub precision: Precision,
    /// A CSV file for the points, or `-` for standard output.
    pub output: Option<PathBuf>,
    /// An SVG file for a plot.
    pub plot: Option<PathBuf>,
}

/// A net's timing on many boards.
#[derive(Clone, Debug, Serialize)]
pub struct SweepReport {
    /// The net's kind and shape.
    pub net: NetReport,
    /// The board parameters that have more than one value.
    #[serde(skip)]
    pub varied: Vec<Parameter>,
    /// Every combination. The batch size changes fastest.
    pub points: Vec<SweepPoint>,
    /// What was assumed or omitted, as sentences.
    pub notes: Vec<String>,
}

/// The timing of one call on one board.
#[derive(Clone, Debug, Serialize)]
pub struct SweepPoint {
    /// The board's parameters.
    #[serde(flatten)]
    pub hardware: BoardParameters,
    /// The number of patterns in the call.
    pub batch: u32,
    /// The call's timing, if the net fits this board.
    #[serde(flatten)]
    pub timing: Option<Timing>,
    /// Whether the net exceeds the board's memories, and is reloaded over the bus during the call.
    pub reloads: bool,
    /// Why the net does not fit, if it does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip)]
    config: BoardConfig,
}

impl SweepPoint {
    /// Returns the value of `parameter` on this point's board.
    pub fn get_value(&self, parameter: Parameter) -> u32 {
        *parameter.field_mut(&mut { self.config })
    }

    fn new(program: &Program, connection_count: usize, config: BoardConfig, batch: u32) -> Result<Self, CompileError> {
        let point = Self { hardware: config.into(), batch, timing: None, reloads: false, error: None, config };
        match program.cost(&config, batch as usize) {
            Ok(cost) => {
                let workload = Workload { pattern_count: batch.into(), connection_count, board_count: 1 };
                let timing = Some(Timing::new(&config, workload, cost.cycles(), cost.bus_words));
                Ok(Self { timing, reloads: cost.stages > 1, ..point })
            }
            Err(error @ CompileError::DoesNotFit { .. }) => Ok(Self { error: Some(error.to_string()), ..point }),
            Err(error) => Err(error),
        }
    }
}

/// Computes every point, and writes the requested files. A board that the net does not fit gives a point without a timing.
///
/// # Errors
/// If there are more than [`MAX_VALUES`] points, a file cannot be read or written, or the net fits none of the boards.
pub fn sweep(options: &SweepOptions) -> Result<SweepReport, JobError> {
    let base_config = options.board.get_base_options()?.config;
    let mut parameter_values = options.board.collect_values()?;
    if parameter_values.is_empty() && options.batches.is_empty() {
        parameter_values.insert(Parameter::Chips, (1..=sand_spec::MAX_CHIPS as u32).collect());
    }
    let batch_sizes = if options.batches.is_empty() { &DEFAULT_BATCH_SIZES[..] } else { &options.batches };
    check_size(&parameter_values, batch_sizes)?;
    check_distinct(options.output.iter().chain(&options.plot))?;
    let model = Model::load(&options.model)?;
    let input_paths: Vec<&Path> =
        model.external_files().chain([&*options.model]).chain(options.board.file.as_deref()).collect();
    let csv_file =
        options.output.as_deref().map(|path| OutputFile::create(path, FileKind::Table, &input_paths)).transpose()?;
    let plot_file = options.plot.as_deref().map(|path| crate::plot::create(path, &input_paths)).transpose()?;

    let program = Program::compile(model.net(), &options.precision)?;
    let net = NetReport::new(&model);
    let mut points = Vec::new();
    for config in expand_configs(base_config, &parameter_values) {
        for &batch_size in batch_sizes {
            points.push(SweepPoint::new(&program, net.connections, config, batch_size)?);
        }
    }

    let mut notes = model.notes().to_vec();
    let errors: Vec<&String> = points.iter().filter_map(|point| point.error.as_ref()).collect();
    if let Some(&first_error) = errors.first() {
        if errors.len() == points.len() {
            return Err(JobError::input(first_error.clone()));
        }
        notes.push(format!("the net does not run at {} of the points; at the first, {first_error}", errors.len()));
    }
    let varied: Vec<Parameter> =
        parameter_values.iter().filter(|(_, values)| values.len() > 1).map(|(&parameter, _)| parameter).collect();
    if let Some(file) = plot_file {
        crate::plot::write(file, &plot::build_panels(&points, &varied, &mut notes))?;
    }
    if let Some(mut file) = csv_file {
        write_csv(&points, &mut file).map_err(file.error_mapper())?;
        file.commit()?;
    }
    Ok(SweepReport { net, varied, points, notes })
}

fn check_size(parameter_values: &ParameterValues, batch_sizes: &[u32]) -> Result<(), JobError> {
    if batch_sizes.contains(&0) {
        return Err(JobError::usage("a batch size is 0; expected at least one pattern"));
    }
    let point_count =
        parameter_values.values().fold(batch_sizes.len(), |count, values| count.saturating_mul(values.len()));
    if point_count > MAX_VALUES {
        let message = Message::new(format!("a sweep has at most {MAX_VALUES} points, not {point_count}"));
        return Err(JobError::Usage(message.with_remedy(remedy!("give fewer values"))));
    }
    Ok(())
}

/// Returns `base_config` with every combination of `parameter_values`. The last parameter changes fastest.
fn expand_configs(base_config: BoardConfig, parameter_values: &ParameterValues) -> Vec<BoardConfig> {
    let mut configs = vec![base_config];
    for (parameter, values) in parameter_values {
        let set_value = |mut config: BoardConfig, value| {
            *parameter.field_mut(&mut config) = value;
            config
        };
        configs =
            configs.iter().flat_map(|&config| values.iter().map(move |&value| set_value(config, value))).collect();
    }
    configs
}

fn write_csv(points: &[SweepPoint], writer: impl Write) -> io::Result<()> {
    const HEADER: &str = "chips,clock_hz,weight_words,activity_words,control_words,wide_entries,bus_hz,bus_bits,batch,\
        cycles,bus_words,board_seconds,bus_seconds,total_seconds,mcps,utilisation,patterns_per_second,bus_is_limit,\
        reloads,error";
    // All columns but the parameters, the batch size and the error.
    let timing_column_count = HEADER.split(',').count() - Parameter::ALL.len() - 2;
    let mut csv = CsvWriter::new(writer);
    csv.write_text_row(HEADER.split(','))?;
    for point in points {
        Parameter::ALL.into_iter().for_each(|parameter| csv.push_integer(point.get_value(parameter).into()));
        csv.push_integer(point.batch.into());
        if let Some(timing) = &point.timing {
            [timing.cycles, timing.bus_words].into_iter().for_each(|count| csv.push_integer(count));
            let times = [timing.board_seconds, timing.bus_seconds, timing.total_seconds];
            let rates = [timing.mcps, timing.utilisation, timing.patterns_per_second];
            times.into_iter().chain(rates).for_each(|value| csv.push_double(value));
            [timing.bus_is_limit, point.reloads].into_iter().for_each(|flag| csv.push_text(&flag.to_string()));
        } else {
            (0..timing_column_count).for_each(|_| csv.push_text(""));
        }
        csv.write_text_row([point.error.as_deref().unwrap_or_default()])?;
    }
    csv.finish().map(drop)
}
