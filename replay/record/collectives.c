// Collectives, as calls and not as messages, so that the replaying platform picks their algorithms.
// Arguments that do not matter on a rank may be anything, and are not read.
#include "replay/record/recorder.h"

// One block for each peer. Exactly one of the arrays of counts is set, and `types` only in a w form.
struct blocks {
  const int* counts;
  const MPI_Count* large_counts;
  const MPI_Datatype* types;
  MPI_Datatype type;
};

#define COUNTS(array) \
  _Generic(array, const int* : (array), default : NULL), _Generic(array, const int* : NULL, default : (array))
#define BLOCKS(array, one_type) ((struct blocks){COUNTS(array), NULL, one_type})
#define TYPED_BLOCKS(array, each_type) ((struct blocks){COUNTS(array), each_type, MPI_BYTE})

static int64_t bytes_of_block(const void* source, int index) {
  const struct blocks* blocks = source;
  return bytes_in(blocks->counts ? blocks->counts[index] : blocks->large_counts[index],
                  blocks->types ? blocks->types[index] : blocks->type);
}

static void put_blocks(const void* data, int length, struct blocks blocks) {
  data == MPI_IN_PLACE&& length > 0 ? put_word("inplace") : put_list(length, bytes_of_block, &blocks);
}

static void put_block(const void* data, bool matters, MPI_Count count, MPI_Datatype type) {
  data == MPI_IN_PLACE&& matters ? put_word("inplace") : put_number(matters ? bytes_in(count, type) : 0);
}

static bool is_builtin(MPI_Op op) {
  const MPI_Op builtins[] = {MPI_MAX, MPI_MIN,  MPI_SUM,  MPI_PROD,   MPI_LAND,   MPI_BAND,    MPI_LOR,
                             MPI_BOR, MPI_LXOR, MPI_BXOR, MPI_MINLOC, MPI_MAXLOC, MPI_REPLACE, MPI_NO_OP};
  for (size_t i = 0; i < sizeof builtins / sizeof(MPI_Op); ++i)
    if (op == builtins[i]) return true;
  return false;
}

// Rules for choosing an algorithm ask for the number of elements, and for these traits of the operation.
static void put_operation(bool matters, MPI_Datatype type, MPI_Op op, const void* out) {
  int commutes = 1;
  const bool builtin = !matters || is_builtin(op);
  if (!builtin) PMPI_Op_commutative(op, &commutes);
  put_number(matters ? bytes_in(1, type) : 1);
  put_word(builtin ? "builtin" : commutes ? "commutative" : "ordered");
  if (out == MPI_IN_PLACE) put_word("inplace");
}

#ifdef FOR_OPEN_MPI
// Before its version 5, the persistent collectives are an extension.
#define ALSO_AS_EXTENSION(Name)                                                      \
  EXPORT extern typeof(MPI_##Name##_init) PMPIX_##Name##_init __attribute__((weak)); \
  EXPORT extern typeof(MPI_##Name##_init) MPIX_##Name##_init __attribute__((alias("MPI_" #Name "_init")));
#define REAL_INIT(Name, c) (PMPI_##Name##_init ? PMPI_##Name##_init : PMPIX_##Name##_init)
#else
#define ALSO_AS_EXTENSION(Name)
#define REAL_INIT(Name, c) PMPI_##Name##_init##c
#endif

#define UNWRAP(...) __VA_ARGS__

// The blocking, non-blocking and persistent forms. What follows the arguments writes them down.
#define FORMS(Name, verb, c, parameters, arguments, ...)                                    \
  EXPORT int MPI_##Name##c(UNWRAP parameters) {                                             \
    PASS(PMPI_##Name##c(UNWRAP arguments));                                                 \
    begin_action(#verb);                                                                    \
    put_comm(comm);                                                                         \
    __VA_ARGS__;                                                                            \
    return end_action();                                                                    \
  }                                                                                         \
  EXPORT int MPI_I##verb##c(UNWRAP parameters, MPI_Request* request) {                      \
    PASS(PMPI_I##verb##c(UNWRAP arguments, request));                                       \
    begin_request("i" #verb, request);                                                      \
    put_comm(comm);                                                                         \
    __VA_ARGS__;                                                                            \
    return end_action();                                                                    \
  }                                                                                         \
  ALSO_AS_EXTENSION(Name)                                                                   \
  EXPORT int MPI_##Name##_init##c(UNWRAP parameters, MPI_Info info, MPI_Request* request) { \
    PASS(REAL_INIT(Name, c)(UNWRAP arguments, info, request));                              \
    begin_persistent_collective(#verb "_init", request);                                    \
    put_comm(comm);                                                                         \
    __VA_ARGS__;                                                                            \
    return end_action();                                                                    \
  }

// clang-format off
#define OUT(Count) const void* out, Count out_count, MPI_Datatype out_type
#define IN(Count) void* in, Count in_count, MPI_Datatype in_type
#define OUT_V(Count, Offset) const void* out, const Count out_counts[], const Offset out_offsets[], MPI_Datatype out_type
#define IN_V(Count, Offset) void* in, const Count in_counts[], const Offset in_offsets[], MPI_Datatype in_type
#define OUT_W(Count, Offset) const void* out, const Count out_counts[], const Offset out_offsets[], const MPI_Datatype out_type[]
#define IN_W(Count, Offset) void* in, const Count in_counts[], const Offset in_offsets[], const MPI_Datatype in_type[]
#define OUTS out, out_count, out_type
#define INS in, in_count, in_type
#define OUTS_V out, out_counts, out_offsets, out_type
#define INS_V in, in_counts, in_offsets, in_type

#define EQUAL(Name, verb, c, Count) \
  FORMS(Name, verb, c, (OUT(Count), IN(Count), MPI_Comm comm), (OUTS, INS, comm), \
        put_block(out, true, out_count, out_type), put_block(in, true, in_count, in_type))

#define REDUCTION(Name, verb, c, Count) \
  FORMS(Name, verb, c, (const void* out, void* in, Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm), \
        (out, in, count, type, op, comm), \
        put_number(count), put_operation(true, type, op, out))

#define ROOTED(c, Count, Offset) \
  FORMS(Bcast, bcast, c, (IN(Count), int root, MPI_Comm comm), (INS, root, comm), \
        put_rank(root), put_block(in, root != MPI_PROC_NULL, in_count, in_type)) \
  FORMS(Gather, gather, c, (OUT(Count), IN(Count), int root, MPI_Comm comm), (OUTS, INS, root, comm), \
        put_rank(root), put_block(out, root >= 0, out_count, out_type), \
        put_block(in, is_root(comm, root), in_count, in_type)) \
  FORMS(Scatter, scatter, c, (OUT(Count), IN(Count), int root, MPI_Comm comm), (OUTS, INS, root, comm), \
        put_rank(root), put_block(out, is_root(comm, root), out_count, out_type), \
        put_block(in, root >= 0, in_count, in_type)) \
  FORMS(Gatherv, gatherv, c, (OUT(Count), IN_V(Count, Offset), int root, MPI_Comm comm), \
        (OUTS, INS_V, root, comm), \
        put_rank(root), put_block(out, root >= 0, out_count, out_type), \
        put_blocks(in, is_root(comm, root) ? peers_in(comm) : 0, BLOCKS(in_counts, in_type))) \
  FORMS(Scatterv, scatterv, c, (OUT_V(Count, Offset), IN(Count), int root, MPI_Comm comm), \
        (OUTS_V, INS, root, comm), \
        put_rank(root), put_blocks(out, is_root(comm, root) ? peers_in(comm) : 0, BLOCKS(out_counts, out_type)), \
        put_block(in, root >= 0, in_count, in_type)) \
  FORMS(Reduce, reduce, c, \
        (const void* out, void* in, Count count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm), \
        (out, in, count, type, op, root, comm), \
        put_rank(root), put_number(root != MPI_PROC_NULL ? count : 0), \
        put_operation(root != MPI_PROC_NULL, type, op, out))

// Among all the ranks or among neighbours: `outs` and `ins` say how many there are.
#define UNEQUAL(Gather, gather, Exchange, exchange, c, Count, Offset, ByteOffset, outs, ins) \
  FORMS(Gather##v, gather##v, c, (OUT(Count), IN_V(Count, Offset), MPI_Comm comm), (OUTS, INS_V, comm), \
        put_block(out, true, out_count, out_type), put_blocks(in, ins, BLOCKS(in_counts, in_type))) \
  FORMS(Exchange##v, exchange##v, c, (OUT_V(Count, Offset), IN_V(Count, Offset), MPI_Comm comm), \
        (OUTS_V, INS_V, comm), \
        put_blocks(out, outs, BLOCKS(out_counts, out_type)), put_blocks(in, ins, BLOCKS(in_counts, in_type))) \
  FORMS(Exchange##w, exchange##w, c, (OUT_W(Count, ByteOffset), IN_W(Count, ByteOffset), MPI_Comm comm), \
        (OUTS_V, INS_V, comm), \
        put_blocks(out, outs, TYPED_BLOCKS(out_counts, out_type)), \
        put_blocks(in, ins, TYPED_BLOCKS(in_counts, in_type)))

#define ALL(c, Count, Offset) \
  ROOTED(c, Count, Offset) \
  EQUAL(Allgather, allgather, c, Count) \
  EQUAL(Alltoall, alltoall, c, Count) \
  EQUAL(Neighbor_allgather, neighbor_allgather, c, Count) \
  EQUAL(Neighbor_alltoall, neighbor_alltoall, c, Count) \
  UNEQUAL(Allgather, allgather, Alltoall, alltoall, c, Count, Offset, Offset, peers_in(comm), peers_in(comm)) \
  UNEQUAL(Neighbor_allgather, neighbor_allgather, Neighbor_alltoall, neighbor_alltoall, c, Count, Offset, \
          MPI_Aint, degrees_in(comm).out, degrees_in(comm).in) \
  REDUCTION(Allreduce, allreduce, c, Count) \
  REDUCTION(Scan, scan, c, Count) \
  REDUCTION(Exscan, exscan, c, Count) \
  REDUCTION(Reduce_scatter_block, reduce_scatter_block, c, Count) \
  FORMS(Reduce_scatter, reduce_scatter, c, \
        (const void* out, void* in, const Count counts[], MPI_Datatype type, MPI_Op op, MPI_Comm comm), \
        (out, in, counts, type, op, comm), \
        put_blocks(NULL, size_of(comm), BLOCKS(counts, MPI_BYTE)), put_operation(true, type, op, out))

FORMS(Barrier, barrier, , (MPI_Comm comm), (comm), (void)0)
ALL(, int, int)
#if MPI_VERSION >= 4
ALL(_c, MPI_Count, MPI_Aint)
#endif
// clang-format on
