#include "libemu/mpi/coll/agenda.h"

#include <algorithm>
#include <vector>

#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {
namespace {

// A rank that is further ahead of another than this goes unchecked, so that memory stays bounded.
constexpr std::size_t kLongestLead = 4096;

// What the first rank to say anything on the matter has said.
template <typename T>
struct Statement {
  T value{};
  int rank = kNobody;
  bool variant = false;  // of a root: it is in the speaker's group; of an amount: it is sent

  bool contradicts(const Statement& other) {
    if (rank == kNobody) *this = other;
    return value != other.value;
  }
};

struct Item {
  std::uint32_t tag = 0;
  int awaited = 0;
  std::uint32_t number = 0;  // unlike the tag, it counts only the program's calls
  Form form = Form::Blocking;
  const char* name = "";
  Statement<const void*> collective;
  Statement<int> root;  // twice its rank, plus the side of an intercommunicator that it is on
  Statement<const char*> operation;
  Statement<Bytes> amount;
};

std::int64_t open_items = 0;
std::string& unattended_on_freed_comm = *new std::string;

const char* present_call(const Comm& comm) { return comm.job().actor().last_call->name; }

[[gnu::cold]] void disagree(const Comm& comm, const Item& item, const std::string& cause,
                            const char* remedy) {
  on_disagreement(comm, format("the ranks disagree in collective call number {} on {}: {}.\n{}", item.number,
                               describe(comm), cause, remedy));
}

[[gnu::cold]] void disagree_on_call(const Comm& comm, const Item& item, Form form) {
  const std::string_view name = present_call(comm);
  disagree(comm, item,
           format("rank {} called {}, and rank {} calls {}", item.collective.rank, item.name, comm.world_rank,
                  name == item.name ? "it with other arguments" : name),
           form == item.form ? "Make the same collective calls, in the same order, on all its ranks"
                             : "Make the same calls in the same order on all its ranks: blocking, "
                               "non-blocking and persistent ones never match each other");
}

[[gnu::cold]] void disagree_on_root(const Comm& comm, const Item& item, const Statement<int>& root) {
  const auto text = [&](const Statement<int>& said) {
    const char* group = said.variant ? " of its own group" : " of the other group";
    return format("rank {} gives the root {}{}", said.rank, said.value / 2, comm.is_inter() ? group : "");
  };
  disagree(comm, item, format("{}, and {}", text(item.root), text(root)), "Name the same root on all ranks");
}

[[gnu::cold]] void disagree_on_operation(const Comm& comm, const Item& item, const char* operation) {
  disagree(comm, item,
           format("rank {} reduces with {}, and rank {} with {}", item.operation.rank, item.operation.value,
                  comm.world_rank, operation),
           "Give the same operation on all ranks");
}

[[gnu::cold]] void disagree_on_amount(const Comm& comm, const Item& item, const Statement<Bytes>& amount) {
  const auto text = [](const Statement<Bytes>& said) {
    return format("rank {} {} {} bytes", said.rank, said.variant ? "sends" : "expects", said.value);
  };
  disagree(comm, item, format("{}, and {}", text(item.amount), text(amount)),
           "Give counts and datatypes that make the same amount. To gather or scatter, count one rank's "
           "block, not the total");
}

Statement<int> root_named(const Comm& comm, int root) {
  const bool ours = root == kRootHere;
  const bool on_first_side = comm.is_inter() && comm.is_first_side == ours;
  return {2 * (ours ? comm.rank : root) + on_first_side, comm.world_rank, ours};
}

void compare(const Comm& comm, Item& item, const void* collective, Form form, const Terms& terms) {
  const int rank = comm.world_rank;
  if (item.collective.value != collective || item.form != form) return disagree_on_call(comm, item, form);
  if (terms.root != Terms::kUnsaid && terms.root != kNobody)
    if (const Statement<int> root = root_named(comm, terms.root); item.root.contradicts(root))
      return disagree_on_root(comm, item, root);
  if (terms.operation && item.operation.contradicts({terms.operation, rank}))
    return disagree_on_operation(comm, item, terms.operation);
  if (terms.sent != Terms::kUnsaid && item.amount.contradicts({terms.sent, rank, true}))
    return disagree_on_amount(comm, item, {terms.sent, rank, true});
  if (terms.expected != Terms::kUnsaid && item.amount.contradicts({terms.expected, rank, false}))
    disagree_on_amount(comm, item, {terms.expected, rank, false});
}

}  // namespace

// The calls that some members have yet to make, in a ring that their tags index.
class Agenda {
 public:
  explicit Agenda(const Comm& comm) : members_(comm.members()), next_tag_(comm.collectives_started) {}
  Agenda(const Agenda&) = delete;
  Agenda& operator=(const Agenda&) = delete;
  ~Agenda() {
    if (open_items > 0 && unattended_on_freed_comm.empty())
      unattended_on_freed_comm = describe_oldest("a communicator that has been freed");
  }

  // Null if the call goes unchecked.
  Item* attend(const Comm& comm, const void* collective, Form form) {
    const std::uint32_t tag = comm.collectives_started;
    const bool is_first = static_cast<std::int32_t>(tag - next_tag_) >= 0;
    if (is_first) open(comm, collective, form);
    Item& item = slot_of(tag);
    if (item.tag != tag || item.awaited == 0) return nullptr;
    if (--item.awaited == 0) --open_items;
    return &item;
  }

  std::string describe_oldest(const std::string& comm) const {
    const Item& item = *std::ranges::min_element(
        ring_, {}, [](const Item& each) { return std::pair(each.awaited == 0, each.number); });
    if (item.awaited == 0) return "";
    return format("rank {} called {} as collective call number {} on {}, and {} of its {} ranks never did",
                  item.collective.rank, item.name, item.number, comm, item.awaited, members_);
  }

 private:
  Item& slot_of(std::uint32_t tag) { return ring_[tag & mask_]; }

  void open(const Comm& comm, const void* collective, Form form) {
    const std::uint32_t tag = comm.collectives_started;
    next_tag_ = tag + 1;
    ++calls_;
    while (slot_of(tag).awaited > 0) {
      if (ring_.size() == kLongestLead) return;
      grow();
    }
    slot_of(tag) = {tag, members_, calls_, form, present_call(comm), {collective, comm.world_rank}};
    ++open_items;
  }

  void grow() {
    const std::vector<Item> old = std::exchange(ring_, std::vector<Item>(2 * ring_.size()));
    mask_ = ring_.size() - 1;
    for (const Item& item : old)
      if (item.awaited > 0) slot_of(item.tag) = item;
  }

  int members_;
  std::uint32_t next_tag_;  // no member has come this far
  std::uint32_t calls_ = 0;
  std::uint32_t mask_ = 0;
  std::vector<Item> ring_ = std::vector<Item>(1);
};

void (*on_disagreement)(const Comm&, const std::string&) = [](const Comm&, const std::string& message) {
  throw Error{ErrorClass::NotSame, message};
};

void announce(Comm& comm, const void* collective, Form form, const Terms& terms) {
  if (comm.members() == 1) return;
  std::shared_ptr<Agenda>& agenda = (comm.is_first_side ? comm.local : comm.remote)->agenda;
  if (!agenda) [[unlikely]]
    agenda = std::make_shared<Agenda>(comm);
  if (Item* item = agenda->attend(comm, collective, form)) compare(comm, *item, collective, form, terms);
}

std::string describe_unattended_collective() {
  for (std::uint32_t index = 0; open_items > 0 && comm_pool.find(index); ++index) {
    const Comm* comm = find_comm(index);
    if (!comm || !comm->local->agenda) continue;
    if (std::string text = comm->local->agenda->describe_oldest(describe(*comm)); !text.empty()) return text;
  }
  return unattended_on_freed_comm;
}

}  // namespace emu::mpi
