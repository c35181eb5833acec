#![cfg(test)]

use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use loom::sync::{Arc, Notify};
use loom::thread;

#[test]
fn unguarded_cell() {
    loom::model(|| {
        let cell = std::rc::Rc::new(UnsafeCell::new(0));
        let other = cell.clone();
        thread::spawn(move || other.with_mut(|_| ()));
        cell.with(|_| ());
    });
}

#[test]
fn lost_update() {
    loom::model(|| {
        let count = std::sync::Arc::new(AtomicUsize::new(0));
        let other = count.clone();
        let adder = thread::spawn(move || other.store(other.load(Relaxed) + 1, Relaxed));
        count.store(count.load(Relaxed) + 1, Relaxed);
        adder.join().unwrap();
        assert_eq!(count.load(Relaxed), 2);
    });
}

#[test]
fn never_notified() {
    loom::model(|| Notify::new().wait());
}

#[test]
fn leaked_arc() {
    loom::model(|| std::mem::forget(Arc::new(0)));
}

#[test]
fn holds() {
    loom::model(|| drop(Arc::new(0)));
}
