#include "account.h"

namespace shop {

void Account::deposit(long cents) {
  std::lock_guard lock(mutex_);
  cents_ += cents;
}

void Account::transfer(Account& to, long cents) {
  std::scoped_lock both(mutex_, to.mutex_);
  cents_ -= cents;
  to.cents_ += cents;
}

long Account::balance() const {
  std::lock_guard lock(mutex_);
  return cents_;
}

}  // namespace shop
