#include "replay/excuses.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"

namespace tfreplay {
namespace {

using NoteKind = FileNote::Kind;

// Names what, outside TensorFlow, the two statuses may depend on. Empty if there is nothing.
std::string OutsideInfluence(const RunningCall& call, const Response& recorded,
                             const Status& replayed) {
  const Code code = recorded.status.code;
  if (code == Code::kDeadlineExceeded || replayed.code == Code::kDeadlineExceeded) {
    return "the program's own timeout makes this depend on the machine's speed";
  }
  if (code == Code::kUnavailable) return "the recorded error may have come from the network";
  const bool is_about_files = code == Code::kNotFound || code == Code::kPermissionDenied ||
                              code == Code::kFailedPrecondition ||
                              code == Code::kResourceExhausted || code == Code::kUnknown;
  if (is_about_files && call.plan.effects().uses_files)
    return "the recorded error may have depended on the files that were there";
  const bool may_be_placement =
      recorded.known == Known::kOnlyThatItFailed || code == Code::kInvalidArgument;
  if (may_be_placement && call.session && call.session->guessed_devices()) {
    return "the recorded error may have depended on devices, which the source does not list";
  }
  return "";
}

}  // namespace

std::string StatusText(const Status& status, Known known) {
  if (status.ok()) return "succeeded";
  if (known == Known::kOnlyThatItFailed) return "failed";
  // Where several ops failed, TensorFlow's first line only counts them.
  const size_t first_error = status.message.find("(0) ");
  const std::string message =
      first_error == std::string::npos ? status.message : status.message.substr(first_error + 4);
  return "failed with " + Abridged(Status{status.code, message}.ToString(), 300);
}

Excuses::Excuses(Findings& findings, FileBundle& bundle)
    : findings_(findings),
      bundle_(bundle),
      refusal_(findings.Add(FindingCode::kFilesNotAllowed,
                            "needs files that the source does not hold",
                            "let the replay read their folders with --allow-read")) {
  files_->doubts.Add(Doubt::kFiles, refusal_);
}

FindingId Excuses::NoteFiles(const RunningCall& call, const std::vector<FileNote>& notes,
                             Progress progress) {
  const bool succeeded = progress == Progress::kSucceeded;
  // The runtime attaches notes to whichever call ends next, so they are kept for a call that may
  // use files.
  constexpr size_t kMostUnclaimed = 1024;
  if (notes.empty() && unclaimed_notes_.empty()) return FindingId::kNone;
  const bool uses_files = call.plan.OfCall()[Doubt::kFiles] != FindingId::kNone;
  if (unclaimed_notes_.size() < kMostUnclaimed)
    unclaimed_notes_.insert(unclaimed_notes_.end(), notes.begin(), notes.end());
  if (succeeded && !uses_files) return FindingId::kNone;

  // A call that is not known to use files is matched only with the notes of its own failure.
  FindingId reason = FindingId::kNone;
  for (const FileNote& note : uses_files ? std::exchange(unclaimed_notes_, {}) : notes) {
    const FindingId finding = FindingFor(call, note, progress);
    if (finding == FindingId::kNone) continue;
    if (file_trouble_ != refusal_) file_trouble_ = finding;
    if (!succeeded && reason != refusal_ && note.kind != NoteKind::kRead &&
        note.kind != NoteKind::kListed)
      reason = finding;
  }
  return reason;
}

// A changed file is reported even if the results happen to be the same.
FindingId Excuses::CheckHash(const FileSeen& recorded, const FileNote& note) {
  const FileBundle::Match match = bundle_.Check(recorded, note.path);
  if (match == FileBundle::Match::kSame) return FindingId::kNone;
  const FindingId finding = findings_.Add(
      FindingCode::kFileChanged,
      fmt::format("depends on {}, which {}", note.path,
                  match == FileBundle::Match::kDiffers
                      ? "has changed since it was recorded"
                      : "was changed or removed before the recorder could hash it"),
      "put the original file back, or record again with a larger --bundle-bytes", "changed file");
  findings_.BlameFile(finding);
  return finding;
}

FindingId Excuses::FindingFor(const RunningCall& call, const FileNote& note, Progress progress) {
  if (note.kind == NoteKind::kOtherFileSystem) {
    // The replay has then written the file itself. Only a listing may lack what Python wrote.
    if (progress == Progress::kSucceeded && !call.plan.effects().streams_files)
      return FindingId::kNone;
    return findings_.Add(
        FindingCode::kFilesNotAllowed,
        fmt::format("depends on {}, and only the files of a local disk are recorded", note.path),
        "copy the file to a local disk, and record again");
  }
  const FileSeen* recorded = bundle_.Find(note.asked);
  if (recorded != nullptr && recorded->kind == FileSeen::Kind::kAbsent &&
      note.kind != NoteKind::kRead)
    return FindingId::kNone;
  if (recorded != nullptr && recorded->kind == FileSeen::Kind::kHashed &&
      note.kind == NoteKind::kRead)
    return CheckHash(*recorded, note);
  // Saving and restoring look at many paths that are not there. That matters only if they fail.
  const bool probes_matter = progress == Progress::kFailed || call.plan.effects().streams_files ||
                             !call.plan.effects().uses_files;
  const auto altered = [&](const char* how) {
    return findings_.Add(
        FindingCode::kFileChanged,
        fmt::format("depends on {}, which {} since it was recorded", note.path, how),
        "put the original file back, with its original time (cp -p), or record again",
        "altered file");
  };
  const bool was_ok = call.recorded && call.recorded->response.known == Known::kEverything &&
                      call.recorded->response.status.ok();
  const bool is_newer =
      call.recorded && call.recorded->time_ns != 0 && note.modified_ns > call.recorded->time_ns;
  switch (note.kind) {
    case NoteKind::kRead:
      return is_newer ? altered("has been written to") : FindingId::kNone;
    case NoteKind::kListed:
      return is_newer && call.plan.effects().streams_files ? altered("has been written to")
                                                           : FindingId::kNone;
    case NoteKind::kMissing:
      return probes_matter && was_ok ? altered("has gone") : FindingId::kNone;
    case NoteKind::kRefusedProbe:
      if (!probes_matter) return FindingId::kNone;
      break;
    default:
      break;
  }
  std::error_code ignored;
  const bool is_folder =
      note.kind == NoteKind::kRefusedFolder || fs::is_directory(note.path, ignored);
  refused_folders_.insert(is_folder ? fs::path(note.path) : fs::path(note.path).parent_path());
  return refusal_;
}

Doubts Excuses::DoubtsOf(const RunningCall& call) {
  Doubts doubts = call.plan.OfCall();
  doubts.Add(call.doubts);
  doubts.Add(Doubt::kMissing, call.process->gap);
  return doubts;
}

FindingId Excuses::FirstOf(const Doubts& doubts, std::initializer_list<Doubt> kinds) const {
  for (const Doubt kind : kinds) {
    const FindingId finding =
        kind == Doubt::kFiles && doubts[kind] != FindingId::kNone ? file_trouble_ : doubts[kind];
    if (finding != FindingId::kNone) return finding;
  }
  return FindingId::kNone;
}

FindingId Excuses::ForValue(const Doubts& doubts) const {
  const FindingId finding = FirstOf(doubts, {Doubt::kBroken, Doubt::kUnrepeatable, Doubt::kFiles,
                                             Doubt::kMissing, Doubt::kRace, Doubt::kPipeline});
  // The base runs on this machine too, so the number of cores excuses nothing there.
  return finding != FindingId::kNone || is_against_base_ ? finding : doubts[Doubt::kCores];
}

// A race or an unseeded op can end a queue early, or move an error that the program also got to
// another call. It is unlikely to produce a new kind of error.
bool Excuses::ChanceCouldExplain(Code code) const {
  return code == Code::kOk || code == Code::kOutOfRange || code == Code::kCancelled ||
         code == Code::kAborted || code == Code::kFailedPrecondition ||
         recorded_errors_.contains(code) || recorded_errors_.contains(Code::kUnknown);
}

FindingId Excuses::ForChangedError(const RunningCall& call, const Response& recorded,
                                   const Status& replayed) {
  const Doubts doubts = DoubtsOf(call);
  if (const FindingId root = FirstOf(doubts, {Doubt::kBroken, Doubt::kMissing});
      root != FindingId::kNone)
    return root;
  if (FirstOf(doubts, {Doubt::kFiles}) == refusal_) return refusal_;

  const std::string message =
      fmt::format(fmt::runtime(is_against_base_ ? "on the base it {}\non this setup it {}"
                                                : "the recorded call {}\nthe replayed call {}"),
                  StatusText(recorded.status, recorded.known), StatusText(replayed));
  const std::string key = fmt::format("{} {} {}", call.Judged().finding_key(),
                                      CodeName(recorded.status.code), CodeName(replayed.code));
  FindingId excuse = FirstOf(doubts, {Doubt::kFiles});
  if (excuse == FindingId::kNone && ChanceCouldExplain(replayed.code))
    excuse = FirstOf(doubts, {Doubt::kUnrepeatable, Doubt::kRace, Doubt::kPipeline});
  if (excuse == FindingId::kNone && !is_against_base_ && replayed.code == Code::kInvalidArgument)
    excuse = doubts[Doubt::kCores];  // num_parallel_calls may not exceed the cycle_length.
  if (excuse != FindingId::kNone) {
    const Finding reason = findings_.Of(excuse);
    return findings_.Add(FindingCode::kErrorMayVary, message + "\nbut it " + reason.message,
                         reason.remedy, key);
  }
  if (const std::string influence = OutsideInfluence(call, recorded, replayed);
      !influence.empty()) {
    return findings_.Add(FindingCode::kErrorMayVary, message + "\n" + influence, "", key);
  }
  if (replayed.message.find("No OpKernel was registered") != std::string::npos) {
    return findings_.Add(
        FindingCode::kMissingKernel, message,
        "replay on a TensorFlow that has this kernel, or name its library with --load-library",
        Abridged(replayed.message, 80));
  }
  if (call.kind == CallKind::kExtend && call.incompatibility == FindingId::kNone &&
      call.process->recorded.tensorflow_version.empty() && !is_against_base_) {
    return findings_.Add(FindingCode::kErrorMayVary,
                         message + "\nbut a stock log shows a failed Extend as a success",
                         "record with `tfreplay record`", key);
  }
  return findings_.Add(FindingCode::kErrorChanged, message, "", key);
}

std::vector<fs::path> Excuses::RefusedFolders() const {
  std::vector<fs::path> folders;
  for (const fs::path& folder : refused_folders_) {
    const bool is_covered = !folders.empty() && IsWithin(folder.native(), folders.back().native());
    if (!is_covered && findings_.IsReported(refusal_)) folders.push_back(folder);
  }
  return folders;
}

}  // namespace tfreplay
