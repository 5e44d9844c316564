// Rounds of messages that the engine carries on by itself, while their rank sleeps.
//
// Waking a rank brings its stack and its variables back into the caches, only for it to post the next round.
// A schedule is its fiber's proxy instead. It makes the same calls in the same order, so nothing changes but
// the cost to the host, and its messages match those of ranks that follow none.
#pragma once

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "libemu/mpi/p2p/request.h"

namespace emu::mpi {

class Schedule : Proxy {
 public:
  enum class Posted : char { Round, LastRound, NeedsRank };

  // For the running actor.
  explicit Schedule(Job& job);
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;

  // Adds to the round. Its requests are waited for in this order, and released. Null is skipped.
  void await(Request* request) {
    if (!request) return;
    count_ < first_.size() ? void(first_[count_] = request) : others_.push_back(request);
    ++count_;
  }

  // Waits for the round, and for those that post_round() adds. It ends early after a round in which a request
  // has failed, and returns that one's status.
  Status follow();

  // If so, a round must not read the rank's variables, nor do anything that could block.
  bool is_in_engine() const { return job.engine.acts_by_proxy(); }
  bool can_send(int messages) const {
    return !is_in_engine() || job.process(actor.owner).sends_ahead + messages < Process::kMostSendsAhead;
  }

  Job& job;
  Actor& actor;

 protected:
  // After NeedsRank, it is called again on the rank's fiber.
  Posted (*post_round_)(Schedule&) = nullptr;

 private:
  enum class Pause : char { Over, Waiting, NeedsRank };

  Pause go_on();
  static bool act_for_rank(Proxy& proxy);

  std::uint32_t count_ = 0;
  std::uint32_t finished_ = 0;
  std::array<Request*, 2> first_{};
  std::unique_ptr<Status> failure_;
  std::vector<Request*> others_;
};

// `post(schedule)` posts a round each time, and returns a Posted. It should hold by value what it needs: the
// stacks of thousands of ranks do not stay in the caches.
template <typename Base = Schedule, typename Post>
Status follow_rounds(auto& context, Post post) {
  struct Posting final : Base {
    Posting(decltype(context) context, Post&& post) : Base(context), post(std::move(post)) {
      this->post_round_ = [](Schedule& self) {
        auto& posting = static_cast<Posting&>(self);
        return posting.post(posting);
      };
    }
    Post post;
  };
  return std::make_unique<Posting>(context, std::move(post))->follow();
}

}  // namespace emu::mpi
