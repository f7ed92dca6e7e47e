//! The syntax tree of a run script's `interface` section, and its parser.

use super::parser::Parser;
use super::tree::{Expression, Name, Statement};
use crate::diagnostic::DiagnosticResult;
use crate::interface::MonitorKind;

const MONITORS: [(&str, MonitorKind); 8] = [
    ("curve", MonitorKind::Curve),
    ("confusion", MonitorKind::Confusion),
    ("roc", MonitorKind::Roc),
    ("regions", MonitorKind::Regions),
    ("weights", MonitorKind::Weights),
    ("map", MonitorKind::Map),
    ("activations", MonitorKind::Activations),
    ("value", MonitorKind::Value),
];

#[derive(Debug)]
pub enum MenuEntry<'a> {
    Dialogue(Vec<Name<'a>>),
    Action(Vec<Statement<'a>>),
}

#[derive(Debug)]
pub struct Monitor<'a> {
    pub kind: MonitorKind,
    pub subject: Option<Expression<'a>>,
}

/// A list of items, each with its title.
pub type Titled<'a, T> = Vec<(Name<'a>, T)>;

#[derive(Debug, Default)]
pub struct Interface<'a> {
    pub menus: Titled<'a, Titled<'a, MenuEntry<'a>>>,
    pub panels: Titled<'a, Titled<'a, Monitor<'a>>>,
}

impl<'a> Parser<'a> {
    /// All that follows the word `interface`.
    pub(super) fn parse_interface(&mut self, interface: &mut Interface<'a>) -> DiagnosticResult<()> {
        self.expect("is", "interface is ... end;")?;
        while !self.is_at("end") {
            if self.accept("menu") {
                interface.menus.push((self.parse_title()?, self.parse_entries("menu", Self::parse_menu_item)?));
            } else if self.accept("panel") {
                interface.panels.push((self.parse_title()?, self.parse_entries("panel", Self::parse_monitor)?));
            } else {
                return self
                    .fail_unexpected("`menu`, `panel` or `end`", "write one as `panel \"Learning\" is ... end;`");
            }
        }
        self.expect_end("interface")
    }

    fn parse_title(&mut self) -> DiagnosticResult<Name<'a>> {
        Ok(Name { text: self.parse_string()?, span: self.previous_span() })
    }

    fn parse_entries<T>(
        &mut self,
        keyword: &str,
        entry: fn(&mut Self) -> DiagnosticResult<T>,
    ) -> DiagnosticResult<Vec<T>> {
        self.expect("is", &format!("{keyword} \"Title\" is ... end;"))?;
        let mut entries = Vec::new();
        while !self.is_at("end") {
            entries.push(entry(self)?);
        }
        self.expect_end(keyword).map(|()| entries)
    }

    fn parse_menu_item(&mut self) -> DiagnosticResult<(Name<'a>, MenuEntry<'a>)> {
        if self.accept("dialogue") || self.accept("dialog") {
            let title = self.parse_title()?;
            self.expect("sets", "dialogue \"Learning\" sets rate, epochs;")?;
            let names = self.parse_list(Self::parse_name)?;
            self.expect_semicolon().map(|()| (title, MenuEntry::Dialogue(names)))
        } else if self.accept("action") {
            let title = self.parse_title()?;
            self.expect("do", "action \"Forget\" do Out.I.w := 0; end;")?;
            let body = self.parse_block()?;
            self.expect_end("action").map(|()| (title, MenuEntry::Action(body)))
        } else {
            self.fail_unexpected(
                "`dialogue`, `action` or `end`",
                "write one as `dialogue \"Learning\" sets rate, epochs;`",
            )
        }
    }

    fn parse_monitor(&mut self) -> DiagnosticResult<(Name<'a>, Monitor<'a>)> {
        let Some((_, kind)) = MONITORS.into_iter().find(|(word, _)| self.accept(word)) else {
            let words = MONITORS.map(|(word, _)| format!("`{word}`")).join(", ");
            return self.fail_unexpected("a monitor or `end`", &format!("a monitor starts with one of {words}"));
        };
        let title = self.parse_title()?;
        let has_subject = match kind {
            MonitorKind::Confusion | MonitorKind::Roc | MonitorKind::Regions => false,
            MonitorKind::Curve => self.accept("of"),
            _ => self.expect("of", "weights \"Hidden layer\" of Hid.I.w;").map(|()| true)?,
        };
        let subject = has_subject.then(|| self.parse_expression()).transpose()?;
        self.expect_semicolon().map(|()| (title, Monitor { kind, subject }))
    }
}
