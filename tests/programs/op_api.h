// The part of TensorFlow's C API that registers and runs a custom op. The wheel's own header for it
// does not compile as C.
#pragma once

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
int64_t TF_Dim(const void* tensor, int index);
void TF_DeleteTensor(void* tensor);
