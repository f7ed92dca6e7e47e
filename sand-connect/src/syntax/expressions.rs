//! Parses expressions, by precedence climbing.

use super::lexer::{Token, TokenKind};
use super::parser::Parser;
use super::tree::{Expression, ExpressionKind, Name};
use crate::diagnostic::{DiagnosticResult, fail_at};
use crate::lowered::Type;

const COMPARISON: u8 = 4;
const SUM: u8 = 5;
const POWER: u8 = 7;

fn get_precedence(operator: &str) -> Option<u8> {
    match operator {
        "or" => Some(1),
        "and" => Some(2),
        "=" | "==" | "<>" | "!=" | "<" | "<=" | ">" | ">=" => Some(COMPARISON),
        "+" | "-" => Some(SUM),
        "*" | "/" | ".*" | "div" | "mod" => Some(6),
        "^" => Some(POWER),
        _ => None,
    }
}

impl<'a> Parser<'a> {
    pub fn parse_expression(&mut self) -> DiagnosticResult<Expression<'a>> {
        self.parse_with_precedence(0)
    }

    fn parse_with_precedence(&mut self, min_precedence: u8) -> DiagnosticResult<Expression<'a>> {
        let depth = self.depth;
        self.increase_depth()?;
        let start = self.peek();
        let mut left = match start.text {
            "-" | "+" | "not" => {
                self.advance();
                let operand = self.parse_with_precedence(if start.text == "not" { COMPARISON } else { POWER })?;
                Expression {
                    span: start.span.extend_to(self.previous_span()),
                    kind: ExpressionKind::Prefix(start.text, Box::new(operand)),
                }
            }
            "if" => self.parse_conditional(min_precedence)?,
            _ => self.parse_path()?,
        };
        while let Some(level) = get_precedence(self.peek().text).filter(|&level| level >= min_precedence) {
            self.increase_depth()?;
            let Token { text, span, .. } = self.advance();
            let right = self.parse_with_precedence(if level == POWER { POWER } else { level + 1 })?;
            let kind = ExpressionKind::Infix(Name { text, span }, Box::new([left, right]));
            left = Expression { span: start.span.extend_to(self.previous_span()), kind };
        }
        self.depth = depth;
        Ok(left)
    }

    fn parse_conditional(&mut self, min_precedence: u8) -> DiagnosticResult<Expression<'a>> {
        const EXAMPLE: &str = "if a < b then a else b";
        self.increase_depth()?;
        let start = self.advance().span;
        let condition = self.parse_expression()?;
        self.expect("then", EXAMPLE)?;
        let if_true = self.parse_expression()?;
        let if_false = if self.is_at("elsif") {
            self.parse_conditional(min_precedence)?
        } else {
            self.expect("else", EXAMPLE)?;
            // Inside a vector, the last branch must leave the closing `>` alone.
            self.parse_with_precedence(min_precedence.min(SUM))?
        };
        Ok(Expression {
            span: start.extend_to(self.previous_span()),
            kind: ExpressionKind::If(Box::new([condition, if_true, if_false])),
        })
    }

    /// An atom with any `.member`, `[index]` and `(arguments)` after it.
    pub fn parse_path(&mut self) -> DiagnosticResult<Expression<'a>> {
        let depth = self.depth;
        let start = self.peek().span;
        let mut path = self.parse_atom()?;
        loop {
            let kind = if self.accept(".") {
                ExpressionKind::Member(Box::new(path), self.parse_name()?)
            } else if self.is_at("[") {
                ExpressionKind::Index(Box::new(path), self.parse_indices()?)
            } else if self.is_at("(") {
                ExpressionKind::Call(Box::new(path), self.parse_arguments()?)
            } else {
                self.depth = depth;
                return Ok(path);
            };
            self.increase_depth()?;
            path = Expression { span: start.extend_to(self.previous_span()), kind };
        }
    }

    /// `[a, b]`
    pub fn parse_indices(&mut self) -> DiagnosticResult<Vec<Expression<'a>>> {
        self.expect("[", "[a, b]")?;
        let indices = self.parse_list(Self::parse_expression)?;
        self.expect("]", "[a, b]")?;
        Ok(indices)
    }

    /// `(a, b)`, `()` or nothing.
    pub fn parse_arguments(&mut self) -> DiagnosticResult<Vec<Expression<'a>>> {
        if !self.accept("(") || self.accept(")") {
            return Ok(Vec::new());
        }
        let arguments = self.parse_list(Self::parse_expression)?;
        self.expect(")", "f(a, b)")?;
        Ok(arguments)
    }

    pub fn parse_atom(&mut self) -> DiagnosticResult<Expression<'a>> {
        let Token { kind, text, span } = self.peek();
        if !matches!(kind, TokenKind::Name | TokenKind::Number)
            && !["_", "true", "false", "<>", "<", "("].contains(&text)
        {
            return self
                .fail_unexpected("a value", "a value is a number, a name, a call, `(...)` or a vector `<a, b>`");
        }
        self.advance();
        let kind = match text {
            "true" | "false" => ExpressionKind::Literal(f64::from(text == "true"), Type::Bool),
            "<>" => ExpressionKind::Vector(Vec::new(), None),
            "<" if self.accept(">") => ExpressionKind::Vector(Vec::new(), None),
            "<" => {
                let elements = self.parse_list(|parser| parser.parse_with_precedence(SUM))?;
                let rest = if self.accept(":") { Some(Box::new(self.parse_with_precedence(SUM)?)) } else { None };
                self.expect(">", "<a, b : rest>")?;
                ExpressionKind::Vector(elements, rest)
            }
            "(" => {
                let inner = self.parse_expression()?;
                self.expect(")", "(a + b)")?;
                inner.kind
            }
            _ if kind == TokenKind::Number => match (text.parse::<i32>(), text.parse::<f64>()) {
                (Ok(integer), _) => ExpressionKind::Literal(integer.into(), Type::Int),
                (_, Ok(real)) if real.is_finite() => ExpressionKind::Literal(real, Type::Real),
                _ => return fail_at(span, "this number is too large", "a real is at most about 1.8e308"),
            },
            _ => ExpressionKind::Name(Name { text, span }),
        };
        Ok(Expression { kind, span: span.extend_to(self.previous_span()) })
    }
}
