#include "compare/isolation.h"

#include "calls/trimmer.h"
#include "calls/whole_calls.h"
#include "format/recording_writer.h"
#include "replay/invocation_calls.h"

namespace tfreplay {
namespace {

// Puts our snapshot before the call, and drops what would only be compared.
class Restorer : public EventSink {
 public:
  Restorer(EventSink& sink, const CallInState& call) : sink_(sink), call_(call) {}

  void Write(const Event& event) override {
    const auto* snapshot = std::get_if<Snapshot>(&event);
    if (snapshot != nullptr && snapshot->use == Snapshot::Use::kCompare) return;
    if (std::holds_alternative<DatasetInvocation>(event)) return;
    if (const auto* begin = std::get_if<CallBegin>(&event); begin && begin->id == call_.id)
      Restore(*begin);
    sink_.Write(event);
  }
  void Flush() override { sink_.Flush(); }

 private:
  void Restore(const CallBegin& begin) {
    Snapshot state{begin.process, begin.request.session, Snapshot::Use::kRestore};
    for (const Variable& variable : call_.variables) {
      if (variable.value.has_value())
        state.entries.push_back({variable.label(), variable.handle, {variable.value}});
    }
    sink_.Write(state);
  }

  EventSink& sink_;
  const CallInState& call_;
};

// Copies what describes the process. Returns a NewSession like its latest session or context.
std::pair<Request, Response> CopyProcess(Recording& source, ProcessId process, EventSink& sink) {
  std::pair<Request, Response> session;
  ForEachCall(
      source, TensorValues::kSkip,
      [&](const WholeCall& call) {
        if (call.begin.process == process && MakesSession(call.begin.request.kind) && call.end)
          session = {{.kind = CallKind::kNewSession, .config = call.begin.request.config},
                     {.devices = call.end->response.devices}};
      },
      [&](const Event& event) {
        const auto* begin = std::get_if<ProcessBegin>(&event);
        const auto* ops = std::get_if<OpDefinitions>(&event);
        if ((begin != nullptr && begin->process == process) ||
            (ops != nullptr && ops->process == process))
          sink.Write(event);
      });
  return session;
}

}  // namespace

Experiment IsolateCall(Recording& source, const CallInState& call, EarlierCalls earlier,
                       const fs::path& file, CallId through) {
  RecordingWriter writer(OutputFile::Create(file, Overwrite::kAllow));
  Restorer restorer(writer, call);
  bool has_ended = false;
  Trimmer trimmer(restorer, [&](const CallBegin& begin) {
    // A later call that overlaps it may be what unblocks it.
    if (begin.id >= call.id) return has_ended ? Keep::kNothingMore : Keep::kAll;
    return earlier == EarlierCalls::kAll ? Keep::kAll : Keep::kStructure;
  });
  source.Rewind(TensorValues::kRead);
  while (!has_ended || trimmer.oldest_open_call() != CallId::kNone) {
    const auto event = source.Next();
    if (!event || std::holds_alternative<ProgramEnd>(*event)) break;
    // This tells the trimmer that the variables will be there.
    if (const auto* begin = std::get_if<CallBegin>(&*event); begin && begin->id == call.id)
      trimmer.Write(Snapshot{begin->process, begin->request.session, Snapshot::Use::kRestore});
    const auto* end = std::get_if<CallEnd>(&*event);
    has_ended |= end != nullptr && end->id == std::max(call.id, through);
    trimmer.Write(*event);
  }
  // A large file's hash may come long after the call that read it.
  while (const auto event = source.Next()) {
    if (std::holds_alternative<FileContent>(*event)) trimmer.Write(*event);
  }
  writer.Write(ProgramEnd{});
  writer.Flush();
  Experiment experiment{file, {call.id}, source.own_folders()};
  if (through > call.id) experiment.calls.push_back(through);
  return experiment;
}

bool IsolateInvocation(Recording& source, const DatasetInvocation& invocation,
                       const fs::path& file) {
  constexpr CallId kSession{1}, kExtend{2}, kRun{3};
  const ProcessId process = invocation.process;
  auto graph = GraphToInvoke(invocation, Invoker::kPlainCall);
  auto run = RunToInvoke(invocation);
  if (!graph || !run) return false;
  RecordingWriter writer(OutputFile::Create(file, Overwrite::kAllow));
  auto [session, made] = CopyProcess(source, process, writer);
  writer.Write(CallBegin{kSession, process, 0, 0, std::move(session)});
  writer.Write(CallEnd{kSession, 0, std::move(made)});
  writer.Write(CallBegin{
      kExtend, process, 0, 0, {.kind = CallKind::kExtend, .session = kSession, .graph = *graph}});
  writer.Write(CallEnd{kExtend});
  // This makes the recorded values stand in for seeded random ops too.
  writer.Write(CallsLeftOut{process, kSession});
  run->request.session = kSession;
  writer.Write(CallBegin{kRun, process, 0, 0, std::move(run->request)});
  for (const OutsideValue& value : invocation.values)
    writer.Write(ValueTaken{process, kRun, value});
  writer.Write(CallEnd{kRun, 0, std::move(run->expected)});
  writer.Write(ProgramEnd{});
  writer.Flush();
  return true;
}

}  // namespace tfreplay
