//! Breiman's waveforms.

use sand_data::Waveform;

#[test]
fn each_class_has_the_mean_and_variance_of_its_two_waves() {
    let first = [0, 1, 2, 3, 4, 5, 6, 5, 4, 3, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0].map(f64::from);
    let second = [0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 5, 4, 3, 2, 1, 0].map(f64::from);
    let third = [0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 5, 4, 3, 2, 1, 0, 0, 0, 0, 0].map(f64::from);
    let rows: Vec<_> = Waveform::new(1).take(30_000).collect();
    for (class, (a, b)) in [(first, second), (first, third), (second, third)].into_iter().enumerate() {
        let members: Vec<_> = rows.iter().filter(|row| row.1 == class).map(|row| row.0).collect();
        assert!((9700..10_300).contains(&members.len()));
        for attribute in 0..21 {
            let mean_of = |f: &dyn Fn(f64) -> f64| {
                members.iter().map(|row| f(row[attribute].into())).sum::<f64>() / members.len() as f64
            };
            let mean = mean_of(&|value| value);
            assert!((mean - (a[attribute] + b[attribute]) / 2.0).abs() < 0.08);
            assert!(
                (mean_of(&|value| (value - mean).powi(2)) - 1.0 - (a[attribute] - b[attribute]).powi(2) / 12.0).abs()
                    < 0.2
            );
        }
    }
}
