// A TCP incast in ns-3, for ns3_incast.py:
//   ns3_incast newreno|strict|defaults BITS_PER_SECOND LATENCY_NS SEGMENT BUFFER_PACKETS TIMEOUT_NS GAP_NS
//   BYTES
// Each line of input is one run, and has each sender's start in nanoseconds. For each it prints the seconds
// until the last byte has arrived.
#include <ns3/boolean.h>
#include <ns3/config.h>
#include <ns3/inet-socket-address.h>
#include <ns3/internet-stack-helper.h>
#include <ns3/ipv4-address-generator.h>
#include <ns3/ipv4-address-helper.h>
#include <ns3/ipv4-static-routing-helper.h>
#include <ns3/point-to-point-helper.h>
#include <ns3/point-to-point-net-device.h>
#include <ns3/queue.h>
#include <ns3/simulator.h>
#include <ns3/string.h>
#include <ns3/tcp-header.h>
#include <ns3/tcp-socket-base.h>
#include <ns3/tcp-socket-factory.h>
#include <ns3/tcp-tx-buffer.h>
#include <ns3/uinteger.h>

#include <iostream>
#include <iterator>
#include <sstream>
#include <vector>

using namespace ns3;

namespace {

constexpr unsigned kHeaders = 42;  // PPP, IP and TCP without options
constexpr unsigned kUnlimited = 1 << 28;
constexpr std::uint16_t kPort = 5000;

struct Case {
  DataRate rate;
  Time latency;
  unsigned segment, buffer_packets;
  Time timeout;
  Time gap;  // after each packet that a host sends
  unsigned bytes;
};

void configure_tcp(const Case& incast, bool is_newreno) {
  Config::SetDefault("ns3::TcpSocket::SegmentSize", UintegerValue(incast.segment));
  Config::SetDefault("ns3::TcpSocket::InitialCwnd", UintegerValue(10));
  Config::SetDefault("ns3::TcpSocket::SndBufSize", UintegerValue(kUnlimited));
  Config::SetDefault("ns3::TcpSocket::RcvBufSize", UintegerValue(kUnlimited));
  Config::SetDefault("ns3::TcpSocket::DataRetries", UintegerValue(100));
  Config::SetDefault("ns3::TcpSocketBase::MinRto", TimeValue(incast.timeout));
  Config::SetDefault("ns3::TcpSocketBase::Timestamp", BooleanValue(false));
  if (!is_newreno) return;
  Config::SetDefault("ns3::TcpL4Protocol::SocketType", StringValue("ns3::TcpNewReno"));
  Config::SetDefault("ns3::TcpL4Protocol::RecoveryType", StringValue("ns3::TcpClassicRecovery"));
  Config::SetDefault("ns3::TcpSocketBase::Sack", BooleanValue(false));
  Config::SetDefault("ns3::TcpSocket::DelAckCount", UintegerValue(1));
}

class Star {
 public:
  explicit Star(const Case& incast) : incast_(incast) {
    Ipv4AddressGenerator::Reset();
    stack_.SetIpv6StackInstall(false);
    stack_.SetRoutingHelper(routing_);
    stack_.Install(hub_);
    cable_.SetDeviceAttribute("DataRate", DataRateValue(incast.rate));
    cable_.SetChannelAttribute("Delay", TimeValue(incast.latency));
    cable_.DisableFlowControl();  // or a queue discipline would stand before the buffer
  }

  // A socket on a new host.
  Ptr<Socket> add_host() {
    const auto host = CreateObject<Node>();
    stack_.Install(host);
    const NetDeviceContainer ends = cable_.Install(host, hub_);
    ends.Get(0)->SetAttribute("InterframeGap", TimeValue(incast_.gap));
    set_buffer(ends.Get(0), kUnlimited);
    set_buffer(ends.Get(1), incast_.buffer_packets * (incast_.segment + kHeaders));
    const Ipv4InterfaceContainer interfaces = addresses_.Assign(ends);
    addresses_.NewNetwork();
    routing_.GetStaticRouting(host->GetObject<Ipv4>())->SetDefaultRoute(interfaces.GetAddress(1), 1);
    const auto socket = Socket::CreateSocket(host, TcpSocketFactory::GetTypeId());
    socket->Bind(InetSocketAddress(interfaces.GetAddress(0), kPort));
    return socket;
  }

 private:
  static void set_buffer(Ptr<NetDevice> end, unsigned bytes) {
    DynamicCast<PointToPointNetDevice>(end)->GetQueue()->SetMaxSize(QueueSize(BYTES, bytes));
  }

  const Case& incast_;
  Ptr<Node> hub_ = CreateObject<Node>();
  InternetStackHelper stack_;
  Ipv4StaticRoutingHelper routing_;
  PointToPointHelper cable_;
  Ipv4AddressHelper addresses_{"10.0.0.0", "255.255.255.252"};
};

struct Receiver {
  std::uint64_t missing;

  void accept(Ptr<Socket> socket, const Address& /*from*/) {
    socket->SetRecvCallback(MakeCallback(&Receiver::read, this));
  }

  void read(Ptr<Socket> socket) {
    while (const auto packet = socket->Recv()) missing -= packet->GetSize();
    if (missing == 0) Simulator::Stop();
  }
};

// Without SACK, ns-3 guesses from duplicate acknowledgements what has arrived. It keeps its guesses after a
// recovery, and retransmits on them at once. This drops them when the recovery ends, as RFC 6582 has it.
class StrictRecovery {
 public:
  void watch(Ptr<Socket> socket) {
    socket->TraceConnectWithoutContext("HighestSequence", MakeCallback(&StrictRecovery::has_sent, this));
    socket->TraceConnectWithoutContext("CongState", MakeCallback(&StrictRecovery::changes_state, this));
    socket->TraceConnectWithoutContext("Rx", MakeCallback(&StrictRecovery::receives, this));
  }

 private:
  void has_sent(SequenceNumber32 /*before*/, SequenceNumber32 highest) { highest_ = highest; }

  void changes_state(TcpSocketState::TcpCongState_t /*before*/, TcpSocketState::TcpCongState_t state) {
    is_recovering_ = state == TcpSocketState::CA_RECOVERY;
    recovered_at_ = highest_;
  }

  void receives(Ptr<const Packet> /*packet*/, const TcpHeader& header, Ptr<const TcpSocketBase> socket) {
    if (is_recovering_ && header.GetAckNumber() >= recovered_at_) socket->GetTxBuffer()->ResetRenoSack();
  }

  SequenceNumber32 highest_, recovered_at_;
  bool is_recovering_ = false;
};

double seconds_of(const Case& incast, bool is_strict, const std::vector<std::uint64_t>& starts) {
  const Time all_connected = Seconds(1);
  std::vector<StrictRecovery> recoveries(starts.size());
  Star star(incast);
  Receiver receiver{starts.size() * incast.bytes};
  const auto listener = star.add_host();
  listener->Listen();
  listener->SetAcceptCallback(MakeNullCallback<bool, Ptr<Socket>, const Address&>(),
                              MakeCallback(&Receiver::accept, &receiver));
  Address address;
  listener->GetSockName(address);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const auto socket = star.add_host();
    if (is_strict) recoveries[i].watch(socket);
    Simulator::Schedule(MilliSeconds(i), [=] { socket->Connect(address); });
    Simulator::Schedule(all_connected + NanoSeconds(starts[i]),
                        [=] { socket->Send(Create<Packet>(incast.bytes)); });
  }
  Simulator::Run();
  NS_ABORT_MSG_IF(receiver.missing != 0, "the incast did not end");
  const double seconds = (Simulator::Now() - all_connected).GetSeconds();
  Simulator::Destroy();
  return seconds;
}

}  // namespace

int main(int argc, char** argv) {
  NS_ABORT_MSG_IF(argc != 9, "the head of ns3_incast.cc gives the arguments");
  const auto number = [&](int index) { return static_cast<unsigned>(std::stoul(argv[index])); };
  const Case incast{DataRate(number(2)),    NanoSeconds(number(3)), number(4), number(5),
                    NanoSeconds(number(6)), NanoSeconds(number(7)), number(8)};
  const std::string tcp = argv[1];
  configure_tcp(incast, tcp != "defaults");
  std::cout.precision(9);
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::cout << seconds_of(incast, tcp == "strict", {std::istream_iterator<std::uint64_t>(words), {}})
              << '\n';
  }
}
