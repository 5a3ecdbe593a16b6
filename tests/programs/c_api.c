// Squares numbers through TensorFlow's C API.
#include <stdio.h>
#include <stdlib.h>

#include "tensorflow/c/c_api.h"

static void Check(const TF_Status* status) {
  if (TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "%s\n", TF_Message(status));
  exit(1);
}

int main(void) {
  TF_Status* status = TF_NewStatus();
  TF_Graph* graph = TF_NewGraph();
  TF_OperationDescription* node = TF_NewOperation(graph, "Placeholder", "x");
  TF_SetAttrType(node, "dtype", TF_FLOAT);
  const TF_Output x = {TF_FinishOperation(node, status), 0};
  node = TF_NewOperation(graph, "Square", "y");
  TF_AddInput(node, x);
  const TF_Output y = {TF_FinishOperation(node, status), 0};
  Check(status);

  TF_Session* session = TF_NewSession(graph, TF_NewSessionOptions(), status);
  Check(status);
  for (int i = 1; i <= 3; ++i) {
    TF_Tensor* input = TF_AllocateTensor(TF_FLOAT, NULL, 0, sizeof(float));
    TF_Tensor* output = NULL;
    *(float*)TF_TensorData(input) = (float)i;
    TF_SessionRun(session, NULL, &x, &input, 1, &y, &output, 1, NULL, 0, NULL, status);
    Check(status);
    printf("%g\n", *(float*)TF_TensorData(output));
    TF_DeleteTensor(input);
    TF_DeleteTensor(output);
  }
  TF_CloseSession(session, status);
  TF_DeleteSession(session, status);
  return 0;
}
