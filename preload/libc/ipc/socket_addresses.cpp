#include "preload/libc/ipc/socket_addresses.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/un.h>

#include <cstring>
#include <mutex>
#include <set>

#include "libemu/base/format.h"
#include "preload/core/interposing.h"
#include "preload/core/process_ids.h"
#include "preload/core/run.h"
#include "preload/core/spin_lock.h"
#include "preload/libc/resources/host_names.h"

namespace emu::shim {
namespace {

constexpr in_addr_t kFirstHostAddress = 0x7f400001;

SpinLock ports_lock;
auto& ports_of_ranks = *new std::set<in_port_t>;
auto& ports_of_hosts = *new std::set<std::pair<int, in_port_t>>;

bool is_internet(const sockaddr_storage& address) {
  return address.ss_family == AF_INET || address.ss_family == AF_INET6;
}

// It lies alike in both versions.
in_port_t port_in(const sockaddr_storage& address) {
  return reinterpret_cast<const sockaddr_in&>(address).sin_port;
}

// No name server knows the simulated hosts. Empty for any other name.
std::string address_of_host(const char* name) {
  // A hostfile may call a host "localhost", but to each rank that means its own.
  if (!name || !has_rank_state() || std::string_view(name) == "localhost") return "";
  for (const mpi::Process& process : job().processes()) {
    if (process.slot != 0 || platform().host_name(process.host) != name) continue;
    const in_addr address{htonl(kFirstHostAddress + number_of_host(process.host))};
    std::array<char, INET_ADDRSTRLEN> text{};
    return inet_ntop(AF_INET, &address, text.data(), text.size());
  }
  return "";
}

}  // namespace

RankAddress::RankAddress(const sockaddr* given, socklen_t size, Use use) : given_(given), size_(size) {
  if (!given || !has_rank_state() || size <= sizeof(sa_family_t) || size > sizeof own_) return;
  std::memcpy(&own_, given, size);
  if (own_.ss_family == AF_UNIX) localize_name(use);
  if (is_internet(own_)) localize_port(use);
}

void RankAddress::localize_name(Use use) {
  auto& local = reinterpret_cast<sockaddr_un&>(own_);
  constexpr std::size_t kHead = offsetof(sockaddr_un, sun_path);
  std::string name(local.sun_path, size_ - kHead);
  if (name[0] != '\0') name.resize(std::strlen(name.c_str()));
  if (use == Use::Bind) note_local_path(name);
  if (!is_local_path(name)) return;
  name = name[0] == '\0' ? name + suffix_of_own_host()
                         : std::string(RankPath(
                               name.c_str(), use == Use::Bind ? RankPath::Use::Create : RankPath::Use::Look));
  // Programs often pass the whole structure, and an abstract name then fills it.
  if (name[0] == '\0' && name.size() > sizeof local.sun_path)
    name = '\0' + format("{:x}", std::hash<std::string>()(name)) + suffix_of_own_host();
  // A path that is too long makes the call fail, and does not reach another host's.
  std::memset(local.sun_path, 0, sizeof local.sun_path);
  name.copy(local.sun_path, sizeof local.sun_path);
  size_ = kHead + name.size();
  is_replaced_ = true;
}

void RankAddress::localize_port(Use use) {
  auto& old_form = reinterpret_cast<sockaddr_in&>(own_);
  in6_addr& long_form = reinterpret_cast<sockaddr_in6&>(own_).sin6_addr;
  const bool is_long = own_.ss_family == AF_INET6;
  const bool is_mapped = is_long && IN6_IS_ADDR_V4MAPPED(&long_form);
  if (is_long && !is_mapped && !IN6_IS_ADDR_UNSPECIFIED(&long_form) && !IN6_IS_ADDR_LOOPBACK(&long_form))
    return;
  in_addr_t& place = is_long ? long_form.s6_addr32[3] : old_form.sin_addr.s_addr;
  const in_addr_t asked = is_long && !is_mapped ? INADDR_ANY : ntohl(place);

  const int host = number_of_own_host();
  in_addr_t meant = INADDR_LOOPBACK;
  if (asked != kFirstHostAddress) {
    if (host == 0 || (asked != INADDR_ANY && asked != INADDR_LOOPBACK)) return;
    // A port that no rank of this host has is that of a real service.
    if (const std::lock_guard lock(ports_lock);
        use == Use::Reach && !ports_of_hosts.contains({host, port_in(own_)}))
      return;
    meant = kFirstHostAddress + host;
  }
  if (is_long) long_form = {.__in6_u = {.__u6_addr32 = {0, 0, htonl(0xffff), 0}}};
  place = htonl(meant);
  is_replaced_ = true;
}

void note_port_of(int socket) {
  sockaddr_storage own{};
  socklen_t size = sizeof own;
  const int programs_errno = errno;
  if (in_rank() && getsockname(socket, reinterpret_cast<sockaddr*>(&own), &size) == 0 && is_internet(own)) {
    const std::lock_guard lock(ports_lock);
    ports_of_ranks.insert(port_in(own));
    ports_of_hosts.emplace(number_of_own_host(), port_in(own));
  }
  errno = programs_errno;
}

Partner partner_of_socket(int socket) {
  sockaddr_storage peer{};
  socklen_t size = sizeof peer;
  if (system_call(SYS_getpeername, socket, as_word(&peer), as_word(&size)) != 0) return Partner::Anyone;
  if (peer.ss_family == AF_UNIX) {
    ucred other{};
    size = sizeof other;
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &other, &size);
    return other.pid == emulator_pid() ? Partner::Ranks
           : other.pid == 0            ? Partner::Anyone
                                       : Partner::Outsider;
  }
  const std::lock_guard lock(ports_lock);
  return is_internet(peer) && ports_of_ranks.contains(port_in(peer)) ? Partner::Ranks : Partner::Outsider;
}

}  // namespace emu::shim

EMU_EXPORT hostent* gethostbyname(const char* name) {
  const std::string address = emu::shim::address_of_host(name);
  return EMU_REAL(gethostbyname)(address.empty() ? name : address.c_str());
}

EMU_EXPORT int getaddrinfo(const char* name, const char* service, const addrinfo* hints, addrinfo** found) {
  std::string address = emu::shim::address_of_host(name);
  if (!address.empty() && hints && hints->ai_family == AF_INET6) address.insert(0, "::ffff:");
  return EMU_REAL(getaddrinfo)(address.empty() ? name : address.c_str(), service, hints, found);
}
