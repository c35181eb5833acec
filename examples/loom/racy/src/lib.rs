//! Hands a receipt number from the payment thread to whoever asks for it.

mod sync;

use sync::{AtomicBool, Ordering, UnsafeCell};

/// A slot that is filled once and read without a lock.
pub struct Receipt {
    claimed: AtomicBool,
    ready: AtomicBool,
    number: UnsafeCell<u64>,
}

// Only the thread that claims the slot writes, and readers wait for `ready`.
unsafe impl Sync for Receipt {}

impl Receipt {
    /// Returns a slot that has not been filled.
    pub fn blank() -> Self {
        Self {
            claimed: AtomicBool::new(false),
            ready: AtomicBool::new(false),
            number: UnsafeCell::new(0),
        }
    }

    /// Fills the slot. Later calls change nothing.
    pub fn issue(&self, number: u64) {
        if self.claimed.swap(true, Ordering::Relaxed) {
            return;
        }
        self.number.with_mut(|slot| unsafe { *slot = number });
        // The defect: a relaxed store does not publish the write above.
        self.ready.store(true, Ordering::Relaxed);
    }

    /// Returns the number, once it has been issued.
    pub fn number(&self) -> Option<u64> {
        if !self.ready.load(Ordering::Acquire) {
            return None;
        }
        Some(self.number.with(|slot| unsafe { *slot }))
    }
}
