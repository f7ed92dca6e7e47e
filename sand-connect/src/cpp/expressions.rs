//! Writes expressions as C++.

use sand_net::{Binary, Unary};

use super::emitter::{Emitter, get_value_type};
use crate::diagnostic::Span;
use crate::lowered::{Expr, FieldId, Op, Reduction, RoutineKind, Storage, Type, UNARY_NAMES};

/// The precedence of an expression's outermost operator. It is parenthesised where a higher one is required.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Conditional,
    Logic,
    Comparison,
    Sum,
    Product,
    Prefix,
    Atom,
}

#[derive(Clone)]
pub struct CppExpression(pub String, Precedence);

impl CppExpression {
    pub fn atom(text: impl Into<String>) -> Self {
        Self(text.into(), Precedence::Atom)
    }

    fn parenthesise_below(&self, precedence: Precedence) -> String {
        if self.1 >= precedence { self.0.clone() } else { format!("({})", self.0) }
    }
}

impl std::fmt::Display for CppExpression {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

pub fn join_with_commas<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `text` as a string literal. Anything but plain characters is escaped, so it stays text.
pub fn format_string_literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

fn format_constant(value: f64, ty: Type) -> CppExpression {
    let text = match ty {
        Type::Bool => (value != 0.0).to_string(),
        Type::Real if value.is_nan() => "double(NAN)".into(),
        Type::Real if value.is_infinite() => format!("{}HUGE_VAL", if value < 0.0 { "-" } else { "" }),
        Type::Real => format!("{value:?}"),
        _ => value.to_string(),
    };
    CppExpression(text, if value.is_sign_negative() { Precedence::Prefix } else { Precedence::Atom })
}

fn format_unary(function: Unary, x: &CppExpression) -> CppExpression {
    let name = UNARY_NAMES.iter().find(|entry| entry.1 == function).map_or("", |entry| entry.0);
    CppExpression::atom(match function {
        Unary::Abs => format!("std::fabs({x})"),
        Unary::Round => format!("std::nearbyint({x})"),
        Unary::Exp | Unary::Sigmoid | Unary::Softplus | Unary::Sign => format!("rt::{name}({x})"),
        _ => format!("std::{name}({x})"),
    })
}

fn format_binary(operator: Binary, a: &CppExpression, b: &CppExpression) -> CppExpression {
    let (symbol, precedence, left, right) = match operator {
        Binary::Mul if a.0 == "-1.0" => {
            return CppExpression(format!("-{}", b.parenthesise_below(Precedence::Atom)), Precedence::Prefix);
        }
        Binary::Pow => return CppExpression::atom(format!("rt::pow({a}, {b})")),
        Binary::Min => return CppExpression::atom(format!("rt::min({a}, {b})")),
        Binary::Max => return CppExpression::atom(format!("rt::max({a}, {b})")),
        Binary::Add => ("+", Precedence::Sum, Precedence::Sum, Precedence::Product),
        Binary::Sub => ("-", Precedence::Sum, Precedence::Sum, Precedence::Product),
        Binary::Mul => ("*", Precedence::Product, Precedence::Product, Precedence::Prefix),
        Binary::Div => ("/", Precedence::Product, Precedence::Product, Precedence::Prefix),
        Binary::Less => ("<", Precedence::Comparison, Precedence::Sum, Precedence::Sum),
        Binary::LessOrEqual => ("<=", Precedence::Comparison, Precedence::Sum, Precedence::Sum),
        Binary::Equal => ("==", Precedence::Comparison, Precedence::Sum, Precedence::Sum),
    };
    CppExpression(format!("{} {symbol} {}", a.parenthesise_below(left), b.parenthesise_below(right)), precedence)
}

/// A column holds every type as doubles.
fn format_column_read(element: String, ty: Type) -> CppExpression {
    match ty {
        Type::Int | Type::Nat => CppExpression::atom(format!("int({element})")),
        Type::Bool => CppExpression(format!("{element} != 0"), Precedence::Comparison),
        _ => CppExpression::atom(element),
    }
}

impl Emitter<'_> {
    /// Returns the file, line and column of `span` as a C++ string literal.
    pub(super) fn format_location(&self, span: Span) -> String {
        format_string_literal(&format!("{}:{}:{}", self.file_name, span.line, self.columns[span.start as usize]))
    }

    /// A member of the class, which a local of the same name would hide.
    pub(super) fn format_member(&self, name: &str) -> String {
        if self.locals.iter().any(|local| local == name) { format!("this->{name}") } else { name.to_owned() }
    }

    pub(super) fn format_layer(&self, layer: usize) -> String {
        format!("{}.units_", self.format_member(&self.names.layers[layer]))
    }

    pub(super) fn format_field(&self, field: FieldId) -> String {
        format!(
            "{}.{}",
            self.format_member(&self.names.layers[self.program.fields[field].layer]),
            self.names.fields[field]
        )
    }

    fn has_effects(&self, expr: &Expr) -> bool {
        expr.nodes().any(|node| match node.op {
            Op::Call(routine) => self.program.routines[routine].kind != RoutineKind::Function,
            op => matches!(op, Op::Uniform | Op::Normal),
        })
    }

    /// `combine` of the operands' texts. C++ leaves their order open, so where it matters they are computed first.
    pub(super) fn format_in_order(
        &self,
        operands: &[&Expr],
        combine: impl FnOnce(&[CppExpression]) -> CppExpression,
    ) -> CppExpression {
        let texts: Vec<CppExpression> = operands.iter().map(|operand| self.format_expression(operand)).collect();
        let varying = operands.iter().filter(|operand| !matches!(operand.op, Op::Const(_))).count();
        if varying < 2 || !operands.iter().any(|operand| self.has_effects(operand)) {
            return combine(&texts);
        }
        let names: Vec<CppExpression> =
            (0..texts.len()).map(|index| CppExpression::atom(format!("operand{index}_"))).collect();
        let declare = |((operand, text), name): ((&&Expr, &CppExpression), &CppExpression)| match operand.ty {
            Type::Vector => format!("const rt::Vec {name} = rt::copy({text}); "),
            _ => format!("const auto {name} = {text}; "),
        };
        let declarations: String = operands.iter().zip(&texts).zip(&names).map(declare).collect();
        CppExpression::atom(format!("[&] {{ {declarations}return {}; }}()", combine(&names)))
    }

    pub(super) fn format_expression(&self, expr: &Expr) -> CppExpression {
        let mut operands: Vec<&Expr> = expr.args.iter().collect();
        match expr.op {
            Op::If => return self.format_conditional(&expr.args, expr.ty),
            Op::Item => operands.reverse(),
            _ => {}
        }
        self.format_in_order(&operands, |args| self.format_operation(expr, args))
    }

    fn format_conditional(&self, args: &[Expr], ty: Type) -> CppExpression {
        let [test, a, b] = [0, 1, 2].map(|index| self.format_expression(&args[index]));
        let logic = |symbol, other: &CppExpression| {
            CppExpression(
                format!(
                    "{} {symbol} {}",
                    test.parenthesise_below(Precedence::Comparison),
                    other.parenthesise_below(Precedence::Comparison)
                ),
                Precedence::Logic,
            )
        };
        match (ty, args[1].op, args[2].op) {
            (Type::Bool, Op::Const(0.0), Op::Const(1.0)) => {
                CppExpression(format!("!{}", test.parenthesise_below(Precedence::Atom)), Precedence::Comparison)
            }
            (Type::Bool, _, Op::Const(0.0)) => logic("&&", &a),
            (Type::Bool, Op::Const(1.0), _) => logic("||", &b),
            (Type::Vector, ..) => CppExpression(
                format!("{} ? rt::Vec({a}) : rt::Vec({b})", test.parenthesise_below(Precedence::Logic)),
                Precedence::Conditional,
            ),
            _ => CppExpression(
                format!(
                    "{} ? {} : {b}",
                    test.parenthesise_below(Precedence::Logic),
                    a.parenthesise_below(Precedence::Logic)
                ),
                Precedence::Conditional,
            ),
        }
    }

    fn format_operation(&self, expr: &Expr, args: &[CppExpression]) -> CppExpression {
        let ty = expr.ty;
        let all = join_with_commas(args);
        let at = || self.format_location(expr.span);
        let real = |text: &CppExpression| CppExpression::atom(format!("double({text})"));
        let x = CppExpression::atom("x_");
        let y = CppExpression::atom("y_");
        CppExpression::atom(match expr.op {
            Op::Const(value) => return format_constant(value, ty),
            Op::Local(slot) => self.locals[slot].clone(),
            Op::Global(global) => self.format_member(&self.names.globals[global]),
            Op::Own(field) => return format_column_read(format!("{}[u_]", self.format_field(field)), ty),
            Op::Element(field) => format!("{}[u_][k_]", self.format_field(field)),
            Op::Of(field) => return format_column_read(format!("{}[{all}]", self.format_field(field)), ty),
            Op::All(field) => self.format_all_units(field),
            Op::Index => "int(u_)".into(),
            Op::UnitAt(layer) => {
                let indices = args
                    .iter()
                    .zip(&expr.args)
                    .map(|(text, index)| format!("{{{text}, {}}}", self.format_location(index.span)));
                format!("{}.unit({{{}}})", self.format_layer(layer), join_with_commas(indices))
            }
            Op::Coordinate(layer, axis) => format!("{}.coordinate({axis}, {all})", self.format_layer(layer)),
            Op::Units(layer) => format!("int({}.size())", self.format_layer(layer)),
            Op::Unary(function) if ty == Type::Vector => {
                format!("rt::map({all}, [](double x_) {{ return {}; }})", format_unary(function, &x))
            }
            Op::Unary(function) => return format_unary(function, &args[0]),
            Op::Binary(operator) if ty == Type::Vector => {
                let checked =
                    if expr.args.iter().all(|arg| arg.ty == ty) { format!(", {}", at()) } else { String::new() };
                format!(
                    "rt::zip({all}, [](double x_, double y_) {{ return {}; }}{checked})",
                    format_binary(operator, &x, &y)
                )
            }
            Op::Binary(operator) if ty.is_integer() => {
                format!("rt::to_int({}, {})", format_binary(operator, &real(&args[0]), &args[1]), at())
            }
            // Compilers warn of a comparison of an integer with itself.
            Op::Binary(operator) if expr.args[0] == expr.args[1] && expr.args[0].ty != Type::Real => {
                return format_binary(operator, &real(&args[0]), &real(&args[1]));
            }
            Op::Binary(operator) => return format_binary(operator, &args[0], &args[1]),
            Op::Quotient => format!("rt::quotient({all}, {})", at()),
            Op::Remainder => format!("rt::remainder({all}, {})", at()),
            Op::Convert => match (expr.args[0].ty, ty) {
                (_, Type::Real) => return real(&args[0]),
                (Type::Int, Type::Nat) => format!("rt::to_nat({all}, {})", at()),
                (_, Type::Bool) => format!("bool({all})"),
                _ => format!("rt::to_int({all}, {})", at()),
            },
            Op::Reduce(index @ (Reduction::ArgMin | Reduction::ArgMax)) => {
                format!("int(rt::reduce<rt::{index:?}>({all}, {}))", at())
            }
            Op::Reduce(reduction) => format!("rt::reduce<rt::{reduction:?}>({all}, {})", at()),
            Op::Length => format!("rt::length({all})"),
            Op::Item => format!("rt::item({}, {}, {})", args[1], args[0], self.format_location(expr.args[1].span)),
            Op::Rest(count) => format!("rt::rest({all}, {count})"),
            Op::Slice => format!("rt::slice({all}, {})", at()),
            Op::Fill => format!("rt::fill({all}, {})", at()),
            Op::Join if args.is_empty() => "rt::Vec()".into(),
            Op::Join => format!("rt::join({}, {all})", at()),
            Op::Uniform | Op::Normal => {
                let stream = match self.running_layer {
                    Some(layer) => format!("{}.stream(seed_, {layer}, u_)", self.format_layer(layer)),
                    None => "stream_()".to_owned(),
                };
                let checked = if ty == Type::Vector { format!(", {}", at()) } else { String::new() };
                format!("{stream}.{}({all}{checked})", if expr.op == Op::Uniform { "uniform" } else { "normal" })
            }
            Op::Call(routine) if self.program.routines[routine].kind == RoutineKind::Function => {
                format!("functions_::{}({all})", self.names.routines[routine])
            }
            // A procedure may change what its argument views, so it gets a copy.
            Op::Call(routine) => {
                let is_copied = |arg: &Expr| arg.ty == Type::Vector && !matches!(arg.op, Op::Local(_));
                let pass = |(text, arg): (&CppExpression, &Expr)| {
                    if is_copied(arg) || text.0.ends_with('_') && arg.ty == Type::Vector {
                        format!("rt::copy({text})")
                    } else {
                        text.0.clone()
                    }
                };
                format!(
                    "{}({})",
                    self.format_member(&self.get_host_name(routine)),
                    join_with_commas(args.iter().zip(&expr.args).map(pass))
                )
            }
            Op::NoResult(_) => format!("rt::no_result<{}>({})", get_value_type(ty), at()),
            Op::If => unreachable!("its branches are not operands"),
        })
    }

    pub(super) fn format_all_units(&self, id: FieldId) -> String {
        let field = &self.program.fields[id];
        match field.storage() {
            Storage::Column => self.format_field(id),
            Storage::Rows(_) if field.role != crate::lowered::Role::Input => {
                format!("{}.values", self.format_field(id))
            }
            _ => format!("rt::join_units({}, {}.size())", self.format_field(id), self.format_layer(field.layer)),
        }
    }
}
