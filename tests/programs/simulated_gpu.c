// A PluggableDevice of the type GPU, with enough kernels to train a small model. Its addresses
// cannot be read, so a host access to its memory crashes, as it does on a real one. The bytes are
// in a second mapping, which only its copies and its kernels know. It has no streams.
//
// SIMULATED_GPU_WRONG=OP    makes that op's results 1% too large.
// SIMULATED_GPU_COUNT=N     is the number of devices.
// SIMULATED_GPU_LOG=FILE    gets the size of each reservation.
// SIMULATED_GPU_NEEDS=PATH  must be there and readable, like its folder, or there is no device.
#define _GNU_SOURCE
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "tensorflow/c/experimental/stream_executor/stream_executor.h"
#include "tensorflow/c/kernels.h"
#include "tensorflow/c/kernels_experimental.h"

bool UsesTf32(void) __asm__("_ZN3tsl33tensor_float_32_execution_enabledEv");

typedef const SP_Device* Device;
typedef SP_DeviceMemoryBase Memory;
typedef TF_OpKernelContext Context;

static const int64_t kMemoryBytes = 2LL << 30;
static const size_t kAddressBytes = 32ULL << 30;
static const size_t kPageBytes = 4096;
enum { kMostAxes = 8 };

static char* addresses;
static size_t used_bytes;
static FILE* reservations;

static void* BytesAt(const void* address) {
  const size_t offset = (uintptr_t)address - (uintptr_t)addresses;
  return offset < kAddressBytes ? addresses + kAddressBytes + offset : (void*)address;
}

static size_t InPages(size_t bytes) { return (bytes + kPageBytes - 1) / kPageBytes * kPageBytes; }

// The device.

static void DoNothing(void) {}

static void Reserve(Device device, uint64_t size, int64_t space, Memory* memory) {
  if (reservations != NULL) dprintf(fileno(reservations), "%lu\n", size);
  memory->struct_size = SP_DEVICE_MEMORY_BASE_STRUCT_SIZE;
  memory->size = size;
  memory->opaque = addresses + __atomic_fetch_add(&used_bytes, InPages(size), __ATOMIC_RELAXED);
}

static void* AllocateOnHost(Device device, uint64_t size) {
  return aligned_alloc(kPageBytes, InPages(size));
}

static void FreeOnHost(Device device, void* bytes) { free(bytes); }

static TF_Bool HasNoStatistics(Device device, SP_AllocatorStats* statistics) { return 0; }

static TF_Bool ReportMemory(Device device, int64_t* unused, int64_t* total) {
  *unused = *total = kMemoryBytes;
  return 1;
}

static void MakeStream(Device device, SP_Stream* stream, TF_Status* status) { *stream = malloc(1); }

static void MakeStreamWith(Device device, const SP_StreamOptions* options, SP_Stream* stream,
                           TF_Status* status) {
  MakeStream(device, stream, status);
}

static void MakeEvent(Device device, SP_Event* event, TF_Status* status) {
  *event = (SP_Event)&used_bytes;
}

static SE_EventStatus StatusOfEvent(Device device, SP_Event event) { return SE_EVENT_COMPLETE; }

static void CopyOut(Device device, void* to, const Memory* from, uint64_t size, TF_Status* status) {
  memcpy(to, BytesAt(from->opaque), size);
}

static void CopyIn(Device device, Memory* to, const void* from, uint64_t size, TF_Status* status) {
  memcpy(BytesAt(to->opaque), from, size);
}

static void CopyWithin(Device device, Memory* to, const Memory* from, uint64_t size,
                       TF_Status* status) {
  CopyIn(device, to, BytesAt(from->opaque), size, status);
}

static void QueueCopyOut(Device device, SP_Stream stream, void* to, const Memory* from,
                         uint64_t size, TF_Status* status) {
  CopyOut(device, to, from, size, status);
}

static void QueueCopyIn(Device device, SP_Stream stream, Memory* to, const void* from,
                        uint64_t size, TF_Status* status) {
  CopyIn(device, to, from, size, status);
}

static void QueueCopyWithin(Device device, SP_Stream stream, Memory* to, const Memory* from,
                            uint64_t size, TF_Status* status) {
  CopyWithin(device, to, from, size, status);
}

static TF_Bool CallBack(Device device, SP_Stream stream, SE_StatusCallbackFn function,
                        void* argument) {
  TF_Status* status = TF_NewStatus();
  function(argument, status);
  TF_DeleteStatus(status);
  return 1;
}

// TensorFlow insists on every function of a table, and most have nothing to do here.
static void FillWithNothing(void* first, const void* end) {
  for (void (**slot)(void) = first; (const void*)slot < end; ++slot) *slot = DoNothing;
}

static void MakeExecutor(const SP_Platform* platform, SE_CreateStreamExecutorParams* parameters,
                         TF_Status* status) {
  SP_StreamExecutor* executor = parameters->stream_executor;
  executor->struct_size = SP_STREAMEXECUTOR_STRUCT_SIZE;
  FillWithNothing(&executor->allocate, executor + 1);
  executor->allocate = Reserve;
  executor->host_memory_allocate = AllocateOnHost;
  executor->host_memory_deallocate = FreeOnHost;
  executor->get_allocator_stats = HasNoStatistics;
  executor->device_memory_usage = ReportMemory;
  executor->create_stream = MakeStream;
  executor->create_stream_with_options = MakeStreamWith;
  executor->create_event = MakeEvent;
  executor->get_event_status = StatusOfEvent;
  executor->sync_memcpy_dtoh = CopyOut;
  executor->sync_memcpy_htod = CopyIn;
  executor->sync_memcpy_dtod = CopyWithin;
  executor->memcpy_dtoh = QueueCopyOut;
  executor->memcpy_htod = QueueCopyIn;
  executor->memcpy_dtod = QueueCopyWithin;
  executor->host_callback = CallBack;
}

// This is how XLA looks for libdevice.
static bool FindsNeededFile(void) {
  const char* path = getenv("SIMULATED_GPU_NEEDS");
  if (path == NULL) return true;
  struct stat folder;
  FILE* file = stat(dirname(strdupa(path)), &folder) == 0 ? fopen(path, "r") : NULL;
  return file != NULL && fclose(file) == 0;
}

static void CountDevices(const SP_Platform* platform, int* count, TF_Status* status) {
  const char* wanted = getenv("SIMULATED_GPU_COUNT");
  *count = wanted != NULL ? atoi(wanted) : FindsNeededFile();
}

static void MakeDevice(const SP_Platform* platform, SE_CreateDeviceParams* parameters,
                       TF_Status* status) {
  parameters->device->struct_size = SP_DEVICE_STRUCT_SIZE;
  parameters->device->ordinal = parameters->ordinal;
  parameters->device->hardware_name = "simulated";
}

static void MakeDeviceFunctions(const SP_Platform* platform, SE_CreateDeviceFnsParams* parameters,
                                TF_Status* status) {
  parameters->device_fns->struct_size = SP_DEVICE_FNS_STRUCT_SIZE;
}

static void MakeTimerFunctions(const SP_Platform* platform, SP_TimerFns* timers,
                               TF_Status* status) {
  timers->struct_size = SP_TIMER_FNS_STRUCT_SIZE;
  FillWithNothing(&timers->nanoseconds, timers + 1);
}

void SE_InitPlugin(SE_PlatformRegistrationParams* parameters, TF_Status* status) {
  addresses =
      mmap(NULL, 2 * kAddressBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  mprotect(addresses + kAddressBytes, kAddressBytes, PROT_READ | PROT_WRITE);
  const char* log = getenv("SIMULATED_GPU_LOG");
  if (log != NULL) reservations = fopen(log, "a");

  parameters->platform->struct_size = SP_PLATFORM_STRUCT_SIZE;
  parameters->platform->name = "SIMULATED";
  parameters->platform->type = "GPU";
  parameters->platform->use_bfc_allocator = 1;
  SP_PlatformFns* functions = parameters->platform_fns;
  functions->struct_size = SP_PLATFORM_FNS_STRUCT_SIZE;
  FillWithNothing(&functions->get_device_count, functions + 1);
  functions->get_device_count = CountDevices;
  functions->create_device = MakeDevice;
  functions->create_device_fns = MakeDeviceFunctions;
  functions->create_stream_executor = MakeExecutor;
  functions->create_timer_fns = MakeTimerFunctions;
  parameters->destroy_platform = (void (*)(SP_Platform*))DoNothing;
  parameters->destroy_platform_fns = (void (*)(SP_PlatformFns*))DoNothing;
}

// The kernels.

typedef struct {
  TF_Tensor* tensor;
  float* values;
  int64_t count;
  int rank;
  int64_t shape[kMostAxes];
} Floats;

static Floats Describe(TF_Tensor* tensor) {
  Floats floats = {tensor,
                   BytesAt(TF_TensorData(tensor)),
                   TF_TensorElementCount(tensor),
                   TF_NumDims(tensor),
                   {0}};
  for (int axis = 0; axis < floats.rank; ++axis) floats.shape[axis] = TF_Dim(tensor, axis);
  return floats;
}

static Floats Input(Context* context, int index, TF_Status* status) {
  TF_Tensor* tensor = NULL;
  TF_GetInput(context, index, &tensor, status);
  return Describe(tensor);
}

static Floats Output(Context* context, const int64_t* shape, int rank, TF_Status* status) {
  size_t bytes = sizeof(float);
  for (int axis = 0; axis < rank; ++axis) bytes *= shape[axis];
  TF_Tensor* tensor = TF_AllocateOutput(context, 0, TF_FLOAT, shape, rank, bytes, status);
  if (tensor != NULL) return Describe(tensor);
  TF_OpKernelContext_Failure(context, status);
  return (Floats){0};
}

static void Finish(const char* op, Floats first, Floats second, Floats result, TF_Status* status) {
  const char* wrong = getenv("SIMULATED_GPU_WRONG");
  for (int64_t i = 0; wrong != NULL && strcmp(wrong, op) == 0 && i < result.count; ++i)
    result.values[i] *= 1.01F;
  TF_DeleteTensor(first.tensor);
  TF_DeleteTensor(second.tensor);
  TF_DeleteTensor(result.tensor);
  TF_DeleteStatus(status);
}

static int64_t SizeFromEnd(const Floats* floats, int place) {
  return place <= floats->rank ? floats->shape[floats->rank - place] : 1;
}

// The input's value that broadcasting puts at this element of the result.
static float Broadcast(const Floats* input, const Floats* result, int64_t element) {
  int64_t offset = 0, stride = 1;
  for (int place = 1; place <= result->rank; ++place) {
    offset += stride * (element % SizeFromEnd(input, place));
    stride *= SizeFromEnd(input, place);
    element /= SizeFromEnd(result, place);
  }
  return input->values[offset];
}

static void ComputeElements(const char* op, float (*compute)(float, float), Context* context) {
  TF_Status* status = TF_NewStatus();
  const Floats x = Input(context, 0, status), y = Input(context, TF_NumInputs(context) - 1, status);
  const int rank = x.rank > y.rank ? x.rank : y.rank;
  int64_t shape[kMostAxes];
  for (int place = 1; place <= rank; ++place)
    shape[rank - place] = SizeFromEnd(SizeFromEnd(&x, place) != 1 ? &x : &y, place);
  const Floats result = Output(context, shape, rank, status);
  for (int64_t i = 0; i < result.count; ++i)
    result.values[i] = compute(Broadcast(&x, &result, i), Broadcast(&y, &result, i));
  Finish(op, x, y, result, status);
}

// clang-format off
#define ELEMENTWISE_OPS(OP)          \
  OP(AddV2, x + y)                   \
  OP(BiasAdd, x + y)                 \
  OP(Sub, x - y)                     \
  OP(Mul, (x) * (y))                 \
  OP(RealDiv, x / y)                 \
  OP(Square, (x) * (x))              \
  OP(Neg, -x)                        \
  OP(Log, logf(x))                   \
  OP(Tanh, tanhf(x))                 \
  OP(TanhGrad, (1 - x * x) * (y))    \
  OP(Relu, x > 0 ? x : 0)            \
  OP(ReluGrad, y > 0 ? x : 0)
// clang-format on

#define DEFINE_KERNEL(op, expression)                          \
  static float op##Of(float x, float y) { return expression; } \
  static void op(void* kernel, Context* context) { ComputeElements(#op, op##Of, context); }
ELEMENTWISE_OPS(DEFINE_KERNEL)

// TensorFloat-32 has 10 bits of mantissa.
static float AsFactor(float value) {
  union {
    float number;
    uint32_t bits;
  } factor = {value};
  if (UsesTf32()) factor.bits &= ~0x1FFFU;
  return factor.number;
}

static void* MakeMatMul(TF_OpKernelConstruction* construction) {
  TF_Status* status = TF_NewStatus();
  TF_Bool* transposes = calloc(2, sizeof(TF_Bool));
  TF_OpKernelConstruction_GetAttrBool(construction, "transpose_a", &transposes[0], status);
  TF_OpKernelConstruction_GetAttrBool(construction, "transpose_b", &transposes[1], status);
  TF_DeleteStatus(status);
  return transposes;
}

static float Entry(const Floats* matrix, bool is_transposed, int64_t row, int64_t column) {
  return AsFactor(is_transposed ? matrix->values[column * matrix->shape[1] + row]
                                : matrix->values[row * matrix->shape[1] + column]);
}

static void MatMul(void* kernel, Context* context) {
  const TF_Bool* transposes = kernel;
  TF_Status* status = TF_NewStatus();
  const Floats a = Input(context, 0, status), b = Input(context, 1, status);
  const int64_t shape[] = {a.shape[transposes[0]], b.shape[!transposes[1]]};
  const Floats result = Output(context, shape, 2, status);
  for (int64_t i = 0; i < result.count; ++i) {
    result.values[i] = 0;
    for (int64_t k = 0; k < a.shape[!transposes[0]]; ++k)
      result.values[i] +=
          Entry(&a, transposes[0], i / shape[1], k) * Entry(&b, transposes[1], k, i % shape[1]);
  }
  Finish("MatMul", a, b, result, status);
}

static void CopyTensor(Context* context, TF_Tensor* from, TF_Tensor* to) {
  memcpy(BytesAt(TF_TensorData(to)), BytesAt(TF_TensorData(from)), TF_TensorByteSize(from));
}

static void Assign(void* kernel, Context* context) {
  TF_Status* status = TF_NewStatus();
  TF_AssignVariable(context, 0, 1, 0, CopyTensor, status);
  TF_DeleteStatus(status);
}

static void AddTimes(Context* context, TF_Tensor* variable, TF_Tensor* change, int sign) {
  void* to = BytesAt(TF_TensorData(variable));
  const void* from = BytesAt(TF_TensorData(change));
  for (int64_t i = 0; i < TF_TensorElementCount(variable); ++i) {
    if (TF_TensorType(variable) == TF_INT64) {
      ((int64_t*)to)[i] += sign * ((const int64_t*)from)[i];
    } else {
      ((float*)to)[i] += (float)sign * ((const float*)from)[i];
    }
  }
}

static void Update(Context* context, int sign) {
  TF_Status* status = TF_NewStatus();
  TF_AssignUpdateVariable(context, 0, 1, sign, 0, CopyTensor, AddTimes, status);
  TF_DeleteStatus(status);
}

static void AssignAdd(void* kernel, Context* context) { Update(context, 1); }
static void AssignSub(void* kernel, Context* context) { Update(context, -1); }

static void Register(const char* op, void (*compute)(void*, Context*), TF_DataType type) {
  const bool is_matmul = compute == MatMul, uses_variable = strstr(op, "Variable") != NULL;
  TF_Status* status = TF_NewStatus();
  TF_KernelBuilder* builder = TF_NewKernelBuilder(op, "GPU", is_matmul ? MakeMatMul : NULL, compute,
                                                  is_matmul ? free : NULL);
  TF_KernelBuilder_TypeConstraint(builder, uses_variable ? "dtype" : "T", type, status);
  if (uses_variable) TF_KernelBuilder_HostMemory(builder, "resource");
  TF_RegisterKernelBuilder(op, builder, status);
  TF_DeleteStatus(status);
}

void TF_InitKernel(void) {
#define REGISTER_KERNEL(op, expression) Register(#op, op, TF_FLOAT);
  ELEMENTWISE_OPS(REGISTER_KERNEL)
  Register("MatMul", MatMul, TF_FLOAT);
  const TF_DataType types[] = {TF_FLOAT, TF_INT64};
  for (size_t i = 0; i < sizeof(types) / sizeof(*types); ++i) {
    Register("AssignVariableOp", Assign, types[i]);
    Register("AssignAddVariableOp", AssignAdd, types[i]);
    Register("AssignSubVariableOp", AssignSub, types[i]);
  }
}
