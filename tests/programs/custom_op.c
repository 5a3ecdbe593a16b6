// A library with one op, TwiceF, made through TensorFlow's C API.
#include <stddef.h>
#include <stdint.h>

void* TF_NewStatus(void);
void TF_DeleteStatus(void* status);
void* TF_NewOpDefinitionBuilder(const char* name);
void TF_OpDefinitionBuilderAddInput(void* builder, const char* input);
void TF_OpDefinitionBuilderAddOutput(void* builder, const char* output);
void TF_RegisterOpDefinition(void* builder, void* status);
void* TF_NewKernelBuilder(const char* op, const char* device, void* create,
                          void (*compute)(void*, void*), void* destroy);
void TF_RegisterKernelBuilder(const char* name, void* builder, void* status);
void TF_GetInput(void* context, int index, void** tensor, void* status);
void* TF_AllocateOutput(void* context, int index, int dtype, const int64_t* shape, int rank,
                        size_t size, void* status);
void* TF_TensorData(const void* tensor);
void TF_DeleteTensor(void* tensor);

static void Compute(void* kernel, void* context) {
  (void)kernel;
  void* status = TF_NewStatus();
  void* input = NULL;
  TF_GetInput(context, 0, &input, status);
  void* output = TF_AllocateOutput(context, 0, 1, NULL, 0, sizeof(float), status);
  *(float*)TF_TensorData(output) = 2 * *(float*)TF_TensorData(input);
  TF_DeleteTensor(input);
  TF_DeleteTensor(output);
  TF_DeleteStatus(status);
}

__attribute__((constructor)) static void Register(void) {
  void* status = TF_NewStatus();
  void* op = TF_NewOpDefinitionBuilder("TwiceF");
  TF_OpDefinitionBuilderAddInput(op, "x: float");
  TF_OpDefinitionBuilderAddOutput(op, "y: float");
  TF_RegisterOpDefinition(op, status);
  TF_RegisterKernelBuilder("TwiceF", TF_NewKernelBuilder("TwiceF", "CPU", NULL, Compute, NULL),
                           status);
  TF_DeleteStatus(status);
}
