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
#include "core/limits.h"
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
    std::vector<std::string> reasons;
    for (const std::string& line : Split(finish(), '\n')) {
      // A line that starts with a bracket names only a place in LiteRT's source.
      if (line.starts_with(kMark) && line.size() > kMark.size() && line[kMark.size()] != '[')
        reasons.push_back(Abridged(line.substr(kMark.size()), 300));
    }
    reasons.resize(std::min<size_t>(reasons.size(), 2));
    throw Error(reasons.empty() ? error.what() : Join(reasons, " "));
  }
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
  }

  bool Load(const ModelLoad& load) override {
    return WithLoggedErrors([&] {
      model_ =
          Make("LiteRtDestroyModel", "LiteRtCreateModelFromFile", environment_, load.path.c_str());
      FindSignature(load.signature);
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

  struct Port {
    std::string name;
    LiteType type;  // As the model has it now.
    Bytes memory;
    char* data = nullptr;
    Owned buffer;
    Shape buffer_shape;

    [[nodiscard]] DType dtype() const { return DTypeAt(kLiteApiDTypes, type.element); }
    [[nodiscard]] size_t size() const {
      Shape shape = type.layout.shape();
      for (int64_t& one : shape) one = one < 0 ? 1 : one;
      return ElementCount(shape) * std::max<size_t>(DTypeSize(dtype()), 1);
    }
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

  void FindSignature(const std::string& key) {
    const auto count = Get<size_t>("LiteRtGetNumModelSignatures", model_.get());
    for (signature_index_ = 0; signature_index_ < count; ++signature_index_) {
      signature_ = Get<void*>("LiteRtGetModelSignature", model_.get(), signature_index_);
      if (key.empty() || key == Get<const char*>("LiteRtGetSignatureKey", signature_)) return;
    }
    throw Error("LiteRT finds no signature " + key);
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

  // Names may repeat in a model with no signature, where the order is the model's own.
  static size_t PlaceOf(const std::vector<Port>& ports, const std::string& name, size_t hint) {
    if (hint < ports.size() && ports[hint].name == name) return hint;
    const auto found = std::ranges::find(ports, name, &Port::name);
    if (found == ports.end()) throw Error("LiteRT finds no input or output " + name);
    return found - ports.begin();
  }

  void Provide(Port& port, size_t least) {
    constexpr size_t kOverread = 128;  // XNNPACK reads past the end.
    const size_t size = std::max(least, port.size());
    if (size > MostBytesAtOnce()) throw Error(port.name + " is too large for this machine");
    const Shape shape = port.type.layout.shape();
    if (port.buffer && port.buffer_shape == shape && port.memory.view.size() >= size) return;
    port.buffer.reset();
    port.memory = Bytes::Allocate(size + kOverread, &port.data);
    std::memset(port.data, 0, size + kOverread);
    LiteType type = port.type;
    for (int32_t& one : type.layout.sizes) one = std::max(one, 1);
    port.buffer = Make("LiteRtDestroyTensorBuffer", "LiteRtCreateTensorBufferFromHostMemory", &type,
                       port.data, size + kOverread, nullptr);
    port.buffer_shape = shape;
  }

  void Feed(size_t index, const Tensor& tensor) {
    Port& port = inputs_[index];
    if (port.dtype() != tensor.dtype()) throw Error(port.name + " is no " + TypeText(tensor));
    if (port.type.layout.shape() != tensor.shape()) {
      const LiteLayout layout = LiteLayout::Of(tensor.shape());
      Call("LiteRtCompiledModelResizeInputTensor", compiled_.get(), signature_index_, index,
           layout.sizes.data(), tensor.shape().size());
      port.type.layout = layout;
      are_outputs_sized_ = false;
    }
    Provide(port, 0);
    tensor.bytes().copy(port.data, tensor.bytes().size());
  }

  void ReadOutputShapes(bool allocates) {
    std::vector<LiteLayout> layouts(outputs_.size());
    Call("LiteRtGetCompiledModelOutputTensorLayouts", compiled_.get(), signature_index_,
         layouts.size(), layouts.data(), allocates);
    for (size_t i = 0; i < layouts.size(); ++i) outputs_[i].type.layout = layouts[i];
  }

  // Returns false if an output's shape depends on the data, and it outgrew its buffer.
  bool Invoke() {
    const auto buffers = [](const std::vector<Port>& ports) {
      std::vector<void*> all;
      all.reserve(ports.size());
      for (const Port& port : ports) all.push_back(port.buffer.get());
      return all;
    };
    const auto is_outgrown = [](const Port& port) { return port.size() > port.memory.view.size(); };
    for (Port& port : outputs_) Provide(port, 0);
    try {
      Call("LiteRtRunCompiledModel", compiled_.get(), signature_index_, inputs_.size(),
           buffers(inputs_).data(), outputs_.size(), buffers(outputs_).data());
    } catch (const Error&) {
      ReadOutputShapes(false);
      if (std::ranges::none_of(outputs_, is_outgrown)) throw;
    }
    ReadOutputShapes(false);
    return std::ranges::none_of(outputs_, is_outgrown);
  }

  std::vector<Tensor> Run(const Request& run) {
    for (size_t i = 0; i < run.feeds.size(); ++i)
      Feed(PlaceOf(inputs_, run.feed_names[i], i), run.feeds[i]);
    if (!std::exchange(are_outputs_sized_, true) || !is_warm_) ReadOutputShapes(true);
    // Each try sizes at least one more output.
    for (size_t tries = 0; !Invoke(); ++tries) {
      if (tries > outputs_.size()) throw Error("the shapes of the outputs keep growing");
    }
    std::vector<Tensor> tensors;
    for (size_t i = 0; i < run.fetch_names.size(); ++i) {
      const Port& port = outputs_[PlaceOf(outputs_, run.fetch_names[i], i)];
      const Shape shape = port.type.layout.shape();
      if (DTypeSize(port.dtype()) == 0 ||
          std::ranges::any_of(shape, [](int64_t one) { return one < 0; })) {
        tensors.push_back(Tensor::Opaque(DType::kVariant, {}));
      } else {
        tensors.emplace_back(port.dtype(), shape, Bytes::Own({port.data, port.size()}));
      }
    }
    return tensors;
  }

  abi::Library library_;
  std::map<std::string, void*> functions_;
  void* environment_ = nullptr;  // It lasts as long as the process.
  Owned model_;
  Owned options_;
  void* signature_ = nullptr;
  size_t signature_index_ = 0;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  Owned compiled_;        // It uses all of the above.
  bool is_warm_ = false;  // The latest run of this model succeeded.
  bool are_outputs_sized_ = false;
};

}  // namespace

std::unique_ptr<ModelRunner> MakeLiteRtRunner(const abi::Library& library) {
  return std::make_unique<LiteRtRunner>(library);
}

}  // namespace tfreplay::worker
