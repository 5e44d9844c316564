// The proof that what conversions.h passes on unchanged has the same value in MPICH as in the implementation.
#include "libemu/mpi/coll/collectives.h"
#include "preload/bindings/mpi/predefined_types.h"
#include "preload/bindings/mpich/header.h"

namespace emu::shim {

static_assert(mpi::kNobody == MPI_PROC_NULL);
static_assert(mpi::kAnySource == MPI_ANY_SOURCE);
static_assert(mpi::kRootHere == MPI_ROOT);
static_assert(mpi::kAnyTag == MPI_ANY_TAG);

static_assert(kCommNull == MPI_COMM_NULL);
static_assert(kCommWorld == MPI_COMM_WORLD);
static_assert(kCommSelf == MPI_COMM_SELF);
static_assert(kGroupNull == MPI_GROUP_NULL);
static_assert(kGroupEmpty == MPI_GROUP_EMPTY);
static_assert(kTypeNull == MPI_DATATYPE_NULL);
static_assert(kErrhandlerNull == MPI_ERRHANDLER_NULL);
static_assert(kErrorsAreFatal == MPI_ERRORS_ARE_FATAL);
static_assert(kErrorsReturn == MPI_ERRORS_RETURN);
static_assert(kErrorsThrow == MPIR_ERRORS_THROW_EXCEPTIONS);
static_assert(kErrorsAbort == MPI_ERRORS_ABORT);
static_assert(kInfoNull == MPI_INFO_NULL);
static_assert(kInfoEnv == MPI_INFO_ENV);
static_assert(kWindowNull == MPI_WIN_NULL);
static_assert(kKeyvalInvalid == MPI_KEYVAL_INVALID);
static_assert(kRequestNull == MPI_REQUEST_NULL);
static_assert(kMessageNull == MPI_MESSAGE_NULL);
static_assert(kMessageNoProc == MPI_MESSAGE_NO_PROC);
static_assert(kOpNull == MPI_OP_NULL);

static_assert(kOpMax == MPI_MAX);
static_assert(kOpMin == MPI_MIN);
static_assert(kOpSum == MPI_SUM);
static_assert(kOpProd == MPI_PROD);
static_assert(kOpLand == MPI_LAND);
static_assert(kOpBand == MPI_BAND);
static_assert(kOpLor == MPI_LOR);
static_assert(kOpBor == MPI_BOR);
static_assert(kOpLxor == MPI_LXOR);
static_assert(kOpBxor == MPI_BXOR);
static_assert(kOpMinloc == MPI_MINLOC);
static_assert(kOpMaxloc == MPI_MAXLOC);
static_assert(kOpReplace == MPI_REPLACE);
static_assert(kOpNothing == MPI_NO_OP);

static_assert(kKeyTagUb == MPI_TAG_UB);
static_assert(kKeyHost == MPI_HOST);
static_assert(kKeyIo == MPI_IO);
static_assert(kKeyWtimeIsGlobal == MPI_WTIME_IS_GLOBAL);
static_assert(kKeyUniverseSize == MPI_UNIVERSE_SIZE);
static_assert(kKeyLastUsedCode == MPI_LASTUSEDCODE);
static_assert(kKeyAppnum == MPI_APPNUM);
static_assert(kKeyWinBase == MPI_WIN_BASE);
static_assert(kKeyWinSize == MPI_WIN_SIZE);
static_assert(kKeyWinDispUnit == MPI_WIN_DISP_UNIT);
static_assert(kKeyWinCreateFlavor == MPI_WIN_CREATE_FLAVOR);
static_assert(kKeyWinModel == MPI_WIN_MODEL);

static_assert(kUndefined == MPI_UNDEFINED);

static_assert(kIdentical == MPI_IDENT);
static_assert(kCongruent == MPI_CONGRUENT);
static_assert(kSimilar == MPI_SIMILAR);
static_assert(kUnequal == MPI_UNEQUAL);

static_assert(kThreadSingle == MPI_THREAD_SINGLE);
static_assert(kThreadFunneled == MPI_THREAD_FUNNELED);

static_assert(kTopologyGraph == MPI_GRAPH);
static_assert(kTopologyGrid == MPI_CART);
static_assert(kTopologyDistributedGraph == MPI_DIST_GRAPH);

static_assert(kSplitShared == MPI_COMM_TYPE_SHARED);
static_assert(kSplitHardwareGuided == MPI_COMM_TYPE_HW_GUIDED);
static_assert(kSplitHardwareUnguided == MPI_COMM_TYPE_HW_UNGUIDED);
// MPICH 4.0 calls 4 a neighbourhood. Later versions call it MPI_COMM_TYPE_RESOURCE_GUIDED, and 5 a
// neighbourhood.
static_assert(kSplitResourceGuided == MPIX_COMM_TYPE_NEIGHBORHOOD ||
              kSplitNeighborhood == MPIX_COMM_TYPE_NEIGHBORHOOD);

static_assert(kClassReal == MPI_TYPECLASS_REAL);
static_assert(kClassInteger == MPI_TYPECLASS_INTEGER);
static_assert(kClassComplex == MPI_TYPECLASS_COMPLEX);

static_assert(kCombinerNamed == MPI_COMBINER_NAMED);
static_assert(kCombinerDup == MPI_COMBINER_DUP);
static_assert(kCombinerContiguous == MPI_COMBINER_CONTIGUOUS);
static_assert(kCombinerVector == MPI_COMBINER_VECTOR);
static_assert(kCombinerHvector == MPI_COMBINER_HVECTOR);
static_assert(kCombinerIndexed == MPI_COMBINER_INDEXED);
static_assert(kCombinerHindexed == MPI_COMBINER_HINDEXED);
static_assert(kCombinerIndexedBlock == MPI_COMBINER_INDEXED_BLOCK);
static_assert(kCombinerStruct == MPI_COMBINER_STRUCT);
static_assert(kCombinerSubarray == MPI_COMBINER_SUBARRAY);
static_assert(kCombinerDarray == MPI_COMBINER_DARRAY);
static_assert(kCombinerF90Real == MPI_COMBINER_F90_REAL);
static_assert(kCombinerF90Complex == MPI_COMBINER_F90_COMPLEX);
static_assert(kCombinerF90Integer == MPI_COMBINER_F90_INTEGER);
static_assert(kCombinerResized == MPI_COMBINER_RESIZED);
static_assert(kCombinerHindexedBlock == MPI_COMBINER_HINDEXED_BLOCK);

static_assert(kLockExclusive == MPI_LOCK_EXCLUSIVE);
static_assert(kLockShared == MPI_LOCK_SHARED);

static_assert(kAssertNoCheck == MPI_MODE_NOCHECK);
static_assert(kAssertNoStore == MPI_MODE_NOSTORE);
static_assert(kAssertNoPut == MPI_MODE_NOPUT);
static_assert(kAssertNoPrecede == MPI_MODE_NOPRECEDE);
static_assert(kAssertNoSucceed == MPI_MODE_NOSUCCEED);

static_assert(kModeCreate == MPI_MODE_CREATE);
static_assert(kModeReadOnly == MPI_MODE_RDONLY);
static_assert(kModeWriteOnly == MPI_MODE_WRONLY);
static_assert(kModeReadWrite == MPI_MODE_RDWR);
static_assert(kModeDeleteOnClose == MPI_MODE_DELETE_ON_CLOSE);
static_assert(kModeUniqueOpen == MPI_MODE_UNIQUE_OPEN);
static_assert(kModeExclusive == MPI_MODE_EXCL);
static_assert(kModeAppend == MPI_MODE_APPEND);
static_assert(kModeSequential == MPI_MODE_SEQUENTIAL);

static_assert(kSeekSet == MPI_SEEK_SET);
static_assert(kSeekCurrent == MPI_SEEK_CUR);
static_assert(kSeekEnd == MPI_SEEK_END);
static_assert(kDisplacementCurrent == MPI_DISPLACEMENT_CURRENT);

static_assert(types::kChar == MPI_CHAR);
static_assert(types::kSignedChar == MPI_SIGNED_CHAR);
static_assert(types::kUnsignedChar == MPI_UNSIGNED_CHAR);
static_assert(types::kByte == MPI_BYTE);
static_assert(types::kWchar == MPI_WCHAR);
static_assert(types::kShort == MPI_SHORT);
static_assert(types::kUnsignedShort == MPI_UNSIGNED_SHORT);
static_assert(types::kInt == MPI_INT);
static_assert(types::kUnsigned == MPI_UNSIGNED);
static_assert(types::kLong == MPI_LONG);
static_assert(types::kUnsignedLong == MPI_UNSIGNED_LONG);
static_assert(types::kFloat == MPI_FLOAT);
static_assert(types::kDouble == MPI_DOUBLE);
static_assert(types::kLongDouble == MPI_LONG_DOUBLE);
static_assert(types::kLongLongInt == MPI_LONG_LONG_INT);
static_assert(types::kUnsignedLongLong == MPI_UNSIGNED_LONG_LONG);
static_assert(types::kPacked == MPI_PACKED);
static_assert(types::kLb == MPI_LB);
static_assert(types::kUb == MPI_UB);
static_assert(types::kFloatInt == MPI_FLOAT_INT);
static_assert(types::kDoubleInt == MPI_DOUBLE_INT);
static_assert(types::kLongInt == MPI_LONG_INT);
static_assert(types::kShortInt == MPI_SHORT_INT);
static_assert(types::kTwoInt == MPI_2INT);
static_assert(types::kLongDoubleInt == MPI_LONG_DOUBLE_INT);
static_assert(types::kComplex == MPI_COMPLEX);
static_assert(types::kDoubleComplex == MPI_DOUBLE_COMPLEX);
static_assert(types::kLogical == MPI_LOGICAL);
static_assert(types::kReal == MPI_REAL);
static_assert(types::kDoublePrecision == MPI_DOUBLE_PRECISION);
static_assert(types::kInteger == MPI_INTEGER);
static_assert(types::kTwoInteger == MPI_2INTEGER);
static_assert(types::kTwoReal == MPI_2REAL);
static_assert(types::kTwoDoublePrecision == MPI_2DOUBLE_PRECISION);
static_assert(types::kCharacter == MPI_CHARACTER);
static_assert(types::kReal4 == MPI_REAL4);
static_assert(types::kReal8 == MPI_REAL8);
static_assert(types::kReal16 == MPI_REAL16);
static_assert(types::kComplex8 == MPI_COMPLEX8);
static_assert(types::kComplex16 == MPI_COMPLEX16);
static_assert(types::kComplex32 == MPI_COMPLEX32);
static_assert(types::kInteger1 == MPI_INTEGER1);
static_assert(types::kInteger2 == MPI_INTEGER2);
static_assert(types::kInteger4 == MPI_INTEGER4);
static_assert(types::kInteger8 == MPI_INTEGER8);
static_assert(types::kInt8 == MPI_INT8_T);
static_assert(types::kInt16 == MPI_INT16_T);
static_assert(types::kInt32 == MPI_INT32_T);
static_assert(types::kInt64 == MPI_INT64_T);
static_assert(types::kUint8 == MPI_UINT8_T);
static_assert(types::kUint16 == MPI_UINT16_T);
static_assert(types::kUint32 == MPI_UINT32_T);
static_assert(types::kUint64 == MPI_UINT64_T);
static_assert(types::kCBool == MPI_C_BOOL);
static_assert(types::kCComplex == MPI_C_COMPLEX);
static_assert(types::kCDoubleComplex == MPI_C_DOUBLE_COMPLEX);
static_assert(types::kCLongDoubleComplex == MPI_C_LONG_DOUBLE_COMPLEX);
static_assert(types::kCFloat16 == MPIX_C_FLOAT16);
static_assert(types::kAint == MPI_AINT);
static_assert(types::kOffset == MPI_OFFSET);
static_assert(types::kCount == MPI_COUNT);
static_assert(types::kCxxBool == MPI_CXX_BOOL);
static_assert(types::kCxxFloatComplex == MPI_CXX_FLOAT_COMPLEX);
static_assert(types::kCxxDoubleComplex == MPI_CXX_DOUBLE_COMPLEX);
static_assert(types::kCxxLongDoubleComplex == MPI_CXX_LONG_DOUBLE_COMPLEX);

}  // namespace emu::shim
