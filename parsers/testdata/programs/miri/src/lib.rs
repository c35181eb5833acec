use std::cell::{Cell, UnsafeCell};

#[derive(Default)]
pub struct Till {
    total: UnsafeCell<u64>,
    opened: Cell<u64>,
}

unsafe impl Sync for Till {}

impl Till {
    pub fn pay(&self) {
        unsafe { *self.total.get() = 1 };
    }

    pub fn total(&self) -> u64 {
        unsafe { *self.total.get() }
    }

    pub fn open(&self) {
        self.opened.set(1);
    }
}

#[cfg(test)]
mod tests {
    use super::Till;
    use std::thread;

    #[test]
    fn pay_and_read() {
        let till = Till::default();
        thread::scope(|s| {
            s.spawn(|| till.pay());
            s.spawn(|| till.total());
        });
    }

    #[test]
    fn open_twice() {
        let till = Till::default();
        thread::scope(|s| {
            s.spawn(|| till.open());
            till.open();
        });
    }
}
