// Compiles only if acl.h agrees with an installed CANN's own headers, which are C++. It holds no code.
#include <acl/acl.h>
#include <aclnn/acl_meta.h>

#include <aclnnop/aclnn_abs.h>
#include <aclnnop/aclnn_acos.h>
#include <aclnnop/aclnn_add.h>
#include <aclnnop/aclnn_addcdiv.h>
#include <aclnnop/aclnn_addcmul.h>
#include <aclnnop/aclnn_amax.h>
#include <aclnnop/aclnn_apply_adam_w_v2.h>
#include <aclnnop/aclnn_argmax.h>
#include <aclnnop/aclnn_asin.h>
#include <aclnnop/aclnn_atan.h>
#include <aclnnop/aclnn_clamp.h>
#include <aclnnop/aclnn_convolution.h>
#include <aclnnop/aclnn_convolution_backward.h>
#include <aclnnop/aclnn_copy.h>
#include <aclnnop/aclnn_cos.h>
#include <aclnnop/aclnn_cumsum.h>
#include <aclnnop/aclnn_div.h>
#include <aclnnop/aclnn_eq_tensor.h>
#include <aclnnop/aclnn_erfc.h>
#include <aclnnop/aclnn_exp.h>
#include <aclnnop/aclnn_fill_scalar.h>
#include <aclnnop/aclnn_gather.h>
#include <aclnnop/aclnn_ge_tensor.h>
#include <aclnnop/aclnn_grouped_bias_add_grad.h>
#include <aclnnop/aclnn_gt_tensor.h>
#include <aclnnop/aclnn_index_add.h>
#include <aclnnop/aclnn_index_select.h>
#include <aclnnop/aclnn_le_tensor.h>
#include <aclnnop/aclnn_log.h>
#include <aclnnop/aclnn_lt_tensor.h>
#include <aclnnop/aclnn_matmul.h>
#include <aclnnop/aclnn_maximum.h>
#include <aclnnop/aclnn_minimum.h>
#include <aclnnop/aclnn_mul.h>
#include <aclnnop/aclnn_ne_tensor.h>
#include <aclnnop/aclnn_neg.h>
#include <aclnnop/aclnn_pow.h>
#include <aclnnop/aclnn_reduce_sum.h>
#include <aclnnop/aclnn_reflection_pad1d.h>
#include <aclnnop/aclnn_reflection_pad1d_backward.h>
#include <aclnnop/aclnn_reflection_pad2d.h>
#include <aclnnop/aclnn_relu.h>
#include <aclnnop/aclnn_rsqrt.h>
#include <aclnnop/aclnn_rsub.h>
#include <aclnnop/aclnn_s_where.h>
#include <aclnnop/aclnn_scatter_add.h>
#include <aclnnop/aclnn_sigmoid.h>
#include <aclnnop/aclnn_silu.h>
#include <aclnnop/aclnn_silu_backward.h>
#include <aclnnop/aclnn_sin.h>
#include <aclnnop/aclnn_sort.h>
#include <aclnnop/aclnn_sqrt.h>
#include <aclnnop/aclnn_sub.h>
#include <aclnnop/aclnn_tanh.h>
#if __has_include(<aclnnop/aclnn_pad2d_backward.h>)
#include <aclnnop/aclnn_pad2d_backward.h>
#else
#include <aclnnop/aclnn_reflection_pad2d_backward.h>
#endif

#include <type_traits>

#define TG_CANN_HEADERS_INCLUDED
#include "backends/ascend/acl.h"

// Versions differ in which outputs they declare const, and that makes no difference to a call.
template <typename T> struct plain { using type = T; };
template <typename T> struct plain<const T *> { using type = T *; };
template <typename Result, typename... Parameters> struct plain<Result (*)(Parameters...)> {
    using type = Result (*)(typename plain<Parameters>::type...);
};

#define SAME_TYPE(function, ...)                                                                   \
    static_assert(std::is_same<plain<decltype(&function)>::type, plain<__VA_ARGS__>::type>::value, \
                  #function " is not as backends/ascend/acl.h declares it");
#define FUNCTION(result, name, ...) SAME_TYPE(name, result (*)(__VA_ARGS__))
#define OPERATOR(name, ...)                                                                         \
    FUNCTION(aclnnStatus, aclnn##name##GetWorkspaceSize, __VA_ARGS__, uint64_t *, aclOpExecutor **) \
    SAME_TYPE(aclnn##name, acl_phase_two)
#define CONSTANT(name, value) \
    static_assert(name == int{value} && sizeof name == sizeof(int), #name " is not as backends/ascend/acl.h has it");

TG_ACL_RUNTIME(FUNCTION)
TG_ACL_DESCRIPTORS(FUNCTION)
TG_ACL_OPERATORS(OPERATOR)
TG_ACL_CONSTANTS(CONSTANT)
CONSTANT(ACL_ERROR_REPEAT_INITIALIZE, TG_ACL_REPEATED_INIT)

#if __has_include(<aclnn_asin_grad.h>)
#include <aclnn_asin_grad.h>
TG_ACL_CUSTOM_OPERATORS(OPERATOR)
#endif

static_assert(std::is_same<aclError, int>::value && std::is_same<aclnnStatus, int32_t>::value, "a status is no int");
static_assert(std::is_same<aclrtContext, void *>::value && std::is_same<aclrtStream, void *>::value,
              "a handle is no pointer");
