// LiteRT's C API, as it has been since 2.1.6. Its functions return only a number, and write the
// reason for a failure to standard error.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <map>

#include "base/descriptor.h"
#include "base/file.h"
#include "base/text.h"
#include "core/foreign_dtypes.h"
#include "worker/model_runner.h"

namespace tfreplay::worker {
namespace {

constexpr size_t kLiteRanks = 8;

struct LiteLayout {
  uint32_t rank_and_flags = 0;
  std::array<int32_t, kLiteRanks> sizes{};
  std::array<uint32_t, kLiteRanks> strides{};

  static LiteLayout Of(const Shape& shape) {
    if (shape.size() > kLiteRanks) throw Error("LiteRT takes at most 8 dimensions");
    LiteLayout layout{static_cast<uint32_t>(shape.size())};
    std::ranges::copy(shape, layout.sizes.begin());
    return layout;
  }
  [[nodiscard]] Shape shape() const {
    return {sizes.begin(), sizes.begin() + std::min<size_t>(rank_and_flags & 0x7f, kLiteRanks)};
  }
};

struct LiteType {
  int element = 0;
  LiteLayout layout;
};

// Runs `work` with standard error caught, and puts the errors that it logged into what it throws.
template <typename Work>
auto WithLoggedErrors(const Work& work) {
  const Descriptor log(memfd_create("log", MFD_CLOEXEC));
  const Descriptor original(dup(STDERR_FILENO));
  const auto finish = [&] {
    dup2(original.get(), STDERR_FILENO);
    std::string text(std::min<off_t>(lseek(log.get(), 0, SEEK_END), 1 << 20), '\0');
    text.resize(std::max<ssize_t>(pread(log.get(), text.data(), text.size(), 0), 0));
    WriteAll(STDERR_FILENO, text);
    return text;
  };
  dup2(log.get(), STDERR_FILENO);
  try {
    auto result = work();
    finish();
    return result;
  } catch (const Error& error) {
    constexpr std::string_view kMark = "ERROR: ";
    // A line that starts with a place in LiteRT's source seldom says more than that it failed.
    std::vector<std::string> reasons, placed;
    for (const std::string& line : Split(finish(), '\n')) {
      if (!line.starts_with(kMark)) continue;
      const size_t place_end = line[kMark.size()] == '[' ? line.find("] ") : std::string::npos;
      const bool has_place = place_end != std::string::npos;
      (has_place ? placed : reasons)
          .push_back(Abridged(line.substr(has_place ? place_end + 2 : kMark.size()), 300));
    }
    if (reasons.empty()) reasons = std::move(placed);
    reasons.resize(std::min<size_t>(reasons.size(), 2));
    throw Error(reasons.empty() ? error.what() : Join(reasons, " "));
  }
}

// Private, writable memory that costs nothing until it is touched: a file's, or else zeros.
std::shared_ptr<char> MapMemory(size_t size, int file = -1) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_NORESERVE | (file == -1 ? MAP_ANONYMOUS : 0), file, 0);
  if (memory == MAP_FAILED)
    throw Error("cannot map " + ByteText(size) + " of memory; lift any limit on virtual memory");
  return {static_cast<char*>(memory), [size](char* start) { munmap(start, size); }};
}

class LiteRtRunner final : public ModelRunner {
 public:
  explicit LiteRtRunner(const abi::Library& library) : library_(library) {
    Call("LiteRtCreateEnvironment", 0, nullptr, &environment_);
  }

  [[nodiscard]] std::string version() const override { return ""; }

  void Unload() override {
    compiled_.reset();
    inputs_.clear();
    outputs_.clear();
    options_.reset();
    model_.reset();
    file_.reset();
  }

  bool Load(const ModelLoad& load) override {
    return WithLoggedErrors([&] {
      ReadModel(load);
      signature_ = Get<void*>("LiteRtGetModelSignature", model_.get(), kSignature);
      inputs_ = PortsOf("Input");
      outputs_ = PortsOf("Output");
      SetOptions(load);
      compiled_ = Make("LiteRtDestroyCompiledModel", "LiteRtCreateCompiledModel", environment_,
                       model_.get(), options_.get());
      is_warm_ = false;
      return Get<bool>("LiteRtCompiledModelIsFullyAccelerated", compiled_.get());
    });
  }

  std::vector<Tensor> Predict(const Request& run) override {
    if (!compiled_) throw Error("no model is loaded");
    // Catching the log would add to the time of a repeated call.
    if (is_warm_) {
      try {
        return Run(run);
      } catch (const Error&) {
        is_warm_ = false;
      }
    }
    std::vector<Tensor> outputs = WithLoggedErrors([&] { return Run(run); });
    is_warm_ = true;
    return outputs;
  }

 private:
  using Owned = std::shared_ptr<void>;
  static constexpr size_t kSignature = 0;  // The client writes a file with only one.

  struct Port {
    std::string name;
    LiteType type;  // As the model has it now.
    std::shared_ptr<char> memory;
    size_t room = 0;
    Owned buffer;

    [[nodiscard]] DType dtype() const { return DTypeAt(kLiteApiDTypes, type.element); }
  };

  template <typename... Arguments>
  void Call(const std::string& name, Arguments... arguments) {
    void*& function = functions_[name];
    if (function == nullptr) function = library_.RequiredAddress(name);
    if (const int status = reinterpret_cast<int (*)(Arguments...)>(function)(arguments...))
      throw Error(name + " failed with status " + std::to_string(status));
  }

  // For a function whose last argument receives its result.
  template <typename Result, typename... Arguments>
  Result Get(const std::string& name, Arguments... arguments) {
    Result result{};
    Call(name, arguments..., &result);
    return result;
  }

  template <typename... Arguments>
  Owned Make(const char* release, const std::string& name, Arguments... arguments) {
    return {Get<void*>(name, arguments...), abi::Function<void(void*)>(library_, release)};
  }

  void ReadModel(const ModelLoad& load) {
    const Descriptor file = OpenRegularFile(load.path);
    const size_t size = std::max<off_t>(lseek(file.get(), 0, SEEK_END), 0);
    if (size == 0) throw Error("cannot read " + load.path);
    file_ = MapMemory(size, file.get());
    const auto mark_states = [&](char mark) {
      for (const uint64_t place : load.state_marks)
        file_.get()[std::min<size_t>(place, size - 1)] = mark;
    };
    mark_states(0);
    model_ =
        Make("LiteRtDestroyModel", "LiteRtCreateModelFromBuffer", environment_, file_.get(), size);
    mark_states(1);
  }

  std::vector<Port> PortsOf(const std::string& kind) {
    std::vector<Port> ports(Get<size_t>("LiteRtGetNumSignature" + kind + "s", signature_));
    for (size_t i = 0; i < ports.size(); ++i) {
      ports[i].name = Get<const char*>("LiteRtGetSignature" + kind + "Name", signature_, i);
      void* tensor = Get<void*>("LiteRtGetSignature" + kind + "TensorByIndex", signature_, i);
      ports[i].type = Get<LiteType>("LiteRtGetRankedTensorType", tensor);
    }
    return ports;
  }

  void SetOptions(const ModelLoad& load) {
    constexpr int kCpu = 1;
    options_ = Make("LiteRtDestroyOptions", "LiteRtCreateOptions");
    Call("LiteRtSetOptionsHardwareAccelerators", options_.get(), kCpu);
    std::string toml = "kernel_mode = \"" + load.kernels + "\"\n";
    if (load.threads > 0) toml += "num_threads = " + std::to_string(load.threads) + "\n";
    Call("LiteRtAddOpaqueOptions", options_.get(),
         Get<void*>("LiteRtCreateOpaqueOptions", load.options_key.c_str(), strdup(toml.c_str()),
                    &free));
  }

  // A model with thousands of outputs usually gets them in order.
  static size_t PlaceOf(const std::vector<Port>& ports, const std::string& name, size_t hint) {
    if (hint < ports.size() && ports[hint].name == name) return hint;
    const auto found = std::ranges::find(ports, name, &Port::name);
    if (found == ports.end()) throw Error("LiteRT finds no input or output " + name);
    return found - ports.begin();
  }

  void Provide(Port& port, size_t room) {
    constexpr size_t kOverread = 128;  // XNNPACK reads past the end.
    port.buffer.reset();
    port.room = room;
    port.memory = MapMemory(room + kOverread);
    LiteType type = port.type;
    for (int32_t& one : type.layout.sizes) one = std::max(one, 1);
    port.buffer = Make("LiteRtDestroyTensorBuffer", "LiteRtCreateTensorBufferFromHostMemory", &type,
                       port.memory.get(), room + kOverread, nullptr);
  }

  void Feed(size_t index, const Tensor& tensor) {
    Port& port = inputs_[index];
    if (port.dtype() != tensor.dtype()) throw Error(port.name + " is no " + TypeText(tensor));
    if (port.type.layout.shape() != tensor.shape()) {
      const LiteLayout layout = LiteLayout::Of(tensor.shape());
      Call("LiteRtCompiledModelResizeInputTensor", compiled_.get(), kSignature, index,
           layout.sizes.data(), tensor.shape().size());
      port.type.layout = layout;
      port.buffer.reset();
    }
    if (!port.buffer) Provide(port, tensor.bytes().size());
    tensor.bytes().copy(port.memory.get(), tensor.bytes().size());
  }

  static std::vector<void*> BuffersOf(const std::vector<Port>& ports) {
    std::vector<void*> buffers;
    buffers.reserve(ports.size());
    for (const Port& port : ports) buffers.push_back(port.buffer.get());
    return buffers;
  }

  static Tensor TensorIn(const Port& port, const Shape& shape) {
    if (DTypeSize(port.dtype()) == 0 ||
        std::ranges::any_of(shape, [](int64_t one) { return one < 0; }))
      return Tensor::Opaque(DType::kVariant, {});
    const size_t size = ElementCount(shape) * DTypeSize(port.dtype());
    if (size > port.room)
      throw Error("the output " + port.name + " has over " + ByteText(port.room));
    return {port.dtype(), shape, Bytes::Own({port.memory.get(), size})};
  }

  std::vector<Tensor> Run(const Request& run) {
    // An output's size may be known only after the run, and XNNPACK writes it whatever the room.
    constexpr size_t kRoomForOutput = (size_t{1} << 31) - 4096;
    for (size_t i = 0; i < run.feeds.size(); ++i)
      Feed(PlaceOf(inputs_, run.feed_names[i], i), run.feeds[i]);
    for (Port& port : outputs_) {
      if (!port.buffer) Provide(port, kRoomForOutput);
    }
    Call("LiteRtRunCompiledModel", compiled_.get(), kSignature, inputs_.size(),
         BuffersOf(inputs_).data(), outputs_.size(), BuffersOf(outputs_).data());
    std::vector<LiteLayout> layouts(outputs_.size());
    Call("LiteRtGetCompiledModelOutputTensorLayouts", compiled_.get(), kSignature, layouts.size(),
         layouts.data(), false);
    std::vector<Tensor> tensors;
    for (size_t i = 0; i < run.fetch_names.size(); ++i) {
      const size_t place = PlaceOf(outputs_, run.fetch_names[i], i);
      tensors.push_back(TensorIn(outputs_[place], layouts[place].shape()));
    }
    return tensors;
  }

  abi::Library library_;
  std::map<std::string, void*> functions_;
  void* environment_ = nullptr;  // It lasts as long as the process.
  std::shared_ptr<char> file_;
  Owned model_;
  Owned options_;
  void* signature_ = nullptr;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  Owned compiled_;        // It uses all of the above.
  bool is_warm_ = false;  // The latest run of this model succeeded.
};

}  // namespace

std::unique_ptr<ModelRunner> MakeLiteRtRunner(const abi::Library& library) {
  return std::make_unique<LiteRtRunner>(library);
}

}  // namespace tfreplay::worker
