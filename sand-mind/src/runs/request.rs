//! What a run is asked to do, and the command line that does the same. Run records store a [`RunRequest`].

use std::collections::BTreeMap;

use sand_connect::{Simulator, Source};
use sand_remedy::Setting;
use sand_train::{Family, Recipe};
use serde::{Deserialize, Serialize};

use crate::command_line::{CommandLine, NamedValue, name_values};
use crate::error::{Result, reject};
use crate::table_options::TableOptions;

/// The limit on the characters that an output's name takes from the table's name, and from the learner's.
const MAX_STEM_LENGTH: usize = 20;
const DEFAULT_SEED: u64 = 1;
/// The name of [`Recipe::assume_unseen`], which takes no value on the command line.
const ASSUME_UNSEEN: &str = "assume-unseen";

/// The values of the page's form for a run.
#[derive(Deserialize)]
pub struct RunParameters {
    table: TableOptions,
    learner: LearnerParameters,
    seed: u64,
    folds: Option<FoldOptions>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum LearnerParameters {
    /// The text of each [`sand_train::RecipeOption`], by its name.
    Net(BTreeMap<String, String>),
    Simulator {
        id: String,
        settings: BTreeMap<String, f64>,
    },
}

impl RunParameters {
    /// Parses the texts of a built-in net's options. The error names the option and the forms that it accepts.
    pub fn into_request(self) -> Result<RunRequest> {
        let learner = match self.learner {
            LearnerParameters::Net(mut options) => {
                let mut recipe = Recipe { assume_unseen: options.remove(ASSUME_UNSEEN).is_some(), ..Recipe::default() };
                for (name, text) in options {
                    recipe.set_option(name.parse()?, &text)?;
                }
                Learner::Net(Box::new(recipe))
            }
            LearnerParameters::Simulator { id, settings } => Learner::Simulator { id, settings },
        };
        Ok(RunRequest { table: self.table, learner, seed: self.seed, from: None, folds: self.folds })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRequest {
    pub table: TableOptions,
    pub learner: Learner,
    pub seed: u64,
    /// The name of a model or state file to start from.
    pub from: Option<String>,
    /// If present, the run cross-validates and writes no model.
    pub folds: Option<FoldOptions>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Learner {
    Net(Box<Recipe>),
    /// `settings` holds values for the parameters of the run script.
    Simulator {
        id: String,
        settings: BTreeMap<String, f64>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FoldOptions {
    pub count: usize,
    pub repeats: usize,
    /// `None` runs every fold on the manager's host.
    pub hub: Option<Hub>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hub {
    pub url: String,
    /// Whether to use the secret that `sand hub` keeps in the user's configuration.
    #[serde(default, rename = "has_usual_secret")]
    pub uses_default_secret: bool,
    /// A secret that was entered in the page. It is neither stored nor sent back.
    #[serde(skip_serializing, default)]
    pub secret: Option<String>,
}

impl Hub {
    /// Rejects a URL that is empty or contains credentials, before it is written into a record.
    pub fn validate(&self) -> Result<()> {
        match self.url.trim() {
            "" => reject(format!("to run in parallel, enter the URL that `sand hub` prints under {}", Setting::Hub)),
            url if url.contains('@') => {
                reject(format!("enter the secret under {}, not in the URL", Setting::SecretFile))
            }
            _ => Ok(()),
        }
    }

    fn append_cli_arguments(&self, command: CommandLine) -> CommandLine {
        let command = command.with_flag("--hub", [&self.url]);
        match (self.uses_default_secret, &self.secret) {
            (true, _) => command,
            (false, Some(_)) => command.with_flag("--secret-file", ["hub.secret"]),
            (false, None) => command.with_switch("--no-secret"),
        }
    }
}

impl Learner {
    /// The name of the net family or the simulator.
    pub fn get_name(&self) -> String {
        match self {
            Self::Net(recipe) => recipe.net.unwrap_or(Family::Mlp).to_string(),
            Self::Simulator { id, .. } => id.trim_end_matches(".connect").to_owned(),
        }
    }

    /// A net's options other than the default family, or the values of a simulator's parameters.
    pub fn list_options(&self) -> Vec<NamedValue> {
        match self {
            Self::Net(recipe) => {
                let recipe = Recipe { net: recipe.net.filter(|&family| family != Family::Mlp), ..*recipe.clone() };
                recipe.list_options().into_iter().map(|(option, text)| (option.to_string(), text)).collect()
            }
            Self::Simulator { settings, .. } => {
                settings.iter().map(|(name, value)| (name.clone(), value.to_string())).collect()
            }
        }
    }
}

impl RunRequest {
    pub fn get_simulator_id(&self) -> Option<&str> {
        if let Learner::Simulator { id, .. } = &self.learner { Some(id) } else { None }
    }

    pub fn get_hub(&self) -> Option<&Hub> {
        self.folds.as_ref()?.hub.as_ref()
    }

    /// The learner as the job takes it: a model to start from brings its own layers, and only it can have seen rows.
    pub fn get_effective_learner(&self) -> Learner {
        match &self.learner {
            Learner::Net(recipe) if self.from.is_some() => {
                Learner::Net(Box::new(Recipe { hidden: None, activation: None, ..*recipe.clone() }))
            }
            Learner::Net(recipe) => Learner::Net(Box::new(Recipe { assume_unseen: false, ..*recipe.clone() })),
            simulator => simulator.clone(),
        }
    }

    /// Compiles `sources` and sets this request's parameters. Fails if they have errors, or the learner is a net.
    pub fn compile_simulator(&self, sources: Option<&[Source; 2]>) -> Result<Simulator> {
        let (Learner::Simulator { settings, .. }, Some([network, script])) = (&self.learner, sources) else {
            return reject("this run has no simulator");
        };
        let mut simulator = Simulator::compile(network.clone(), script.clone())?;
        settings.iter().try_for_each(|(name, &value)| simulator.set(name, value))?;
        Ok(simulator)
    }

    /// Checks all that can be checked without reading the table. `sources` are those of the simulator.
    pub fn validate(&self, sources: Option<&[Source; 2]>) -> Result<()> {
        self.get_hub().map(Hub::validate).transpose()?;
        let Learner::Net(recipe) = &self.learner else { return self.compile_simulator(sources).map(drop) };
        let family = recipe.net.unwrap_or(Family::Mlp);
        if self.table.is_unsupervised() && family != Family::Kohonen {
            return reject(format!(
                "of the built-in nets only a Kohonen map learns without a target; choose a {}",
                Setting::Target
            ));
        }
        Ok(Recipe { assume_unseen: false, ..*recipe.clone() }.check(family)?)
    }

    /// Returns a name for the file that run `id` writes, or `None` if it writes none.
    pub fn suggest_output_name(&self, id: u64) -> Option<String> {
        let to_stem = |name: &str| {
            String::from_iter(name.chars().take_while(|&character| character != '.').take(MAX_STEM_LENGTH))
        };
        let extension = if matches!(self.learner, Learner::Net(_)) { "sand" } else { "state" };
        self.folds
            .is_none()
            .then(|| format!("{}-{}-{id}.{extension}", to_stem(&self.table.name), to_stem(&self.learner.get_name())))
    }

    /// [`ASSUME_UNSEEN`], if it is set.
    pub fn list_assumptions(&self) -> Vec<NamedValue> {
        name_values(
            ASSUME_UNSEEN,
            matches!(&self.learner, Learner::Net(recipe) if recipe.assume_unseen).then_some("yes"),
        )
    }

    /// The number of folds, and the repeats and the seed unless they have their defaults.
    pub fn list_sampling_options(&self) -> Vec<NamedValue> {
        let folds = self.folds.as_ref();
        [
            name_values("folds", folds.map(|folds| folds.count)),
            name_values("repeats", folds.map(|folds| folds.repeats).filter(|&repeats| repeats != 1)),
            name_values("seed", Some(self.seed).filter(|&seed| seed != DEFAULT_SEED)),
        ]
        .concat()
    }

    /// The command line that does the same, and writes its model or state to `output`.
    pub fn to_command_line(&self, output: Option<&str>) -> CommandLine {
        let options = self.get_effective_learner().list_options();
        let start = |subcommand: &str| self.table.append_cli_arguments(CommandLine::new(subcommand));
        let mut command = match self.get_simulator_id() {
            None => {
                let command = start(if self.folds.is_some() { "cv" } else { "train" }).with_flag("-o", output);
                let command = command.with_options(options).with_flag("--from", &self.from);
                let assumes_unseen = self.from.is_some() && !self.list_assumptions().is_empty();
                if assumes_unseen { command.with_switch(&format!("--{ASSUME_UNSEEN}")) } else { command }
            }
            Some(id) => {
                let command = match self.folds {
                    Some(_) => start("cv").with_flag("--connect", [id]),
                    None => self.table.append_cli_arguments(CommandLine::new("connect run").with_file(id)),
                };
                let command = command.with_flag("--save", output).with_flag("--load", &self.from);
                let command = if self.from.is_some() { command.with_switch("--train") } else { command };
                let assignments = Vec::from_iter(options.iter().map(|(name, value)| format!("{name}={value}")));
                command.with_flag("--set", (!assignments.is_empty()).then(|| assignments.join(",")))
            }
        };
        if let Some(hub) = self.get_hub() {
            command = hub.append_cli_arguments(command);
        }
        command.with_options(self.list_sampling_options())
    }
}
