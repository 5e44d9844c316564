// Point-to-point messages: matching, the data, and what each side pays.
//
// A receive that names its source gets the same message whenever either side comes, so the two are paired
// as soon as both are known, even if one of them lies in the future of the other. The data moves then, once;
// the network only decides when the two sides may go on.
//
// A wildcard or a probe depends on what has arrived by a given time. The first one puts its mailbox in
// arrival order for good: from then on, envelopes enter it by an event, a latency after they were sent.
// That latency is the same for all messages between two ranks, so they never overtake each other.
#pragma once

#include <optional>
#include <vector>

#include "libemu/mpi/p2p/request.h"

namespace emu::mpi {

// The last is for send_flushable() alone.
enum class SendKind : char { Standard, Synchronous, Buffered, Flushable };

struct Address {
  Comm& comm;
  int peer;  // may be kNobody; for a receive or a probe, kAnySource too
  int tag;
  Channel channel = Channel::User;
  std::uint32_t working_set = 0;  // the bytes of a collective's buffers; no cache is as large as its limit
};

void send(const Address& to, const Buffer& buffer, SendKind kind = SendKind::Standard);
Request& start_send(const Address& to, const Buffer& buffer, SendKind kind = SendKind::Standard);
// The sending half of an exchange, whose receive is posted already.
void send_in_exchange(const Address& to, const Buffer& buffer);
// The first part of those three, without any wait. Null if the send is complete already.
Request* post_send(const Address& to, const Buffer& buffer, SendKind kind = SendKind::Standard,
                   bool blocking = true);
Request* post_in_exchange(const Address& to, const Buffer& buffer);
// A buffered send. If a standard one would wait, returns a request that completes when that one would.
Request* send_flushable(const Address& to, const Buffer& buffer, bool blocking);

Request& done_request(const Comm& comm, const Status& status);

// For reports, of a request that stands for a send but is in no mailbox.
void describe_as_send(Request& request, const Address& to, Bytes size);

// A message that is too long fills the buffer, and the status has the error.
Status receive(const Address& from, const Buffer& buffer);
Request& start_receive(const Address& from, const Buffer& buffer);

struct Truncation {
  int world_source;
  Bytes size;  // of the whole message
};

// For a status with that error.
Truncation truncation_in(const Status& status);

Status probe(const Address& from);
std::optional<Status> try_probe(const Address& from);

// Takes the message that a probe has just found out of other receives' reach, and returns its number.
std::uint32_t reserve_message(const Address& from);

// Null unless that is the number of a message reserved by the running rank.
Request* receive_reserved(std::uint32_t number, const Buffer& buffer);

// Completes a send or a receive as cancelled, if it has not been matched yet. A send that has returned its
// buffer is complete already.
void cancel(Job& job, Request& request);

struct Unreceived {
  int world_source;
  int tag;
  const Request* sender;  // null if the sender has gone on
};

// For reports: the messages that no receive has matched.
std::vector<Unreceived> unreceived_in(Mailbox& mailbox);

// For the end of a run. Empty if the program has received all that it has sent.
std::string describe_unreceived_messages();

}  // namespace emu::mpi
