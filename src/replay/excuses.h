// Decides whether something other than TensorFlow could explain why a call went differently. Such
// an explanation is an excuse. An excuse turns a failure into `unverifiable`, so each one applies
// only as far as the evidence supports it.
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

  // Makes the messages refer to the base setup instead of the recording.
  void HoldAgainstBase() { is_against_base_ = true; }

  enum class Progress { kSucceeded, kFailed, kStuck };
  // Processes the runtime's notes about files. Returns a finding if a refused or missing file is
  // why the call failed or is stuck, and otherwise kNone.
  FindingId NoteFiles(const RunningCall& call, const std::vector<FileNote>& notes,
                      Progress progress);

  // Each returns kNone if there is no excuse.
  [[nodiscard]] FindingId ForValue(const Doubts& doubts) const;
  [[nodiscard]] FindingId ForBlocking(const RunningCall& call) const {
    return ForValue(DoubtsOf(call));
  }

  // Returns the finding for a status that differs from the recorded one, excused or not.
  FindingId ForChangedError(const RunningCall& call, const Response& recorded,
                            const Status& replayed);

  // Returns the folders that --allow-read would need, if a refused file was blamed for anything.
  [[nodiscard]] std::vector<fs::path> RefusedFolders() const;

 private:
  [[nodiscard]] static Doubts DoubtsOf(const RunningCall& call);
  [[nodiscard]] FindingId FirstOf(const Doubts& doubts, std::initializer_list<Doubt> kinds) const;
  [[nodiscard]] bool ChanceCouldExplain(Code code) const;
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
