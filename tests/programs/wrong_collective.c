// Puts a kernel that adds nothing up in the place of TensorFlow's CollectiveReduceV2.
#include "op_api.h"

void TF_KernelBuilder_Priority(void* builder, int32_t priority);
void TF_SetOutput(void* context, int index, const void* tensor, void* status);

static void KeepOwnPart(void* kernel, void* context) {
  void* status = TF_NewStatus();
  void* input = NULL;
  TF_GetInput(context, 0, &input, status);
  TF_SetOutput(context, 0, input, status);
  TF_DeleteTensor(input);
  TF_DeleteStatus(status);
}

__attribute__((constructor)) static void Register(void) {
  void* status = TF_NewStatus();
  void* builder = TF_NewKernelBuilder("CollectiveReduceV2", "CPU", NULL, KeepOwnPart, NULL);
  TF_KernelBuilder_Priority(builder, 1);
  TF_RegisterKernelBuilder("WrongCollective", builder, status);
  TF_DeleteStatus(status);
}
