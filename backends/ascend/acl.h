/* The part of CANN's interface that we call. Its own aclnn headers are C++, and need not be installed, so we
 * declare it here. Everything is a list, from which the loader makes its table and check_headers.cpp its proof. */
#ifndef TG_BACKENDS_ASCEND_ACL_H
#define TG_BACKENDS_ASCEND_ACL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// clang-format off
#define TG_ACL_CONSTANTS(X)         \
    X(ACL_FLOAT, 0)                 \
    X(ACL_FLOAT16, 1)               \
    X(ACL_INT32, 3)                 \
    X(ACL_UINT8, 4)                 \
    X(ACL_INT64, 9)                 \
    X(ACL_DOUBLE, 11)               \
    X(ACL_BOOL, 12)                 \
    X(ACL_BF16, 27)                 \
    X(ACL_FORMAT_NCHW, 0)           \
    X(ACL_FORMAT_ND, 2)             \
    X(ACL_MEMCPY_HOST_TO_DEVICE, 1) \
    X(ACL_MEMCPY_DEVICE_TO_HOST, 2) \
    X(ACL_MEM_MALLOC_HUGE_FIRST, 0) \
    X(ACL_OPT_DETERMINISTIC, 0)

/* X(result, name, parameters...) */
#define TG_ACL_RUNTIME(X)                                                           \
    X(aclError, aclInit, const char *)                                              \
    X(aclError, aclrtGetDeviceCount, uint32_t *)                                    \
    X(aclError, aclrtSetDevice, int32_t)                                            \
    X(aclError, aclrtResetDevice, int32_t)                                          \
    X(aclError, aclrtGetCurrentContext, aclrtContext *)                             \
    X(aclError, aclrtSetCurrentContext, aclrtContext)                               \
    X(aclError, aclrtCtxSetSysParamOpt, aclSysParamOpt, int64_t)                    \
    X(aclError, aclrtCreateStream, aclrtStream *)                                   \
    X(aclError, aclrtSynchronizeStream, aclrtStream)                                \
    X(aclError, aclrtDestroyStream, aclrtStream)                                    \
    X(aclError, aclrtMalloc, void **, size_t, aclrtMemMallocPolicy)                 \
    X(aclError, aclrtFree, void *)                                                  \
    X(aclError, aclrtMemcpy, void *, size_t, const void *, size_t, aclrtMemcpyKind) \
    X(const char *, aclrtGetSocName, void)                                          \
    X(const char *, aclGetRecentErrMsg, void)

#define TG_ACL_DESCRIPTORS(X)                                                                                  \
    X(aclTensor *, aclCreateTensor, const int64_t *, uint64_t, aclDataType, const int64_t *, int64_t, aclFormat, \
      const int64_t *, uint64_t, void *)                                                                       \
    X(aclScalar *, aclCreateScalar, void *, aclDataType)                                                       \
    X(aclIntArray *, aclCreateIntArray, const int64_t *, uint64_t)                                             \
    X(aclBoolArray *, aclCreateBoolArray, const bool *, uint64_t)                                              \
    X(aclnnStatus, aclDestroyTensor, const aclTensor *)                                                        \
    X(aclnnStatus, aclDestroyScalar, const aclScalar *)                                                        \
    X(aclnnStatus, aclDestroyIntArray, const aclIntArray *)                                                    \
    X(aclnnStatus, aclDestroyBoolArray, const aclBoolArray *)                                                  \
    X(aclnnStatus, aclDestroyAclOpExecutor, aclOpExecutor *)

/* X(name, parameters...) stands for aclnn<name>GetWorkspaceSize(parameters..., uint64_t *, aclOpExecutor **)
 * and aclnn<name>. Some outputs are declared as inputs, and written all the same. */
#define TG_ACL_OPERATORS(X)                                                                        \
    X(InplaceCopy, acl_out, acl_in)                                                                \
    X(InplaceFillScalar, acl_out, acl_scalar)                                                      \
    X(Neg, acl_in, acl_out)                                                                        \
    X(Abs, acl_in, acl_out)                                                                        \
    X(Exp, acl_in, acl_out)                                                                        \
    X(Log, acl_in, acl_out)                                                                        \
    X(Sqrt, acl_in, acl_out)                                                                       \
    X(Rsqrt, acl_in, acl_out)                                                                      \
    X(Sin, acl_in, acl_out)                                                                        \
    X(Cos, acl_in, acl_out)                                                                        \
    X(Asin, acl_in, acl_out)                                                                       \
    X(Acos, acl_in, acl_out)                                                                       \
    X(Atan, acl_in, acl_out)                                                                       \
    X(Erfc, acl_in, acl_out)                                                                       \
    X(Tanh, acl_in, acl_out)                                                                       \
    X(Sigmoid, acl_in, acl_out)                                                                    \
    X(Silu, acl_in, acl_out)                                                                       \
    X(Relu, acl_in, acl_in)                                                                        \
    X(Adds, acl_in, acl_scalar, acl_scalar, acl_out)                                               \
    X(Rsubs, acl_in, acl_scalar, acl_scalar, acl_out)                                              \
    X(Muls, acl_in, acl_scalar, acl_out)                                                           \
    X(PowTensorScalar, acl_in, acl_scalar, acl_in)                                                 \
    X(Clamp, acl_in, acl_scalar, acl_scalar, acl_out)                                              \
    X(Add, acl_in, acl_in, acl_scalar, acl_out)                                                    \
    X(Sub, acl_in, acl_in, acl_scalar, acl_out)                                                    \
    X(Mul, acl_in, acl_in, acl_out)                                                                \
    X(Div, acl_in, acl_in, acl_out)                                                                \
    X(Maximum, acl_in, acl_in, acl_out)                                                            \
    X(Minimum, acl_in, acl_in, acl_out)                                                            \
    X(InplaceAddcmul, acl_in, acl_in, acl_in, acl_scalar)                                          \
    X(InplaceAddcdiv, acl_in, acl_in, acl_in, acl_scalar)                                          \
    X(EqTensor, acl_in, acl_in, acl_out)                                                           \
    X(NeTensor, acl_in, acl_in, acl_out)                                                           \
    X(LtTensor, acl_in, acl_in, acl_out)                                                           \
    X(LeTensor, acl_in, acl_in, acl_out)                                                           \
    X(GtTensor, acl_in, acl_in, acl_out)                                                           \
    X(GeTensor, acl_in, acl_in, acl_out)                                                           \
    X(SWhere, acl_in, acl_in, acl_in, acl_out)                                                     \
    X(ReduceSum, acl_in, acl_ints, bool, aclDataType, acl_out)                                     \
    X(Amax, acl_in, acl_ints, bool, acl_out)                                                       \
    X(ArgMax, acl_in, int64_t, bool, acl_out)                                                      \
    X(Cumsum, acl_in, int64_t, aclDataType, acl_out)                                               \
    X(Sort, acl_in, bool, int64_t, bool, acl_out, acl_out)                                         \
    X(Gather, acl_in, int64_t, acl_in, acl_out)                                                    \
    X(IndexSelect, acl_in, int64_t, acl_in, acl_out)                                               \
    X(ScatterAdd, acl_in, int64_t, acl_in, acl_in, acl_out)                                        \
    X(IndexAdd, acl_in, int64_t, acl_in, acl_in, acl_scalar, acl_out)                              \
    X(Matmul, acl_in, acl_in, acl_out, int8_t)                                                     \
    X(Convolution, acl_in, acl_in, acl_in, acl_ints, acl_ints, acl_ints, bool, acl_ints, int64_t,  \
      acl_out, int8_t)                                                                             \
    X(ConvolutionBackward, acl_in, acl_in, acl_in, acl_ints, acl_ints, acl_ints, acl_ints, bool,   \
      acl_ints, int, acl_bools, int8_t, acl_out, acl_out, acl_out)                                 \
    X(ApplyAdamWV2, acl_out, acl_out, acl_out, acl_out, acl_in, acl_in, float, float, float, float, \
      float, bool, bool)                                                                           \
    X(SiluBackward, acl_in, acl_in, acl_out)                                                       \
    X(GroupedBiasAddGrad, acl_in, acl_in, acl_out)                                                 \
    X(GroupedBiasAddGradV2, acl_in, acl_in, int64_t, acl_out)                                      \
    X(ReflectionPad1d, acl_in, acl_ints, acl_out)                                                  \
    X(ReflectionPad2d, acl_in, acl_ints, acl_out)                                                  \
    X(ReflectionPad1dBackward, acl_in, acl_in, acl_ints, acl_out)                                  \
    X(ReflectionPad2dBackward, acl_in, acl_in, acl_ints, acl_out)

/* What only a custom operator package has. */
#define TG_ACL_CUSTOM_OPERATORS(X) \
    X(AsinGrad, acl_in, acl_in, acl_out)
// clang-format on

#ifndef TG_CANN_HEADERS_INCLUDED
typedef int aclError;
typedef int32_t aclnnStatus;
typedef int aclDataType, aclFormat, aclrtMemcpyKind, aclrtMemMallocPolicy, aclSysParamOpt; /* enums */
typedef void *aclrtContext, *aclrtStream;
typedef struct aclTensor aclTensor;
typedef struct aclScalar aclScalar;
typedef struct aclIntArray aclIntArray;
typedef struct aclBoolArray aclBoolArray;
typedef struct aclOpExecutor aclOpExecutor;

#define TG_ACL_ENUMERATOR(name, value) name = (value),
enum { TG_ACL_CONSTANTS(TG_ACL_ENUMERATOR) };
#endif

typedef const aclTensor *acl_in;
typedef aclTensor *acl_out;
typedef const aclScalar *acl_scalar;
typedef const aclIntArray *acl_ints;
typedef const aclBoolArray *acl_bools;
typedef aclnnStatus (*acl_phase_two)(void *workspace, uint64_t bytes, aclOpExecutor *executor, aclrtStream stream);

/* The codes that we act on. */
enum {
    TG_ACL_REPEATED_INIT = 100002,
    TG_ACL_INVALID_PARAMETER = 161002,
    TG_ACL_OUT_OF_MEMORY = 207001,
    TG_ACL_TILING_FAILED = 561002,
    TG_ACL_NO_KERNEL = 561003,
    TG_ACL_NO_OPP_PATH = 561107,
    TG_ACL_NO_KERNEL_PACKAGE = 561112
};

#endif
