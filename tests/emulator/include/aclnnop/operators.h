/* The emulator's operators. CANN has a header for each; the build makes those names lead here. */
#ifndef EMULATOR_OPERATORS_H
#define EMULATOR_OPERATORS_H

#include "aclnn/acl_meta.h"

#ifdef __cplusplus
extern "C" {
#endif

#define EMU_DECLARE(Name, ...)                                                            \
    aclnnStatus aclnn##Name##GetWorkspaceSize(__VA_ARGS__, uint64_t *, aclOpExecutor **); \
    aclnnStatus aclnn##Name(void *, uint64_t, aclOpExecutor *, aclrtStream)

typedef const aclTensor *emu_in;
typedef aclTensor *emu_out;

/* libopapi_math.so */
EMU_DECLARE(InplaceCopy, emu_out, emu_in);
EMU_DECLARE(InplaceFillScalar, emu_out, const aclScalar *);
EMU_DECLARE(Neg, emu_in, emu_out);
EMU_DECLARE(Abs, emu_in, emu_out);
EMU_DECLARE(Exp, emu_in, emu_out);
EMU_DECLARE(Log, emu_in, emu_out);
EMU_DECLARE(Sqrt, emu_in, emu_out);
EMU_DECLARE(Rsqrt, emu_in, emu_out);
EMU_DECLARE(Sin, emu_in, emu_out);
EMU_DECLARE(Cos, emu_in, emu_out);
EMU_DECLARE(Asin, emu_in, emu_out);
EMU_DECLARE(Acos, emu_in, emu_out);
EMU_DECLARE(Atan, emu_in, emu_out);
EMU_DECLARE(Erfc, emu_in, emu_out);
EMU_DECLARE(Tanh, emu_in, emu_out);
EMU_DECLARE(Adds, emu_in, const aclScalar *, const aclScalar *, emu_out);
EMU_DECLARE(Rsubs, emu_in, const aclScalar *, const aclScalar *, emu_out);
EMU_DECLARE(Muls, emu_in, const aclScalar *, emu_out);
EMU_DECLARE(PowTensorScalar, emu_in, const aclScalar *, emu_in);
EMU_DECLARE(Clamp, emu_in, const aclScalar *, const aclScalar *, emu_out);
EMU_DECLARE(Add, emu_in, emu_in, const aclScalar *, emu_out);
EMU_DECLARE(Sub, emu_in, emu_in, const aclScalar *, emu_out);
EMU_DECLARE(Mul, emu_in, emu_in, emu_out);
EMU_DECLARE(Div, emu_in, emu_in, emu_out);
EMU_DECLARE(Maximum, emu_in, emu_in, emu_out);
EMU_DECLARE(Minimum, emu_in, emu_in, emu_out);
EMU_DECLARE(InplaceAddcmul, emu_in, emu_in, emu_in, const aclScalar *);
EMU_DECLARE(InplaceAddcdiv, emu_in, emu_in, emu_in, const aclScalar *);
EMU_DECLARE(EqTensor, emu_in, emu_in, emu_out);
EMU_DECLARE(NeTensor, emu_in, emu_in, emu_out);
EMU_DECLARE(LtTensor, emu_in, emu_in, emu_out);
EMU_DECLARE(LeTensor, emu_in, emu_in, emu_out);
EMU_DECLARE(GtTensor, emu_in, emu_in, emu_out);
EMU_DECLARE(GeTensor, emu_in, emu_in, emu_out);
EMU_DECLARE(SWhere, emu_in, emu_in, emu_in, emu_out);
EMU_DECLARE(ReduceSum, emu_in, const aclIntArray *, bool, aclDataType, emu_out);
EMU_DECLARE(Amax, emu_in, const aclIntArray *, bool, emu_out);
EMU_DECLARE(ArgMax, emu_in, int64_t, bool, emu_out);
EMU_DECLARE(Cumsum, emu_in, int64_t, aclDataType, emu_out);
EMU_DECLARE(Sort, emu_in, bool, int64_t, bool, emu_out, emu_out);
EMU_DECLARE(GroupedBiasAddGrad, emu_in, emu_in, emu_out);
EMU_DECLARE(GroupedBiasAddGradV2, emu_in, emu_in, int64_t, emu_out);
EMU_DECLARE(ReflectionPad1d, emu_in, const aclIntArray *, emu_out);
EMU_DECLARE(ReflectionPad2d, emu_in, const aclIntArray *, emu_out);
EMU_DECLARE(ReflectionPad1dBackward, emu_in, emu_in, const aclIntArray *, emu_out);
EMU_DECLARE(ReflectionPad2dBackward, emu_in, emu_in, const aclIntArray *, emu_out);

/* libopapi_nn.so */
EMU_DECLARE(Sigmoid, emu_in, emu_out);
EMU_DECLARE(Relu, emu_in, emu_in);
EMU_DECLARE(Silu, emu_in, emu_out);
EMU_DECLARE(SiluBackward, emu_in, emu_in, emu_out);
EMU_DECLARE(Gather, emu_in, int64_t, emu_in, emu_out);
EMU_DECLARE(IndexSelect, emu_in, int64_t, emu_in, emu_out);
EMU_DECLARE(ScatterAdd, emu_in, int64_t, emu_in, emu_in, emu_out);
EMU_DECLARE(IndexAdd, emu_in, int64_t, emu_in, emu_in, const aclScalar *, emu_out);
EMU_DECLARE(Matmul, emu_in, emu_in, emu_out, int8_t);
EMU_DECLARE(Convolution, emu_in, emu_in, emu_in, const aclIntArray *, const aclIntArray *, const aclIntArray *, bool,
            const aclIntArray *, int64_t, emu_out, int8_t);
EMU_DECLARE(ConvolutionBackward, emu_in, emu_in, emu_in, const aclIntArray *, const aclIntArray *, const aclIntArray *,
            const aclIntArray *, bool, const aclIntArray *, int, const aclBoolArray *, int8_t, emu_out, emu_out,
            emu_out);
EMU_DECLARE(ApplyAdamWV2, emu_out, emu_out, emu_out, emu_out, emu_in, emu_in, float, float, float, float, float, bool,
            bool);

/* libcust_opapi.so */
EMU_DECLARE(AsinGrad, emu_in, emu_in, emu_out);

#ifdef __cplusplus
}
#endif

#endif
