//! AVX2: a vector is two registers.

use std::arch::x86_64::*;

use sand_spec::Line;
use zerocopy::transmute;

use super::{LANES, Simd, Table, reinterpreting_methods};
use crate::Task;

type Vector = [__m256i; 2];

/// Proof that the processor has the features that [`Simd::run`] enables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub(crate) fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt");
        present.then_some(Self(()))
    }
}

/// Methods that do the same to each half, and touch no memory.
macro_rules! by_halves {
    ($($name:ident($($argument:ident),*) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Vector),*) -> Vector {
            // SAFETY: `self` proves that the instructions exist.
            unsafe { [{ $(let $argument = $argument[0];)* $body }, { $(let $argument = $argument[1];)* $body }] }
        }
    )*};
}

/// Methods that touch no memory.
macro_rules! methods {
    ($($name:ident($($argument:ident),*) -> $output:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Vector),*) -> $output {
            // SAFETY: `self` proves that the instructions exist.
            unsafe { $body }
        }
    )*};
}

macro_rules! on_floats {
    ($operation:ident($($argument:ident),*)) => {
        _mm256_castps_si256($operation($(_mm256_castsi256_ps($argument)),*))
    };
}

impl Simd for Avx2 {
    type Vector = Vector;
    const TILE_UNITS: usize = 5;
    const TILE_BLOCKS: usize = 1;
    const IS_SPLIT: bool = true;
    const FUSED_TILE_UNITS: usize = 4;
    const USES_WINOGRAD: bool = true;

    #[inline(always)]
    fn run<T: Task>(self, task: T) -> T::Output {
        #[inline(never)]
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
        fn enabled<T: Task>(simd: Avx2, task: T) -> T::Output {
            task.run(simd)
        }
        // SAFETY: `self` proves that the features exist.
        unsafe { enabled(self, task) }
    }

    reinterpreting_methods!();

    #[inline(always)]
    fn splat(self, value: i32) -> Vector {
        // SAFETY: `self` proves that the instruction exists.
        unsafe { [_mm256_set1_epi32(value); 2] }
    }

    #[inline(always)]
    fn load_f32(self, values: &[f32]) -> Vector {
        if let Some(whole) = values.first_chunk::<LANES>() {
            return transmute!(*whole);
        }
        // SAFETY: the mask keeps the accesses within `values`.
        unsafe { self.load_masked_f32(values.as_ptr(), self.first_words(2 * values.len())) }
    }

    #[inline(always)]
    unsafe fn load_masked_f32(self, start: *const f32, [low, high]: Vector) -> Vector {
        let start = start.cast::<i32>();
        // SAFETY: `self` proves that the instruction exists, and the caller vouches for the lanes.
        unsafe { [_mm256_maskload_epi32(start, low), _mm256_maskload_epi32(start.wrapping_add(8), high)] }
    }

    #[inline(always)]
    fn store_f32(self, vector: Vector, values: &mut [f32]) {
        if let Some(whole) = values.first_chunk_mut::<LANES>() {
            *whole = transmute!(vector);
            return;
        }
        // A masked store takes dozens of cycles on AMD processors, so this stores 8, 4, 2 and 1 floats as needed.
        let count = values.len();
        let mut start = values.as_mut_ptr();
        let mut eight = vector[0];
        // SAFETY: `self` proves that the instructions exist, and the stores add up to `count` floats.
        unsafe {
            if count & 8 != 0 {
                _mm256_storeu_si256(start.cast(), eight);
                eight = vector[1];
                start = start.add(8);
            }
            let mut four = _mm256_castsi256_si128(eight);
            if count & 4 != 0 {
                _mm_storeu_si128(start.cast(), four);
                four = _mm256_extracti128_si256::<1>(eight);
                start = start.add(4);
            }
            if count & 2 != 0 {
                _mm_storeu_si64(start.cast(), four);
                four = _mm_unpackhi_epi64(four, four);
                start = start.add(2);
            }
            if count & 1 != 0 {
                _mm_storeu_si32(start.cast(), four);
            }
        }
    }

    #[inline(always)]
    fn prefetch(self, address: *const f32) {
        // SAFETY: a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }

    #[inline(always)]
    fn look_up(self, table: &Table, words: Vector) -> [Vector; 4] {
        let mut entries = [words; 4];
        // SAFETY: `self` proves that the instructions exist.
        unsafe {
            let index = _mm256_packus_epi16(_mm256_srli_epi16::<11>(words[0]), _mm256_srli_epi16::<11>(words[1]));
            // A byte shuffle gives zero where its index has the top bit set.
            let first = _mm256_add_epi8(index, _mm256_set1_epi8(0x70));
            let last = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
            for row in 0..4 {
                let [a, b, c, d]: [__m128i; 4] = transmute!(table.bytes[row]);
                let (a, b) = (_mm256_broadcastsi128_si256(a), _mm256_broadcastsi128_si256(b));
                let (c, d) = (_mm256_broadcastsi128_si256(c), _mm256_broadcastsi128_si256(d));
                let low = _mm256_or_si256(_mm256_shuffle_epi8(a, first), _mm256_shuffle_epi8(b, last));
                let high = _mm256_or_si256(_mm256_shuffle_epi8(c, first), _mm256_shuffle_epi8(d, last));
                entries[row] = [_mm256_unpacklo_epi8(low, high), _mm256_unpackhi_epi8(low, high)];
            }
        }
        entries
    }

    #[inline(always)]
    fn exchange_lanes<const DISTANCE: usize>(self, [low, high]: Vector) -> Vector {
        // SAFETY: `self` proves that the instructions exist.
        unsafe {
            match DISTANCE {
                1 => [_mm256_shuffle_epi32::<0xb1>(low), _mm256_shuffle_epi32::<0xb1>(high)],
                2 => [_mm256_shuffle_epi32::<0x4e>(low), _mm256_shuffle_epi32::<0x4e>(high)],
                4 => [_mm256_permute2x128_si256::<1>(low, low), _mm256_permute2x128_si256::<1>(high, high)],
                _ => [high, low],
            }
        }
    }

    by_halves! {
        add(a, b) = _mm256_add_epi32(a, b);
        sub(a, b) = _mm256_sub_epi32(a, b);
        and(a, b) = _mm256_and_si256(a, b);
        or(a, b) = _mm256_or_si256(a, b);
        xor(a, b) = _mm256_xor_si256(a, b);
        max(a, b) = _mm256_max_epi32(a, b);
        min(a, b) = _mm256_min_epi32(a, b);
        min_unsigned(a, b) = _mm256_min_epu32(a, b);
        abs(a) = _mm256_abs_epi32(a);
        shift_right(a, counts) = _mm256_srav_epi32(a, counts);
        shift_left(a, counts) = _mm256_sllv_epi32(a, counts);
        if_less(a, b, then, otherwise) = _mm256_blendv_epi8(otherwise, then, _mm256_cmpgt_epi32(b, a));

        dot(sum, a, b) = _mm256_add_epi32(sum, _mm256_madd_epi16(a, b));
        add_squares(sum, a) = _mm256_min_epu32(_mm256_add_epi32(sum, _mm256_madd_epi16(a, a)), _mm256_set1_epi32(i32::MAX));
        mul_high_words(a, b) = _mm256_mulhi_epu16(a, b);
        mul_round_words(a, b) = _mm256_mulhrs_epi16(a, b);
        add_words(a, b) = _mm256_adds_epi16(a, b);
        add_words_wrapping(a, b) = _mm256_add_epi16(a, b);
        min_words(a, b) = _mm256_min_epi16(a, b);
        max_words(a, b) = _mm256_max_epi16(a, b);
        mul_words(a, b) = _mm256_mullo_epi16(a, b);
        pair_high_words(a, b) = _mm256_blend_epi16::<0xaa>(_mm256_srli_epi32::<16>(a), b);
        pack_pairs(a, b) = _mm256_shuffle_epi8(
            _mm256_packs_epi32(a, b),
            _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15)),
        );

        add_f32(a, b) = on_floats!(_mm256_add_ps(a, b));
        sub_f32(a, b) = on_floats!(_mm256_sub_ps(a, b));
        mul_f32(a, b) = on_floats!(_mm256_mul_ps(a, b));
        div_f32(a, b) = on_floats!(_mm256_div_ps(a, b));
        sqrt_f32(a) = on_floats!(_mm256_sqrt_ps(a));
        fma_f32(a, b, c) = on_floats!(_mm256_fmadd_ps(a, b, c));
        round_f32(a) = _mm256_cvtps_epi32(_mm256_castsi256_ps(a));
        to_f32(a) = _mm256_castps_si256(_mm256_cvtepi32_ps(a));
    }

    methods! {
        keep_low_half(a) -> Vector = [a[0], _mm256_setzero_si256()];
        any_less(a, b) -> bool =
            _mm256_movemask_epi8(_mm256_or_si256(_mm256_cmpgt_epi32(b[0], a[0]), _mm256_cmpgt_epi32(b[1], a[1]))) != 0;
        pack(a, b) -> Vector = [
            _mm256_permute4x64_epi64::<0xd8>(_mm256_packs_epi32(a[0], a[1])),
            _mm256_permute4x64_epi64::<0xd8>(_mm256_packs_epi32(b[0], b[1])),
        ];
        widen(words) -> [Vector; 2] = {
            let [a, b, c, d]: [__m128i; 4] = transmute!(words);
            [[_mm256_cvtepi16_epi32(a), _mm256_cvtepi16_epi32(b)], [_mm256_cvtepi16_epi32(c), _mm256_cvtepi16_epi32(d)]]
        };
        zip_lanes(a, b) -> [Vector; 2] = [
            [_mm256_unpacklo_epi32(a[0], b[0]), _mm256_unpacklo_epi32(a[1], b[1])],
            [_mm256_unpackhi_epi32(a[0], b[0]), _mm256_unpackhi_epi32(a[1], b[1])],
        ];
        zip_pairs(a, b) -> [Vector; 2] = [
            [_mm256_unpacklo_epi64(a[0], b[0]), _mm256_unpacklo_epi64(a[1], b[1])],
            [_mm256_unpackhi_epi64(a[0], b[0]), _mm256_unpackhi_epi64(a[1], b[1])],
        ];
        unzip_quarters(a, b) -> [Vector; 2] = [
            [_mm256_permute2x128_si256::<0x20>(a[0], a[1]), _mm256_permute2x128_si256::<0x20>(b[0], b[1])],
            [_mm256_permute2x128_si256::<0x31>(a[0], a[1]), _mm256_permute2x128_si256::<0x31>(b[0], b[1])],
        ];
    }
}
