#pragma once

#include <mutex>

namespace shop {

// Account holds a shopper's store credit, in cents.
class Account {
 public:
  void deposit(long cents);
  void transfer(Account& to, long cents);
  long balance() const;

 private:
  mutable std::mutex mutex_;
  long cents_ = 0;
};

}  // namespace shop
