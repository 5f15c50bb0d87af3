// A card's Stream. Launches wait in a list until something follows them, so that all their kernels compile at once.
#include <utility>

#include "cuda/card.h"
#include "ops/tensor/arguments.h"

namespace jumar::cuda {
namespace {

struct GraphRecording : Stream::Recording {
  explicit GraphRecording(const Card& owner) : card(owner) {}
  ~GraphRecording() override {
    const Card::Entered entered(card);
    if (graph != nullptr) driver().cuGraphExecDestroy(graph);
  }

  const Card& card;
  CUgraphExec graph = nullptr;  // null if it has no launches
};

class CardStream : public LaunchStream {
 public:
  explicit CardStream(const Card& card) : card_(card) {
    const Card::Entered entered(card_);
    check(driver().cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "make a stream");
  }

  ~CardStream() override {
    const Card::Entered entered(card_);
    driver().cuStreamDestroy(stream_);
    if (fault_ != nullptr) driver().cuMemFreeHost(fault_);
  }

  void add(Launch launch) override { waiting_.push_back(std::move(launch)); }

  IndexFault* fault() override {
    if (fault_ != nullptr) return fault_;
    const Card::Entered entered(card_);
    void* block = nullptr;
    check(driver().cuMemHostAlloc(&block, sizeof(IndexFault), CU_MEMHOSTALLOC_DEVICEMAP), "allocate pinned memory");
    return fault_ = new (block) IndexFault{};
  }

  bool is_device_memory(const void* address) const override { return card_.owns(address); }

  // The caller's is CUDA's legacy default stream, which DLPack has wait for any other.
  void follow_caller() override {
    const Card::Entered entered(card_);
    check(driver().cuStreamSynchronize(CU_STREAM_LEGACY), "wait for CUDA's default stream");
  }

  void copy(const void* source, void* target, size_t bytes) override {
    const Card::Entered entered(card_);
    launch_waiting();
    check(driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(target), reinterpret_cast<CUdeviceptr>(source), bytes,
                                 stream_),
          "copy to or from the card");
  }

  std::unique_ptr<Recording> record(FunctionRef<void()> launch) override {
    const Card::Entered entered(card_);
    launch_waiting();
    launch();
    auto recording = std::make_unique<GraphRecording>(card_);
    const std::vector<Launch> launches = std::exchange(waiting_, {});
    if (launches.empty()) return recording;
    const std::vector<CUfunction> functions = card_.functions_for(launches);
    check(driver().cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_RELAXED), "record a CUDA graph");
    CUresult result = launch_all(launches, functions);
    CUgraph graph = nullptr;
    if (const CUresult ended = driver().cuStreamEndCapture(stream_, &graph); result == CUDA_SUCCESS) result = ended;
    if (result == CUDA_SUCCESS) result = driver().cuGraphInstantiateWithFlags(&recording->graph, graph, 0);
    if (graph != nullptr) driver().cuGraphDestroy(graph);
    check(result, "record a CUDA graph");
    return recording;
  }

  void replay(const Recording& recording) override {
    const Card::Entered entered(card_);
    launch_waiting();
    CUgraphExec graph = static_cast<const GraphRecording&>(recording).graph;
    if (graph != nullptr) check(driver().cuGraphLaunch(graph, stream_), "launch a CUDA graph");
  }

  void finish() override {
    const Card::Entered entered(card_);
    launch_waiting();
    check(driver().cuStreamSynchronize(stream_), "run kernels on the card");
    if (fault_ == nullptr || fault_->node == nullptr) return;
    const IndexFault fault = std::exchange(*fault_, {});
    try {
      normalize_index(fault.index, fault.size);
      fail(ErrorKind::invalid, "several indices are out of range");  // and their threads wrote over each other
    } catch (const Error& error) {
      fault.node->rethrow(error);
    }
  }

  void abandon() noexcept override {
    const Card::Entered entered(card_);
    waiting_.clear();
    driver().cuStreamSynchronize(stream_);
    if (fault_ != nullptr) *fault_ = {};
  }

 private:
  void launch_waiting() {
    if (waiting_.empty()) return;
    const std::vector<Launch> launches = std::exchange(waiting_, {});
    check(launch_all(launches, card_.functions_for(launches)), "launch a kernel");
  }

  CUresult launch_all(std::span<const Launch> launches, std::span<const CUfunction> functions) const {
    for (size_t index = 0; index < launches.size(); ++index) {
      const Launch& launch = launches[index];
      CUlaunchAttribute attributes[2]{};
      unsigned count = 0;
      // It starts while the kernel before it runs, and waits for that in await_predecessor().
      if (index > 0 && card_.facts().has_clusters()) {
        attributes[count].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        attributes[count++].value.programmaticStreamSerializationAllowed = 1;
      }
      if (launch.cluster > 1) {
        attributes[count].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        attributes[count++].value.clusterDim = {static_cast<unsigned>(launch.cluster), 1, 1};
      }
      const CUlaunchConfig config{static_cast<unsigned>(launch.blocks),
                                  1,
                                  1,
                                  static_cast<unsigned>(launch.threads),
                                  1,
                                  1,
                                  static_cast<unsigned>(launch.shared_bytes),
                                  stream_,
                                  attributes,
                                  count};
      std::vector<std::byte> arguments = launch.arguments();
      void* parameter = arguments.data();
      const CUresult result = driver().cuLaunchKernelEx(&config, functions[index], &parameter, nullptr);
      if (result != CUDA_SUCCESS) return result;
    }
    return CUDA_SUCCESS;
  }

  const Card& card_;
  CUstream stream_ = nullptr;
  IndexFault* fault_ = nullptr;  // in pinned memory
  std::vector<Launch> waiting_;
};

}  // namespace

std::unique_ptr<Stream> Card::open_stream() const { return std::make_unique<CardStream>(*this); }

}  // namespace jumar::cuda
