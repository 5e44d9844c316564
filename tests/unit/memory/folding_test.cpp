#include "libemu/memory/folding.h"

#include "libemu/mpi/datatype/payload.h"
#include "tests/unit/catch.h"

using namespace emu;

TEST_CASE("ranks share addresses, while one rank's allocations stay apart and are reused") {
  Folding folding(2);
  constexpr std::size_t kSize = std::size_t{5} << 30;
  auto* first = static_cast<char*>(folding.allocate_shared(0, kSize));
  auto* second = static_cast<char*>(folding.allocate_shared(0, kSize, 1 << 21));
  CHECK(folding.allocate_shared(1, kSize) == first);
  CHECK(second - first >= static_cast<std::ptrdiff_t>(kSize));
  CHECK(reinterpret_cast<std::uintptr_t>(second) % (1 << 21) == 0);
  second[kSize - 1] = 1;
  CHECK(folding.size_of(0, second) == kSize);
  folding.release(0, first);
  CHECK(folding.allocate_shared(0, 100) == first);
}

TEST_CASE("a window that moves within a shrinking buffer stays at one address") {
  Folding folding(1);
  const auto window_address = [&](std::size_t size, std::size_t at) {
    const ByteRange window{at, at + 8192};
    auto* buffer = static_cast<char*>(folding.allocate_partial(0, size, {&window, 1}));
    folding.release(0, buffer);
    return static_cast<void*>(buffer + at);
  };
  void* first = window_address(800 << 20, 8 << 20);
  CHECK(window_address(799 << 20, 400 << 20) == first);
  CHECK(window_address(1 << 20, 0) == first);
}

TEST_CASE("a strided message carries every private byte of a partially shared buffer, and no other") {
  AddressSpaces spaces(2);
  const std::vector<ByteRange> windows{{0, 27}, {42, 100}, {200, 500}};
  auto* source = static_cast<unsigned char*>(spaces.folding().allocate_partial(0, 500, windows));
  for (int i = 0; i < 500; ++i) source[i] = 1 + i % 250;
  mpi::DatatypeBuilder builder;
  builder.add(0, 3, mpi::byte_type(), 100, 5);
  const Ref<mpi::Datatype> three_in_five = builder.finish();
  const mpi::Buffer from = mpi::make_buffer(spaces, 0, source, 1, *three_in_five);

  std::vector<unsigned char> expected(300);
  for (int i = 0; i < 300; ++i) {
    const int at = i / 3 * 5 + i % 3;
    const bool shared = (at >= 27 && at < 42) || (at >= 100 && at < 200);
    expected[i] = shared ? 0 : source[at];
  }
  std::vector<unsigned char> received(300);
  const mpi::Buffer to = mpi::make_buffer(spaces, 1, received.data(), 300, mpi::byte_type());
  SECTION("directly") { mpi::copy(spaces, to, from, 300); }
  SECTION("through a stored payload") {
    mpi::Payload payload;
    payload.store(spaces, from);
    payload.deliver(spaces, to, 300);
  }
  CHECK(received == expected);
}
