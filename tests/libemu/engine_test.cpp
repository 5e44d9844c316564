#include "libemu/engine/engine.h"

#include <map>
#include <string>

#include "libemu/base/random.h"
#include "libemu/engine/stacks.h"
#include "tests/support/catch.h"

using namespace emu;

TEST_CASE("events come out by time, then in the order of scheduling, through moves and cancellations") {
  Random random(1);
  EventQueue queue;
  std::vector<Event> events(500);
  using Key = std::pair<Seconds, int>;
  std::map<Key, Event*> expected;
  std::map<Event*, Key> keys;
  int mismatches = 0;
  for (int step = 0; step < 200'000; ++step) {
    Event& event = events[random.below(events.size())];
    const std::uint64_t action = random.below(10);
    if (action < 9 && event.pending()) expected.erase(keys[&event]);
    if (action < 8) {
      const Seconds delay =
          std::ldexp(static_cast<double>(random.below(4)), static_cast<int>(random.below(24)) - 20);
      keys[&event] = {queue.now() + delay, step};
      expected[keys[&event]] = &event;
      queue.schedule(event, queue.now() + delay);
    } else if (action == 8) {
      queue.cancel(event);
    } else if (!queue.empty()) {
      Event* next = nullptr;
      while (!(next = queue.pop_due())) queue.advance();
      mismatches += next != expected.begin()->second || queue.now() != expected.begin()->first.first;
      expected.erase(expected.begin());
    }
    mismatches += queue.size() != expected.size();
  }
  CHECK(mismatches == 0);
}

namespace {

struct Runner : Fiber {
  std::function<void()> script;
};

Engine::Outcome run(Engine& engine, std::initializer_list<std::function<void()>> scripts,
                    Seconds horizon = kInfinity) {
  const Stacks stacks(scripts.size(), 256 << 10);
  std::vector<Runner> runners(scripts.size());
  for (std::size_t i = 0; i < scripts.size(); ++i) {
    runners[i].script = scripts.begin()[i];
    runners[i].body = [](Fiber& fiber) { static_cast<Runner&>(fiber).script(); };
    engine.spawn(runners[i], stacks[i]);
  }
  return engine.run(horizon);
}

}  // namespace

TEST_CASE("a fiber runs ahead until it asks to catch up") {
  Engine engine;
  std::string order;
  const auto script = [&](Seconds work, char ahead, char caught_up) {
    return [=, &engine, &order] {
      engine.advance(work);
      order += ahead;
      engine.catch_up();
      order += caught_up;
    };
  };
  CHECK(run(engine, {script(2, 'a', 'A'), script(1, 'b', 'B'), script(2, 'c', 'C')}) ==
        Engine::Outcome::Finished);
  CHECK(order == "abcBAC");
}

TEST_CASE("a fiber that nobody wakes is a deadlock") {
  Engine engine;
  CHECK(run(engine, {[&] { engine.suspend(); }}) == Engine::Outcome::Deadlock);
}

TEST_CASE("the horizon stops even a fiber that only computes") {
  Engine engine;
  int steps = 0;
  const auto script = [&] {
    for (;; ++steps) engine.advance(1);
  };
  CHECK(run(engine, {script}, 10.5) == Engine::Outcome::Stopped);
  CHECK(steps == 10);
}
