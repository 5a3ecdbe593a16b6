// Makes argv[1] calls through the C API, of sizes that vary, and writes a byte after each.
#include <stdlib.h>
#include <unistd.h>

#include "tensorflow/c/c_api.h"

int main(int argc, char** argv) {
  TF_Status* status = TF_NewStatus();
  TF_Graph* graph = TF_NewGraph();
  TF_OperationDescription* node = TF_NewOperation(graph, "Placeholder", "x");
  TF_SetAttrType(node, "dtype", TF_FLOAT);
  const TF_Output x = {TF_FinishOperation(node, status), 0};
  node = TF_NewOperation(graph, "Neg", "y");
  TF_AddInput(node, x);
  const TF_Output y = {TF_FinishOperation(node, status), 0};

  TF_Session* session = TF_NewSession(graph, TF_NewSessionOptions(), status);
  for (int call = 0; call < atoi(argv[argc - 1]); ++call) {
    const int64_t size = call % 20 == 0 ? 50000 : 1;
    TF_Tensor* input = TF_AllocateTensor(TF_FLOAT, &size, 1, size * sizeof(float));
    TF_Tensor* output = NULL;
    for (int i = 0; i < size; ++i) ((float*)TF_TensorData(input))[i] = (float)(call + i);
    TF_SessionRun(session, NULL, &x, &input, 1, &y, &output, 1, NULL, 0, NULL, status);
    if (TF_GetCode(status) != TF_OK || write(STDOUT_FILENO, ".", 1) != 1) return 1;
    TF_DeleteTensor(input);
    TF_DeleteTensor(output);
  }
  return 0;
}
