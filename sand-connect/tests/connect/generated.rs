//! Random programs. Each is written twice: plainly, and with every statement inside a loop of one round, which
//! keeps it from becoming an operation on the whole layer.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sand_connect::Value;

use crate::{assert_close, build_network, compile_source, dump_state, generate_pattern, to_numbers};

/// For each nonterminal: its terminal alternatives, and its recursive productions.
const GRAMMAR: [(&str, &[&str], &[&str]); 7] = [
    (
        "$r",
        &[
            "a",
            "b",
            "O.y",
            "local",
            "eta",
            "p",
            "0.5",
            "2",
            "index",
            "k",
            "uniform(-1, 1)",
            "sum(O.back)",
            "least(peers)",
        ],
        &[
            "($r + $r)",
            "($r - $r)",
            "($r * $r)",
            "$r / (1 + $r ^ 2)",
            "(-$r)",
            "tanh($r)",
            "sigmoid($r)",
            "sqrt(abs($r))",
            "exp(-abs($r))",
            "min($r, $r)",
            "max($r, $r)",
            "(if $b then $r else $r)",
            "($v * $v)",
            "total($v)",
            "inner($v, $v)",
            "gap($v, $v)",
            "alternate($v, $r)",
            "mix($r, $r)",
            "max(<$r : $v>)",
            "($i)",
            "<$r, $r : $v>[1]",
            "sin($r)",
            "sum(abs($v))",
            "norm($v) / (1 + length(I.w))",
        ],
    ),
    (
        "$v",
        &["I.x", "I.w", "I.m", "I.back"],
        &[
            "I.x",
            "I.w",
            "($v + $v)",
            "($v - $v)",
            "($r * $v)",
            "($v .* $v)",
            "tanh($v)",
            "(if $b then $v else $v)",
            "doubled($v)",
            "kept",
            "clipped($v, $r)",
            "($v / (2 + $c))",
        ],
    ),
    ("$w", &["I.x", "I.w", "I.m"], &["I.x"]),
    ("$b", &["flag", "true", "index = 1"], &["$r < $r", "$r >= $r", "($b and $b)", "($b or not $b)", "$i <> $i"]),
    ("$i", &["k", "index", "3", "length(I.x)"], &["($i + $i) mod 7", "($i - $i) div 2", "max($i, -$i)"]),
    (
        "$s",
        &[
            "a := tanh($r);",
            "b := sin($r);",
            "O.y := tanh($r);",
            "local := $r;",
            "flag := $b;",
            "k := ($i) mod 5;",
            "I.w := tanh($v);",
            "b := $w * $w / 50;",
        ],
        &[
            "I.w := I.w + $c * $w;",
            "I.m := $c * I.m - $c * $w;",
            "I.back := $c * $w;",
            "I.w := I.w + $c * ($w - I.w);",
            "I.m := I.m + $c * ($w - $c * I.m);",
            "if $b then $s $s end;",
            "if $b then $s else $s end;",
            "$s",
            "$s",
            "$s",
            "if $b then a := $c; else a := $c; end;",
            "for j := 0 to k do $s end;",
            "I.m := $c;",
            "kept := $w - $w;",
            "kept := tanh($v);",
            "kept := $c;",
            "I.m := kept * $c * $c; I.w := I.w - kept / 4;",
        ],
    ),
    ("$c", &["eta", "0.25"], &["(tanh($r) / 2)"]),
];

fn expand_template(template: &str, depth: u32, rng: &mut ChaCha8Rng) -> String {
    let Some(offset) = template.find('$') else { return template.to_owned() };
    let (symbol, terminals, productions) = GRAMMAR.iter().find(|rule| template[offset..].starts_with(rule.0)).unwrap();
    let choice = if depth == 0 || rng.random_bool(0.3) { terminals } else { productions }.choose(rng).unwrap();
    let inner = expand_template(choice, if *symbol == "$s" { depth.max(3) - 1 } else { depth.saturating_sub(1) }, rng);
    format!("{}{inner}{}", &template[..offset], expand_template(&template[offset + 2..], depth, rng))
}

pub fn generate_source(seed: u64, unit_by_unit: bool) -> String {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let [first, second] = [(); 2].map(|()| {
        let wrap = |statement| {
            if unit_by_unit { format!("for once := 0 to 0 do {statement} end;\n") } else { format!("{statement}\n") }
        };
        (0..5).map(|_| wrap(expand_template("$s", 3, rng))).collect::<String>()
    });
    let [lower, upper] = [(); 2].map(|()| *["", "", "using Some", "using Band"].choose(rng).unwrap());
    let width = rng.random_range(1..20);
    format!(
        "function total : vector of real -> real; total(<>) = 0; total(<x:xs>) = x + total(xs);
         function least : vector of real -> real; least(<x>) = x; least(<x:xs>) = min(x, least(xs));
         function inner : vector of real, vector of real -> real; inner(<>, <>) = 0; inner(<x:xs>, <y:ys>) = x * y + inner(xs, ys);
         function gap : vector of real, vector of real -> real; gap(a, b) = sqrt((a - b) * (a - b));
         function alternate : vector of real, real -> real; alternate(<>, s) = s; alternate(<x:xs>, s) = x - alternate(xs, s / 2);
         function doubled : vector of real -> vector of real; doubled(<>) = <>; doubled(<x:xs>) = <2 * x : doubled(xs)>;
         function mix : real, real -> real; mix(0, y) = y; mix(x, y) = if x < y then x - y else x * y;
         function norm : vector of real -> real; norm(v) = sqrt(v * v);
         function clipped : vector of real, real -> vector of real; clipped(v, s) = max(min(v, s), -1);
         relation Some; a Some b if uniform(0, 1) < 0.6;
         relation Band; a Band b if abs(a - b) < 2;
         unit S is fanout y : real; end;
         unit U(rt eta : real) is
           port I is input x : vector of real; output back : vector of real; var w, m : vector of real; end;
           port O is fanout y : real; input back : vector of real; end;
           input peers : vector of real;
           var a, b : real := uniform(-1, 1); var k : int; var flag : bool;
           procedure Start is I.w := uniform(-1, 1, length(I.w)); end;
           procedure P(p : real) is var local : real; var kept : vector of real := I.x - I.w; begin\n{first} end;
           procedure Q(p : real) is var local : real; var kept : vector of real := eta * I.m; begin\n{second} end;
         end;
         network Random{seed} is
           var eta : real := 0.3;
           layer In : array[{width}] of S; Low : array[{}] of U(eta); High : array[3] of U(eta / 2);
           procedure Step(x : array of real) : array of real is
             In.y := slice(x, 0, {width});
             Low.P(x[0]); High.P(1); High.Q(x[1]); Low.Q(eta); Low[0].P(2);
             return join(High.O.y, Low.a);
           end;
           procedure Prune is disconnect High.I with Low.O using Some; end;
         begin
           connect Low.I with In.y {lower}; connect High.I with Low.O {upper};
           connect Low.peers with Low.O.y; connect High.peers with High.O.y using Band;
           Low.Start(); High.Start();
         end;",
        rng.random_range(1..12)
    )
}

pub fn list_calls() -> Vec<(&'static str, Vec<Value>)> {
    (0..4)
        .map(|n| if n == 2 { ("Prune", Vec::new()) } else { ("Step", vec![generate_pattern(20, n).into()]) })
        .collect()
}

#[test]
fn whole_layer_operations_match_unit_by_unit_execution() {
    for seed in 0..400 {
        let [fast, plain] = [false, true].map(|unit_by_unit| {
            let program = compile_source(&generate_source(seed, unit_by_unit));
            let mut network = build_network(&program, &[]);
            let results = list_calls()
                .into_iter()
                .flat_map(|(name, arguments)| to_numbers(network.call(name, &arguments).unwrap()));
            [results.collect(), dump_state(&program, &mut network)].concat()
        });
        assert_close(&fast, &plain, 1e-9, &generate_source(seed, false));
    }
}
