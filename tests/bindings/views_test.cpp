// MPICH's conversions are nearly all the identity, so only this test has handles that differ from ours.
#include "preload/bindings/mpi/views.h"
#include "tests/support/catch.h"

#include <array>
#include <utility>

namespace emu::shim {
namespace {

std::array<char, 8> objects;

struct ByAddress {
  static Handle to_neutral(const char* object) { return static_cast<Handle>(object - objects.data()); }
  static char* from_neutral(Handle handle) { return objects.data() + handle; }
};

TEST_CASE("a variable is converted on the way in and on the way out", "[views]") {
  char* handle = &objects[2];
  ++*variable<ByAddress>(&handle).get();
  CHECK(handle == &objects[3]);
}

TEST_CASE("a variable keeps what a call stored before it failed", "[views]") {
  char* handle = &objects[2];
  const auto store_and_fail = [](Handle* result) {
    *result = 5;
    throw mpi::Error{};
  };
  CHECK_THROWS_AS(store_and_fail(variable<ByAddress>(&handle).get()), mpi::Error);
  CHECK(handle == &objects[5]);
}

TEST_CASE("a null pointer stays null, so that the call can refuse it", "[views]") {
  char** none = nullptr;
  CHECK(variable<ByAddress>(none).get() == nullptr);
  CHECK(converted_array<ByAddress>(none).missing());
}

TEST_CASE("a variable that needs no conversion is not copied", "[views]") {
  Handle handle = 1;
  CHECK(variable<Unchanged>(&handle).get() == &handle);
}

TEST_CASE("an array is converted element by element", "[views]") {
  std::array handles{&objects[1], &objects[2], &objects[3]};
  const auto array = converted_array<ByAddress>(handles.data());
  array.set(0, array[2]);
  *array.variable_at(1).get() = 7;
  CHECK(handles == std::array{&objects[3], &objects[7], &objects[3]});
  CHECK(AnyHandleArray(converted_array<ByAddress>(std::as_const(handles).data()))[1] == 7);
}

}  // namespace
}  // namespace emu::shim
