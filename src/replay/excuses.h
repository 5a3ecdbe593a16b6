#pragma once

#include <set>

#include "replay/file_bundle.h"
#include "replay/running_call.h"

namespace tfreplay {

// Decides whether something other than TensorFlow could explain a call that went differently. An
// excuse turns a failure into `unverifiable`, so each is kept as narrow as the evidence.
class Excuses {
 public:
  // Both must outlive this.
  Excuses(Findings& findings, FileBundle& bundle);

  // The file system, as one piece of state that all sessions share.
  [[nodiscard]] const std::shared_ptr<State>& files() const { return files_; }
  void SetRecordedErrors(std::set<Code> codes) { recorded_errors_ = std::move(codes); }

  // Its messages then speak of the base, and not of the recording.
  void HoldAgainstBase() { is_against_base_ = true; }

  enum class Progress { kSucceeded, kFailed, kStuck };
  // Takes in what the worker saw of files. Returns the cause if that is why the call failed or is
  // stuck: it was refused a file, or one is gone.
  CauseId NoteFiles(const RunningCall& call, const std::vector<ipc::FileNote>& notes,
                    Progress progress);

  // Each returns kNone if there is no excuse.
  [[nodiscard]] CauseId ForValue(const Doubts& doubts) const;
  [[nodiscard]] CauseId ForBlocking(const RunningCall& call) const {
    return ForValue(DoubtsOf(call));
  }

  // The cause of a status that is not the recorded one, excused or not.
  CauseId CauseOfChangedError(const RunningCall& call, const Response& recorded,
                              const Status& replayed);

  // What --allow-read would need, if a refusal was blamed for anything.
  [[nodiscard]] std::vector<fs::path> RefusedFolders() const;

 private:
  [[nodiscard]] static Doubts DoubtsOf(const RunningCall& call);
  [[nodiscard]] CauseId FirstOf(const Doubts& doubts, std::initializer_list<Doubt> kinds) const;
  [[nodiscard]] bool ChanceCouldCause(Code code) const;
  CauseId CauseOf(const RunningCall& call, const ipc::FileNote& note, Progress progress);

  CauseId CheckHash(const FileSeen& recorded, const ipc::FileNote& note);

  Findings& findings_;
  FileBundle& bundle_;
  std::shared_ptr<State> files_ = std::make_shared<State>(State{Influence::Kind::kFiles});
  CauseId refusal_;
  CauseId file_trouble_ = CauseId::kNone;  // What Doubt::kFiles stands for, once there is any.
  std::vector<ipc::FileNote> unclaimed_notes_;
  std::set<fs::path> refused_folders_;
  std::set<Code> recorded_errors_;
  bool is_against_base_ = false;
};

// "succeeded", or "failed with ...".
std::string StatusText(const Status& status, Known known = Known::kEverything);

// Calls of one session with one signature share their root causes.
std::string CauseKeyOf(const RunningCall& call);

}  // namespace tfreplay
