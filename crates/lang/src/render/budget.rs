use std::cell::Cell;

use crate::failure::Failure;
use crate::limits;

/// Counts the bytes that one compilation builds or scans. References and inlined skills multiply them.
#[derive(Default)]
pub(super) struct Budget(Cell<usize>);

impl Budget {
    pub(super) fn spend(&self, bytes: usize) -> Result<(), Failure> {
        self.0.set(self.0.get().saturating_add(bytes));
        if self.0.get() > limits::OUTPUT_BYTES {
            return Err(Failure::too_large("the text that this prompt is built from", limits::OUTPUT_BYTES));
        }
        Ok(())
    }
}
