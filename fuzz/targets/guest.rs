//! Starts from `seeds/guest`.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    sand_fuzz::guest(bytes);
});
