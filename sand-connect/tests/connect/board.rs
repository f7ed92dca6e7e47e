//! Procedures map to the board by what they compute, and give there what they give on the host.

use sand_connect::{Error, Program};
use sand_driver::{BoardOptions, Engine};

use crate::{assert_close, build_network, compile_source, generate_pattern, to_numbers};

/// Two layers whose units run `first` and `second`, and a procedure that returns `result`.
fn build_program(first: &str, second: &str, result: &str) -> Program {
    let unit = |name, body| {
        format!(
            "unit {name}(rt g : real) is port P is input p : vector of real; var q : vector of real; end;
             fanout r, z : real; input zs : vector of real; var s : real := uniform(1, 2);
             procedure Fill is P.q := uniform(-1, 1, length(P.q)); end;
             procedure Go is {body} end;
             procedure Vote is if z = min(zs) then r := 1; else r := 0; end; end; end;"
        )
    };
    compile_source(&format!(
        "function f : vector of real, vector of real -> real; f(<>, <>) = 0; f(<a:b>, <c:d>) = f(b, d) + c * a;
         function h : vector of real, vector of real -> real; h(a, b) = sqrt((a - b) * (a - b));
         function norm : vector of real -> real; norm(v) = sqrt(squares(v));
         function squares : vector of real -> real; squares(<>) = 0; squares(<a:b>) = a * a + squares(b);
         function k : real -> real; k(u) = if u > 0 then u else u / 10;
         relation One; a One a;
         unit Zero is fanout r : real; end; {} {}
         network N is var g : real := 0.7; layer A : array[5] of Zero; B : array[7] of First(g); C : array[3] of Second(g);
           procedure Run(v : array of real) : array of real is A.r := v; B.Go(); C.Go(); {result} end;
           procedure Cut is disconnect B.P with A.r using One; end;
         begin connect B.P with A.r; connect C.P with B.r; connect B.z with B.zs; B.Fill(); C.Fill(); end;",
        unit("First", first), unit("Second", second)
    ))
}

#[test]
fn products_distances_and_winners_map_in_any_equivalent_form() {
    let linear = "r := s + P.p * P.q;";
    let cases = [
        ("r := 1 / (1 + exp(-g * (P.q * P.p - s)));", linear, "return C.r;", "B is a fully connected product with an"),
        (
            "z := f(P.p, P.q); r := k(z / s + 1);",
            "r := tanh(sum(P.q .* P.p));",
            "return exp(C.r) / sum(exp(C.r));",
            "C is a fully",
        ),
        ("z := h(P.p, P.q); r := exp(-(z * z) / (s * s));", linear, "return C.r;", "Gaussian"),
        ("r := exp(-g * (h(P.q, P.p) / s) ^ 2 / 2);", linear, "return <C[2].r>;", "Gaussian"),
        ("r := h(P.p, P.q);", "", "return <B[argmin(B.r)].s, min(B.r)>;", "winner search"),
        ("r := -sum((P.p - P.q) ^ 2);", "", "return <argmax(B.r)>;", "winner search"),
        ("z := h(P.p, P.q);", "", "B.Vote(); return B.r;", "winner search"),
        ("var d : vector of real := P.q - P.p; begin r := norm(d);", "", "return <argmin(B.r)>;", "winner search"),
        ("r := h(P.p, P.q);", "", "return B.r;", "B is a distance layer"),
        ("r := s * h(P.p, P.q);", "", "return <argmin(B.r), argmax(B.r)>;", "B is a distance layer"),
        ("r := 1 / sqrt(s + g * h(P.p, P.q) ^ 2);", "", "return B.r / sum(B.r);", "B is a distance layer"),
    ];
    for (first, second, result, expected_text) in cases {
        let program = build_program(first, second, result);
        let placement = &program.placements()[0];
        assert!(placement.on_board && placement.explanation.contains(expected_text), "{first}: {placement:?}");
        let mut network = build_network(&program, &[]);
        let patterns: Vec<f32> = (0..20).flat_map(|n| generate_pattern(5, n)).map(|x| x as f32).collect();
        let (results, cycles) = network.call_on_board("Run", &patterns, &BoardOptions::default()).unwrap();
        assert!(cycles > 0 && results.len() == 20);
        for (n, result) in results.into_iter().enumerate() {
            let on_host = to_numbers(network.call("Run", &[generate_pattern(5, n).into()]).unwrap());
            assert_close(&to_numbers(Some(result)), &on_host, 3e-3, first);
        }
    }
}

#[test]
fn an_unmappable_procedure_stays_on_the_host_with_a_reason() {
    let linear = "r := P.p * P.q;";
    let cases = [
        ("r := s * tanh(P.p * P.q);", linear, "return C.r;", "share one activation"),
        ("r := r / 2 + P.p * P.q;", linear, "return C.r;", "`B.r` carries a value"),
        ("r := P.p * P.q; P.q := P.q + r * P.p;", linear, "return C.r;", "changes `B.P.q`"),
        ("r := P.p * P.p;", linear, "return C.r;", "own vector"),
        ("r := exp(-h(P.p, P.q));", linear, "return C.r;", "Gaussian"),
        ("r := exp(-h(P.p, P.q) ^ 2);", "r := tanh(P.p * P.q);", "return C.r;", "linear outputs"),
        ("r := if h(P.p, P.q) < s then 1 else 0;", "", "return B.r;", "other than arithmetic"),
        ("r := sum(abs(P.p - P.q));", "", "return <argmin(B.r)>;", "other than products"),
        (linear, linear, "return C.r + uniform(0, 1);", "random"),
        (linear, linear, "return join(B.r, C.r);", "one signal"),
    ];
    for (first, second, result, expected_text) in cases {
        let placement = &build_program(first, second, result).placements()[0];
        assert!(!placement.on_board && placement.explanation.contains(expected_text), "{first}: {placement:?}");
    }
}

#[test]
fn both_engines_give_the_distances_of_near_and_far_patterns() {
    let mut network = build_network(&build_program("r := squared_distance(P.p, P.q);", "", "return B.r;"), &[]);
    for size in [0.0, 1e-3, 1.0, 30.0, 1e4, 1e9] {
        let x: Vec<f64> = generate_pattern(5, 1).iter().map(|x| x * size).collect();
        let floats: Vec<f32> = x.iter().map(|&x| x as f32).collect();
        let [fast, cycle] = [Engine::Fast, Engine::Cycle].map(|engine| {
            network.call_on_board("Run", &floats, &BoardOptions { engine, ..Default::default() }).unwrap()
        });
        assert_eq!(fast, cycle);
        let on_host = to_numbers(network.call("Run", &[x.into()]).unwrap());
        assert_close(&to_numbers(fast.0.into_iter().next()), &on_host, 1e-3, &size.to_string());
    }
}

#[test]
fn a_layer_that_has_lost_connections_is_refused() {
    let mut network = build_network(&build_program("r := P.p * P.q;", "", "return B.r;"), &[]);
    network.call("Cut", &[]).unwrap();
    assert!(matches!(network.net("Run"), Err(Error::Board(cause)) if cause.contains("`B.P` is not connected to all")));
}
