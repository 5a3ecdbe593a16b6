// A library with one op, TwiceF, made through TensorFlow's C API.
#include "op_api.h"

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
