// The slots of the tables in a .tflite file, and the names of its ops.
#pragma once

#include <string>

namespace tfreplay::lite {

constexpr const char* kIdentifier = "TFL3";

enum ModelSlot { kVersion, kCodes, kSubgraphs, kBuffers = 4, kMetadata = 6, kSignatures };
enum SubgraphSlot { kTensors, kGraphInputs, kGraphOutputs, kOperators };
enum TensorSlot {
  kShape,
  kType,
  kBuffer,
  kName,
  kQuantization,
  kIsVariable,
  kShapeSignature = 7,
  kHasRank
};
enum QuantizationSlot { kScales = 2, kZeroPoints, kAxis = 6 };
enum OperatorSlot {
  kCode,
  kInputs,
  kOutputs,
  kOptionsType,
  kOptions,
  kCustomOptions,
  kCustomFormat,
  kMutatedInputs,
  kIntermediates,
  kLaterOptionsType = 11,
  kLaterOptions,
};
enum CodeSlot { kShortCode, kCustomName, kLongCode = 3 };
// A buffer either holds its data, or says where in the file that lies.
enum BufferSlot { kData, kOffset, kSize };
enum SignatureSlot { kSignatureInputs, kSignatureOutputs, kKey, kSubgraph = 4 };
enum PortSlot { kPortKey, kPortTensor };
enum VariableSlot { kContainer, kSharedName };

// "CONV_2D", or "builtin op 170" for a number that the table lacks.
std::string OpName(int code);

}  // namespace tfreplay::lite
