//! Moves data between lanes: transposition, and folding each vector to one lane.

use sand_spec::Line;

use crate::simd::{LANES, Simd};

/// [`transpose`] within each 128 bits.
#[inline(always)]
pub(crate) fn transpose_fours<S: Simd>(simd: S, [a, b, c, d]: [S::Vector; 4]) -> [S::Vector; 4] {
    let ([low_ab, high_ab], [low_cd, high_cd]) = (simd.zip_lanes(a, b), simd.zip_lanes(c, d));
    let ([first, second], [third, fourth]) = (simd.zip_pairs(low_ab, low_cd), simd.zip_pairs(high_ab, high_cd));
    [first, second, third, fourth]
}

/// Lane `j` of result `i` is lane `i` of row `j`.
#[inline(always)]
pub(crate) fn transpose<S: Simd>(simd: S, rows: &[S::Vector; LANES]) -> [S::Vector; LANES] {
    let [a, b, c, d] = rows.as_chunks::<4>().0 else { unreachable!("there are sixteen rows") };
    let groups =
        [transpose_fours(simd, *a), transpose_fours(simd, *b), transpose_fours(simd, *c), transpose_fours(simd, *d)];
    transpose_quarters(simd, groups)
}

/// The second half of [`transpose`], from the [`transpose_fours`] of each four rows.
#[inline(always)]
pub(crate) fn transpose_quarters<S: Simd>(simd: S, [a, b, c, d]: [[S::Vector; 4]; 4]) -> [S::Vector; LANES] {
    let mut columns = [a[0]; LANES];
    for column in 0..4 {
        let [even_ab, odd_ab] = simd.unzip_quarters(a[column], b[column]);
        let [even_cd, odd_cd] = simd.unzip_quarters(c[column], d[column]);
        [columns[column], columns[8 + column]] = simd.unzip_quarters(even_ab, even_cd);
        [columns[4 + column], columns[12 + column]] = simd.unzip_quarters(odd_ab, odd_cd);
    }
    columns
}

/// A commutative operation that folds a vector's lanes. Every method pairs the lanes in the same order, so float
/// sums have the same bits whether one vector is folded or sixteen.
pub(crate) trait Fold {
    fn combine<S: Simd>(simd: S, pair: [S::Vector; 2]) -> S::Vector;

    /// The first half of the work on four vectors.
    #[inline(always)]
    fn four<S: Simd>(simd: S, [a, b, c, d]: [S::Vector; 4]) -> S::Vector {
        let (ab, cd) = (Self::combine(simd, simd.zip_lanes(a, b)), Self::combine(simd, simd.zip_lanes(c, d)));
        Self::combine(simd, simd.zip_pairs(ab, cd))
    }

    /// From four results of [`four`](Self::four), a lane for each of their sixteen vectors.
    #[inline(always)]
    fn fours<S: Simd>(simd: S, [a, b, c, d]: [S::Vector; 4]) -> S::Vector {
        let (ab, cd) = (Self::combine(simd, simd.unzip_quarters(a, b)), Self::combine(simd, simd.unzip_quarters(c, d)));
        Self::combine(simd, simd.unzip_quarters(ab, cd))
    }

    /// The fold of one vector, in every lane.
    #[inline(always)]
    fn one<S: Simd>(simd: S, vector: S::Vector) -> S::Vector {
        let vector = Self::fold_lanes::<S, 1>(simd, Self::fold_lanes::<S, 2>(simd, vector));
        Self::fold_lanes::<S, 8>(simd, Self::fold_lanes::<S, 4>(simd, vector))
    }

    /// The fold of one vector as a scalar. Its order is the cheapest and differs from the others', so it is for integers.
    #[inline(always)]
    fn to_scalar<S: Simd>(simd: S, vector: S::Vector) -> i32 {
        let vector = Self::fold_lanes::<S, 4>(simd, Self::fold_lanes::<S, 8>(simd, vector));
        simd.lanes(Self::fold_lanes::<S, 1>(simd, Self::fold_lanes::<S, 2>(simd, vector)))[0]
    }

    /// Combines lanes `i` and `i ^ DISTANCE`.
    #[inline(always)]
    fn fold_lanes<S: Simd, const DISTANCE: usize>(simd: S, vector: S::Vector) -> S::Vector {
        Self::combine(simd, [vector, simd.exchange_lanes::<DISTANCE>(vector)])
    }

    /// The folds of sixteen lines.
    #[inline(always)]
    fn each<S: Simd>(simd: S, lines: &[Line; LANES]) -> S::Vector {
        let mut fours = [simd.splat(0); 4];
        for (four, [a, b, c, d]) in fours.iter_mut().zip(lines.as_chunks().0) {
            *four = Self::four(simd, [simd.load(a), simd.load(b), simd.load(c), simd.load(d)]);
        }
        Self::fours(simd, fours)
    }
}

macro_rules! folds {
    ($($name:ident |$simd:ident, $a:ident, $b:ident| $body:expr;)*) => {$(
        pub(crate) struct $name;

        impl Fold for $name {
            #[inline(always)]
            fn combine<S: Simd>($simd: S, [$a, $b]: [S::Vector; 2]) -> S::Vector {
                $body
            }
        }
    )*};
}

folds! {
    Sum |simd, a, b| simd.add(a, b);
    FloatSum |simd, a, b| simd.add_f32(a, b);
    Max |simd, a, b| simd.max(a, b);
    Min |simd, a, b| simd.min(a, b);
    Or |simd, a, b| simd.or(a, b);
    // Of lanes that are not negative.
    SaturatingSum |simd, a, b| simd.min_unsigned(simd.add(a, b), simd.splat(i32::MAX));
}
