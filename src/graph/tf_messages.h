// Declares TensorFlow's graph messages without defining them. Protobuf's headers take longer to
// parse than most of our files, so a header includes this one, and only the source files that read
// a message's fields include "proto/graph.pb.h".
#pragma once

namespace tfreplay::tf {

class AttrValue;
class FunctionDef;
class FunctionDefLibrary;
class GraphDef;
class NodeDef;
class OpDef;
class OpDef_AttrDef;
class VersionDef;

}  // namespace tfreplay::tf
