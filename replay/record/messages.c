// Sends, receives and probes.
#include "replay/record/recorder.h"

static struct envelope envelope_of(MPI_Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  return (struct envelope){number_of_comm(comm), peer, tag, bytes_in(count, type)};
}

static struct envelope matched(MPI_Count count, MPI_Datatype type, const MPI_Status* status, MPI_Comm comm) {
  return envelope_of(count, type, status->MPI_SOURCE, status->MPI_TAG, comm);
}

static int record_blocking(const char* verb, struct envelope envelope) {
  begin_action(verb);
  put_number(envelope.comm);
  put_envelope(envelope);
  return end_action();
}

// `request` is null for the blocking form.
static int record_exchange(struct envelope outgoing, struct envelope incoming, MPI_Request* request) {
  request ? begin_request("isendrecv", request) : begin_action("sendrecv");
  put_number(outgoing.comm);
  put_envelope(outgoing);
  put_envelope(incoming);
  return end_action();
}

// `message` is null unless the probe reserves what it finds. Nobody's message needs no reserving.
static int record_probe(bool polled, MPI_Comm comm, const MPI_Status* status, const MPI_Message* message) {
  if (status->MPI_SOURCE == MPI_PROC_NULL) return leave_call();
  if (polled) poll_succeeded();
  begin_action(message ? (polled ? "improbe" : "mprobe") : (polled ? "iprobe" : "probe"));
  if (message) put_number(number_message(*message));
  put_comm(comm);
  put_rank(status->MPI_SOURCE);
  put_tag(status->MPI_TAG);
  return end_action();
}

static int record_reserved(MPI_Message message, int64_t bytes, MPI_Request* request) {
  if (message == MPI_MESSAGE_NO_PROC) {
    if (request) put_transfer("irecv", (struct envelope){.peer = MPI_PROC_NULL}, request);
    return leave_call();
  }
  const int number = forget_message(message);
  request ? begin_request("imrecv", request) : begin_action("mrecv");
  put_number(number);
  put_number(bytes);
  return end_action();
}

#define NEEDING_STATUS         \
  MPI_Status own_status = {0}; \
  if (status == MPI_STATUS_IGNORE) status = &own_status

EXPORT int MPI_Probe(int from, int tag, MPI_Comm comm, MPI_Status* status) {
  NEEDING_STATUS;
  PASS(PMPI_Probe(from, tag, comm, status));
  return record_probe(false, comm, status, NULL);
}

EXPORT int MPI_Iprobe(int from, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  NEEDING_STATUS;
  PASS(PMPI_Iprobe(from, tag, comm, flag, status));
  return *flag ? record_probe(true, comm, status, NULL) : poll_failed();
}

EXPORT int MPI_Mprobe(int from, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) {
  NEEDING_STATUS;
  PASS(PMPI_Mprobe(from, tag, comm, message, status));
  return record_probe(false, comm, status, message);
}

EXPORT int MPI_Improbe(int from, int tag, MPI_Comm comm, int* flag, MPI_Message* message,
                       MPI_Status* status) {
  NEEDING_STATUS;
  PASS(PMPI_Improbe(from, tag, comm, flag, message, status));
  return *flag ? record_probe(true, comm, status, message) : poll_failed();
}

// The macros below define a function once for each size of count: `c` is nothing or _c.
#define BLOCKING_SEND(Name, verb, c, Count)                                                   \
  EXPORT int MPI_##Name##c(const void* data, Count count, MPI_Datatype type, int to, int tag, \
                           MPI_Comm comm) {                                                   \
    PASS(PMPI_##Name##c(data, count, type, to, tag, comm));                                   \
    return record_blocking(verb, envelope_of(count, type, to, tag, comm));                    \
  }

#define WITH_REQUEST(Name, record, verb, Pointer, c, Count)                                                \
  EXPORT int MPI_##Name##c(Pointer data, Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, \
                           MPI_Request* request) {                                                         \
    PASS(PMPI_##Name##c(data, count, type, peer, tag, comm, request));                                     \
    record(verb, envelope_of(count, type, peer, tag, comm), request);                                      \
    return leave_call();                                                                                   \
  }

#define SENDS(Name, Iname, verb, c, Count)                           \
  BLOCKING_SEND(Name, verb, c, Count)                                \
  WITH_REQUEST(Iname, put_transfer, "i" verb, const void*, c, Count) \
  WITH_REQUEST(Name##_init, keep_transfer, "i" verb, const void*, c, Count)

#define RECEIVES(c, Count)                                                                             \
  WITH_REQUEST(Irecv, put_transfer, "irecv", void*, c, Count)                                          \
  WITH_REQUEST(Recv_init, keep_transfer, "irecv", void*, c, Count)                                     \
  EXPORT int MPI_Recv##c(void* data, Count count, MPI_Datatype type, int from, int tag, MPI_Comm comm, \
                         MPI_Status* status) {                                                         \
    NEEDING_STATUS;                                                                                    \
    PASS(PMPI_Recv##c(data, count, type, from, tag, comm, status));                                    \
    return record_blocking("recv", matched(count, type, status, comm));                                \
  }                                                                                                    \
  EXPORT int MPI_Mrecv##c(void* data, Count count, MPI_Datatype type, MPI_Message* message,            \
                          MPI_Status* status) {                                                        \
    const MPI_Message reserved = *message;                                                             \
    PASS(PMPI_Mrecv##c(data, count, type, message, status));                                           \
    return record_reserved(reserved, bytes_in(count, type), NULL);                                     \
  }                                                                                                    \
  EXPORT int MPI_Imrecv##c(void* data, Count count, MPI_Datatype type, MPI_Message* message,           \
                           MPI_Request* request) {                                                     \
    const MPI_Message reserved = *message;                                                             \
    PASS(PMPI_Imrecv##c(data, count, type, message, request));                                         \
    return record_reserved(reserved, bytes_in(count, type), request);                                  \
  }

#define EXCHANGES(c, Count)                                                                                 \
  EXPORT int MPI_Sendrecv##c(const void* out, Count out_count, MPI_Datatype out_type, int to, int out_tag,  \
                             void* in, Count in_count, MPI_Datatype in_type, int from, int in_tag,          \
                             MPI_Comm comm, MPI_Status* status) {                                           \
    NEEDING_STATUS;                                                                                         \
    PASS(PMPI_Sendrecv##c(out, out_count, out_type, to, out_tag, in, in_count, in_type, from, in_tag, comm, \
                          status));                                                                         \
    return record_exchange(envelope_of(out_count, out_type, to, out_tag, comm),                             \
                           matched(in_count, in_type, status, comm), NULL);                                 \
  }                                                                                                         \
  EXPORT int MPI_Sendrecv_replace##c(void* data, Count count, MPI_Datatype type, int to, int out_tag,       \
                                     int from, int in_tag, MPI_Comm comm, MPI_Status* status) {             \
    NEEDING_STATUS;                                                                                         \
    PASS(PMPI_Sendrecv_replace##c(data, count, type, to, out_tag, from, in_tag, comm, status));             \
    return record_exchange(envelope_of(count, type, to, out_tag, comm), matched(count, type, status, comm), \
                           NULL);                                                                           \
  }

// MPICH leaves their status empty, so their wildcards stay.
#define NONBLOCKING_EXCHANGES(c, Count)                                                                      \
  EXPORT int MPI_Isendrecv##c(const void* out, Count out_count, MPI_Datatype out_type, int to, int out_tag,  \
                              void* in, Count in_count, MPI_Datatype in_type, int from, int in_tag,          \
                              MPI_Comm comm, MPI_Request* request) {                                         \
    PASS(PMPI_Isendrecv##c(out, out_count, out_type, to, out_tag, in, in_count, in_type, from, in_tag, comm, \
                           request));                                                                        \
    return record_exchange(envelope_of(out_count, out_type, to, out_tag, comm),                              \
                           envelope_of(in_count, in_type, from, in_tag, comm), request);                     \
  }                                                                                                          \
  EXPORT int MPI_Isendrecv_replace##c(void* data, Count count, MPI_Datatype type, int to, int out_tag,       \
                                      int from, int in_tag, MPI_Comm comm, MPI_Request* request) {           \
    PASS(PMPI_Isendrecv_replace##c(data, count, type, to, out_tag, from, in_tag, comm, request));            \
    return record_exchange(envelope_of(count, type, to, out_tag, comm),                                      \
                           envelope_of(count, type, from, in_tag, comm), request);                           \
  }

#define ALL(c, Count)                     \
  SENDS(Send, Isend, "send", c, Count)    \
  SENDS(Rsend, Irsend, "send", c, Count)  \
  SENDS(Ssend, Issend, "ssend", c, Count) \
  SENDS(Bsend, Ibsend, "bsend", c, Count) \
  RECEIVES(c, Count)                      \
  EXCHANGES(c, Count)

ALL(, int)
NONBLOCKING_EXCHANGES(, int)
#if MPI_VERSION >= 4
ALL(_c, MPI_Count)
NONBLOCKING_EXCHANGES(_c, MPI_Count)
#endif
