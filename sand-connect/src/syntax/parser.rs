//! The parser's state, with the primitives that consume tokens and report errors.

use super::lexer::{Token, TokenKind, tokenize};
use super::tree::Name;
use crate::diagnostic::{DiagnosticResult, RawDiagnostic, Span, fail_at};
use crate::limits;

pub struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
    pub depth: usize,
    pub diagnostics: Vec<RawDiagnostic>,
}

impl<'a> Parser<'a> {
    /// Runs `parse` over `source`, and returns the syntax tree, or all diagnostics if there are any.
    pub fn run<T>(
        source: &'a str,
        file: u8,
        parse: impl FnOnce(&mut Self) -> DiagnosticResult<T>,
    ) -> Result<T, Vec<RawDiagnostic>> {
        let tokens = tokenize(source, file).map_err(|diagnostic| vec![*diagnostic])?;
        let mut parser = Self { tokens, position: 0, depth: 0, diagnostics: Vec::new() };
        match parse(&mut parser) {
            Ok(tree) if parser.diagnostics.is_empty() => return Ok(tree),
            Ok(_) => {}
            Err(diagnostic) => parser.diagnostics.push(*diagnostic),
        }
        Err(parser.diagnostics)
    }

    pub fn peek(&self) -> Token<'a> {
        self.peek_ahead(0)
    }

    pub fn peek_ahead(&self, count: usize) -> Token<'a> {
        self.tokens[(self.position + count).min(self.tokens.len() - 1)]
    }

    pub fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.position += usize::from(token.kind != TokenKind::End);
        token
    }

    /// Returns the span of the last consumed token.
    pub fn previous_span(&self) -> Span {
        self.tokens[self.position.saturating_sub(1)].span
    }

    pub fn is_at(&self, text: &str) -> bool {
        self.peek().text == text
    }

    pub fn is_at_end(&self) -> bool {
        self.peek().kind == TokenKind::End
    }

    pub fn accept(&mut self, text: &str) -> bool {
        let actual = self.is_at(text);
        self.position += usize::from(actual);
        actual
    }

    pub fn skip_to(&mut self, stop_tokens: &[&str]) {
        while !self.is_at_end() && !stop_tokens.contains(&self.peek().text) {
            self.advance();
        }
    }

    pub fn fail_unexpected<T>(&self, expected: &str, hint: &str) -> DiagnosticResult<T> {
        let actual =
            if self.is_at_end() { "the end of the file".to_owned() } else { format!("`{}`", self.peek().text) };
        fail_at(self.peek().span, format!("expected {expected}, found {actual}"), hint)
    }

    /// Consumes the token `text`, or fails with `example` as the hint.
    pub fn expect(&mut self, text: &str, example: &str) -> DiagnosticResult<()> {
        if self.accept(text) {
            Ok(())
        } else {
            self.fail_unexpected(&format!("`{text}`"), &format!("write it as `{example}`"))
        }
    }

    /// Consumes a `;`. If it is missing at the end of a line, the error is recorded and parsing continues.
    pub fn expect_semicolon(&mut self) -> DiagnosticResult<()> {
        let previous = self.previous_span();
        let hint = "every statement and declaration ends with `;`";
        if self.accept(";") {
            return Ok(());
        }
        if self.peek().span.line == previous.line && !self.is_at_end() && !self.is_at("end") {
            return self.fail_unexpected("`;`", hint);
        }
        let span = Span { start: previous.end, ..previous };
        self.diagnostics.push(RawDiagnostic { span, message: "a `;` is missing".into(), hint: hint.into() });
        Ok(())
    }

    pub fn parse_name(&mut self) -> DiagnosticResult<Name<'a>> {
        let Token { kind, text, span } = self.peek();
        match kind {
            TokenKind::Name => {
                self.advance();
                Ok(Name { text, span })
            }
            TokenKind::Keyword => {
                self.fail_unexpected("a name", &format!("`{text}` is a keyword, so it cannot be a name"))
            }
            _ => self.fail_unexpected("a name", "a name is a letter, then letters, digits and `_`"),
        }
    }

    /// One or more items with commas between them.
    pub fn parse_list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> DiagnosticResult<T>,
    ) -> DiagnosticResult<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Increments the nesting depth, which is limited so that no later pass can overflow the stack. The caller restores
    /// `depth`.
    pub fn increase_depth(&mut self) -> DiagnosticResult<()> {
        self.depth += 1;
        if self.depth > limits::MAX_NESTING {
            let message = format!("this is nested more than {} levels deep", limits::MAX_NESTING);
            return fail_at(self.peek().span, message, "move a part into a variable, a function or a procedure");
        }
        Ok(())
    }

    /// Consumes `end`, optionally followed by `construct`, and then `;`.
    pub fn expect_end(&mut self, construct: &str) -> DiagnosticResult<()> {
        self.expect("end", &format!("end {construct};"))?;
        if !self.accept(construct) && self.peek().kind == TokenKind::Name && self.peek_ahead(1).text == ";" {
            let message = format!("this `end` closes `{construct}`, not `{}`", self.peek().text);
            return fail_at(self.peek().span, message, "correct the name, or add the `end;` that is missing above");
        }
        self.expect_semicolon()
    }
}
