// A linear classifier made of three single operators on one stream: MatMul, SoftmaxV2 and ArgMaxV2.
#include <acl/acl.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

void check(aclError status) {
  if (status == ACL_SUCCESS) return;
  std::fprintf(stderr, "error %d: %s\n", status, aclGetRecentErrMsg());
  std::exit(1);
}

// A description with its device memory.
struct Tensor {
  Tensor(aclDataType type, const std::vector<int64_t>& shape)
      : desc(aclCreateTensorDesc(type, static_cast<int>(shape.size()), shape.data(), ACL_FORMAT_ND)),
        size(aclGetTensorDescSize(desc)) {
    check(aclrtMalloc(&data, size, ACL_MEM_MALLOC_HUGE_FIRST));
    buffer = aclCreateDataBuffer(data, size);
  }
  ~Tensor() {
    aclDestroyDataBuffer(buffer);
    aclrtFree(data);
    aclDestroyTensorDesc(desc);
  }
  Tensor(const Tensor&) = delete;
  Tensor& operator=(const Tensor&) = delete;

  void write(const void* host) const { check(aclrtMemcpy(data, size, host, size, ACL_MEMCPY_HOST_TO_DEVICE)); }
  void read(void* host) const { check(aclrtMemcpy(host, size, data, size, ACL_MEMCPY_DEVICE_TO_HOST)); }

  aclTensorDesc* desc;
  size_t size;
  void* data = nullptr;
  aclDataBuffer* buffer = nullptr;
};

void enqueue(const char* op, const std::vector<Tensor*>& inputs, Tensor& output, aclopAttr* attr, aclrtStream stream) {
  std::vector<aclTensorDesc*> descs;
  std::vector<aclDataBuffer*> buffers;
  for (const Tensor* input : inputs) {
    descs.push_back(input->desc);
    buffers.push_back(input->buffer);
  }
  check(aclopExecuteV2(op, static_cast<int>(inputs.size()), descs.data(), buffers.data(), 1, &output.desc,
                       &output.buffer, attr, stream));
}

void classify(aclrtStream stream) {
  const float two_samples[2][4] = {{1, 0, 2, -1}, {0, 3, -1, 1}};
  const float three_classes[3][4] = {{0.5, -1, 0, 1}, {0, 0.5, 0.25, 0}, {1, 0, 0.5, -0.5}};
  Tensor samples(ACL_FLOAT, {2, 4});
  Tensor weights(ACL_FLOAT, {3, 4});
  Tensor scores(ACL_FLOAT, {2, 3});
  Tensor chances(ACL_FLOAT, {2, 3});
  Tensor axis(ACL_INT32, {1});
  Tensor winners(ACL_INT32, {2});
  samples.write(two_samples);
  weights.write(three_classes);
  int32_t class_axis = 1;
  check(aclSetTensorConst(axis.desc, &class_axis, sizeof class_axis));

  aclopAttr* transposed = aclopCreateAttr();
  check(aclopSetAttrBool(transposed, "transpose_x2", 1));
  enqueue("MatMul", {&samples, &weights}, scores, transposed, stream);
  aclopDestroyAttr(transposed);  // queued work needs only the memory
  enqueue("SoftmaxV2", {&scores}, chances, nullptr, stream);
  enqueue("ArgMaxV2", {&chances, &axis}, winners, nullptr, stream);
  check(aclrtSynchronizeStream(stream));

  float chance[2][3];
  int32_t winner[2];
  chances.read(chance);
  winners.read(winner);
  for (int sample = 0; sample < 2; ++sample) {
    std::printf("sample %d is of class %d, with probability %.4f\n", sample, winner[sample],
                chance[sample][winner[sample]]);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s FOLDER, which atc --singleop has made from op_list.json\n", argv[0]);
    return 2;
  }
  check(aclInit(nullptr));
  check(aclopSetModelDir(argv[1]));
  check(aclrtSetDevice(0));
  aclrtStream stream = nullptr;
  check(aclrtCreateStream(&stream));
  classify(stream);
  check(aclrtDestroyStream(stream));
  check(aclrtResetDevice(0));
  check(aclFinalize());
}
