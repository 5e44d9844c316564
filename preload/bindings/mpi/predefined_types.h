// The handles of the predefined datatypes. The low seven bits and the sign tell any two apart.
#pragma once

#include <array>

#include "preload/bindings/mpi/constants.h"

namespace emu::shim {

namespace types {
inline constexpr TypeHandle kChar = 0x4c000101;
inline constexpr TypeHandle kSignedChar = 0x4c000118;
inline constexpr TypeHandle kUnsignedChar = 0x4c000102;
inline constexpr TypeHandle kByte = 0x4c00010d;
inline constexpr TypeHandle kWchar = 0x4c00040e;
inline constexpr TypeHandle kShort = 0x4c000203;
inline constexpr TypeHandle kUnsignedShort = 0x4c000204;
inline constexpr TypeHandle kInt = 0x4c000405;
inline constexpr TypeHandle kUnsigned = 0x4c000406;
inline constexpr TypeHandle kLong = 0x4c000807;
inline constexpr TypeHandle kUnsignedLong = 0x4c000808;
inline constexpr TypeHandle kFloat = 0x4c00040a;
inline constexpr TypeHandle kDouble = 0x4c00080b;
inline constexpr TypeHandle kLongDouble = 0x4c00100c;
inline constexpr TypeHandle kLongLongInt = 0x4c000809;
inline constexpr TypeHandle kUnsignedLongLong = 0x4c000819;
inline constexpr TypeHandle kPacked = 0x4c00010f;
inline constexpr TypeHandle kLb = 0x4c000010;
inline constexpr TypeHandle kUb = 0x4c000011;
inline constexpr TypeHandle kFloatInt = static_cast<Handle>(0x8c000000);
inline constexpr TypeHandle kDoubleInt = static_cast<Handle>(0x8c000001);
inline constexpr TypeHandle kLongInt = static_cast<Handle>(0x8c000002);
inline constexpr TypeHandle kShortInt = static_cast<Handle>(0x8c000003);
inline constexpr TypeHandle kTwoInt = 0x4c000816;
inline constexpr TypeHandle kLongDoubleInt = static_cast<Handle>(0x8c000004);
inline constexpr TypeHandle kComplex = 0x4c00081e;
inline constexpr TypeHandle kDoubleComplex = 0x4c001022;
inline constexpr TypeHandle kLogical = 0x4c00041d;
inline constexpr TypeHandle kReal = 0x4c00041c;
inline constexpr TypeHandle kDoublePrecision = 0x4c00081f;
inline constexpr TypeHandle kInteger = 0x4c00041b;
inline constexpr TypeHandle kTwoInteger = 0x4c000820;
inline constexpr TypeHandle kTwoReal = 0x4c000821;
inline constexpr TypeHandle kTwoDoublePrecision = 0x4c001023;
inline constexpr TypeHandle kCharacter = 0x4c00011a;
inline constexpr TypeHandle kReal4 = 0x4c000427;
inline constexpr TypeHandle kReal8 = 0x4c000829;
inline constexpr TypeHandle kReal16 = 0x4c00102b;
inline constexpr TypeHandle kComplex8 = 0x4c000828;
inline constexpr TypeHandle kComplex16 = 0x4c00102a;
inline constexpr TypeHandle kComplex32 = 0x4c00202c;
inline constexpr TypeHandle kInteger1 = 0x4c00012d;
inline constexpr TypeHandle kInteger2 = 0x4c00022f;
inline constexpr TypeHandle kInteger4 = 0x4c000430;
inline constexpr TypeHandle kInteger8 = 0x4c000831;
inline constexpr TypeHandle kInt8 = 0x4c000137;
inline constexpr TypeHandle kInt16 = 0x4c000238;
inline constexpr TypeHandle kInt32 = 0x4c000439;
inline constexpr TypeHandle kInt64 = 0x4c00083a;
inline constexpr TypeHandle kUint8 = 0x4c00013b;
inline constexpr TypeHandle kUint16 = 0x4c00023c;
inline constexpr TypeHandle kUint32 = 0x4c00043d;
inline constexpr TypeHandle kUint64 = 0x4c00083e;
inline constexpr TypeHandle kCBool = 0x4c00013f;
inline constexpr TypeHandle kCComplex = 0x4c000840;
inline constexpr TypeHandle kCDoubleComplex = 0x4c001041;
inline constexpr TypeHandle kCLongDoubleComplex = 0x4c002042;
inline constexpr TypeHandle kCFloat16 = 0x4c000246;
inline constexpr TypeHandle kAint = 0x4c000843;
inline constexpr TypeHandle kOffset = 0x4c000844;
inline constexpr TypeHandle kCount = 0x4c000845;
inline constexpr TypeHandle kCxxBool = 0x4c000133;
inline constexpr TypeHandle kCxxFloatComplex = 0x4c000834;
inline constexpr TypeHandle kCxxDoubleComplex = 0x4c001035;
inline constexpr TypeHandle kCxxLongDoubleComplex = 0x4c002036;
inline constexpr TypeHandle kLogical1 = 0x4c000147;
inline constexpr TypeHandle kLogical2 = 0x4c000248;
inline constexpr TypeHandle kLogical4 = 0x4c000449;
inline constexpr TypeHandle kLogical8 = 0x4c00084a;
inline constexpr TypeHandle kLogical16 = 0x4c00104b;
inline constexpr TypeHandle kInteger16 = 0x4c001032;
inline constexpr TypeHandle kReal2 = 0x4c000226;
inline constexpr TypeHandle kComplex4 = 0x4c00042e;
inline constexpr TypeHandle kTwoComplex = 0x4c001024;
inline constexpr TypeHandle kTwoDoubleComplex = 0x4c002025;
}  // namespace types

struct NamedType {
  TypeHandle handle;
  const char* name;
};

inline constexpr auto kNamedTypes = std::to_array<NamedType>({
    {types::kChar, "MPI_CHAR"},
    {types::kSignedChar, "MPI_SIGNED_CHAR"},
    {types::kUnsignedChar, "MPI_UNSIGNED_CHAR"},
    {types::kByte, "MPI_BYTE"},
    {types::kWchar, "MPI_WCHAR"},
    {types::kShort, "MPI_SHORT"},
    {types::kUnsignedShort, "MPI_UNSIGNED_SHORT"},
    {types::kInt, "MPI_INT"},
    {types::kUnsigned, "MPI_UNSIGNED"},
    {types::kLong, "MPI_LONG"},
    {types::kUnsignedLong, "MPI_UNSIGNED_LONG"},
    {types::kFloat, "MPI_FLOAT"},
    {types::kDouble, "MPI_DOUBLE"},
    {types::kLongDouble, "MPI_LONG_DOUBLE"},
    {types::kLongLongInt, "MPI_LONG_LONG_INT"},
    {types::kUnsignedLongLong, "MPI_UNSIGNED_LONG_LONG"},
    {types::kPacked, "MPI_PACKED"},
    {types::kLb, "MPI_LB"},
    {types::kUb, "MPI_UB"},
    {types::kFloatInt, "MPI_FLOAT_INT"},
    {types::kDoubleInt, "MPI_DOUBLE_INT"},
    {types::kLongInt, "MPI_LONG_INT"},
    {types::kShortInt, "MPI_SHORT_INT"},
    {types::kTwoInt, "MPI_2INT"},
    {types::kLongDoubleInt, "MPI_LONG_DOUBLE_INT"},
    {types::kComplex, "MPI_COMPLEX"},
    {types::kDoubleComplex, "MPI_DOUBLE_COMPLEX"},
    {types::kLogical, "MPI_LOGICAL"},
    {types::kReal, "MPI_REAL"},
    {types::kDoublePrecision, "MPI_DOUBLE_PRECISION"},
    {types::kInteger, "MPI_INTEGER"},
    {types::kTwoInteger, "MPI_2INTEGER"},
    {types::kTwoReal, "MPI_2REAL"},
    {types::kTwoDoublePrecision, "MPI_2DOUBLE_PRECISION"},
    {types::kCharacter, "MPI_CHARACTER"},
    {types::kReal4, "MPI_REAL4"},
    {types::kReal8, "MPI_REAL8"},
    {types::kReal16, "MPI_REAL16"},
    {types::kComplex8, "MPI_COMPLEX8"},
    {types::kComplex16, "MPI_COMPLEX16"},
    {types::kComplex32, "MPI_COMPLEX32"},
    {types::kInteger1, "MPI_INTEGER1"},
    {types::kInteger2, "MPI_INTEGER2"},
    {types::kInteger4, "MPI_INTEGER4"},
    {types::kInteger8, "MPI_INTEGER8"},
    {types::kInt8, "MPI_INT8_T"},
    {types::kInt16, "MPI_INT16_T"},
    {types::kInt32, "MPI_INT32_T"},
    {types::kInt64, "MPI_INT64_T"},
    {types::kUint8, "MPI_UINT8_T"},
    {types::kUint16, "MPI_UINT16_T"},
    {types::kUint32, "MPI_UINT32_T"},
    {types::kUint64, "MPI_UINT64_T"},
    {types::kCBool, "MPI_C_BOOL"},
    {types::kCComplex, "MPI_C_COMPLEX"},
    {types::kCDoubleComplex, "MPI_C_DOUBLE_COMPLEX"},
    {types::kCLongDoubleComplex, "MPI_C_LONG_DOUBLE_COMPLEX"},
    {types::kCFloat16, "MPIX_C_FLOAT16"},
    {types::kAint, "MPI_AINT"},
    {types::kOffset, "MPI_OFFSET"},
    {types::kCount, "MPI_COUNT"},
    {types::kCxxBool, "MPI_CXX_BOOL"},
    {types::kCxxFloatComplex, "MPI_CXX_FLOAT_COMPLEX"},
    {types::kCxxDoubleComplex, "MPI_CXX_DOUBLE_COMPLEX"},
    {types::kCxxLongDoubleComplex, "MPI_CXX_LONG_DOUBLE_COMPLEX"},
    {types::kLogical1, "MPI_LOGICAL1"},
    {types::kLogical2, "MPI_LOGICAL2"},
    {types::kLogical4, "MPI_LOGICAL4"},
    {types::kLogical8, "MPI_LOGICAL8"},
    {types::kLogical16, "MPI_LOGICAL16"},
    {types::kInteger16, "MPI_INTEGER16"},
    {types::kReal2, "MPI_REAL2"},
    {types::kComplex4, "MPI_COMPLEX4"},
    {types::kTwoComplex, "MPI_2COMPLEX"},
    {types::kTwoDoubleComplex, "MPI_2DOUBLE_COMPLEX"},
});

}  // namespace emu::shim
