#include <list>

#include "libemu/base/random.h"
#include "libemu/mpi/coll/collectives.h"
#include "tests/libemu/small_job.h"

using namespace emu;
using namespace emu::mpi;

namespace {

Platform with_three_modes(int hosts) {
  Platform platform = round_figures(hosts);
  MessageSpec& messages = platform.network.remote;
  messages.asynchronous_below = 2000;
  messages.detached_below = 4000;
  messages.segments[0].send = {0.5, 0};
  messages.segments[0].isend = {0.125, 0};
  messages.segments[0].receive = {0.25, 0};
  return platform;
}

// Rank 0 sends at time 0; rank 1 posts its receive at `posted`.
std::vector<Seconds> one_message(Bytes size, Seconds posted, SendKind kind = SendKind::Standard) {
  return run_job(with_three_modes(2), [&](Comm& world) {
    if (world.rank == 0) return send({world, 1, 0}, hollow_buffer(size), kind);
    world.job().engine.advance(posted);
    receive({world, 0, 0}, hollow_buffer(size));
  });
}

using Times = std::vector<Seconds>;

Seconds duration(int ranks, const std::function<void(Collective&)>& algorithm) {
  return std::ranges::max(run_job(round_figures(ranks), [&](Comm& world) {
    Collective call(world);
    algorithm(call);
  }));
}

// The time of one message of that many thousand bytes.
Seconds message_of(int thousands) { return 2 + thousands; }

}  // namespace

TEST_CASE("an asynchronous message travels before its receive is posted") {
  CHECK(one_message(1000, 0) == Times{0.5, 0.5 + 3 + 0.25});
  CHECK(one_message(1000, 10) == Times{0.5, 10 + 0.25});
}

TEST_CASE("a detached message frees its sender but waits for its receive") {
  CHECK(one_message(2000, 10) == Times{0.5, 10 + 4 + 0.25});
  CHECK(one_message(8000, 10, SendKind::Buffered) == Times{0.5, 10 + 10 + 0.25});
}

TEST_CASE("a rendezvous holds both sides to the end") {
  CHECK(one_message(4000, 10) == Times{16, 16});
  CHECK(one_message(1000, 0, SendKind::Synchronous) == Times{3.5, 3.5});
}

TEST_CASE("a non-blocking send overlaps with computation") {
  const Times ends = run_job(with_three_modes(2), [](Comm& world) {
    if (world.rank == 1) return static_cast<void>(receive({world, 0, 0}, hollow_buffer(4000)));
    Request& request = start_send({world, 1, 0}, hollow_buffer(4000));
    world.job().engine.advance(10);
    finish(world.job(), request);
  });
  CHECK(ends == Times{10.125, 6.125});
}

TEST_CASE("a burst to one rank keeps the link full, a window of messages at a time") {
  constexpr int kMessages = 10 * FlowControl::kWindow;
  Seconds first_arrival = 0;
  const Times ends = run_job(round_figures(2), [&](Comm& world) {
    std::vector<Request*> requests(kMessages);
    for (Request*& request : requests)
      request = world.rank == 0 ? &start_send({world, 1, 0}, hollow_buffer(1000))
                                : &start_receive({world, 0, 0}, hollow_buffer(1000));
    for (Request* request : requests) {
      finish(world.job(), *request);
      if (first_arrival == 0) first_arrival = world.job().clock();
    }
  });
  CHECK(first_arrival == Approx(2 + FlowControl::kWindow));
  CHECK(ends[1] == Approx(2 + kMessages));
}

TEST_CASE("a wildcard takes the message that arrives first, whichever rank the host ran first") {
  const int receiver = GENERATE(0, 3);
  std::vector<int> sources;
  run_job(with_three_modes(4), [&](Comm& world) {
    if (world.rank == receiver)
      for (int i = 0; i < 2; ++i) sources.push_back(receive({world, kAnySource, 0}, hollow_buffer(1)).source);
    if (world.rank != 1 && world.rank != 2) return;
    world.job().engine.advance(world.rank == 1 ? 20 : 10);
    send({world, receiver, 0}, hollow_buffer(1));
  });
  CHECK(sources == std::vector{2, 1});
}

TEST_CASE("a spinning probe sees a message when its envelope arrives, after few calls") {
  int polls = 0;
  const Times ends = run_job(with_three_modes(2), [&](Comm& world) {
    if (world.rank == 0) {
      world.job().engine.advance(100);
      return send({world, 1, 0}, hollow_buffer(2000));
    }
    for (; !try_probe({world, 0, 0}); ++polls) {
      world.job().after_fruitless_poll();
      if (IdleLoop& idle = world.job().actor().idle; idle.is_due_for_proof())
        idle.proved_idle(world.job().clock(), false);
    }
  });
  CHECK(ends[1] == Approx(100 + 0.5 + 2).margin(1e-6));
  CHECK(polls < 100);
}

TEST_CASE("a counted loop of probes costs exactly its calls") {
  const Platform platform = round_figures(1);
  const Times ends = run_job(platform, [](Comm& world) {
    for (int i = 0; i < 100'000 && !try_probe({world, 0, 0}); ++i) world.job().after_fruitless_poll();
  });
  CHECK(ends[0] == Approx(100'000 * platform.calls.probe));
}

TEST_CASE("collectives meet their cost formulas on an idle network") {
  const Buffer data = hollow_buffer(1000);
  const Op& op = builtin_op(Builtin::BitwiseOr);
  CHECK(duration(13, barrier_dissemination) == 4 * 2);
  CHECK(duration(13, [&](Collective& call) { bcast_binomial(call, data, 5); }) == 4 * 3);
  CHECK(duration(16, [&](Collective& call) { reduce_binomial(call, data, data, op, 5); }) == 4 * 3);
  CHECK(duration(16, [&](Collective& call) { allreduce_recursive_doubling(call, data, op); }) == 4 * 3);
}

TEST_CASE("collectives that move blocks meet their cost formulas") {
  const Buffer own = hollow_buffer(1000);
  const Blocks all(hollow_buffer(8000), 1000);
  const Seconds doubling = message_of(1) + message_of(2) + message_of(4);
  CHECK(duration(8, [&](Collective& call) { gather_binomial(call, own, all, 5); }) == doubling);
  CHECK(duration(8, [&](Collective& call) { scatter_binomial(call, all, own, 5); }) == doubling);
  CHECK(duration(7, [&](Collective& call) { gather_linear(call, own, all, 5); }) == Approx(message_of(6)));
  CHECK(duration(7, [&](Collective& call) { scatter_linear(call, all, own, 5); }) == Approx(message_of(6)));
  CHECK(duration(8, [&](Collective& call) { allgather_recursive_doubling(call, all); }) == doubling);
  CHECK(duration(7, [&](Collective& call) { allgather_ring(call, all); }) == 6 * message_of(1));
  CHECK(duration(7, [&](Collective& call) { allgather_bruck(call, all); }) ==
        message_of(1) + message_of(2) + message_of(3));
  CHECK(duration(8, [&](Collective& call) { alltoall_bruck(call, all, all); }) == 3 * message_of(4));
  CHECK(duration(7, [&](Collective& call) { alltoall_scattered(call, all, all); }) == Approx(message_of(6)));
  CHECK(duration(7, [&](Collective& call) { alltoall_pairwise(call, all, all); }) == 6 * message_of(1));
  CHECK(duration(7, [&](Collective& call) { alltoall_in_place(call, all); }) == (2 * 7 - 3) * message_of(1));
}

TEST_CASE("collectives that cut a long buffer meet their cost formulas") {
  const Buffer data = hollow_buffer(8000);
  const Buffer share = hollow_buffer(1000);
  const Shares shares{1000, {}};
  const Op& op = builtin_op(Builtin::BitwiseOr);
  const Seconds halving = message_of(4) + message_of(2) + message_of(1);
  CHECK(duration(8, [&](Collective& call) {
          bcast_scatter_allgather(call, data, 5, Allgather::RecursiveDoubling);
        }) == 2 * halving);
  CHECK(duration(8, [&](Collective& call) { bcast_scatter_allgather(call, data, 5, Allgather::Ring); }) ==
        halving + 7 * message_of(1));
  CHECK(duration(8, [&](Collective& call) { reduce_halving_gather(call, data, data, op, 5); }) ==
        2 * halving);
  CHECK(duration(8, [&](Collective& call) { allreduce_halving_doubling(call, data, op); }) == 2 * halving);
  CHECK(duration(9, [&](Collective& call) { allreduce_halving_doubling(call, data, op); }) ==
        2 * halving + 2 * message_of(8));
  CHECK(duration(8, [&](Collective& call) { reduce_scatter_halving(call, data, shares, share, op); }) ==
        halving);
  CHECK(duration(8, [&](Collective& call) { reduce_scatter_pairwise(call, data, shares, share, op); }) ==
        7 * message_of(1));
  CHECK(duration(8, [&](Collective& call) {
          reduce_scatter_through_leader(call, data, shares, share, op);
        }) == Approx(3 * message_of(8) + message_of(7)));
  CHECK(duration(8, [&](Collective& call) {
          scan_recursive_doubling(call, data, data, op, Prefix::Exclusive);
        }) == 3 * message_of(8));
}

TEST_CASE("long queues match as a search from their start would", "[matching]") {
  constexpr int kSenders = 5, kTags = 40, kEach = 150;
  const auto accepts = [](Envelope wanted, Envelope message) {
    return (wanted.source == kAnySource || wanted.source == message.source) &&
           (wanted.tag == kAnyTag || wanted.tag == message.tag);
  };
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    // Message i leaves at time 100 i with i bytes, so its size tells which it is. Receives are posted in
    // bursts between two arrivals, which makes each queue long in turn.
    Random random(seed);
    std::vector<Envelope> messages(std::size_t{kSenders} * kEach), receives(messages.size());
    const auto draw = [&] {
      return Envelope{1 + static_cast<int>(random.below(kSenders)), static_cast<int>(random.below(kTags))};
    };
    std::ranges::generate(messages, draw);
    std::ranges::generate(receives, [&] {
      const Envelope named = draw();
      return Envelope{random.below(8) < seed % 4 ? kAnySource : named.source,
                      random.below(8) < seed / 4 ? kAnyTag : named.tag};
    });
    const int count = static_cast<int>(messages.size());
    const auto posted_after = [&](int receive) { return receive / 250 * 300 + 70; };

    std::vector<Bytes> expected(count, -1);
    std::list<int> unexpected, posted;
    for (int message = 0, receive = 0; message < count; ++message) {
      const auto taker =
          std::ranges::find_if(posted, [&](int each) { return accepts(receives[each], messages[message]); });
      if (taker == posted.end()) {
        unexpected.push_back(message);
      } else {
        expected[*taker] = message;
        posted.erase(taker);
      }
      for (; receive < count && posted_after(receive) == message; ++receive) {
        const auto taken = std::ranges::find_if(
            unexpected, [&](int each) { return accepts(receives[receive], messages[each]); });
        if (taken == unexpected.end()) {
          posted.push_back(receive);
        } else {
          expected[receive] = *taken;
          unexpected.erase(taken);
        }
      }
    }

    Platform platform = round_figures(1 + kSenders);
    platform.network.remote.asynchronous_below = platform.network.remote.detached_below = count;
    std::vector<Bytes> found;
    run_job(platform, [&](Comm& world) {
      Job& job = world.job();
      const auto wait_until = [&](Seconds time) { job.sleep(time - job.clock()); };
      std::vector<Request*> requests;
      for (int i = 0; i < count; ++i) {
        if (world.rank == messages[i].source) {
          wait_until(100 * i);
          send({world, 0, messages[i].tag}, hollow_buffer(i));
        } else if (world.rank == 0) {
          wait_until(100 * posted_after(i) + 50);
          requests.push_back(
              &start_receive({world, receives[i].source, receives[i].tag}, hollow_buffer(count)));
        }
      }
      wait_until(100 * count);
      for (Request* request : requests) {
        found.push_back(request->done ? request->status.size : -1);
        cancel(job, *request);
        release(*request);
      }
    });
    CHECK(found == expected);
  }
}
