// Splitting a communicator costs what a real library spends on it: an allgather of colours and keys, then an
// allreduce to agree on the new context. The table itself exists once, not once for each rank.
#include <algorithm>
#include <tuple>

#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {
namespace {

constexpr Bytes kWishBytes = 2 * sizeof(int);
constexpr Bytes kContextMaskBytes = 256;

struct Split {
  struct Wish {
    int color, key, rank;
  };
  struct Seat {
    std::shared_ptr<Context> context;
    int rank = 0;
  };

  std::vector<Wish> wishes;
  std::vector<Seat> seats;  // by old rank

  void assign_seats(const Comm& old) {
    std::ranges::sort(wishes, {},
                      [](const Wish& wish) { return std::tuple(wish.color, wish.key, wish.rank); });
    seats.resize(old.size);
    for (auto first = wishes.begin(); first != wishes.end();) {
      const auto last = std::ranges::upper_bound(first, wishes.end(), first->color, {}, &Wish::color);
      std::vector<int> members;
      for (auto wish = first; wish != last; ++wish)
        members.push_back(old.local->group->world_rank(wish->rank));
      const auto context = std::make_shared<Context>(old.job(), Group::of(std::move(members)));
      for (int rank = 0; first != last; ++first) seats[first->rank] = {context, rank++};
    }
  }
};

// The messages of Bruck's allgather. Nobody gets through them before everybody has entered.
void exchange_wishes(Collective& call) {
  for (int distance = 1; distance < call.size; distance *= 2) {
    const Buffer wishes = hollow_buffer(std::min(distance, call.size - distance) * kWishBytes);
    call.exchange(wishes, call.before(distance), wishes, call.after(distance));
  }
}

}  // namespace

Ref<Comm> split(Comm& comm, int color, int key) {
  Collective call(comm);
  const auto shared = comm.local->meet<Split>(call.tag, comm.size);
  if (color != kNoColor) shared->wishes.push_back({color, key, comm.rank});
  exchange_wishes(call);
  const Buffer mask = hollow_buffer(kContextMaskBytes);
  allreduce_recursive_doubling(call, mask, builtin_op(Builtin::BitwiseAnd));

  if (shared->seats.empty()) shared->assign_seats(comm);
  const Split::Seat& seat = shared->seats[comm.rank];
  return seat.context ? make_comm(seat.context, seat.rank) : nullptr;
}

}  // namespace emu::mpi
