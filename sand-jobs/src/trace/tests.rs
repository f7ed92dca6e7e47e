//! Traces of one unit with weights 3 and -4, on a pattern of 10 and 100.

use std::fs;

use board_sim::{Datapath, Observer};
use sand_rtl_model::{Memories, Signal};
use sand_spec::cut::{RowRecord, SLOPE_ONE};
use sand_spec::{Job, LayerDescriptor, Layout};
use zerocopy::IntoBytes;

use super::*;

/// Returns the datapath as it was in each cycle.
fn run_unit(tracer: &mut Tracer, config: &BoardConfig) -> Vec<Datapath> {
    let slopes = LayerDescriptor { positive_slope: SLOPE_ONE, negative_slope: SLOPE_ONE, ..Default::default() };
    let layer = LayerDescriptor { inputs: 2, outputs: 1, units: 1, records: 32, output: 64, ..slopes };
    let mut weights = [0; 32];
    let mut activities = [0; 128];
    let mut control = [[0; 4]; 5];
    weights[..2].copy_from_slice(&[3, -4]);
    activities[32..34].copy_from_slice(&[10, 100]);
    control[..4].as_mut_bytes().copy_from_slice(layer.as_bytes());
    control[4].as_mut_bytes().copy_from_slice(RowRecord { multiplier: 1, ..Default::default() }.as_bytes());

    let mut datapath = Datapath::new(&BoardConfig { wide_entries: 256, ..*config });
    let mut history = Vec::new();
    datapath.start(Job { first_layer: 0, layers: 1, patterns: 1, layout: Layout::Rows });
    while datapath.is_busy() {
        let cycle = history.len() as u64;
        if tracer.next_of_interest(cycle) == cycle {
            tracer.observe(cycle, &datapath);
        }
        history.push(datapath.clone());
        datapath.tick(&mut Memories { weights: &weights, activities: &mut activities, control: &control });
    }
    history
}

fn write_traces(options: &TraceOptions, config: &BoardConfig) -> Result<Vec<Datapath>, JobError> {
    let mut tracer = Tracer::new(options, config, &[])?;
    let history = run_unit(&mut tracer, config);
    tracer.finish().map(|_| history)
}

fn get_text_trace(window: &str, signals: &[&str]) -> Result<String, JobError> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("trace");
    let signals = signals.iter().map(|&name| name.to_owned()).collect();
    let options = TraceOptions { vcd: None, text: Some(path.clone()), window: window.parse().unwrap(), signals };
    write_traces(&options, &BoardConfig::with_chips(2)).map(|_| fs::read_to_string(path).unwrap())
}

#[test]
fn wellen_reads_back_every_register_of_every_cycle_at_its_time() {
    use wellen::TimescaleUnit::{NanoSeconds, PicoSeconds};
    for (clock_hz, unit, period) in [(50_000_000, NanoSeconds, 20), (80_000_000, PicoSeconds, 12_500)] {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("run.vcd");
        let config = BoardConfig { clock_hz, ..BoardConfig::default() };
        let history = write_traces(&TraceOptions { vcd: Some(path.clone()), ..Default::default() }, &config).unwrap();

        let mut wave = wellen::simple::read(&path).unwrap();
        assert_eq!(wave.hierarchy().timescale(), Some(wellen::Timescale::new(1, unit)));
        let edges: Vec<u64> = (0..=2 * history.len() as u64).map(|edge| edge * period / 2).collect();
        assert_eq!(wave.time_table(), edges);
        let mut read_bits = |name: &str, edge: usize| {
            let full_name = format!("sand.{name}");
            let hierarchy = wave.hierarchy();
            let mut scopes: Vec<&str> = full_name.split('.').collect();
            let name = scopes.pop().unwrap();
            let reference = hierarchy[hierarchy.lookup_var(&scopes, &name).expect(name)].signal_ref();
            wave.load_signals(&[reference]);
            let signal = wave.get_signal(reference).unwrap();
            signal.get_value_at(&signal.get_offset(edge as u32).unwrap(), 0).to_bit_string().unwrap()
        };
        assert_eq!([read_bits("clock", 6), read_bits("clock", 7)], ["1", "0"]);
        for (cycle, datapath) in history.iter().enumerate() {
            for signal in Signal::all(4) {
                let bits = read_bits(&signal.name, 2 * cycle);
                let value = signal.value_of_bits(u64::from_str_radix(&bits, 2).unwrap());
                assert_eq!((bits.len() as u32, value), (signal.width, signal.value(datapath)), "{signal:?}");
            }
        }
    }
}

#[test]
fn the_text_lists_the_events_of_a_sum_in_order() {
    let text = get_text_trace("..", &[]).unwrap();
    let mut remaining = text.as_str();
    for event in ["start 1 units", "send input 1 of pattern 0", " -400 ", "has sum -370", "write word -370 at 96"] {
        remaining = remaining.split_once(event).unwrap_or_else(|| panic!("no {event:?} in order in\n{text}")).1;
    }
}

#[test]
fn a_window_and_patterns_select_lines_and_columns() {
    let text = get_text_trace("7..9", &["Chip[0].pe0.activation, *.pe1.activation", "chip0.pe0.activation"]).unwrap();
    let parse_numbers = |line: &str| line.split_whitespace().map_while(|cell| cell.parse().ok()).collect::<Vec<i64>>();
    let rows: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).map(parse_numbers).collect();
    assert_eq!(rows, [[7, 10, 0, 0], [8, 0, 10, 10]]);
}

#[test]
fn invalid_names_and_windows_are_reported() {
    let get_error = |window, name| get_text_trace(window, &[name]).unwrap_err().to_string();
    assert!(get_error("..", "acumulator2").contains("the nearest are chip0.pe0.accumulator2"));
    assert!(get_error("..", "chip3.pe0").contains("more chips than this board's 2"));
    assert!(get_error("..", " ,").contains("empty"));
    assert!(get_error("5000..", "writer").contains("ends before the window's first cycle, 5000"));
    assert!(["12", "9..9", "a..b", "-1..4"].iter().all(|window| window.parse::<Window>().is_err()));
}

#[test]
fn an_unwritable_path_is_named_and_no_other_trace_is_left() {
    let directory = tempfile::tempdir().unwrap();
    let vcd = directory.path().join("run.vcd");
    let text = directory.path().join("absent/run.txt");
    let options = TraceOptions { vcd: Some(vcd), text: Some(text), ..Default::default() };
    assert!(write_traces(&options, &BoardConfig::default()).unwrap_err().to_string().contains("absent/run.txt"));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_and_no_other_trace_is_left() {
    let directory = tempfile::tempdir().unwrap();
    let vcd = Some(directory.path().join("run.vcd"));
    let text = Some("/dev/full".into());
    let options = TraceOptions { vcd, text, signals: vec!["*".into()], ..Default::default() };
    let error = write_traces(&options, &BoardConfig::default()).unwrap_err();
    assert!(matches!(error, JobError::Write { source, .. } if source.kind() == io::ErrorKind::StorageFull));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
}
