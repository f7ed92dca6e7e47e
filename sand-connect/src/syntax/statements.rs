//! Parses statements.

use super::lexer::TokenKind;
use super::parser::Parser;
use super::tree::{Statement, StatementSyntax};
use crate::diagnostic::DiagnosticResult;

impl<'a> Parser<'a> {
    /// Parses statements up to the keyword that ends their block, which is not consumed.
    pub fn parse_block(&mut self) -> DiagnosticResult<Vec<Statement<'a>>> {
        self.increase_depth()?;
        let depth = self.depth;
        let mut block = Vec::new();
        while !self.is_at_end() && !["end", "else", "elsif"].contains(&self.peek().text) {
            let first = self.peek();
            match self.parse_statement() {
                Ok(statement) => block.push(statement),
                // After a simple statement, parsing can resume at the next `;`.
                Err(diagnostic) if first.kind == TokenKind::Name => {
                    self.diagnostics.push(*diagnostic);
                    self.skip_to(&[";", "end"]);
                    self.accept(";");
                }
                Err(diagnostic) => return Err(diagnostic),
            }
            self.depth = depth;
        }
        self.depth -= 1;
        Ok(block)
    }

    fn parse_statement(&mut self) -> DiagnosticResult<Statement<'a>> {
        let first = self.peek();
        if ["if", "while", "for"].contains(&first.text) {
            let statement = self.parse_compound_statement()?;
            self.expect_end(first.text)?;
            return Ok(statement);
        }
        let kind = if self.accept("break") {
            StatementSyntax::Break
        } else if self.accept("return") {
            StatementSyntax::Return(if self.is_at(";") { None } else { Some(self.parse_expression()?) })
        } else if self.accept("connect") || self.accept("disconnect") {
            let left = self.parse_path()?;
            self.expect("with", "connect A.y with B.x using Full;")?;
            let ends = [left, self.parse_path()?];
            let relation = if self.accept("using") { Some(self.parse_path()?) } else { None };
            StatementSyntax::Wire { connect: first.text == "connect", ends, relation }
        } else if first.kind == TokenKind::Name {
            let path = self.parse_path()?;
            if ["=", "+", "-", "*", "/"].contains(&self.peek().text) {
                return self.fail_unexpected("`:=`", "an assignment is `x := x + 1;`, and `=` compares");
            }
            if self.accept(":=") {
                StatementSyntax::Assign(path, self.parse_expression()?)
            } else {
                StatementSyntax::Call(path)
            }
        } else if first.text == "var" {
            return self.fail_unexpected("a statement", "declare variables right after `is`, before `begin`");
        } else {
            return self.fail_unexpected("a statement", "check that the `if`, loop or procedure above has its `end;`");
        };
        let span = first.span.extend_to(self.previous_span());
        self.expect_semicolon()?;
        Ok(Statement { kind, span })
    }

    /// An `if`, `while` or `for` without its `end`. Its span is its heading.
    fn parse_compound_statement(&mut self) -> DiagnosticResult<Statement<'a>> {
        const FOR: &str = "for k := 0 to n - 1 do ... end;";
        self.increase_depth()?;
        let first = self.advance();
        if first.text == "for" {
            let counter = self.parse_name()?;
            self.expect(":=", FOR)?;
            let from = self.parse_expression()?;
            let is_down = self.accept("downto");
            if !is_down {
                self.expect("to", FOR)?;
            }
            let bounds = [from, self.parse_expression()?];
            let span = first.span.extend_to(self.previous_span());
            self.expect("do", FOR)?;
            return Ok(Statement {
                kind: StatementSyntax::For { counter, bounds, is_down, body: self.parse_block()? },
                span,
            });
        }
        let condition = self.parse_expression()?;
        let span = first.span.extend_to(self.previous_span());
        if first.text == "while" {
            self.expect("do", "while a < b do ... end;")?;
            return Ok(Statement { kind: StatementSyntax::While(condition, self.parse_block()?), span });
        }
        self.expect("then", "if a < b then ... end;")?;
        let if_true = self.parse_block()?;
        let if_false = match self.peek().text {
            "elsif" => vec![self.parse_compound_statement()?],
            _ if self.accept("else") => self.parse_block()?,
            _ => Vec::new(),
        };
        Ok(Statement { kind: StatementSyntax::If(condition, if_true, if_false), span })
    }
}
