//! The result of a winner search.

/// The nearest unit so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Winner {
    /// Its index.
    pub unit: u32,
    /// Its squared distance, in squared steps of the pattern's words.
    pub distance: i64,
}

impl Winner {
    /// The words that a winner search writes for each pattern.
    pub const WORDS: usize = 5;

    /// Returns the winner after one more `unit` at `distance`. Unit 0 starts the search, and an earlier unit keeps a tie.
    #[inline(always)]
    pub fn with(self, unit: u32, distance: i64) -> Self {
        if unit == 0 || distance < self.distance { Self { unit, distance } } else { self }
    }

    /// Two words of index, then three of distance, each lowest word first.
    #[inline(always)]
    pub fn to_words(self) -> [i16; Self::WORDS] {
        let Self { unit, distance } = self;
        [unit as i16, (unit >> 16) as i16, distance as i16, (distance >> 16) as i16, (distance >> 32) as i16]
    }

    /// The inverse of [`to_words`](Self::to_words).
    #[inline(always)]
    pub fn from_words(words: [i16; Self::WORDS]) -> Self {
        let [a, b, c, d, e] = words.map(|word| i64::from(word as u16));
        Self { unit: (a | b << 16) as u32, distance: c | d << 16 | e << 32 }
    }
}
