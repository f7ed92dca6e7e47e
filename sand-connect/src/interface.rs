//! A simulator's interface: the menus, dialogues, panels and monitors that its run script declares.

use serde::Serialize;

use crate::lowered::RoutineId;

/// What the manager shows for a simulator.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Interface {
    /// Its menus.
    pub menus: Vec<Menu>,
    /// Its panels.
    pub panels: Vec<Panel>,
}

/// A list of dialogues and actions.
#[derive(Clone, Debug, Serialize)]
pub struct Menu {
    /// Its title.
    pub title: String,
    /// Its entries.
    pub items: Vec<MenuItem>,
}

/// A dialogue, or an action that [`Model::run_action`](crate::Model::run_action) runs.
#[derive(Clone, Debug, Serialize)]
pub struct MenuItem {
    /// Its title. No two actions have the same.
    pub title: String,
    /// The parameters that a dialogue sets; an action has none.
    pub parameters: Vec<String>,
    #[serde(skip)]
    pub(crate) action: Option<RoutineId>,
}

/// Monitors that are shown together.
#[derive(Clone, Debug, Serialize)]
pub struct Panel {
    /// Its title.
    pub title: String,
    /// Its monitors.
    pub monitors: Vec<Monitor>,
}

/// The kind of plot that a monitor shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MonitorKind {
    /// The error, or the mean of a number over the rows, epoch by epoch.
    Curve,
    /// Actual against predicted.
    Confusion,
    /// Each class against the rest.
    Roc,
    /// What is predicted in the plane of two inputs.
    Regions,
    /// A vector of each unit, as a heat map.
    Weights,
    /// A vector of each unit, as the nodes of a map.
    Map,
    /// A vector, for one row.
    Activations,
    /// A number, for one row.
    Value,
}

/// One view of a network.
#[derive(Clone, Debug, Serialize)]
pub struct Monitor {
    /// Its title.
    pub title: String,
    /// The kind of plot.
    pub kind: MonitorKind,
    /// For weights and maps, the path that [`Network::array`](crate::Network::array) takes.
    pub member: Option<String>,
    #[serde(skip)]
    pub(crate) expression: Option<RoutineId>,
}

impl Monitor {
    /// A monitor that names no member and no expression.
    pub fn new(kind: MonitorKind, title: &str) -> Self {
        Self { title: title.to_owned(), kind, member: None, expression: None }
    }
}

impl Interface {
    /// Adds a dialogue for the parameters that none sets, and a panel if there is none.
    pub(crate) fn with_defaults(mut self, parameter_names: &[&str], has_predictions: bool) -> Self {
        let is_set =
            |name: &String| self.menus.iter().flat_map(|menu| &menu.items).any(|item| item.parameters.contains(name));
        let unset_names: Vec<String> =
            parameter_names.iter().map(|&name| name.to_owned()).filter(|name| !is_set(name)).collect();
        if !unset_names.is_empty() {
            let item = MenuItem { title: "Parameters".into(), parameters: unset_names, action: None };
            self.menus.push(Menu { title: "Settings".into(), items: vec![item] });
        }
        if self.panels.is_empty() && has_predictions {
            let monitors = vec![
                Monitor::new(MonitorKind::Curve, "Learning curve"),
                Monitor::new(MonitorKind::Confusion, "Actual against predicted"),
                Monitor::new(MonitorKind::Regions, "Decision regions"),
            ];
            self.panels.push(Panel { title: "Learning".into(), monitors });
        }
        self
    }
}
