//! Static formats and raw words, against plain integer arithmetic.

use proptest::prelude::*;
use sand_driver::{BoardOptions, Curve, Format, Formats, LayerFormats, Precision, Program, Rounding, WordLayer};
use sand_net::{Activation, Mlp};

use crate::nets::{NetGenerator, apply_program, create_layer, measure_error, open_device, seeded_config};

proptest! {
    #![proptest_config(seeded_config(300))]

    #[test]
    fn raw_words_give_the_exact_sum_rounded_once(
        seed: u64,
        inputs in 1..40usize,
        size in prop_oneof![Just(100f32), Just(3000.0), Just(32767.0)],
        bits in (0..16i32, 0..16i32, 0..16i32),
        truncates: bool,
        is_relu: bool,
    ) {
        let mut generator = NetGenerator::new(seed);
        let mut words = |count| generator.values(count, size).into_iter().map(|value| value as i16).collect::<Vec<i16>>();
        let weights = words(3 * inputs);
        let biases = words(3);
        let patterns = words(6 * inputs);
        let [of_inputs, of_weights, of_outputs] = <[i32; 3]>::from(bits).map(|bits| Format::new(bits).unwrap());
        let rounding = if truncates { Rounding::Truncate } else { Rounding::Nearest };
        let formats = Formats { inputs: of_inputs, layers: vec![LayerFormats { weights: of_weights, outputs: of_outputs }], rounding };
        let activation = if is_relu { Activation::Relu } else { Activation::Identity };
        let curve = &Curve::of(&activation, &Precision::Fixed(formats.clone())).unwrap();
        let program = Program::from_words(inputs, &[WordLayer { weights: &weights, biases: &biases, curve }], &formats).unwrap();
        let mut actual = [0i16; 6 * 3];
        let counters = open_device(&BoardOptions::default(), &program).apply(&patterns, &mut actual).unwrap();

        let mut expected = Vec::new();
        let mut saturated = false;
        for (pattern, (row, &bias)) in patterns.chunks(inputs).flat_map(|x| std::iter::repeat(x).zip(weights.chunks(inputs).zip(&biases))) {
            let products: i128 = pattern.iter().zip(row).map(|(&x, &w)| i128::from(x) * i128::from(w)).sum();
            let sum = (products + (i128::from(bias) << bits.0)).max(if is_relu { 0 } else { i128::MIN });
            let numerator = sum << (bits.2 + 1);
            let denominator = 2i128 << (bits.0 + bits.1);
            let word = (numerator + if truncates { 0 } else { denominator / 2 }).div_euclid(denominator);
            saturated |= i16::try_from(word).is_err();
            expected.push(word.clamp(-32768, 32767) as i16);
        }
        prop_assert_eq!(&actual[..], &expected[..]);
        prop_assert_eq!(counters.saturations > 0, saturated);
    }
}

#[test]
fn q4_12_is_near_float_while_it_fits() {
    let precision: Precision = "Q4.12".parse().unwrap();
    let mut generator = NetGenerator::new(1);
    for kind in 0..4 {
        let net = generator.net(kind, [20, 15, 4]);
        assert!(measure_error(&net, &precision, &generator.values(20 * 30, 1.0)) < 2e-3);
    }
}

#[test]
fn what_a_format_cannot_hold_saturates_and_is_counted_once() {
    let net = Mlp::new(vec![create_layer(1, &[2.0, 100.0], &[0.0, 0.0], Activation::Identity)]).unwrap().into();
    let program = Program::compile(&net, &"Q4.12".parse().unwrap()).unwrap();
    let (results, counters) = apply_program(&BoardOptions::default(), &program, &[0.5, -50.0]);
    assert_eq!(results, [1.0, 4.0, -8.0, -8.0]);
    assert_eq!((program.clipped_weights(), counters.saturations), (vec![1], 3));
}

#[test]
fn formats_read_back_as_they_are_written() {
    for text in ["Q4.12", "Q1.15:truncate", "Q6.10/Q2.14/Q5.11,Q3.13/Q7.9", "Q2.14/Q8.8,Q20.-4", "Q-3.19/Q4.12/Q4.12"] {
        assert_eq!(text.parse::<Formats>().unwrap().to_string(), text);
    }
    assert_eq!(" q4.12 , Q4.12 : ROUND".parse::<Formats>().unwrap().to_string(), "Q4.12,Q4.12");
    for (text, cause) in
        [("Q4.4", "add up to 16"), ("4.12", "like Q4.12"), ("Q4.12:up", ":truncate"), ("", "not a format")]
    {
        assert!(text.parse::<Formats>().unwrap_err().to_string().contains(cause), "{text}");
    }
    assert_eq!([7.99, 8.0, 0.0].map(|size| Format::holding(size).to_string()), ["Q4.12", "Q5.11", "Q-32.48"]);
}
