//! Parses functions, relations, procedures, unit types and the network.

use super::lexer::TokenKind;
use super::parser::Parser;
use super::tree::{
    Clause, Equation, Expression, File, Function, LayerGroup, Name, Network, Parameter, Procedure, Relation, Unit,
    VariableGroup,
};
use crate::diagnostic::{DiagnosticResult, RawDiagnostic, fail_at};
use crate::lowered::{Role, Type};

/// Parses a network's source, which is file 0 of its program.
pub fn parse_file(source: &str) -> Result<File<'_>, Vec<RawDiagnostic>> {
    Parser::run(source, 0, |parser| {
        let mut file = File::default();
        while !parser.is_at_end() {
            if let Err(diagnostic) = parser.parse_declaration(&mut file) {
                parser.diagnostics.push(*diagnostic);
                parser.skip_to(&["function", "relation", "unit", "network"]);
                parser.depth = 0;
            }
        }
        Ok(File { end: parser.peek().span, ..file })
    })
}

impl<'a> Parser<'a> {
    fn parse_declaration(&mut self, file: &mut File<'a>) -> DiagnosticResult<()> {
        match self.peek().text {
            "function" => file.functions.push(self.parse_function()?),
            "relation" => file.relations.push(self.parse_relation()?),
            "procedure" => file.procedures.push(self.parse_procedure()?),
            "unit" => file.units.push(self.parse_unit()?),
            "network" => file.networks.push(self.parse_network()?),
            _ => {
                let hint = "one starts with `function`, `relation`, `procedure`, `unit` or `network`, in lower case";
                return self.fail_unexpected("a declaration", hint);
            }
        }
        Ok(())
    }

    /// A type, and the length in `array[n] of real`.
    fn parse_sized_type(&mut self) -> DiagnosticResult<(Type, Option<Expression<'a>>)> {
        let ty = match self.peek().text {
            "real" => Type::Real,
            "int" => Type::Int,
            "nat" => Type::Nat,
            "bool" => Type::Bool,
            "vector" | "array" => Type::Vector,
            _ => return self.fail_unexpected("a type", "the types are real, int, nat, bool and vector of real"),
        };
        self.advance();
        let mut length = None;
        if ty == Type::Vector {
            if self.accept("[") {
                length = Some(self.parse_expression()?);
                self.expect("]", "array[n] of real")?;
            }
            self.expect("of", "vector of real")?;
            self.expect("real", "vector of real")?;
        }
        Ok((ty, length))
    }

    pub fn parse_type(&mut self) -> DiagnosticResult<Type> {
        match self.parse_sized_type()? {
            (ty, None) => Ok(ty),
            (_, Some(length)) => fail_at(length.span, "only a variable is given a length", "write `array of real`"),
        }
    }

    /// `(a, b : real; marker c : int)`, or nothing.
    fn parse_parameters(&mut self, modifier: Option<&str>) -> DiagnosticResult<Vec<Parameter<'a>>> {
        const EXAMPLE: &str = "(a, b : real; n : int)";
        let mut parameters = Vec::new();
        if !self.accept("(") || self.accept(")") {
            return Ok(parameters);
        }
        loop {
            let has_modifier = modifier.is_some_and(|modifier| self.accept(modifier));
            let names = self.parse_list(Self::parse_name)?;
            self.expect(":", EXAMPLE)?;
            let ty = self.parse_type()?;
            parameters.extend(names.into_iter().map(|name| Parameter { name, ty, has_modifier }));
            if !self.accept(";") && !self.accept(",") {
                return self.expect(")", EXAMPLE).map(|()| parameters);
            }
        }
    }

    /// Adds the declarations that start here with one of `keywords`, and says whether there were any.
    fn parse_variables(&mut self, keywords: &[&str], declared: &mut Vec<VariableGroup<'a>>) -> DiagnosticResult<bool> {
        let before = declared.len();
        while keywords.contains(&self.peek().text) {
            let role = match self.advance().text {
                "fanout" => Role::Fanout,
                "input" => Role::Input,
                "output" => Role::Output,
                _ => Role::Variable,
            };
            loop {
                let names = self.parse_list(Self::parse_name)?;
                self.expect(":", "var a, b : real;")?;
                let (ty, length) = self.parse_sized_type()?;
                let initial = if self.accept(":=") { Some(self.parse_expression()?) } else { None };
                self.expect_semicolon()?;
                declared.push(VariableGroup { names, role, ty, length, initial });
                if !self.is_at_declared_names() {
                    break;
                }
            }
        }
        Ok(declared.len() > before)
    }

    fn is_at_declared_names(&self) -> bool {
        self.peek().kind == TokenKind::Name && [":", ","].contains(&self.peek_ahead(1).text)
    }

    fn parse_heading(&mut self) -> DiagnosticResult<Name<'a>> {
        self.advance();
        self.parse_name()
    }

    fn parse_function(&mut self) -> DiagnosticResult<Function<'a>> {
        const EXAMPLE: &str = "function f: real, real -> real; f(a, b) = a + b;";
        let name = self.parse_heading()?;
        self.expect(":", EXAMPLE)?;
        let parameters = if self.is_at("->") { Vec::new() } else { self.parse_list(Self::parse_type)? };
        self.expect("->", EXAMPLE)?;
        let result = self.parse_type()?;
        self.expect_semicolon()?;
        let mut equations = Vec::new();
        while equations.is_empty() || self.peek().kind == TokenKind::Name {
            self.increase_depth()?;
            let start = self.peek().span;
            self.expect(name.text, &format!("{}(...) = ...;", name.text))?;
            let patterns = self.parse_arguments()?;
            let span = start.extend_to(self.previous_span());
            self.expect("=", EXAMPLE)?;
            equations.push(Equation { span, patterns, value: self.parse_expression()? });
            self.expect_semicolon()?;
        }
        self.depth = 0;
        Ok(Function { name, parameters, result, equations })
    }

    fn parse_relation(&mut self) -> DiagnosticResult<Relation<'a>> {
        let name = self.parse_heading()?;
        let parameters = self.parse_parameters(None)?;
        self.expect_semicolon()?;
        let mut clauses = Vec::new();
        while clauses.is_empty() || !matches!(self.peek().kind, TokenKind::Keyword | TokenKind::End) {
            self.increase_depth()?;
            let side = |parser: &mut Self| {
                if parser.is_at("[") { parser.parse_indices() } else { Ok(vec![parser.parse_atom()?]) }
            };
            let left = side(self)?;
            self.expect(name.text, &format!("x {} y if x < y;", name.text))?;
            let sides = [left, side(self)?];
            clauses.push(Clause {
                sides,
                condition: if self.accept("if") { Some(self.parse_expression()?) } else { None },
            });
            self.expect_semicolon()?;
        }
        self.depth = 0;
        Ok(Relation { name, parameters, clauses })
    }

    fn parse_procedure(&mut self) -> DiagnosticResult<Procedure<'a>> {
        let name = self.parse_heading()?;
        let parameters = self.parse_parameters(Some("var"))?;
        let result = if self.accept(":") { Some(self.parse_type()?) } else { None };
        self.expect("is", "procedure P(x : real) is ... end P;")?;
        let mut variables = Vec::new();
        self.parse_variables(&["var"], &mut variables)?;
        self.accept("begin");
        let body = self.parse_block()?;
        self.expect_end(name.text)?;
        Ok(Procedure { name, parameters, result, variables, body })
    }

    fn parse_unit(&mut self) -> DiagnosticResult<Unit<'a>> {
        const MEMBERS: [&str; 4] = ["var", "fanout", "input", "output"];
        let name = self.parse_heading()?;
        let parameters = self.parse_parameters(Some("rt"))?;
        self.expect("is", "unit U(rt eta : real) is ... end U;")?;
        let mut members = Vec::new();
        let mut procedures = Vec::new();
        while !self.is_at("end") {
            let mut declared = Vec::new();
            if self.is_at("procedure") {
                procedures.push(self.parse_procedure()?);
            } else if self.is_at("port") {
                let port = self.parse_heading()?;
                self.expect("is", "port I is input x : vector of real; end I;")?;
                self.parse_variables(&MEMBERS, &mut declared)?;
                self.expect_end(port.text)?;
                members.push((Some(port), declared));
            } else if self.parse_variables(&MEMBERS, &mut declared)? {
                members.push((None, declared));
            } else {
                let hint = "a unit holds `fanout`, `input`, `output`, `var`, `port` and `procedure`, then its `end`";
                return self.fail_unexpected("a part of the unit", hint);
            }
        }
        self.expect_end(name.text)?;
        Ok(Unit { name, parameters, members, procedures })
    }

    fn parse_network(&mut self) -> DiagnosticResult<Network<'a>> {
        let name = self.parse_heading()?;
        let parameters = self.parse_parameters(None)?;
        self.expect("is", "network N(size : nat) is ... end N;")?;
        let mut variables = Vec::new();
        let mut layers = Vec::new();
        let mut procedures = Vec::new();
        while !self.is_at("end") && !self.accept("begin") {
            if self.is_at("procedure") {
                procedures.push(self.parse_procedure()?);
            } else if self.accept("layer") {
                layers.push(self.parse_layers()?);
                while self.is_at_declared_names() {
                    layers.push(self.parse_layers()?);
                }
            } else if !self.parse_variables(&["var"], &mut variables)? {
                let hint = "a network holds `var`, `layer` and `procedure`, then `begin` and its initialisation";
                return self.fail_unexpected("a part of the network", hint);
            }
        }
        let body = self.parse_block()?;
        self.expect_end(name.text)?;
        Ok(Network { name, parameters, variables, layers, procedures, body })
    }

    fn parse_layers(&mut self) -> DiagnosticResult<LayerGroup<'a>> {
        const EXAMPLE: &str = "Map : array[rows, columns] of Node(eta);";
        let names = self.parse_list(Self::parse_name)?;
        self.expect(":", EXAMPLE)?;
        self.expect("array", EXAMPLE)?;
        let mut extents = self.parse_indices()?;
        while self.is_at("[") {
            extents.extend(self.parse_indices()?);
        }
        self.expect("of", EXAMPLE)?;
        let layers = LayerGroup { names, extents, unit: self.parse_name()?, arguments: self.parse_arguments()? };
        self.expect_semicolon().map(|()| layers)
    }
}
