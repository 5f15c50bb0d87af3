// GEMM and GEMV, which are both the single operator GEMM.
#include "acl/ops/acl_cblas.h"
#include "api/acl/op/arguments.h"
#include "api/acl/types.h"

using namespace jumar;
using namespace jumar::api;
using runtime::TensorDesc;

namespace {

struct Types {
  aclDataType a;
  aclDataType b;
  aclDataType c;
};
constexpr Types kHalves{ACL_FLOAT16, ACL_FLOAT16, ACL_FLOAT16};
constexpr Types kBytes{ACL_INT8, ACL_INT8, ACL_INT32};

struct Matrix {
  const void* data;
  int pitch;  // the leading dimension
};

// A product as the calls state it. A GEMV has one column.
struct Product {
  aclTransType transpose_a;
  aclTransType transpose_b;
  aclTransType transpose_c;
  int rows;
  int columns;
  int depth;
  Types types;
  aclComputeType precision;
};

Product gemv(aclTransType transpose, int m, int n, Types types, aclComputeType precision) {
  return {transpose, ACL_TRANS_N, ACL_TRANS_N, m, 1, n, types, precision};
}

bool is_transposed(aclTransType how, const char* name) {
  if (how == ACL_TRANS_N || how == ACL_TRANS_T) return how == ACL_TRANS_T;
  fail(ErrorKind::unsupported, "{} is {}, but must be ACL_TRANS_N or ACL_TRANS_T", name, static_cast<int>(how));
}

// The operands' descriptions, and the call that points at them.
class Gemm {
 public:
  explicit Gemm(const Product& product) {
    require(product.rows > 0 && product.columns > 0 && product.depth > 0,
            "cannot multiply a {} x {} matrix by a {} x {} one: the sizes must be positive", product.rows,
            product.depth, product.depth, product.columns);
    require(static_cast<unsigned>(product.precision) <= ACL_COMPUTE_LOW_PRECISION,
            "{} is not a value of aclComputeType", static_cast<int>(product.precision));
    if (product.transpose_c != ACL_TRANS_N) fail(ErrorKind::unsupported, "transC must be ACL_TRANS_N");
    const bool turns_a = is_transposed(product.transpose_a, "transA");
    const bool turns_b = is_transposed(product.transpose_b, "transB");
    a_ = describe(product.types.a, product.rows, product.depth, turns_a);
    b_ = describe(product.types.b, product.depth, product.columns, turns_b);
    c_ = describe(product.types.c, product.rows, product.columns, false);
    factor_.element = c_.element;
    call_ = {"GEMM",
             {&a_, &b_, &c_, &factor_, &factor_},
             {&c_},
             {{"transpose_a", turns_a ? 1 : 0}, {"transpose_b", turns_b ? 1 : 0}},
             runtime::Match::sizes};
  }
  Gemm(const Gemm&) = delete;
  Gemm& operator=(const Gemm&) = delete;

  const runtime::OpCall& call() const { return call_; }

  runtime::OpBuffers buffers(const void* alpha, Matrix a, Matrix b, const void* beta, Matrix c) const {
    const runtime::Buffer result = buffer(c_, c, "the result");
    return {{buffer(a_, a, "the first operand"), buffer(b_, b, "the second operand"), result,
             buffer(factor_, {alpha, -1}, "alpha"), buffer(factor_, {beta, -1}, "beta")},
            {result}};
  }

 private:
  static TensorDesc describe(aclDataType type, int rows, int columns, bool is_turned) {
    TensorDesc desc{.element = from_acl_type(type)};
    require(desc.element != DataType::undefined, "a matrix needs a data type");
    desc.set_shape(is_turned ? Shape{columns, rows} : Shape{rows, columns});
    return desc;
  }

  static runtime::Buffer buffer(const TensorDesc& desc, Matrix matrix, const char* name) {
    if (matrix.pitch != -1 && matrix.pitch != desc.shape.back()) {
      fail(ErrorKind::unsupported, "{} must be dense, so its leading dimension or increment must be -1 or {}, not {}",
           name, desc.shape.back(), matrix.pitch);
    }
    return {const_cast<void*>(not_null(matrix.data, name)), desc.type().bytes()};
  }

  TensorDesc a_;
  TensorDesc b_;
  TensorDesc c_;
  TensorDesc factor_;
  runtime::OpCall call_;
};

aclError multiply(const Product& product, const void* alpha, Matrix a, Matrix b, const void* beta, Matrix c,
                  aclrtStream stream, const char* function = __builtin_FUNCTION()) {
  const auto run = [&] {
    const Gemm gemm(product);
    runtime::execute_op(function, gemm.call(), gemm.buffers(alpha, a, b, beta, c), to_handle(stream));
  };
  return guard(run, LogLevel::error, function);
}

aclError prepare(const Product& product, aclopHandle** handle, const char* function = __builtin_FUNCTION()) {
  return guard([&] { give_handle(Gemm(product).call(), handle); }, LogLevel::error, function);
}

}  // namespace

aclError aclblasGemmEx(aclTransType trans_a, aclTransType trans_b, aclTransType trans_c, int m, int n, int k,
                       const void* alpha, const void* a, int lda, aclDataType type_a, const void* b, int ldb,
                       aclDataType type_b, const void* beta, void* c, int ldc, aclDataType type_c,
                       aclComputeType precision, aclrtStream stream) {
  return multiply({trans_a, trans_b, trans_c, m, n, k, {type_a, type_b, type_c}, precision}, alpha, {a, lda}, {b, ldb},
                  beta, {c, ldc}, stream);
}

aclError aclblasHgemm(aclTransType trans_a, aclTransType trans_b, aclTransType trans_c, int m, int n, int k,
                      const aclFloat16* alpha, const aclFloat16* a, int lda, const aclFloat16* b, int ldb,
                      const aclFloat16* beta, aclFloat16* c, int ldc, aclComputeType precision, aclrtStream stream) {
  return multiply({trans_a, trans_b, trans_c, m, n, k, kHalves, precision}, alpha, {a, lda}, {b, ldb}, beta, {c, ldc},
                  stream);
}

aclError aclblasS8gemm(aclTransType trans_a, aclTransType trans_b, aclTransType trans_c, int m, int n, int k,
                       const int32_t* alpha, const int8_t* a, int lda, const int8_t* b, int ldb, const int32_t* beta,
                       int32_t* c, int ldc, aclComputeType precision, aclrtStream stream) {
  return multiply({trans_a, trans_b, trans_c, m, n, k, kBytes, precision}, alpha, {a, lda}, {b, ldb}, beta, {c, ldc},
                  stream);
}

aclError aclblasGemvEx(aclTransType trans_a, int m, int n, const void* alpha, const void* a, int lda,
                       aclDataType type_a, const void* x, int incx, aclDataType type_x, const void* beta, void* y,
                       int incy, aclDataType type_y, aclComputeType precision, aclrtStream stream) {
  return multiply(gemv(trans_a, m, n, {type_a, type_x, type_y}, precision), alpha, {a, lda}, {x, incx}, beta, {y, incy},
                  stream);
}

aclError aclblasHgemv(aclTransType trans_a, int m, int n, const aclFloat16* alpha, const aclFloat16* a, int lda,
                      const aclFloat16* x, int incx, const aclFloat16* beta, aclFloat16* y, int incy,
                      aclComputeType precision, aclrtStream stream) {
  return multiply(gemv(trans_a, m, n, kHalves, precision), alpha, {a, lda}, {x, incx}, beta, {y, incy}, stream);
}

aclError aclblasS8gemv(aclTransType trans_a, int m, int n, const int32_t* alpha, const int8_t* a, int lda,
                       const int8_t* x, int incx, const int32_t* beta, int32_t* y, int incy, aclComputeType precision,
                       aclrtStream stream) {
  return multiply(gemv(trans_a, m, n, kBytes, precision), alpha, {a, lda}, {x, incx}, beta, {y, incy}, stream);
}

aclError aclblasCreateHandleForGemmEx(aclTransType trans_a, aclTransType trans_b, aclTransType trans_c, int m, int n,
                                      int k, aclDataType type_a, aclDataType type_b, aclDataType type_c,
                                      aclComputeType precision, aclopHandle** handle) {
  return prepare({trans_a, trans_b, trans_c, m, n, k, {type_a, type_b, type_c}, precision}, handle);
}

aclError aclblasCreateHandleForHgemm(aclTransType trans_a, aclTransType trans_b, aclTransType trans_c, int m, int n,
                                     int k, aclComputeType precision, aclopHandle** handle) {
  return prepare({trans_a, trans_b, trans_c, m, n, k, kHalves, precision}, handle);
}

aclError aclblasCreateHandleForS8gemm(aclTransType trans_a, aclTransType trans_b, aclTransType trans_c, int m, int n,
                                      int k, aclComputeType precision, aclopHandle** handle) {
  return prepare({trans_a, trans_b, trans_c, m, n, k, kBytes, precision}, handle);
}

aclError aclblasCreateHandleForGemvEx(aclTransType trans_a, int m, int n, aclDataType type_a, aclDataType type_x,
                                      aclDataType type_y, aclComputeType precision, aclopHandle** handle) {
  return prepare(gemv(trans_a, m, n, {type_a, type_x, type_y}, precision), handle);
}

aclError aclblasCreateHandleForHgemv(aclTransType trans_a, int m, int n, aclComputeType precision,
                                     aclopHandle** handle) {
  return prepare(gemv(trans_a, m, n, kHalves, precision), handle);
}

aclError aclblasCreateHandleForS8gemv(aclTransType trans_a, int m, int n, aclComputeType precision,
                                      aclopHandle** handle) {
  return prepare(gemv(trans_a, m, n, kBytes, precision), handle);
}
