//! Shows a training job's notes and progress bar on the terminal, and handles Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sand_jobs::train::Event;
use sand_train::Context;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::console::Console;
use crate::formatting::format_significant;

/// Minimum time between redraws. An epoch can take less time than formatting its loss.
const REDRAW_INTERVAL: Duration = Duration::from_millis(50);
/// Signals within this time of the first count as one, because tools such as `timeout` send two at once.
const SIGNAL_DEBOUNCE_TIME: Duration = Duration::from_millis(500);

/// Returns a function that displays a job's events until it is dropped. `unit_name` labels the progress count.
pub fn create_event_handler<'a>(
    console: &'a Console,
    context: &Context,
    unit_name: &'a str,
) -> impl FnMut(Event) + use<'a> {
    let stop = context.stop.clone();
    let mut reading_progress_bar = Some(console.create_read_progress());
    let mut bar = ProgressBar::hidden();
    let mut next_redraw = Instant::now();
    move |event| match event {
        Event::Reading(progress) => reading_progress_bar.iter_mut().for_each(|show_progress| show_progress(progress)),
        Event::Notes(notes) => {
            reading_progress_bar = None;
            bar.suspend(|| console.print_notes(notes));
        }
        Event::Started(completed_count, total_count) => {
            install_signal_handler(stop.clone());
            let template = match total_count {
                Some(_) => format!("{{wide_bar}} {{pos}}/{{len}} {unit_name}, {{eta}} left {{msg}}"),
                None => format!("{{spinner}} {{pos}} {unit_name} in {{elapsed}} {{msg}}"),
            };
            let style = ProgressStyle::with_template(&template).expect("the template is valid");
            bar = ProgressBar::new(total_count.unwrap_or(0)).with_style(style).with_finish(ProgressFinish::AndClear);
            bar.set_position(completed_count);
            bar.reset_eta();
        }
        Event::Epoch(epoch) if !bar.is_hidden() && Instant::now() >= next_redraw => {
            let validation = epoch.validation_loss.map(|loss| format!(", validation {}", format_significant(loss, 4)));
            bar.set_message(format!(" loss {}{}", format_significant(epoch.loss, 4), validation.unwrap_or_default()));
            bar.set_position(epoch.epoch);
            next_redraw = Instant::now() + REDRAW_INTERVAL;
        }
        Event::Epoch(_) => {}
        Event::Fold(completed_count, _) => bar.set_position(completed_count),
    }
}

/// Sets `stop` on the first SIGINT or SIGTERM, so that the job writes a checkpoint. A second signal ends the process.
fn install_signal_handler(stop: Arc<AtomicBool>) {
    // Without a handler a signal still ends the job, and the last timed checkpoint stays.
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]) else { return };
    std::thread::spawn(move || {
        let mut first_signal_time = None;
        for signal in &mut signals {
            stop.store(true, Ordering::Relaxed);
            if first_signal_time.get_or_insert_with(Instant::now).elapsed() > SIGNAL_DEBOUNCE_TIME {
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        }
    });
}
