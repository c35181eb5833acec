#include "account.h"

namespace shop {

void Account::deposit(long cents) {
  std::lock_guard lock(mutex_);
  cents_ += cents;
}

void Account::transfer(Account& to, long cents) {
  // The defect: a transfer the other way takes these locks in the other order.
  std::lock_guard from_lock(mutex_);
  std::lock_guard to_lock(to.mutex_);
  cents_ -= cents;
  to.cents_ += cents;
}

long Account::balance() const {
  return cents_;  // The defect: this read does not take the lock.
}

}  // namespace shop
