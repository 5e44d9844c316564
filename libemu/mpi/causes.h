// What a job announces to whoever follows why each actor has got no further than it has.
//
// Unlike a MessageObserver, it costs no waking of a rank: schedules announce the same as the ranks would.
// Time that is not announced counts as a wait. All but the functions for events are for the running actor.
#pragma once

#include <cstdint>

#include "libemu/compute/work.h"
#include "libemu/net/network.h"

namespace emu::mpi {

struct Actor;
struct Request;

// A message, or a one-sided operation. Numbers are small, and are used again.
using JourneyId = std::uint32_t;
constexpr JourneyId journey_of_message(std::uint32_t index) { return 2 * index; }
constexpr JourneyId journey_of_operation(std::uint32_t index) { return 2 * index + 1; }

class CauseObserver {
 public:
  enum class Cost : char { Program, Library, Message, Latency, LocalLatency, Storage };

  // It goes on from the running actor, if there is one, and otherwise from its rank's main actor.
  virtual void starts(const Actor& actor) = 0;

  // This has taken all the time since `began`.
  virtual void spent(Cost cost, Seconds began, Slowdown slowdown = {}) = 0;
  virtual void polled_in_vain() = 0;

  // `overhead` has just been paid.
  virtual void sent(JourneyId journey, Seconds overhead) = 0;
  virtual void posted(const Request& receive) = 0;
  virtual void probed(JourneyId journey, Seconds latency, bool is_local) = 0;
  // It has done what the request stands for.
  virtual void completes(Request& request) = 0;
  // It has found done a request that `has_cause`, and is about to pay the overhead.
  virtual void finished(const Request& request) = 0;

  // For waits that have no request. The second makes the actor depend on all that was left at that place. If
  // the place is an actor, it does so by itself, provided that it was waiting at the time.
  virtual void leaves_mark(const void* place, const Actor& whose) = 0;
  virtual void reads_mark(const void* place) = 0;

  // These are for events too. The first returns where the network is to put the price.
  virtual Price* departs(JourneyId journey, const Departure& departure, const Request* receive) = 0;
  virtual void arrived(JourneyId journey) = 0;
  virtual void acknowledged(JourneyId journey) = 0;
  virtual void delivers(JourneyId journey, Request& request) = 0;
  virtual void delivers_mark(JourneyId journey, const void* place) = 0;

 protected:
  ~CauseObserver() = default;
};

}  // namespace emu::mpi
