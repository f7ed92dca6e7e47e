//! Parses an ARFF header's attribute declarations.

use std::collections::HashSet;

use sand_remedy::remedy;

use super::scanner::Scanner;
use crate::error::DataErrorKind::Malformed;
use crate::error::Result;
use crate::label_index::parse_boolean_word;
use crate::read::batch::decode_utf8;
use crate::read::column::{Column, Kind, check_column_count};
use crate::read::date::DateFormat;
use crate::read::java_date::JavaPattern;
use crate::read::lines::Lines;
use crate::wording::quote;

/// A column's declared type, which applies even if the column is then read as another.
pub(super) enum Attribute {
    Numeric,
    Date,
    Nominal { first: Vec<u8>, values: HashSet<Vec<u8>> },
    String,
}

#[derive(Default)]
pub(super) struct ArffHeader {
    pub columns: Vec<Column>,
    pub attributes: Vec<Attribute>,
    pub notes: Vec<String>,
    /// The offset in the current line just after `@data`, where a first row may start.
    pub data_offset: usize,
}

/// Reads up to the `@data` line, which is then the current one.
pub(super) fn read_header(lines: &mut Lines) -> Result<ArffHeader> {
    let mut header = ArffHeader::default();
    while lines.advance()? {
        let line = lines.line_number();
        let mut scanner = Scanner::new(lines.line());
        if scanner.skip_commas_to_end() {
            continue;
        }
        match &scanner.read_word().map_err(|error| error.at_line(line))?.bytes.to_ascii_lowercase()[..] {
            b"@relation" => {}
            b"@attribute" => header.read_attribute(lines).map_err(|error| error.at_line(line))?,
            b"@data" => {
                check_column_count(header.columns.len())?;
                return Ok(ArffHeader { data_offset: scanner.position(), ..header });
            }
            _ => {
                let cause = format!("{} stands where @attribute or @data should", quote(lines.line()));
                return Err(Malformed.with_cause(cause).at_line(line));
            }
        }
    }
    Err(Malformed.with_cause("the ARFF header ends with no @data line; the file may be cut short"))
}

impl ArffHeader {
    fn read_attribute(&mut self, lines: &mut Lines) -> Result<()> {
        let line = lines.line_number();
        let mut scanner = Scanner::new(lines.line());
        scanner.read_word()?;
        let mut column = Column::new(decode_utf8(&scanner.read_word()?.bytes)?.to_owned(), Kind::Text);
        let attribute = if scanner.consume(b'{') {
            let list_offset = scanner.position();
            read_categories(lines, list_offset).map(|categories| self.declare_categories(&mut column, categories))
        } else {
            read_type(&mut scanner, &mut column)
        };
        self.attributes.push(attribute.map_err(|error| error.in_column(&column.name))?);
        column.deferred_error = column.deferred_error.map(|error| Box::new(error.at_line(line)));
        self.columns.push(column);
        Ok(())
    }

    fn declare_categories(&mut self, column: &mut Column, mut categories: Vec<String>) -> Attribute {
        let declared_count = categories.len();
        let mut values = HashSet::new();
        categories.retain(|value| values.insert(value.clone().into_bytes()));
        if categories.len() < declared_count {
            let name = quote(&column.name);
            self.notes.push(format!("in {name}, values that differ only in the spaces around them are one"));
        }
        column.declared = categories.iter().map(|value| value.trim().to_owned()).collect();
        column.traits.has_declared_categories = !categories.is_empty();
        column.has_boolean_words = !values.is_empty() && values.iter().all(|value| parse_boolean_word(value).is_some());
        Attribute::Nominal { first: categories.first().cloned().unwrap_or_default().into_bytes(), values }
    }
}

/// Reads a type other than a list of categories, and sets the kind of `column`.
fn read_type(scanner: &mut Scanner, column: &mut Column) -> Result<Attribute> {
    match &scanner.read_word()?.bytes.to_ascii_lowercase()[..] {
        b"numeric" | b"real" | b"integer" => {
            column.kind = Kind::Number;
            Ok(Attribute::Numeric)
        }
        b"string" => Ok(Attribute::String),
        b"date" => {
            column.kind = Kind::Date;
            let pattern = scanner.read_remainder()?.bytes;
            match JavaPattern::new(decode_utf8(&pattern)?) {
                Some(_) if pattern.is_empty() => {}
                Some(pattern) => column.date_format = DateFormat::Java(pattern),
                None => {
                    let error = Malformed.with_cause(format!("the date pattern {} is not supported", quote(&pattern)));
                    column.deferred_error = Some(Box::new(error.in_column(&column.name)));
                }
            }
            Ok(Attribute::Date)
        }
        b"relational" => Err(Malformed
            .with_cause("a net cannot take a relational attribute")
            .with_remedy(remedy!("flatten it in Weka"))),
        other => Err(Malformed
            .with_cause(format!("{} is no type", quote(other)))
            .with_remedy(remedy!("use numeric, string, date or {}", "{a,b}"))),
    }
}

/// Reads a list of categories that starts at `offset` in the current line and may continue over several.
fn read_categories(lines: &mut Lines, mut offset: usize) -> Result<Vec<String>> {
    let mut categories = Vec::new();
    loop {
        let mut scanner = Scanner::new(lines.line());
        scanner.seek(std::mem::take(&mut offset));
        while !matches!(scanner.peek(), None | Some(b'{' | b'}')) {
            let value = scanner.read_item(true)?;
            if !value.is_absent() {
                categories.push(decode_utf8(&value.bytes)?.to_owned());
            }
        }
        if scanner.consume(b'}') {
            return Ok(categories);
        }
        if !lines.advance()? || lines.line().starts_with(b"@") {
            return Err(Malformed.with_cause("the list of values has no closing }"));
        }
    }
}
