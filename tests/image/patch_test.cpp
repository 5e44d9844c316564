#include "preload/image/patching/patch.h"

#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "tests/support/catch.h"

namespace emu::shim {
namespace {

// The subjects are in shapes.S and compiled_sample.c. Patches stay, so each is patched by one test only.
Function subject(const std::string& name) {
  return Executable().function(name).value();
}  // NOLINT: throws if absent

using Unary = long(long);

long call(const Function& function, long argument) {
  return reinterpret_cast<Unary*>(function.code)(argument);
}

long thousandfold(long x) { return 1000 * x; }
const void* const kReplacement = reinterpret_cast<const void*>(thousandfold);

Unary* wrap_and_check(const std::string& name) {
  const Function function = subject(name);
  auto* original = reinterpret_cast<Unary*>(wrap(function, kReplacement));
  CHECK(call(function, 5) == 5000);
  return original;
}

void check_declined(const std::string& name, const std::string& reason) {
  const Function function = subject(name);
  const std::vector<std::byte> before(function.code, function.code + function.room);
  CHECK_THROWS_WITH(wrap(function, kReplacement), ContainsSubstring(name) && ContainsSubstring(reason));
  CHECK(std::memcmp(function.code, before.data(), before.size()) == 0);
}

TEST_CASE("the executable tells its functions, imports and text", "[elf]") {
  const Executable program;
  CHECK_FALSE(program.stripped());
  CHECK(call(subject("twice"), 21) == 42);
  CHECK(subject("twice").global);
  CHECK(subject("tiny_crowded").size == 3);
  CHECK(subject("tiny_crowded").room == 3);
  CHECK_FALSE(program.function("split"));
  CHECK(program.pieces("split").size() == 1);
  CHECK(program.pieces("twice").size() == 1);
  CHECK(program.imports("mprotect"));
  CHECK_FALSE(program.imports("twice"));
  CHECK(program.contains_text("a literal of this very test"));
  CHECK_FALSE(program.contains_text(std::string(20, 'q') + std::string(20, 'z')));
}

TEST_CASE("a compiled function can be wrapped at any level of optimisation", "[elf]") {
  const std::string variant = GENERATE("o0", "o1", "o2", "o3", "o0_endbr", "o3_endbr");
  CAPTURE(variant);
  auto* sum = reinterpret_cast<long (*)(long, const long*)>(
      reinterpret_cast<void*>(wrap_and_check("sum_" + variant)));
  const long values[] = {1, 20, 300};
  CHECK(sum(3, values) == 321);
  CHECK(sum(0, values) == 0);
}

TEST_CASE("moved instructions still reach their data", "[elf]") {
  CHECK(wrap_and_check("add_hundred")(5) == 105);
  CHECK(wrap_and_check("is_hundred_stored")(0) == 1);
}

TEST_CASE("moved branches still reach their targets", "[elf]") {
  Unary* sign_or_seven = wrap_and_check("sign_or_seven");
  CHECK(sign_or_seven(-3) == -1);
  CHECK(sign_or_seven(3) == 7);
  CHECK(wrap_and_check("tail_call")(4) == 8);

  CHECK(calls(subject("twice_plus_one"), subject("twice")));
  CHECK_FALSE(calls(subject("twice_plus_one"), subject("marked")));
  CHECK(wrap_and_check("twice_plus_one")(4) == 9);
}

TEST_CASE("a function shorter than a jump may borrow padding, and nothing else", "[elf]") {
  CHECK(wrap_and_check("tiny_padded")(6) == 6);
  check_declined("tiny_crowded", "another function follows");
  check_declined("tiny_before_data", "not padding");
}

TEST_CASE("an endbr64 stays at the entry", "[elf]") {
  CHECK(wrap_and_check("marked")(1) == 4);
  CHECK(std::memcmp(subject("marked").code, "\xf3\x0f\x1e\xfa", 4) == 0);
}

TEST_CASE("first bytes that cannot move prevent wrapping", "[elf]") {
  check_declined("count_down", "leads back");
  check_declined("loop_past_unknown", "leads back");
  check_declined("short_reach", "jrcxz");
}

TEST_CASE("a function can be redirected beyond the reach of a jump, whatever its first bytes", "[elf]") {
  const Function function = subject("spin");
  void* in_libc = dlsym(RTLD_NEXT, "labs");
  REQUIRE(std::abs(reinterpret_cast<std::intptr_t>(in_libc) -
                   reinterpret_cast<std::intptr_t>(function.code)) > INT32_MAX);
  redirect(function, in_libc);
  CHECK(call(function, -9) == 9);
}

}  // namespace
}  // namespace emu::shim
