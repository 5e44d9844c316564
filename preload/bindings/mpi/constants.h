// The handles and constants in which MPI is implemented. An ABI's folder converts the program's to these.
//
// Any values would do. These were chosen so that the ABI which came first needs no conversion.
#pragma once

#include <cstdint>

namespace emu::shim {

// The top six bits say what kind of object it names; the rest is its index in a pool.
using Handle = int;
using CommHandle = Handle;
using ErrhandlerHandle = Handle;
using FileHandle = Handle;
using GroupHandle = Handle;
using InfoHandle = Handle;
using MessageHandle = Handle;
using OpHandle = Handle;
using RequestHandle = Handle;
using SessionHandle = Handle;
using TypeHandle = Handle;
using WindowHandle = Handle;

// The standard fixes this one. The other error codes are the ABI's; see abi.h.
inline constexpr int kSuccess = 0;

// Predefined handles. A null handle has only the bits of its kind, and a named one has 01 above those.
inline constexpr Handle kCommNull = 0x04000000;
inline constexpr Handle kCommWorld = 0x44000000;
inline constexpr Handle kCommSelf = 0x44000001;
inline constexpr Handle kGroupNull = 0x08000000;
inline constexpr Handle kGroupEmpty = 0x48000000;
inline constexpr Handle kTypeNull = 0x0c000000;
inline constexpr Handle kErrhandlerNull = 0x14000000;
inline constexpr Handle kErrorsAreFatal = 0x54000000;
inline constexpr Handle kErrorsReturn = 0x54000001;
inline constexpr Handle kErrorsThrow = 0x54000002;  // the library of a language throws, when it gets the code
inline constexpr Handle kErrorsAbort = 0x54000003;
inline constexpr Handle kInfoNull = 0x1c000000;
inline constexpr Handle kInfoEnv = 0x5c000001;
inline constexpr Handle kWindowNull = 0x20000000;
inline constexpr Handle kKeyvalInvalid = 0x24000000;
inline constexpr Handle kRequestNull = 0x2c000000;
inline constexpr Handle kMessageNull = 0x2c000000;
inline constexpr Handle kMessageNoProc = 0x6c000000;
inline constexpr Handle kOpNull = 0x18000000;
inline constexpr Handle kSessionNull = 0x38000000;
inline constexpr Handle kFileNull = 0;

// The predefined operations, in the order of mpi::Builtin.
inline constexpr Handle kOpMax = 0x58000001;
inline constexpr Handle kOpMin = 0x58000002;
inline constexpr Handle kOpSum = 0x58000003;
inline constexpr Handle kOpProd = 0x58000004;
inline constexpr Handle kOpLand = 0x58000005;
inline constexpr Handle kOpBand = 0x58000006;
inline constexpr Handle kOpLor = 0x58000007;
inline constexpr Handle kOpBor = 0x58000008;
inline constexpr Handle kOpLxor = 0x58000009;
inline constexpr Handle kOpBxor = 0x5800000a;
inline constexpr Handle kOpMinloc = 0x5800000b;
inline constexpr Handle kOpMaxloc = 0x5800000c;
inline constexpr Handle kOpReplace = 0x5800000d;
inline constexpr Handle kOpNothing = 0x5800000e;

// The keys of the predefined attributes.
inline constexpr Handle kKeyTagUb = 0x64400001;
inline constexpr Handle kKeyHost = 0x64400003;
inline constexpr Handle kKeyIo = 0x64400005;
inline constexpr Handle kKeyWtimeIsGlobal = 0x64400007;
inline constexpr Handle kKeyUniverseSize = 0x64400009;
inline constexpr Handle kKeyLastUsedCode = 0x6440000b;
inline constexpr Handle kKeyAppnum = 0x6440000d;
inline constexpr Handle kKeyWinBase = 0x66000001;
inline constexpr Handle kKeyWinSize = 0x66000003;
inline constexpr Handle kKeyWinDispUnit = 0x66000005;
inline constexpr Handle kKeyWinCreateFlavor = 0x66000007;
inline constexpr Handle kKeyWinModel = 0x66000009;

// Ranks and tags have libemu's values: mpi::kNobody, kAnySource, kRootHere and kAnyTag.
inline constexpr int kUndefined = -32766;

// The results of a comparison, from the most alike to the least.
inline constexpr int kIdentical = 0;
inline constexpr int kCongruent = 1;
inline constexpr int kSimilar = 2;
inline constexpr int kUnequal = 3;

// Levels of threading.
inline constexpr int kThreadSingle = 0;
inline constexpr int kThreadFunneled = 1;
inline constexpr int kThreadSerialized = 2;
inline constexpr int kThreadMultiple = 3;

// Topologies.
inline constexpr int kTopologyGraph = 1;
inline constexpr int kTopologyGrid = 2;
inline constexpr int kTopologyDistributedGraph = 3;

// Types of split.
inline constexpr int kSplitShared = 1;
inline constexpr int kSplitHardwareGuided = 2;
inline constexpr int kSplitHardwareUnguided = 3;
inline constexpr int kSplitResourceGuided = 4;  // with no resource named, as the next
inline constexpr int kSplitNeighborhood = 5;

// Classes of datatypes.
inline constexpr int kClassReal = 1;
inline constexpr int kClassInteger = 2;
inline constexpr int kClassComplex = 3;

// How a datatype was built.
inline constexpr int kCombinerNamed = 1;
inline constexpr int kCombinerDup = 2;
inline constexpr int kCombinerContiguous = 3;
inline constexpr int kCombinerVector = 4;
inline constexpr int kCombinerHvector = 6;
inline constexpr int kCombinerIndexed = 7;
inline constexpr int kCombinerHindexed = 9;
inline constexpr int kCombinerIndexedBlock = 10;
inline constexpr int kCombinerStruct = 12;
inline constexpr int kCombinerSubarray = 13;
inline constexpr int kCombinerDarray = 14;
inline constexpr int kCombinerF90Real = 15;
inline constexpr int kCombinerF90Complex = 16;
inline constexpr int kCombinerF90Integer = 17;
inline constexpr int kCombinerResized = 18;
inline constexpr int kCombinerHindexedBlock = 19;

// Locks on windows.
inline constexpr int kLockExclusive = 234;
inline constexpr int kLockShared = 235;

// Assertions about windows, one bit each.
inline constexpr int kAssertNoCheck = 1024;
inline constexpr int kAssertNoStore = 2048;
inline constexpr int kAssertNoPut = 4096;
inline constexpr int kAssertNoPrecede = 8192;
inline constexpr int kAssertNoSucceed = 16384;

// Modes of files, one bit each.
inline constexpr int kModeCreate = 1;
inline constexpr int kModeReadOnly = 2;
inline constexpr int kModeWriteOnly = 4;
inline constexpr int kModeReadWrite = 8;
inline constexpr int kModeDeleteOnClose = 16;
inline constexpr int kModeUniqueOpen = 32;
inline constexpr int kModeExclusive = 64;
inline constexpr int kModeAppend = 128;
inline constexpr int kModeSequential = 256;

// Positions in files.
inline constexpr int kSeekSet = 600;
inline constexpr int kSeekCurrent = 602;
inline constexpr int kSeekEnd = 604;
inline constexpr int kDisplacementCurrent = -54278278;

// Addresses with a special meaning. MPI_BOTTOM is the null pointer.
inline void* in_place() { return reinterpret_cast<void*>(std::intptr_t{-1}); }
inline int* unweighted() { return reinterpret_cast<int*>(std::intptr_t{-1}); }
inline int* empty_weights() { return reinterpret_cast<int*>(std::intptr_t{-2}); }

}  // namespace emu::shim
