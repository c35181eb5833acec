#include "account.h"

#include <cstdio>
#include <memory>
#include <thread>

static bool statement_during_refunds() {
  auto account = std::make_unique<shop::Account>();
  auto refund = [&] {
    for (int i = 0; i < 1000; i++) account->deposit(1);
  };
  auto state = [&] {
    for (int i = 0; i < 1000; i++) account->balance();
  };
  std::thread refunds(refund);
  std::thread statements(state);
  refunds.join();
  statements.join();
  return account->balance() == 1000;
}

// The transfers run one after the other: the detector sees the order without a real deadlock.
static bool transfer_both_ways() {
  static shop::Account wallet, gift_card;
  std::thread([] { wallet.transfer(gift_card, 500); }).join();
  std::thread([] { gift_card.transfer(wallet, 200); }).join();
  return gift_card.balance() == 300;
}

int main() {
  bool ok = statement_during_refunds();
  ok = transfer_both_ways() && ok;
  std::puts(ok ? "balances add up" : "balances are wrong");
  return ok ? 0 : 1;
}
