// Cost: q T((k - 1) n) for p = k^q. In stage j, the k ranks that differ only in their j-th digit in base k
// all send to each other. Otherwise k^q ranks do that, with q = floor(log_k p), and the others first hand
// over their data and at last get the result: 2 T(en) more at most, with e = ceil(p / k^q) - 1.
//
// Rank i hands over to i - (p - k^q). That is not one of the k^q if p > 2 k^q, so it is taken modulo k^q.
#include "libemu/mpi/coll/bundle.h"
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

namespace {

// Every member combines in the same order, so that they all get the same rounding.
void reduce_within_digit(Collective& call, const Buffer& data, const Op& op, const Inboxes& inboxes, int k,
                         int stride) {
  const int own = call.rank / stride % k;
  const auto member = [&](int digit) { return call.rank + (digit - own) * stride; };
  const auto data_of = [&](int digit) {
    return digit == own ? data : inboxes[digit < own ? digit : digit - 1];
  };
  Batch batch(call);
  for (int i = 1; i < k; ++i) batch.receive(data_of((own + k - i) % k), member((own + k - i) % k));
  for (int i = 1; i < k; ++i) batch.send(data, member((own + i) % k));
  batch.finish();
  for (int digit = k - 2; digit >= 0; --digit) call.combine(op, data_of(digit), data_of(k - 1));
  if (own != k - 1) call.copy(data, data_of(k - 1));
}

}  // namespace

void allreduce_recursive(Collective& call, const Buffer& data, const Op& op, Tuning tuning) {
  const int k = tuning.k;
  int active = 1;
  while (active <= call.size / k) active *= k;
  const int excess = call.size - active;
  if (call.rank >= active) {
    const int deputy = active - 1 - (call.size - 1 - call.rank) % active;
    call.send(data, deputy);
    return call.receive(data, deputy);
  }

  const int guests = (call.rank + excess) / active;
  const auto guest = [&](int i) { return call.rank + excess - i * active; };
  const Inboxes inboxes(data, data.count, std::max(guests, active > 1 ? k - 1 : 0));
  Batch batch(call);
  for (int i = 0; i < guests; ++i) batch.receive(inboxes[i], guest(i));
  batch.finish();
  for (int i = 0; i < guests; ++i) call.combine(op, inboxes[i], data);
  for (int stride = 1; stride < active; stride *= k) reduce_within_digit(call, data, op, inboxes, k, stride);
  for (int i = 0; i < guests; ++i) batch.send(data, guest(i));
  batch.finish();
}

}  // namespace emu::mpi
