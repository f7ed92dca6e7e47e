//! Vector values, which share their elements until one of them is changed.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::diagnostic::{DiagnosticResult, Span, fail_at};
use crate::limits;

/// The total length of all counted vectors in this process, which is limited so that no program can exhaust memory.
static LIVE_ELEMENT_COUNT: AtomicUsize = AtomicUsize::new(0);
/// Shorter vectors are not counted: threads would contend for the counter.
const MIN_COUNTED_LENGTH: usize = 32;

#[derive(Debug)]
struct Elements(Vec<f64>);

impl Drop for Elements {
    fn drop(&mut self) {
        if self.0.len() >= MIN_COUNTED_LENGTH {
            LIVE_ELEMENT_COUNT.fetch_sub(self.0.len(), Relaxed);
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Vector {
    elements: Option<Arc<Elements>>,
    offset: usize,
}

impl Vector {
    /// Fails unless a vector of `length` may be made.
    pub fn check_length(length: usize, span: Span) -> DiagnosticResult<()> {
        if length > limits::MAX_ELEMENTS {
            let hint = format!("a vector has at most {} elements", limits::MAX_ELEMENTS);
            return fail_at(span, format!("this vector would have {length} elements"), hint);
        }
        if length >= MIN_COUNTED_LENGTH && LIVE_ELEMENT_COUNT.load(Relaxed) + length > limits::MAX_NUMBERS {
            let message = format!("the vectors in use would hold more than {} numbers", limits::MAX_NUMBERS);
            return fail_at(span, message, "use shorter vectors, or fewer at once");
        }
        Ok(())
    }

    pub fn skip_elements(self, count: usize) -> Self {
        Self { offset: self.offset + count, ..self }
    }

    /// Whether changing it takes a copy.
    pub fn is_shared(&self) -> bool {
        self.elements.as_ref().is_some_and(|elements| Arc::strong_count(elements) > 1)
    }

    pub fn make_mut(&mut self) -> &mut [f64] {
        if self.is_shared() {
            *self = Self::from(self.to_vec());
        }
        self.elements.as_mut().and_then(Arc::get_mut).map_or(&mut [], |elements| &mut elements.0[self.offset..])
    }
}

impl From<Vec<f64>> for Vector {
    fn from(elements: Vec<f64>) -> Self {
        if elements.len() >= MIN_COUNTED_LENGTH {
            LIVE_ELEMENT_COUNT.fetch_add(elements.len(), Relaxed);
        }
        Self { elements: Some(Arc::new(Elements(elements))), offset: 0 }
    }
}

impl Deref for Vector {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        self.elements.as_ref().map_or(&[], |elements| &elements.0[self.offset..])
    }
}
