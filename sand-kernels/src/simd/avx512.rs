//! AVX-512 with VNNI: a vector is one register.

use std::arch::x86_64::*;

use sand_spec::Line;

use super::{LANES, ROUNDER, Simd, Table, reinterpreting_methods};
use crate::Task;

/// Proof that the processor has the features that [`Simd::run`] enables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Avx512(());

impl Avx512 {
    pub(crate) fn detect() -> Option<Self> {
        let present = super::Avx2::detect().is_some()
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512cd")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vnni");
        present.then_some(Self(()))
    }
}

/// Methods that touch no memory.
macro_rules! methods {
    ($($name:ident($($argument:ident),*) -> $output:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: __m512i),*) -> $output {
            // SAFETY: `self` proves that the instructions exist.
            unsafe { $body }
        }
    )*};
}

macro_rules! on_floats {
    ($operation:ident($($argument:ident),*)) => {
        _mm512_castps_si512($operation($(_mm512_castsi512_ps($argument)),*))
    };
}

#[inline(always)]
fn first_lanes(count: usize) -> __mmask16 {
    ((1u32 << count.min(LANES)) - 1) as __mmask16
}

/// The compiler splits the intrinsic into a multiplication and an addition, which is slower in a loop of many sums.
#[inline]
#[target_feature(enable = "avx512f,avx512vnni")]
fn dot(mut sum: __m512i, a: __m512i, b: __m512i) -> __m512i {
    // SAFETY: the instruction is enabled, and touches only these registers.
    unsafe {
        std::arch::asm!(
            "vpdpwssd {}, {}, {}",
            inout(zmm_reg) sum, in(zmm_reg) a, in(zmm_reg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sum
}

impl Simd for Avx512 {
    type Vector = __m512i;
    const TILE_UNITS: usize = 8;
    const TILE_BLOCKS: usize = 2;
    const IS_SPLIT: bool = false;
    const FUSED_TILE_UNITS: usize = 8;
    const USES_WINOGRAD: bool = false;

    #[inline(always)]
    fn run<T: Task>(self, task: T) -> T::Output {
        #[inline(never)]
        #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512vnni,bmi1,bmi2,lzcnt")]
        fn enabled<T: Task>(simd: Avx512, task: T) -> T::Output {
            task.run(simd)
        }
        // SAFETY: `self` proves that the features exist.
        unsafe { enabled(self, task) }
    }

    reinterpreting_methods!();

    #[inline(always)]
    fn splat(self, value: i32) -> __m512i {
        // SAFETY: `self` proves that the instruction exists.
        unsafe { _mm512_set1_epi32(value) }
    }

    #[inline(always)]
    fn load_f32(self, values: &[f32]) -> __m512i {
        // SAFETY: as above, and the mask keeps the access within `values`.
        unsafe { _mm512_maskz_loadu_epi32(first_lanes(values.len()), values.as_ptr().cast()) }
    }

    #[inline(always)]
    unsafe fn load_masked_f32(self, start: *const f32, mask: __m512i) -> __m512i {
        // SAFETY: as above, and the caller vouches for the lanes.
        unsafe { _mm512_maskz_loadu_epi32(_mm512_movepi32_mask(mask), start.cast()) }
    }

    #[inline(always)]
    fn store_f32(self, vector: __m512i, values: &mut [f32]) {
        // SAFETY: as above, and the mask keeps the access within `values`.
        unsafe { _mm512_mask_storeu_epi32(values.as_mut_ptr().cast(), first_lanes(values.len()), vector) }
    }

    #[inline(always)]
    fn round_to_words(self, [a, b]: [__m512i; 2], power_of_two: __m512i) -> __m512i {
        let (rounder, counting) =
            (self.splat_f32(ROUNDER), self.vector([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]));
        // SAFETY: `self` proves that the instructions exist.
        unsafe {
            let even_words =
                self.add(self.shift_left(counting, self.splat(18)), self.shift_left(counting, self.splat(2)));
            let a = on_floats!(_mm512_fmadd_ps(a, power_of_two, rounder));
            let b = on_floats!(_mm512_fmadd_ps(b, power_of_two, rounder));
            _mm512_permutex2var_epi16(a, self.add(even_words, self.splat(2 << 16)), b)
        }
    }

    #[inline(always)]
    fn prefetch(self, address: *const f32) {
        // SAFETY: a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }

    #[inline(always)]
    fn look_up(self, table: &Table, words: __m512i) -> [__m512i; 4] {
        let [a, b, c, d] = &table.rows;
        // SAFETY: `self` proves that the instructions exist.
        unsafe {
            let index = _mm512_srli_epi16::<11>(words);
            [
                _mm512_permutexvar_epi16(index, self.load(a)),
                _mm512_permutexvar_epi16(index, self.load(b)),
                _mm512_permutexvar_epi16(index, self.load(c)),
                _mm512_permutexvar_epi16(index, self.load(d)),
            ]
        }
    }

    #[inline(always)]
    fn exchange_lanes<const DISTANCE: usize>(self, a: __m512i) -> __m512i {
        // SAFETY: `self` proves that the instructions exist.
        unsafe {
            match DISTANCE {
                1 => _mm512_shuffle_epi32::<0xb1>(a),
                2 => _mm512_shuffle_epi32::<0x4e>(a),
                4 => _mm512_shuffle_i32x4::<0xb1>(a, a),
                _ => _mm512_shuffle_i32x4::<0x4e>(a, a),
            }
        }
    }

    methods! {
        add(a, b) -> __m512i = _mm512_add_epi32(a, b);
        sub(a, b) -> __m512i = _mm512_sub_epi32(a, b);
        and(a, b) -> __m512i = _mm512_and_si512(a, b);
        or(a, b) -> __m512i = _mm512_or_si512(a, b);
        xor(a, b) -> __m512i = _mm512_xor_si512(a, b);
        max(a, b) -> __m512i = _mm512_max_epi32(a, b);
        min(a, b) -> __m512i = _mm512_min_epi32(a, b);
        min_unsigned(a, b) -> __m512i = _mm512_min_epu32(a, b);
        abs(a) -> __m512i = _mm512_abs_epi32(a);
        shift_right(a, counts) -> __m512i = _mm512_srav_epi32(a, counts);
        shift_left(a, counts) -> __m512i = _mm512_sllv_epi32(a, counts);
        if_less(a, b, then, otherwise) -> __m512i =
            _mm512_mask_blend_epi32(_mm512_cmplt_epi32_mask(a, b), otherwise, then);
        any_less(a, b) -> bool = _mm512_cmplt_epi32_mask(a, b) != 0;

        dot(sum, a, b) -> __m512i = dot(sum, a, b);
        add_squares(sum, a) -> __m512i = _mm512_dpwssds_epi32(sum, a, a);
        mul_high_words(a, b) -> __m512i = _mm512_mulhi_epu16(a, b);
        mul_round_words(a, b) -> __m512i = _mm512_mulhrs_epi16(a, b);
        add_words(a, b) -> __m512i = _mm512_adds_epi16(a, b);
        add_words_wrapping(a, b) -> __m512i = _mm512_add_epi16(a, b);
        min_words(a, b) -> __m512i = _mm512_min_epi16(a, b);
        max_words(a, b) -> __m512i = _mm512_max_epi16(a, b);
        mul_words(a, b) -> __m512i = _mm512_mullo_epi16(a, b);
        pack(a, b) -> __m512i =
            _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), _mm512_packs_epi32(a, b));
        pack_pairs(a, b) -> __m512i = _mm512_shuffle_epi8(
            _mm512_packs_epi32(a, b),
            _mm512_broadcast_i32x4(_mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15)),
        );
        pair_high_words(a, b) -> __m512i = _mm512_mask_blend_epi16(0xaaaa_aaaa, _mm512_srli_epi32::<16>(a), b);
        widen(words) -> [__m512i; 2] = [
            _mm512_cvtepi16_epi32(_mm512_castsi512_si256(words)),
            _mm512_cvtepi16_epi32(_mm512_extracti64x4_epi64::<1>(words)),
        ];

        add_f32(a, b) -> __m512i = on_floats!(_mm512_add_ps(a, b));
        sub_f32(a, b) -> __m512i = on_floats!(_mm512_sub_ps(a, b));
        mul_f32(a, b) -> __m512i = on_floats!(_mm512_mul_ps(a, b));
        div_f32(a, b) -> __m512i = on_floats!(_mm512_div_ps(a, b));
        sqrt_f32(a) -> __m512i = on_floats!(_mm512_sqrt_ps(a));
        fma_f32(a, b, c) -> __m512i = on_floats!(_mm512_fmadd_ps(a, b, c));
        round_f32(a) -> __m512i = _mm512_cvtps_epi32(_mm512_castsi512_ps(a));
        to_f32(a) -> __m512i = _mm512_castps_si512(_mm512_cvtepi32_ps(a));

        zip_lanes(a, b) -> [__m512i; 2] = [_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b)];
        zip_pairs(a, b) -> [__m512i; 2] = [_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b)];
        unzip_quarters(a, b) -> [__m512i; 2] = [_mm512_shuffle_i32x4::<0x88>(a, b), _mm512_shuffle_i32x4::<0xdd>(a, b)];
    }
}
