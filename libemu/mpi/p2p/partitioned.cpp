#include "libemu/mpi/p2p/partitioned.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "libemu/mpi/p2p/background.h"

namespace emu::mpi {

// What the two ends share. Its event is the arrival of the announcement or of a clearance, of which only one
// can be on its way.
struct Partitioned::Link : Event, std::enable_shared_from_this<Link> {
  Link(Job& job, int from, int to) : job(job), from(from), to(to) {}

  void announce() { send_envelope(from, to, job.clock(), on_announcement); }
  void clear(Seconds time) { send_envelope(to, from, time, on_clearance); }

  void send_envelope(int source, int target, Seconds time, void (*on_arrival)(Event&)) {
    fire = on_arrival;
    kept_for_event = shared_from_this();
    job.engine.schedule(
        *this, time + job.network.envelope_latency(job.process(source).host, job.process(target).host));
  }

  // Null if the rank's library is not there to see the envelope. The event then fires again.
  static std::shared_ptr<Link> seen_by(const int Link::*rank, Event& event) {
    auto& link = static_cast<Link&>(event);
    const bool is_seen = link.job.platform.calls.progress == Progress::InBackground ||
                         link.job.is_in_library(link.*rank, event);
    return is_seen ? std::move(link.kept_for_event) : nullptr;
  }

  static void on_announcement(Event& event) {
    const std::shared_ptr<Link> link = seen_by(&Link::to, event);
    if (!link) return;
    link->is_announced = true;
    if (link->reception) link->clear(link->job.engine.now());
  }

  static void on_clearance(Event& event) {
    const std::shared_ptr<Link> link = seen_by(&Link::from, event);
    if (!link) return;
    link->is_cleared = true;
    if (link->held_back) link->job.engine.wake(*std::exchange(link->held_back, nullptr));
  }

  Job& job;
  const int from, to;      // world ranks
  int tag = take_tags(1);  // of the whole or of the first piece, as it travels
  int pieces = 0;          // none while it travels whole
  bool is_announced = false;
  bool is_cleared = false;
  const Partitioned* sender = nullptr;
  Request* reception = nullptr;  // from its start until the message leaves
  Fiber* held_back = nullptr;    // has the message to send, but for the clearance
  std::shared_ptr<Link> kept_for_event;
};

namespace {

auto& live_ends = *new std::unordered_set<const Partitioned*>;

}  // namespace

int Partitioned::take_tags(int count) {
  static int next = 0;
  if (next > INT32_MAX - count) next = 0;
  return std::exchange(next, next + count);
}

std::shared_ptr<Partitioned::Link> Partitioned::link_for(Role role, const Address& address) {
  // The receiver's context, the two world ranks, the tag, and the end that has come first.
  using Key = std::tuple<std::shared_ptr<Context>, int, int, int, Role>;
  static auto& unmatched = *new std::multimap<Key, std::shared_ptr<Link>>;

  const Comm& comm = address.comm;
  const bool sends = role == Role::Sender;
  const int peer = comm.remote->group->world_rank(address.peer);
  const int from = sends ? comm.world_rank : peer, to = sends ? peer : comm.world_rank;
  const auto key_of = [&](Role first) {
    return Key{sends ? comm.remote : comm.local, from, to, address.tag, first};
  };
  const auto [oldest, end] = unmatched.equal_range(key_of(sends ? Role::Receiver : Role::Sender));
  if (oldest != end) return unmatched.extract(oldest).mapped();
  return unmatched.emplace(key_of(role), std::make_shared<Link>(comm.job(), from, to))->second;
}

Partitioned::Partitioned(Role role, const Address& address, const Buffer& whole, int partitions,
                         bool prefers_pieces)
    : role_(role),
      comm_(&address.comm),
      peer_(address.peer),
      tag_(address.tag),
      whole_(whole),
      type_(whole.type),
      partitions_(partitions),
      prefers_pieces_(prefers_pieces) {
  if (peer_ == kNobody) return;
  link_ = link_for(role, address);
  live_ends.insert(this);
  if (role == Role::Receiver) return;
  link_->sender = this;
  link_->announce();
}

Partitioned::~Partitioned() {
  live_ends.erase(this);
  if (link_ && role_ == Role::Sender) link_->sender = nullptr;
}

void Partitioned::check(int partition) const {
  if (partition < 0 || partition >= partitions_)
    raise(ErrorClass::Other, "there is no partition {} among {}", partition, partitions_);
}

Address Partitioned::on_link(int piece) const {
  return {*comm_, peer_, link_->tag + piece, Channel::Partitioned};
}

Buffer Partitioned::piece(int number) const {
  const Count length = whole_.count / link_->pieces;
  return whole_.slice(number * length, length);
}

Request& Partitioned::start() {
  if (role_ == Role::Receiver)
    return link_ ? start_receiving() : start_receive({*comm_, kNobody, tag_}, whole_);
  is_ready_.assign(partitions_, false);
  unready_ = partitions_;
  if (!link_) return done_request(*comm_, {});
  Request& request = make_request(comm_->world_rank);
  describe_as_send(request, {*comm_, peer_, tag_}, whole_.size());
  request_ = &request;
  pieces_.assign(link_->pieces, nullptr);
  if (unready_ == 0) send_when_cleared();
  return request;
}

Request& Partitioned::start_receiving() {
  Job& job = comm_->job();
  if (link_->pieces > 0) {
    pieces_.clear();
    for (int i = 0; i < link_->pieces; ++i) pieces_.push_back(&start_receive(on_link(i), piece(i)));
    Request& request = make_request(comm_->world_rank);
    complete_after_pieces(request, {whole_.size(), peer_, tag_});
    return request;
  }
  if (!link_->is_announced) job.pause();
  link_->reception = &start_receive(on_link(), whole_);
  if (link_->is_announced) link_->clear(job.clock());
  return *link_->reception;
}

void Partitioned::mark_ready(int partition) {
  check(partition);
  if (is_ready_[partition])
    raise(ErrorClass::Other, "partition {} is ready already.\nMark each partition once after each start",
          partition);
  is_ready_[partition] = true;
  // The rank's threads each have a clock, so the last to come need not be the latest.
  ready_at_ = std::max(ready_at_, comm_->job().clock());
  comm_->job().stir(comm_->world_rank);
  if (!pieces_.empty()) {
    Request& sent = start_send(on_link(partition), piece(partition));
    pieces_[partition] = &sent;
  }
  if (--unready_ > 0 || !link_) return;
  pieces_.empty() ? send_when_cleared() : complete_after_pieces(*request_, {});
}

bool Partitioned::has_arrived_early(int partition) const {
  if (pieces_.empty()) return false;
  const Count first = Count{partition} * link_->pieces / partitions_;
  const Count end = (Count{partition + 1} * link_->pieces + partitions_ - 1) / partitions_;
  return std::all_of(pieces_.begin() + first, pieces_.begin() + end,
                     [](const Request* posted) { return !posted || posted->done; });
}

void Partitioned::complete_after_pieces(Request& request, const Status& status) {
  Job& job = comm_->job();
  complete_in_background(
      job, request,
      [&job, status, self = shared_from_this()] {
        job.engine.advance(std::max<Seconds>(self->ready_at_ - job.clock(), 0));
        for (Request*& posted : self->pieces_) {
          finish(job, *posted);
          posted = nullptr;
          job.stir(self->comm_->world_rank);  // it may be polling for this one
        }
        self->request_ = nullptr;
        return status;
      },
      Driver::Itself);
}

// A piece must be a whole number of the receiver's elements too.
void Partitioned::choose_pieces(const Buffer& received) {
  if (!prefers_pieces_ || whole_.size() == 0 || received.size() != whole_.size() ||
      received.count % partitions_ != 0)
    return;
  link_->pieces = partitions_;
  link_->tag = take_tags(partitions_);
}

void Partitioned::send_when_cleared() {
  Job& job = comm_->job();
  Request& request = *request_;
  // Marking a partition makes no progress, so the library knows only what it had seen before.
  if (!link_->is_cleared) job.pause();
  Request* sent = link_->is_cleared && job.clock() >= ready_at_ ? &transmit() : nullptr;
  complete_in_background(
      job, request,
      [&job, sent, self = shared_from_this()] {
        if (sent) return finish(job, *sent);
        job.engine.advance(std::max<Seconds>(self->ready_at_ - job.clock(), 0));
        while (!self->link_->is_cleared) {
          self->link_->held_back = job.engine.current();
          job.engine.suspend();
        }
        return finish(job, self->transmit());
      },
      Driver::Itself);
}

Request& Partitioned::transmit() {
  link_->is_cleared = false;
  request_ = nullptr;
  Request& reception = *std::exchange(link_->reception, nullptr);
  Request& sent = start_send(on_link(), whole_);
  // The two have just been paired, and the message has yet to arrive.
  reception.status.tag = tag_;
  choose_pieces(reception.buffer);
  if (const Bytes room = reception.buffer.size(); room != whole_.size())
    fail_in_background(reception,
                       {ErrorClass::Other,
                        format("the partitioned send from rank {} with tag {} has {} bytes, and its receive "
                               "has {}.\nThe partitions of the two must add up to the same size",
                               link_->from, tag_, whole_.size(), room)});
  return sent;
}

std::string Partitioned::why_stalled() const {
  const Partitioned* sender = link_->sender;
  if (!sender)
    return format(
        "Rank {}'s partitioned receive needs an MPI_Psend_init on rank {}; no other send matches it.",
        link_->to, link_->from);
  if (!sender->request_) return format("Rank {} has not started its partitioned send.", link_->from);
  if (sender->unready_ == 0)
    return format("Rank {}'s partitioned send waits for rank {} to start a receive from MPI_Precv_init.",
                  link_->from, link_->to);
  const std::vector<bool>& is_ready = sender->is_ready_;
  return format("Rank {} has not called MPI_Pready for partition {}{}.", link_->from,
                std::find(is_ready.begin(), is_ready.end(), false) - is_ready.begin(),
                sender->unready_ == 1 ? "" : format(" and {} more", sender->unready_ - 1));
}

std::unordered_map<const Request*, Partitioned::Stall> Partitioned::stalls() {
  std::unordered_map<const Request*, Stall> all;
  for (const Partitioned* end : live_ends) {
    std::vector<Request*> requests = end->pieces_;
    requests.push_back(end->role_ == Role::Sender ? end->request_ : end->link_->reception);
    if (std::erase(requests, nullptr); requests.empty()) continue;
    const Stall stall{end->role_, end->tag_, end->why_stalled()};
    for (const Request* request : requests) all.emplace(request, stall);
  }
  return all;
}

}  // namespace emu::mpi
