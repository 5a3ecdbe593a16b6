// A library with one op, FaultSize, which gives the number in the environment variable that its
// first input spells, or 0. FAULT_STEP limits the fault to one step; a negative step has none.
//
// No value of the model passes through the op, so the model can still be differentiated, compiled
// and run in another precision.

#include <stdlib.h>

#include "../tests/programs/op_api.h"

enum { kDouble = 2 };

static double SizeAt(const char* name, int32_t step) {
  const char* size = getenv(name);
  const char* only_step = getenv("FAULT_STEP");
  if (size == NULL || step < 0) return 0;
  return only_step == NULL || strtol(only_step, NULL, 10) == step ? strtod(size, NULL) : 0;
}

static void Compute(void* kernel, void* context) {
  (void)kernel;
  void* status = TF_NewStatus();
  void* name = NULL;
  void* step = NULL;
  TF_GetInput(context, 0, &name, status);
  TF_GetInput(context, 1, &step, status);
  void* size = TF_AllocateOutput(context, 0, kDouble, NULL, 0, sizeof(double), status);
  *(double*)TF_TensorData(size) = SizeAt(TF_TensorData(name), *(int32_t*)TF_TensorData(step));
  TF_DeleteTensor(name);
  TF_DeleteTensor(step);
  TF_DeleteTensor(size);
  TF_DeleteStatus(status);
}

__attribute__((constructor)) static void Register(void) {
  void* status = TF_NewStatus();
  void* op = TF_NewOpDefinitionBuilder("FaultSize");
  TF_OpDefinitionBuilderAddInput(op, "variable: uint8");
  TF_OpDefinitionBuilderAddInput(op, "step: int32");
  TF_OpDefinitionBuilderAddOutput(op, "size: double");
  TF_RegisterOpDefinition(op, status);
  TF_RegisterKernelBuilder("FaultSize",
                           TF_NewKernelBuilder("FaultSize", "CPU", NULL, Compute, NULL), status);
  TF_DeleteStatus(status);
}
