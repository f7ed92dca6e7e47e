//! `sand cv`: cross-validates a net's settings on a table, or ranks several.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, Command, FromArgMatches};
use sand_jobs::JobError;
use sand_jobs::cv::{Candidate, CvOptions, CvReport, cross_validate};
use sand_jobs::train::{Start, complete_recipe};
use sand_train::Recipe;
use sand_train::cv::{Comparison, MAX_REPEATS, SIGNIFICANCE, TableSource};

use crate::connect::LearnerFlags;
use crate::console::{Console, render_table};
use crate::formatting::{format_count, format_duration, format_integer, format_significant};
use crate::learning_flags::{LearningFlags, RunResources};
use crate::progress::create_event_handler;
use crate::recipe_flags::RecipeFlags;
use crate::score_tables::{format_details, format_score, get_metric_name};
use crate::shares::render_shares;
use crate::table_flags::{ReadFlags, RoleFlags};

/// A number of folds, or `None` for one for each row. The alias keeps clap from taking the flag as optional.
type FoldCount = Option<usize>;

#[derive(Args)]
pub struct Arguments {
    /// The table, or - for standard input
    data: PathBuf,
    /// The number of folds; "all" leaves out one row at a time
    #[arg(long, value_name = "N|all", default_value = "10", value_parser = parse_folds)]
    folds: FoldCount,
    /// The number of independent divisions into folds
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=MAX_REPEATS as i64))]
    repeats: u16,
    /// Settings to rank on the same folds, as in --candidate "--hidden 32" --candidate "--net rbf"; the flags outside
    /// them hold for all
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    candidate: Vec<String>,
    /// Write each row's held-out prediction, as CSV; - for standard output
    #[arg(short, long, value_name = "FILE", visible_alias = "predictions")]
    output: Option<PathBuf>,
    #[command(flatten)]
    roles: RoleFlags,
    #[command(flatten)]
    recipe: CandidateFlags,
    #[command(flatten)]
    learning: LearningFlags,
    #[command(flatten)]
    read: ReadFlags,
}

/// What a candidate may choose: a built-in net, or a CONNECT network.
#[derive(Args, Clone)]
struct CandidateFlags {
    #[command(flatten)]
    recipe: RecipeFlags,
    #[command(flatten)]
    connect: LearnerFlags,
}

fn parse_folds(text: &str) -> Result<FoldCount, &'static str> {
    match text.parse() {
        Ok(count @ 2..) => Ok(Some(count)),
        _ if ["all", "loo"].contains(&text.to_lowercase().as_str()) => Ok(None),
        _ => Err("expected an integer of at least 2, or \"all\" for one fold for each row"),
    }
}

/// Builds a candidate from the `shared` flags, overridden by those in `text`.
fn build_candidate(shared: &CandidateFlags, text: &str, console: &Console) -> Result<Candidate, JobError> {
    let report_usage_error =
        |cause: &str| JobError::usage(format!("in --candidate {text:?}: {}", cause.trim_start_matches("error: ")));
    let arguments = shlex::split(text).ok_or_else(|| report_usage_error("a quote is not closed"))?;
    let mut flags = shared.clone();
    let parser = CandidateFlags::augment_args(Command::new("candidate").no_binary_name(true).disable_help_flag(true));
    let parsed = parser.try_get_matches_from(arguments).and_then(|matches| flags.update_from_arg_matches(&matches));
    parsed.map_err(|error| report_usage_error(error.to_string().lines().next().unwrap_or_default()))?;
    // An update resets every switch that `text` lacks.
    flags.recipe.assume_unseen |= shared.recipe.assume_unseen;

    let name = if text.trim().is_empty() { "default" } else { text.trim() };
    let file = flags.recipe.from.clone();
    let mut recipe = Recipe::from(flags.recipe);
    let has_recipe = file.is_some() || recipe != Recipe::from(RecipeFlags::default());
    if let Some(candidate) = flags.connect.with_shared_settings(&shared.connect).into_candidate(name, has_recipe)? {
        return Ok(candidate);
    }
    let Start { files, preprocessor, notes, .. } = match complete_recipe(&mut recipe, file.as_deref()) {
        Err(JobError::Usage(cause)) if !text.is_empty() => return Err(report_usage_error(&cause.to_string())),
        outcome => outcome?,
    };
    console.print_notes(&notes);
    Ok(Candidate { name: name.to_owned(), learner: Arc::new(recipe), files, preprocessor })
}

pub fn run(arguments: Arguments, console: &Console) -> Result<(), JobError> {
    let Arguments { data, folds, repeats, candidate: mut texts, output, roles, recipe, learning, read } = arguments;
    let is_piped = console.is_stdout_taken_by(&output)?;
    let Some(RunResources { context, checkpoint, pool }) = learning.open()? else { return Ok(()) };
    texts.resize(texts.len().max(1), String::new());
    let candidates = texts.iter().map(|text| build_candidate(&recipe, text, console)).collect::<Result<_, _>>()?;
    let source = TableSource { path: data, read: read.into(), roles: roles.into() };
    let options =
        CvOptions { source, candidates, folds, repeats: repeats.into(), context, predictions: output, checkpoint };
    let report = cross_validate(&options, pool.as_ref(), create_event_handler(console, &options.context, "folds"))?;
    if is_piped { Ok(()) } else { console.print_report(&report, render_report) }
}

fn render_report(report: &CvReport) -> String {
    let scores = &report.best.scores;
    let plan = report.plan;
    let headline = format_score(scores, scores.headline());
    let spread = format_score(scores, Some(report.best.spread));
    let repeats = if plan.repeats > 1 { format!(", repeated {} times", plan.repeats) } else { String::new() };
    let cycles = report.candidates.iter().fold(0u64, |sum, candidate| sum.saturating_add(candidate.summary.cycles));
    format!(
        "{}{} on held-out rows: {headline} ± {spread} between folds\n{}\n\n{} in {}{repeats}; {}\nBoard cycles: {}{}",
        if report.candidates.len() > 1 { render_ranking(report) } else { String::new() },
        get_metric_name(scores),
        format_details(scores),
        format_count(report.rows as u64, "row"),
        format_count(plan.folds as u64, "fold"),
        format_duration(report.seconds),
        format_integer(cycles),
        render_shares(report.shares.as_ref(), "folds"),
    )
}

fn render_ranking(report: &CvReport) -> String {
    let format_row = |&index: &usize| {
        let name = report.candidates[index].name.clone();
        let summary = &report.candidates[index].summary;
        let against_best =
            report.comparisons.iter().find(|pair| (pair.better, pair.worse) == (report.ranking[0], index));
        let wins = report.comparisons.iter().filter(|pair| pair.better == index && pair.significant);
        let beaten_numbers: Vec<String> = wins.map(|Comparison { worse, .. }| (worse + 1).to_string()).collect();
        let [headline, spread] =
            [summary.scores.headline(), Some(summary.spread)].map(|x| format_score(&summary.scores, x));
        let p = against_best.map(|pair| format_significant(pair.adjusted_p, 2)).unwrap_or_default();
        vec![(index + 1).to_string(), name, headline, spread, p, beaten_numbers.join(", ")]
    };
    let header =
        ["#", "candidate", get_metric_name(&report.best.scores), "spread", "p against the best", "significantly beats"];
    let significance_note =
        if report.comparisons.iter().any(|pair| pair.significant) { "Significant means" } else { "No difference has" };
    let rows = render_table(&header, &[2, 3, 4], report.ranking.iter().map(format_row));
    format!(
        "{rows}\n{significance_note} p < {SIGNIFICANCE} in the corrected paired t-test, adjusted for the number of pairs\n\nThe best candidate\n"
    )
}
