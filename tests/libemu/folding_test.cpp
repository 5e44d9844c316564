#include "libemu/memory/folding.h"

#include <cstring>

#include "libemu/memory/limits.h"
#include "libemu/mpi/datatype/payload.h"
#include "tests/support/catch.h"
#include "tests/support/scratch.h"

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

TEST_CASE("partially shared buffers that are written share their pages, but for the windows") {
  Folding folding(2);
  constexpr std::size_t kSize = 1 << 20;
  constexpr std::size_t kAlignment = 1 << 16;
  const ByteRange window{kSize / 2 + 10, kSize / 2 + 20};
  std::vector<volatile char*> buffers;
  for (const int rank : {0, 1}) {
    void* buffer = folding.allocate_partial(rank, kSize, {&window, 1}, kAlignment);
    CHECK(reinterpret_cast<std::uintptr_t>(buffer) % kAlignment == 0);
    CHECK(folding.fold_pages(rank, buffer));
    buffers.push_back(static_cast<char*>(std::memset(buffer, 1 + rank, kSize)));
  }
  CHECK(+buffers[0][0] == 2);
  CHECK(+buffers[0][window.begin] == 1);

  // The same addresses may be private next time.
  folding.release(0, const_cast<char*>(buffers[0]));
  const ByteRange wider{window.begin, kSize};
  auto* again = static_cast<volatile char*>(folding.allocate_partial(0, kSize, {&wider, 1}, kAlignment));
  REQUIRE(again == buffers[0]);
  again[kSize - 1] = 3;
  CHECK(+buffers[1][kSize - 1] == 2);
}

TEST_CASE("the room that is left is that of the tightest control group, with its cache and swap") {
  constexpr Bytes kMB = 1'000'000;
  const Scratch root;
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(root.folder() + "/" + name).parent_path());
    root.write(name, text + "\n");
  };
  const auto headroom = [&] { return MemoryLimits(root.folder()).headroom(); };
  write("proc/meminfo", "MemTotal:  8000000 kB\nMemAvailable:  4000000 kB\nSwapFree:  0 kB");
  write("proc/self/status", "RssAnon:\t  800000 kB\nVmPTE:\t  2000 kB");
  CHECK(headroom().left == 4096 * kMB);
  CHECK(headroom().held == 802'000 * 1024);

  SECTION("version 2") {
    write("proc/self/cgroup", "0::/job/step");
    write("sys/fs/cgroup/job/step/memory.max", "max");
    write("sys/fs/cgroup/job/memory.max", "1000000000");
    write("sys/fs/cgroup/job/memory.current", "995000000");
    write("sys/fs/cgroup/job/memory.stat", "inactive_file 100000000\nactive_file 20000000");
    CHECK(headroom().left == 125 * kMB);
    CHECK(!headroom().is_short());
    write("sys/fs/cgroup/job/memory.stat", "inactive_file 0\nactive_file 0");
    CHECK(headroom().is_short());

    write("proc/meminfo", "MemAvailable:  4000000 kB\nSwapFree:  1000000 kB");
    write("sys/fs/cgroup/job/memory.swap.max", "300000000");
    write("sys/fs/cgroup/job/memory.swap.current", "100000000");
    CHECK(headroom().left == 205 * kMB);
  }
  SECTION("version 1, in a container that mounts only its own group") {
    write("proc/self/cgroup", "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/");
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000000000");
    write("sys/fs/cgroup/memory/memory.usage_in_bytes", "900000000");
    write("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 50000000");
    CHECK(headroom().left == 150 * kMB);
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
    CHECK(headroom().left == 4096 * kMB);
  }
}
