// A library with one op, Planted, which passes its input on. The environment can make those with
// some `id`s go wrong: PLANTED_ID lists them, with commas, and PLANTED_FAULT says how.

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "op_api.h"

static int IsListed(int32_t id, const char* list) {
  for (char* rest = NULL;; list = rest + 1) {
    if (strtol(list, &rest, 10) == id) return 1;
    if (*rest != ',') return 0;
  }
}

static float ErrorFor(int32_t id) {
  const char* chosen = getenv("PLANTED_ID");
  const char* fault = getenv("PLANTED_FAULT");
  if (chosen == NULL || fault == NULL || !IsListed(id, chosen)) return 0;
  if (strcmp(fault, "crash") == 0) abort();
  while (strcmp(fault, "hang") == 0) pause();
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (strcmp(fault, "seldom") == 0) return now.tv_nsec % 1000003 % 10 == 0 ? 1 : 0;
  if (strcmp(fault, "noise") != 0) return strtof(fault, NULL);
  return (float)(now.tv_nsec % 1000003) / 1000;
}

static void Compute(void* kernel, void* context) {
  (void)kernel;
  void* status = TF_NewStatus();
  void* input = NULL;
  void* id = NULL;
  TF_GetInput(context, 0, &input, status);
  TF_GetInput(context, 1, &id, status);
  const int64_t length = TF_Dim(input, 0);
  void* output = TF_AllocateOutput(context, 0, 1, &length, 1, length * sizeof(float), status);
  const float error = ErrorFor(*(int32_t*)TF_TensorData(id));
  for (int64_t i = 0; i < length; ++i)
    ((float*)TF_TensorData(output))[i] = ((float*)TF_TensorData(input))[i] + error;
  TF_DeleteTensor(input);
  TF_DeleteTensor(id);
  TF_DeleteTensor(output);
  TF_DeleteStatus(status);
}

__attribute__((constructor)) static void Register(void) {
  void* status = TF_NewStatus();
  void* op = TF_NewOpDefinitionBuilder("Planted");
  TF_OpDefinitionBuilderAddInput(op, "x: float");
  TF_OpDefinitionBuilderAddInput(op, "id: int32");
  TF_OpDefinitionBuilderAddOutput(op, "y: float");
  TF_RegisterOpDefinition(op, status);
  TF_RegisterKernelBuilder("Planted", TF_NewKernelBuilder("Planted", "CPU", NULL, Compute, NULL),
                           status);
  TF_DeleteStatus(status);
}
