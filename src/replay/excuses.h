// Decides whether something other than TensorFlow could explain a call that went differently. An
// excuse turns a failure into `unverifiable`, so each is kept as narrow as the evidence.
#pragma once

#include <set>

#include "replay/file_bundle.h"
#include "replay/running_call.h"

namespace tfreplay {

// Not thread-safe.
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
  // Takes in what the runtime saw of files. Returns the finding if that is why the call failed or
  // is stuck: it was refused a file, or one is gone.
  FindingId NoteFiles(const RunningCall& call, const std::vector<FileNote>& notes,
                      Progress progress);

  // Each returns kNone if there is no excuse.
  [[nodiscard]] FindingId ForValue(const Doubts& doubts) const;
  [[nodiscard]] FindingId ForBlocking(const RunningCall& call) const {
    return ForValue(DoubtsOf(call));
  }

  // The finding of a status that is not the recorded one, excused or not.
  FindingId ForChangedError(const RunningCall& call, const Response& recorded,
                            const Status& replayed);

  // What --allow-read would need, if a refusal was blamed for anything.
  [[nodiscard]] std::vector<fs::path> RefusedFolders() const;

 private:
  [[nodiscard]] static Doubts DoubtsOf(const RunningCall& call);
  [[nodiscard]] FindingId FirstOf(const Doubts& doubts, std::initializer_list<Doubt> kinds) const;
  [[nodiscard]] bool ChanceCouldCause(Code code) const;
  FindingId FindingFor(const RunningCall& call, const FileNote& note, Progress progress);

  FindingId CheckHash(const FileSeen& recorded, const FileNote& note);

  Findings& findings_;
  FileBundle& bundle_;
  std::shared_ptr<State> files_ = std::make_shared<State>(State{Influence::Kind::kFiles});
  FindingId refusal_;
  FindingId file_trouble_ = FindingId::kNone;  // What Doubt::kFiles stands for, once there is any.
  std::vector<FileNote> unclaimed_notes_;
  std::set<fs::path> refused_folders_;
  std::set<Code> recorded_errors_;
  bool is_against_base_ = false;
};

// "succeeded", or "failed with ...".
std::string StatusText(const Status& status, Known known = Known::kEverything);

}  // namespace tfreplay
