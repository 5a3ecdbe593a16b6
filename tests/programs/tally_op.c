// A library with two ops on a resource that no snapshot can show: one adds to it, and one reads it.

#include "op_api.h"

static float total = 0;

static void Add(void* kernel, void* context) {
  (void)kernel;
  void* status = TF_NewStatus();
  void* amount = NULL;
  TF_GetInput(context, 1, &amount, status);
  total += *(float*)TF_TensorData(amount);
  TF_DeleteTensor(amount);
  TF_DeleteStatus(status);
}

static void Read(void* kernel, void* context) {
  (void)kernel;
  void* status = TF_NewStatus();
  void* output = TF_AllocateOutput(context, 0, 1, NULL, 0, sizeof(float), status);
  *(float*)TF_TensorData(output) = total;
  TF_DeleteTensor(output);
  TF_DeleteStatus(status);
}

__attribute__((constructor)) static void Register(void) {
  void* status = TF_NewStatus();
  void* op = TF_NewOpDefinitionBuilder("TallyAdd");
  TF_OpDefinitionBuilderAddInput(op, "tally: resource");
  TF_OpDefinitionBuilderAddInput(op, "amount: float");
  TF_RegisterOpDefinition(op, status);
  op = TF_NewOpDefinitionBuilder("TallyRead");
  TF_OpDefinitionBuilderAddInput(op, "tally: resource");
  TF_OpDefinitionBuilderAddOutput(op, "total: float");
  TF_RegisterOpDefinition(op, status);
  TF_RegisterKernelBuilder("TallyAdd", TF_NewKernelBuilder("TallyAdd", "CPU", NULL, Add, NULL),
                           status);
  TF_RegisterKernelBuilder("TallyRead", TF_NewKernelBuilder("TallyRead", "CPU", NULL, Read, NULL),
                           status);
  TF_DeleteStatus(status);
}
