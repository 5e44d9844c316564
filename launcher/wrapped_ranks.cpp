#include "launcher/wrapped_ranks.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "libemu/base/format.h"

namespace emu {
namespace {

struct MessageHead {
  WrapperMessage::Kind kind;
  int number;
  std::array<bool, 3> has_descriptor;
  std::size_t words_of_command;
  std::size_t bytes;  // of the texts, each of which ends in a zero
};

struct Envelope {
  explicit Envelope(MessageHead& head) : part{&head, sizeof head} {}

  iovec part;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(3 * sizeof(int))> control{};
  msghdr header{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

// An abstract name, since a path in TMPDIR may be too long for a socket.
template <typename Use>
int with_socket_for(const std::string& ticket, Use use) {
  sockaddr_un address{AF_UNIX, {}};
  format("emurun-{:x}", std::hash<std::string>()(ticket))
      .copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const int made = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (use(made, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return made;
  const int cause = errno;
  close(made);
  errno = cause;
  return -1;
}

int keep_if_of_same_user(int connection, pid_t& process) {
  ucred other{};
  socklen_t size = sizeof other;
  if (connection < 0) return -1;
  if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &other, &size) == 0 && other.uid == geteuid()) {
    process = other.pid;
    return connection;
  }
  close(connection);
  errno = EPERM;
  return -1;
}

template <typename Move>
bool move_all(std::size_t size, Move move) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t moved = TEMP_FAILURE_RETRY(move(done));
    if (moved <= 0) return false;
    done += moved;
  }
  return true;
}

}  // namespace

int listen_for_wrapped_ranks(const std::string& ticket) {
  return with_socket_for(ticket, [](int made, const sockaddr* address, socklen_t size) {
    return bind(made, address, size) == 0 ? listen(made, SOMAXCONN) : -1;
  });
}

int accept_wrapped_rank(int listener, pid_t& process) {
  return keep_if_of_same_user(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC), process);
}

int connect_to_launcher(const std::string& ticket) {
  pid_t launcher = 0;
  return keep_if_of_same_user(with_socket_for(ticket, connect), launcher);
}

bool send_message(int socket, const WrapperMessage& message) {
  std::string texts = message.file + '\0' + message.folder + '\0' + message.name_if_restarted + '\0';
  for (const auto* list : {&message.command, &message.environment})
    for (const std::string& text : *list) texts.append(text).push_back('\0');
  MessageHead head{message.kind, message.number, {}, message.command.size(), texts.size()};
  std::vector<int> sent;
  for (std::size_t i = 0; i < head.has_descriptor.size(); ++i) {
    head.has_descriptor[i] = message.descriptors[i] >= 0;
    if (head.has_descriptor[i]) sent.push_back(message.descriptors[i]);
  }
  Envelope envelope(head);
  cmsghdr& rights = *CMSG_FIRSTHDR(&envelope.header);
  rights.cmsg_len = CMSG_LEN(sent.size() * sizeof(int));
  rights.cmsg_level = SOL_SOCKET;
  rights.cmsg_type = SCM_RIGHTS;
  std::ranges::copy(sent, reinterpret_cast<int*>(CMSG_DATA(&rights)));
  envelope.header.msg_controllen = sent.empty() ? 0 : CMSG_SPACE(sent.size() * sizeof(int));
  return TEMP_FAILURE_RETRY(sendmsg(socket, &envelope.header, MSG_NOSIGNAL)) == sizeof head &&
         move_all(texts.size(), [&](std::size_t done) {
           return send(socket, &texts[done], texts.size() - done, MSG_NOSIGNAL);
         });
}

std::optional<WrapperMessage> receive_message(int socket) {
  MessageHead head{};
  Envelope envelope(head);
  if (TEMP_FAILURE_RETRY(recvmsg(socket, &envelope.header, MSG_WAITALL | MSG_CMSG_CLOEXEC)) != sizeof head ||
      (envelope.header.msg_flags & MSG_CTRUNC) != 0)
    return {};
  WrapperMessage message{head.kind, head.number};
  for (std::size_t i = 0, taken = 0; i < head.has_descriptor.size(); ++i)
    if (head.has_descriptor[i])
      std::memcpy(&message.descriptors[i], CMSG_DATA(CMSG_FIRSTHDR(&envelope.header)) + sizeof(int) * taken++,
                  sizeof(int));
  std::string texts(head.bytes, '\0');
  if (!move_all(texts.size(),
                [&](std::size_t done) { return recv(socket, &texts[done], texts.size() - done, 0); }))
    return {};

  std::size_t place = 0;
  const auto next = [&] {
    std::string text = &texts[place];
    place += text.size() + 1;
    return text;
  };
  for (std::string* text : {&message.file, &message.folder, &message.name_if_restarted}) *text = next();
  while (place < texts.size())
    (message.command.size() < head.words_of_command ? message.command : message.environment)
        .push_back(next());
  return message;
}

}  // namespace emu
