#![cfg(loom)]

use loom::sync::Arc;
use loom::thread;
use receipts::Receipt;

#[test]
fn read_while_issuing() {
    loom::model(|| {
        let receipt = Arc::new(Receipt::blank());
        let shared = Arc::clone(&receipt);
        let payment = thread::spawn(move || shared.issue(7041));
        thread::yield_now();
        if let Some(number) = receipt.number() {
            assert_eq!(number, 7041);
        }
        payment.join().unwrap();
    });
}
