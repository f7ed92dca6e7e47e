//! Maps the values of a table's target to the model's classes.
//!
//! For a model without labels, the first row does not tell 1, 2, 3 from 0, 1, 2. Each distinct target value therefore
//! gets a code in order of appearance, and the codes are mapped to classes once the whole table has been read.

use std::collections::HashMap;

use sand_data::{FeatureBatch, LabelIndex};
use sand_model::Model;
use sand_remedy::Setting;

/// A target with more distinct values than the model's class count plus this is not treated as classes.
const MAX_UNKNOWN_LABELS: usize = 1000;
/// The number of labels that a message lists.
const MAX_LISTED_LABELS: usize = 6;

/// The distinct values of a target that may hold classes.
pub(super) struct TargetClasses {
    /// The model's labels, if it has any.
    label_index: Option<LabelIndex>,
    /// The model's labels, or else its class indices as text.
    class_names: Vec<String>,
    has_one_output: bool,
    /// The class of each target column, for a one-hot target.
    column_classes: Vec<usize>,
    /// The canonical spelling of each code's value.
    values: Vec<String>,
    /// The code of every spelling seen so far.
    codes: HashMap<String, usize>,
    may_be_classes: bool,
}

/// The result of matching a target's values to a model's classes.
pub(super) struct ClassMapping {
    /// The model's classes, followed by the target values that match none of them.
    pub names: Vec<String>,
    /// Each code's index in `names`.
    pub class_of_code: Vec<usize>,
}

impl TargetClasses {
    /// `may_be_classes` is false if the model is known to predict numbers.
    pub fn new(model: &Model, target_names: &[&str], may_be_classes: bool) -> Self {
        let label_index = model.labels().map(LabelIndex::new);
        let list_indices = || (0..model.class_count()).map(|class| class.to_string()).collect();
        let named_classes = target_names.iter().map(|name| label_index.as_ref()?.find(name)).collect::<Option<_>>();
        Self {
            may_be_classes: may_be_classes && (target_names.len() == 1 || target_names.len() == model.output_count()),
            column_classes: named_classes.unwrap_or_else(|| (0..target_names.len()).collect()),
            has_one_output: model.output_count() == 1,
            class_names: model.labels().map_or_else(list_indices, <[String]>::to_vec),
            label_index,
            values: Vec::new(),
            codes: HashMap::new(),
        }
    }

    /// Whether the rows so far are consistent with a target that holds classes.
    pub fn may_be_classes(&self) -> bool {
        self.may_be_classes
    }

    /// Returns the code of a row's target, or `None` if it is missing or is not a class.
    pub fn encode_row(&mut self, rows: &FeatureBatch, row: usize) -> Option<usize> {
        if !self.may_be_classes {
            return None;
        }
        if self.column_classes.len() == 1 {
            return self.encode_value(rows.label(row)?);
        }
        if rows.target_values(row).any(f64::is_nan) {
            return None;
        }
        let mut set_columns = rows.target_values(row).enumerate().filter(|&(_, value)| value != 0.0 && value != -1.0);
        match (set_columns.next(), set_columns.next()) {
            (Some((column, 1.0)), None) => self.encode_value(&self.class_names[self.column_classes[column]].clone()),
            _ => {
                self.may_be_classes = false;
                None
            }
        }
    }

    fn encode_value(&mut self, text: &str) -> Option<usize> {
        if let Some(&code) = self.codes.get(text) {
            return Some(code);
        }
        if self.codes.len() > self.class_names.len() + MAX_UNKNOWN_LABELS {
            self.may_be_classes = false;
            return None;
        }
        let label = self.label_index.as_ref().and_then(|index| index.find(text)).map(|class| &self.class_names[class]);
        let existing_code = match label {
            Some(label) => self.values.iter().position(|value| value == label),
            None => LabelIndex::new(&self.values).find(text),
        };
        let code = existing_code.unwrap_or_else(|| {
            self.values.push(label.map_or(text.trim(), String::as_str).to_owned());
            self.values.len() - 1
        });
        self.codes.insert(text.to_owned(), code);
        Some(code)
    }

    /// Matches the target's values to the model's classes, and adds each assumption to `notes`. Returns `None` if the
    /// values are not classes of this model.
    pub fn match_classes(&self, notes: &mut Vec<String>) -> Option<ClassMapping> {
        if !self.may_be_classes || self.values.is_empty() {
            return None;
        }
        let class_index = LabelIndex::new(&self.class_names);
        let matches: Vec<Option<usize>> = self.values.iter().map(|value| class_index.find(value)).collect();
        if let Some(class_of_code) = matches.iter().copied().collect() {
            return Some(ClassMapping { names: self.class_names.clone(), class_of_code });
        }
        // The labels 0, 1, 2 come from a label encoder, and are treated like no labels.
        let is_numbered = self.class_names.iter().enumerate().all(|(class, name)| name.parse() == Ok(class as f64));
        if is_numbered && let Some(names) = self.infer_class_names() {
            notes.push(format!(
                "the model's classes are assumed to be {}, in that order; {} sets another",
                format_labels(&names),
                Setting::Classes
            ));
            let class_index = LabelIndex::new(&names);
            let class_of_code = self.values.iter().map(|value| class_index.find(value)).collect::<Option<_>>()?;
            return Some(ClassMapping { names, class_of_code });
        }
        let unknown: Vec<String> =
            self.values.iter().filter(|value| class_index.find(value).is_none()).cloned().collect();
        let are_class_codes = || !self.has_one_output && unknown.iter().all(|value| value.parse::<i64>().is_ok());
        if unknown.len() == self.values.len() || (self.label_index.is_none() && !are_class_codes()) {
            return None;
        }
        notes.push(format!("rows of classes that the model lacks count as misclassified: {}", format_labels(&unknown)));
        let mut extra_classes = self.class_names.len()..;
        let class_of_code =
            matches.into_iter().map(|class| class.or_else(|| extra_classes.next())).collect::<Option<_>>()?;
        Some(ClassMapping { names: [&self.class_names[..], &unknown].concat(), class_of_code })
    }

    /// Returns names for numbered classes: the sorted target values if there is one per class, or numbers from 1.
    fn infer_class_names(&self) -> Option<Vec<String>> {
        let class_count = self.class_names.len();
        let mut names = self.values.clone();
        let Ok(numbers) = names.iter().map(|name| name.parse()).collect::<Result<Vec<f64>, _>>() else {
            names.sort();
            let are_all_text = names.iter().all(|name| name.parse::<f64>().is_err());
            return (are_all_text && names.len() == class_count).then_some(names);
        };
        let are_integers_within =
            |min: f64, max: f64| numbers.iter().all(|number| number.fract() == 0.0 && (min..=max).contains(number));
        if self.has_one_output && self.label_index.is_none() {
            // Any other pair of numbers may as well be a regression target.
            return numbers.iter().all(|number| number.abs() == 1.0).then(|| vec!["-1".into(), "1".into()]);
        }
        if are_integers_within(1.0, class_count as f64) {
            return Some((1..=class_count).map(|class| class.to_string()).collect());
        }
        names.sort_by(|a, b| a.parse().unwrap_or(0f64).total_cmp(&b.parse().unwrap_or(0.0)));
        (names.len() == class_count && are_integers_within(f64::MIN, f64::MAX)).then_some(names)
    }

    /// Returns why the target cannot be scored as classes, as a phrase.
    pub fn describe_mismatch(&self) -> String {
        let values = format_labels(&self.values);
        format!("it holds {values}, and the model's classes are {}", format_labels(&self.class_names))
    }
}

fn format_labels(labels: &[String]) -> String {
    let listed: Vec<String> = labels.iter().take(MAX_LISTED_LABELS).map(|label| format!("{label:.40}")).collect();
    match labels.len() - listed.len() {
        _ if labels.is_empty() => "no classes".to_owned(),
        0 => listed.join(", "),
        remaining => format!("{} and {remaining} more", listed.join(", ")),
    }
}
