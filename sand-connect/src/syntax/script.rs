//! The syntax tree of a run script, and its parser.

use super::interface::Interface;
use super::lexer::TokenKind;
use super::parser::Parser;
use super::tree::{Expression, ExpressionKind, Name, Statement};
use crate::diagnostic::{DiagnosticResult, RawDiagnostic, Span, fail_at};
use crate::lowered::Type;
use crate::run_plan::OutputKind;

#[derive(Debug)]
pub struct ParameterDeclaration<'a> {
    pub name: Name<'a>,
    pub ty: Type,
    pub default: Expression<'a>,
    pub description: &'a str,
}

#[derive(Debug)]
pub struct Phase<'a> {
    /// `None` for initialisation.
    pub name: Option<Name<'a>>,
    /// Epochs for a training phase, rows for initialisation; `None` if it runs once, with no row.
    pub count: Option<Expression<'a>>,
    pub body: Vec<Statement<'a>>,
}

#[derive(Debug, Default)]
pub struct Script<'a> {
    pub title: &'a str,
    pub has_raw_inputs: bool,
    pub parameters: Vec<ParameterDeclaration<'a>>,
    pub column_groups: Vec<(Name<'a>, Vec<&'a str>)>,
    pub create: Option<(Name<'a>, Vec<Expression<'a>>)>,
    pub phases: Vec<Phase<'a>>,
    pub apply: Option<(Expression<'a>, OutputKind)>,
    pub interface: Interface<'a>,
    pub end: Span,
}

/// Parses a run script, which is file 1 of its program.
pub fn parse_script(source: &str) -> Result<Script<'_>, Vec<RawDiagnostic>> {
    Parser::run(source, 1, |parser| {
        let mut script = Script::default();
        while !parser.is_at_end() {
            parser.parse_section(&mut script)?;
        }
        Ok(Script { end: parser.peek().span, ..script })
    })
}

impl<'a> Parser<'a> {
    fn parse_section(&mut self, script: &mut Script<'a>) -> DiagnosticResult<()> {
        let first = self.peek();
        if (first.text == "create" && script.create.is_some()) || (first.text == "apply" && script.apply.is_some()) {
            return fail_at(first.span, format!("the script has a second `{}`", first.text), "remove one of them");
        }
        if self.accept("title") {
            script.title = self.parse_string()?;
        } else if self.accept("parameter") {
            script.parameters.push(self.parse_script_parameter()?);
        } else if self.accept("raw") {
            self.expect("inputs", "raw inputs;")?;
            script.has_raw_inputs = true;
        } else if self.accept("columns") {
            let name = self.parse_name()?;
            self.expect("=", "columns size = \"length\", \"width\";")?;
            script.column_groups.push((name, self.parse_list(Self::parse_string)?));
        } else if self.accept("create") {
            script.create = Some((self.parse_name()?, self.parse_arguments()?));
        } else if self.accept("apply") {
            script.apply = Some((self.parse_expression()?, self.parse_output_kind()?));
        } else if self.accept("init") || self.accept("phase") {
            script.phases.push(self.parse_phase(first.text == "phase")?);
            return Ok(());
        } else if self.accept("interface") {
            return self.parse_interface(&mut script.interface);
        } else {
            let hint = "one starts with `title`, `parameter`, `raw`, `columns`, `create`, `init`, `phase`, `apply` \
                or `interface`";
            return self.fail_unexpected("a part of the run script", hint);
        }
        self.expect_semicolon()
    }

    pub(super) fn parse_string(&mut self) -> DiagnosticResult<&'a str> {
        match self.peek().kind {
            TokenKind::Text => Ok(self.advance().text.trim_matches('"')),
            _ => self.fail_unexpected("a string", "put it in double quotes"),
        }
    }

    fn parse_script_parameter(&mut self) -> DiagnosticResult<ParameterDeclaration<'a>> {
        const EXAMPLE: &str = "parameter hidden : nat := 20 \"Hidden units\";";
        let name = self.parse_name()?;
        self.expect(":", EXAMPLE)?;
        let ty = self.parse_type()?;
        self.expect(":=", EXAMPLE)?;
        let mut default = self.parse_expression()?;
        if let ExpressionKind::Prefix("-", operand) = &default.kind
            && let ExpressionKind::Literal(value, ty @ (Type::Int | Type::Real)) = operand.kind
        {
            default.kind = ExpressionKind::Literal(-value, ty);
        }
        Ok(ParameterDeclaration {
            name,
            ty,
            default,
            description: if self.peek().kind == TokenKind::Text { self.parse_string()? } else { "" },
        })
    }

    fn parse_output_kind(&mut self) -> DiagnosticResult<OutputKind> {
        self.expect("gives", "apply Apply(x) gives targets;")?;
        let kinds = [("targets", OutputKind::Targets), ("class", OutputKind::Class), ("values", OutputKind::Values)];
        match kinds.into_iter().find(|(word, _)| self.accept(word)) {
            Some((_, gives)) => Ok(gives),
            None => {
                self.fail_unexpected("`targets`, `class` or `values`", "`values` is for a net that needs no target")
            }
        }
    }

    fn parse_phase(&mut self, is_training: bool) -> DiagnosticResult<Phase<'a>> {
        let (name, unit, example) = match is_training {
            true => (Some(self.parse_name()?), "epochs", "phase Learn for 20 epochs do ... end;"),
            false => (None, "rows", "init for 20 rows do ... end;"),
        };
        let mut count = None;
        if self.accept("for") {
            count = Some(self.parse_expression()?);
            if !self.accept(unit.trim_end_matches('s')) {
                self.expect(unit, example)?;
            }
        }
        self.expect("do", example)?;
        let body = self.parse_block()?;
        self.expect_end(name.map_or("init", |name| name.text))?;
        Ok(Phase { name, count, body })
    }
}
