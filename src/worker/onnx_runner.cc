// ONNX Runtime's C API is one table of functions, to which its versions only append.
#include <cstring>

#include "core/foreign_dtypes.h"
#include "worker/model_runner.h"

namespace tfreplay::worker {
namespace {

constexpr uint32_t kOnnxApiVersion = 11;

// Places in that table.
enum class Ort : size_t {
  kGetErrorMessage = 2,
  kCreateEnv = 3,
  kDisableTelemetry = 6,
  kCreateSession = 7,
  kRun = 9,
  kCreateOptions = 10,
  kSetOptimizedPath = 11,
  kSetOptimization = 23,
  kSetThreads = 24,
  kCreateTensor = 48,
  kCreateTensorWithData = 49,
  kIsTensor = 50,
  kGetData = 51,
  kFillStrings = 52,
  kGetStringBytes = 53,
  kGetStrings = 54,
  kGetElementType = 60,
  kGetRank = 61,
  kGetDimensions = 62,
  kGetTypeAndShape = 65,
  kCreateCpuMemoryInfo = 69,
  kGetDefaultAllocator = 78,
  kReleaseStatus = 93,
  kReleaseSession = 95,
  kReleaseValue = 96,
  kReleaseTypeAndShape = 99,
  kReleaseOptions = 100,
};

class OnnxRunner final : public ModelRunner {
 public:
  explicit OnnxRunner(const abi::Library& library) {
    struct Base {
      void* const* (*get_api)(uint32_t);
      const char* (*get_version)();
    };
    const Base* base = abi::Function<const Base*()>(library, "OrtGetApiBase")();
    version_ = base->get_version();
    table_ = base->get_api(kOnnxApiVersion);
    if (table_ == nullptr) throw Error("version " + version_ + " is older than 1.11");
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    constexpr int kLogWarnings = 2, kDeviceAllocator = 0, kDefaultMemory = 0;
    Call(Ort::kCreateEnv, kLogWarnings, "tfreplay", &environment_);
    Call(Ort::kDisableTelemetry, environment_);
    Call(Ort::kCreateCpuMemoryInfo, kDeviceAllocator, kDefaultMemory, &memory_);
    Call(Ort::kGetDefaultAllocator, &allocator_);
  }

  [[nodiscard]] std::string version() const override { return version_; }
  void Unload() override { session_.reset(); }

  bool Load(const ModelLoad& load) override {
    const Owned options = Make(Ort::kReleaseOptions, Ort::kCreateOptions);
    Call(Ort::kSetOptimization, options.get(), load.optimization);
    Call(Ort::kSetThreads, options.get(), load.threads);
    if (!load.optimized_copy.empty())
      Call(Ort::kSetOptimizedPath, options.get(), load.optimized_copy.c_str());
    session_ = Make(Ort::kReleaseSession, Ort::kCreateSession, environment_, load.path.c_str(),
                    options.get());
    return false;
  }

  std::vector<Tensor> Predict(const Request& run) override {
    if (!session_) throw Error("no model is loaded");
    std::vector<Owned> held;
    std::vector<void*> inputs;
    for (const Tensor& feed : run.feeds) inputs.push_back(held.emplace_back(ValueOf(feed)).get());
    std::vector<void*> outputs(run.fetch_names.size());
    Call(Ort::kRun, session_.get(), nullptr, abi::CStrings(run.feed_names).data(), inputs.data(),
         inputs.size(), abi::CStrings(run.fetch_names).data(), outputs.size(), outputs.data());
    held.clear();
    for (void* output : outputs) held.push_back(Own(output, Ort::kReleaseValue));
    std::vector<Tensor> tensors;
    tensors.reserve(held.size());
    for (const Owned& output : held) tensors.push_back(TensorOf(output));
    return tensors;
  }

 private:
  using Owned = std::shared_ptr<void>;

  template <typename Signature>
  [[nodiscard]] Signature* At(Ort place) const {
    return reinterpret_cast<Signature*>(table_[static_cast<size_t>(place)]);
  }

  Owned Own(void* object, Ort release) const { return {object, At<void(void*)>(release)}; }

  template <typename... Arguments>
  void Call(Ort function, Arguments... arguments) const {
    if (void* status = At<void*(Arguments...)>(function)(arguments...)) {
      const Owned owned = Own(status, Ort::kReleaseStatus);
      throw Error(At<const char*(void*)>(Ort::kGetErrorMessage)(status));
    }
  }

  // For a function whose last argument receives a new object.
  template <typename... Arguments>
  [[nodiscard]] Owned Make(Ort release, Ort function, Arguments... arguments) const {
    void* object = nullptr;
    Call(function, arguments..., &object);
    return Own(object, release);
  }

  [[nodiscard]] Owned ValueOf(const Tensor& tensor) const {
    const Shape& shape = tensor.shape();
    const int type = NumberIn(kOnnxDTypes, tensor.dtype());
    if (!tensor.holds_strings()) {
      return Make(Ort::kReleaseValue, Ort::kCreateTensorWithData, memory_, tensor.bytes().data(),
                  tensor.bytes().size(), shape.data(), shape.size(), type);
    }
    const std::vector<std::string_view> views = tensor.Strings();
    const std::vector<std::string> strings(views.begin(), views.end());
    if (std::ranges::any_of(views, [](auto one) { return one.find('\0') != one.npos; }))
      throw Error("ONNX Runtime takes only text, and an input string holds a zero byte");
    Owned value =
        Make(Ort::kReleaseValue, Ort::kCreateTensor, allocator_, shape.data(), shape.size(), type);
    Call(Ort::kFillStrings, value.get(), abi::CStrings(strings).data(), strings.size());
    return value;
  }

  [[nodiscard]] Tensor TensorOf(const Owned& value) const {
    int is_tensor = 0;
    if (value) Call(Ort::kIsTensor, value.get(), &is_tensor);
    if (is_tensor == 0) return Tensor::Opaque(DType::kVariant, {});
    const Owned type = Make(Ort::kReleaseTypeAndShape, Ort::kGetTypeAndShape, value.get());
    int number = 0;
    size_t rank = 0;
    Call(Ort::kGetElementType, type.get(), &number);
    Call(Ort::kGetRank, type.get(), &rank);
    Shape shape(rank);
    Call(Ort::kGetDimensions, type.get(), shape.data(), rank);
    const DType dtype = DTypeAt(kOnnxDTypes, number);
    if (dtype == DType::kInvalid) return Tensor::Opaque(DType::kVariant, shape);
    if (dtype == DType::kString) return StringsOf(value.get(), shape);
    char* data = nullptr;
    Call(Ort::kGetData, value.get(), &data);
    return {dtype, shape, {{data, ElementCount(shape) * DTypeSize(dtype)}, value}};
  }

  [[nodiscard]] Tensor StringsOf(void* value, const Shape& shape) const {
    size_t size = 0;
    Call(Ort::kGetStringBytes, value, &size);
    std::string bytes(size, '\0');
    std::vector<size_t> starts(ElementCount(shape));
    Call(Ort::kGetStrings, value, bytes.data(), size, starts.data(), starts.size());
    starts.push_back(size);
    std::vector<std::string_view> strings;
    for (size_t i = 0; i + 1 < starts.size(); ++i)
      strings.push_back(std::string_view(bytes).substr(starts[i], starts[i + 1] - starts[i]));
    return Tensor::FromStrings(shape, strings);
  }

  void* const* table_ = nullptr;
  std::string version_;
  // These three last as long as the process.
  void* environment_ = nullptr;
  void* memory_ = nullptr;
  void* allocator_ = nullptr;
  Owned session_;
};

}  // namespace

std::unique_ptr<ModelRunner> MakeOnnxRunner(const abi::Library& library) {
  return std::make_unique<OnnxRunner>(library);
}

}  // namespace tfreplay::worker
