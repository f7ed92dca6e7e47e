//! The lexer, which splits a source into tokens.

use crate::diagnostic::{DiagnosticResult, Span, fail_at};
use crate::limits;

const KEYWORDS: &str = "and begin break connect disconnect div do else elsif end false fanout for function if input \
    is layer mod network not of or output port procedure relation return rt then true unit using var while with";

const SYMBOLS: [&str; 25] = [
    ":=", "->", "<=", ">=", "<>", "!=", "==", ".*", "(", ")", "[", "]", "<", ">", "=", "+", "-", "*", "/", "^", ",",
    ";", ":", ".", "_",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Name,
    Keyword,
    Symbol,
    Number,
    Text,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub span: Span,
}

/// The last token is [`TokenKind::End`].
pub fn tokenize(source: &str, file: u8) -> DiagnosticResult<Vec<Token<'_>>> {
    let mut previous = Span { file, start: 0, end: 0, line: 1 };
    if source.len() > limits::MAX_SOURCE_BYTES {
        return fail_at(previous, "the file is larger than 1 MiB", "check that it is CONNECT source and not data");
    }
    let mut tokens = Vec::new();
    let mut remaining = source.trim_start_matches('\u{feff}');
    let mut line = 1;
    while let Some(first) = remaining.chars().next() {
        let start = (source.len() - remaining.len()) as u32;
        let span = |length: usize| Span { file, start, end: start + length as u32, line };
        let measure_until = |stop: fn(char) -> bool| remaining.find(stop).unwrap_or(remaining.len());
        let (kind, length) = match first {
            _ if first.is_whitespace() => (None, measure_until(|c| !c.is_whitespace())),
            '/' if remaining.starts_with("//") => (None, measure_until(|c| c == '\n' || c == '\r')),
            '/' if remaining.starts_with("/*") => match remaining[2..].find("*/") {
                Some(length) => (None, length + 4),
                None => return fail_at(span(2), "this comment is not terminated", "close it with `*/`"),
            },
            '"' => match remaining[1..].find(['"', '\n']) {
                Some(length) if remaining[1 + length..].starts_with('"') => (Some(TokenKind::Text), length + 2),
                _ => return fail_at(span(1), "this string is not terminated", "close it with `\"` on the same line"),
            },
            'a'..='z' | 'A'..='Z' => {
                let length = measure_until(|c| !c.is_ascii_alphanumeric() && c != '_');
                if length > limits::MAX_NAME_LENGTH {
                    let hint = format!("a name has at most {} characters", limits::MAX_NAME_LENGTH);
                    return fail_at(span(length), "this name is too long", hint);
                }
                let is_keyword = KEYWORDS.split(' ').any(|keyword| keyword == &remaining[..length]);
                (Some(if is_keyword { TokenKind::Keyword } else { TokenKind::Name }), length)
            }
            _ if remaining.strip_prefix('.').unwrap_or(remaining).starts_with(|c: char| c.is_ascii_digit()) => {
                (Some(TokenKind::Number), measure_number(remaining.as_bytes()))
            }
            _ => match SYMBOLS.iter().find(|symbol| remaining.starts_with(**symbol)) {
                Some(symbol) => (Some(TokenKind::Symbol), symbol.len()),
                None => {
                    return fail_at(
                        span(first.len_utf8()),
                        format!("{first:?} is not a valid character here"),
                        get_character_hint(first),
                    );
                }
            },
        };
        let (text, after) = remaining.split_at(length);
        if let Some(kind) = kind {
            previous = span(length);
            tokens.push(Token { kind, text, span: previous });
        }
        line += text.matches('\n').count() as u32;
        remaining = after;
    }
    tokens.push(Token { kind: TokenKind::End, text: "", span: Span { start: previous.end, ..previous } });
    Ok(tokens)
}

fn measure_number(bytes: &[u8]) -> usize {
    let digits_from = |from: usize| from + bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut end = digits_from(0);
    if bytes.get(end) == Some(&b'.') {
        end = digits_from(end + 1);
    }
    match bytes[end..] {
        [b'e' | b'E', b'0'..=b'9', ..] => digits_from(end + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits_from(end + 2),
        _ => end,
    }
}

fn get_character_hint(character: char) -> &'static str {
    match character {
        '&' | '|' | '!' => "the logical operators are `and`, `or` and `not`",
        '{' | '}' => "a block runs from `is`, `then` or `do` to `end`",
        '%' => "the remainder is `a mod b`",
        '#' => "a comment starts with `//`",
        _ => "outside comments, use ASCII letters, digits and operators, and save the file as UTF-8",
    }
}
