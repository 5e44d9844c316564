// Ports and their names. Only the ranks of this run can reach them.
#include "preload/bindings/mpi/comm/arguments.h"
#include "preload/bindings/mpi/dynamic/connections.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/info.h"

namespace emu::shim {

mpi::Connections& connections() {
  static auto& all = *new mpi::Connections(job());
  return all;
}

namespace {

void Open_port(InfoHandle info, char* port) {
  info_of(info);
  required(port);
  write_text(connections().open_port(), port, program_abi().limits.port_name);
}

void Close_port(const char* port) { connections().close_port(&required(port)); }

void Publish_name(const char* service, InfoHandle info, const char* port) {
  info_of(info);
  connections().publish(&required(service), &required(port));
}

void Unpublish_name(const char* service, InfoHandle info, const char* port) {
  info_of(info);
  connections().unpublish(&required(service), &required(port));
}

void Lookup_name(const char* service, InfoHandle info, char* port) {
  info_of(info);
  write_text(connections().look_up(&required(service)), port, program_abi().limits.port_name);
}

void link_at_port(decltype(&mpi::Connections::accept) side, const char* port, InfoHandle info, int root,
                  CommHandle handle, CommHandle* result) {
  mpi::Comm& comm = intracomm_of(handle);
  required(result) = kCommNull;
  *result = child_handle(handle, (connections().*side)(comm, checked_leader(root, comm), [&] {
                           info_of(info);
                           return std::string(&required(port));
                         }));
}

void Comm_accept(const char* port, InfoHandle info, int root, CommHandle comm, CommHandle* result) {
  link_at_port(&mpi::Connections::accept, port, info, root, comm, result);
}

void Comm_connect(const char* port, InfoHandle info, int root, CommHandle comm, CommHandle* result) {
  link_at_port(&mpi::Connections::connect, port, info, root, comm, result);
}

}  // namespace
}  // namespace emu::shim
