#include "runtime/worker.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "base/text.h"
#include "calls/signatures.h"
#include "runtime/gpus.h"

namespace tfreplay {
namespace {

std::vector<std::string> PluginsOf(const Installation& installation, Environment environment) {
  std::vector<std::string> plugins;
  if (installation.product != Product::kTensorFlow) return plugins;
  for (const fs::path& place :
       {installation.plugins, fs::path(environment["TF_PLUGGABLE_DEVICE_LIBRARY_PATH"])}) {
    if (std::error_code ignored; fs::is_regular_file(place, ignored))
      plugins.push_back(fs::absolute(place));
    for (const fs::path& file : Children(place)) {
      if (NamesLibrary(file)) plugins.push_back(fs::absolute(file));
    }
  }
  return plugins;
}

ipc::Start StartMessage(const Installation& installation, const Launch& launch) {
  ipc::Start start{installation.library, installation.python_library};
  for (const fs::path& library : launch.op_libraries)
    start.op_libraries.push_back(fs::absolute(library));
  start.takes_supplies = launch.takes_supplies;
  start.observes_kernels = launch.observes_kernels;
  start.notes_xla_clusters = launch.notes_xla_clusters;
  start.lists_kernels = launch.lists_kernels;
  start.watches = launch.taps != nullptr;
  start.plugins = PluginsOf(installation, launch.environment);
  if (launch.scratch == nullptr) return start;
  ipc::Confinement& confinement = start.confinement.emplace();
  confinement.scratch = launch.scratch->path();
  confinement.has_network = launch.has_network;
  confinement.working_directory =
      launch.working_directory.empty() ? fs::current_path().native() : launch.working_directory;
  for (const fs::path& path : launch.readable)
    confinement.readable.push_back(fs::weakly_canonical(fs::absolute(path)));
  confinement.installation = {installation.root};
  for (const fs::path& folder : GpuToolkits()) confinement.installation.push_back(folder);
  if (const auto search = launch.environment.find("LD_LIBRARY_PATH");
      search != launch.environment.end()) {
    for (const std::string& folder : Split(search->second, ':')) {
      if (folder.starts_with('/')) confinement.installation.push_back(folder);
    }
  }
  return start;
}

// The line of TensorFlow's log that best says why it died.
std::string LastWords(const std::string& log) {
  std::string words;
  for (const std::string& line : Split(log, '\n')) {
    const bool is_fatal = line.starts_with("F0") || line.starts_with("F1") ||
                          line.find(": F ") != std::string::npos ||
                          line.find("what():") != std::string::npos ||
                          line.find("error while loading") != std::string::npos;
    if (is_fatal) words = line;
  }
  return Abridged(words, 400);
}

std::vector<std::string> LastLines(const std::string& log) {
  constexpr ptrdiff_t kMostLines = 12;
  std::vector<std::string> lines = Split(log, '\n');
  std::erase(lines, "");
  lines.erase(lines.begin(), lines.end() - std::min(kMostLines, std::ssize(lines)));
  for (std::string& line : lines) line = Abridged(line, 400);
  return lines;
}

}  // namespace

Worker::Worker(const Installation& installation, const Launch& launch,
               const MakeProcess& make_process)
    : product_(installation.product), has_network_(launch.has_network) {
  {
    const Descriptor lane = ipc::BulkLane::Create();
    StartProcess(launch, lane, make_process);
    writer_->Send(StartMessage(installation, launch), kLoadLimit);
    writer_->UseLane(lane.get());
  }
  reply_thread_ = std::thread([this] { ReadReplies(); });
  log_thread_ = std::thread([this, verbose = launch.verbose] { ReadLog(verbose); });

  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, After(kLoadLimit), [&] { return ready_ || death_; });
  if (ready_ && ready_->error.empty()) {
    info_ = std::move(ready_->info);
    info_.library = installation.library;
    return;
  }
  const std::string reason =
      ready_ ? ready_->error : (death_ ? death_->description : "loading it hung");
  lock.unlock();
  Shutdown();
  throw Error(fmt::format(
      "cannot load the {} of {}: {}; check that it works by itself, or name another with {}",
      ProductName(product_), installation.name, reason,
      product_ == Product::kTensorFlow ? "--tf" : "--runtime"));
}

void Worker::StartProcess(const Launch& launch, const Descriptor& lane,
                          const MakeProcess& make_process) {
  auto [ours, theirs] = MakeSocketPair();
  // A socket rather than a pipe, so that shutting it down wakes its reader.
  auto [log_ours, log_theirs] = MakeSocketPair();
  SpawnOptions spawn{.command = {WorkerProgram()},
                     .environment = launch.environment,
                     .descriptors = {{0, SpawnOptions::kDevNull},
                                     {1, log_theirs.get()},
                                     {2, log_theirs.get()},
                                     {ipc::kWorkerSocket, theirs.get()},
                                     {ipc::kBulkLane, lane.get()}},
                     .own_process_group = true};
  if (product_ != Product::kTensorFlow)
    spawn.command.emplace_back(product_ == Product::kLiteRt ? ipc::kLiteRtFlag
                                                            : ipc::kOnnxRuntimeFlag);
  if (launch.scratch != nullptr) spawn.descriptors[ipc::kScratchLease] = launch.scratch->lease();
  Descriptor taps_theirs;
  if (launch.taps != nullptr) {
    Descriptor taps_ours;
    std::tie(taps_ours, taps_theirs) = MakeSocketPair();
    tap_socket_.emplace(std::move(taps_ours), *launch.taps);
    spawn.descriptors[ipc::kTapSocket] = taps_theirs.get();
  }
  process_ = make_process(spawn);
  pid_ = process_->pid();
  socket_ = std::move(ours);
  log_socket_ = std::move(log_ours);
  writer_.emplace(socket_.get());
}

Worker::~Worker() { Shutdown(); }

void Worker::Shutdown() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  shutdown(socket_.get(), SHUT_RDWR);
  reply_thread_.join();
  shutdown(log_socket_.get(), SHUT_RDWR);
  log_thread_.join();
}

std::vector<std::string> Worker::notes() const {
  std::vector<std::string> notes;
  if (!info_.landlock && product_ != Product::kTensorFlow) {
    notes.push_back(fmt::format("this kernel has no Landlock, so {} could reach any of your files",
                                ProductName(product_)));
  } else if (!info_.landlock) {
    notes.emplace_back(
        "this kernel has no Landlock. TensorFlow's files were still redirected, but nothing stops "
        "a library or an exploit that bypasses libc");
  }
  if (!info_.seccomp && !has_network_)
    notes.emplace_back("this kernel has no seccomp, so the network was open to the graphs");
  return notes;
}

// Without TensorFlow's own callables, a worker can stand in for all but those that rewire the
// graph.
std::optional<Runtime::Refusal> Worker::Refuses(const Request& request, FileUse /*files*/) const {
  if (info_.known_layout || request.kind != CallKind::kMakeCallable ||
      Signatures().Of({.request = request}).connections.empty())
    return std::nullopt;
  return Refusal{FindingCode::kUnsupportedCallable,
                 "callables with tensor_connection need a build of TensorFlow that `tfreplay "
                 "doctor` says can be recorded"};
}

void Worker::Send(RuntimeCommand command, Seconds patience) {
  const std::lock_guard lock(send_mutex_);
  if (writer_->Send(command, patience) == ipc::SocketWriter::Result::kStalled) KillAsHung();
}

std::optional<RuntimeReply> Worker::Await(CallId call, Seconds longest) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, After(longest), [&] { return replies_.contains(call) || death_; });
  auto entry = replies_.extract(call);
  return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
}

std::vector<FileNote> Worker::TakeFileNotes() {
  const std::lock_guard lock(mutex_);
  return std::exchange(file_notes_, {});
}

void Worker::Freeze(bool frozen) {
  const std::lock_guard lock(mutex_);
  if (!death_) kill(pid_, frozen ? SIGSTOP : SIGCONT);
}

void Worker::KillAsHung() {
  std::unique_lock lock(mutex_);
  hung_ = stopping_ = true;
  shutdown(socket_.get(), SHUT_RDWR);
  changed_.wait(lock, [&] { return death_.has_value(); });
}

std::optional<Worker::Death> Worker::death() const {
  const std::lock_guard lock(mutex_);
  return death_;
}

void Worker::ReadReplies() {
  ipc::SocketReader reader(socket_.get());
  if (auto ready = reader.Receive<ipc::Ready>()) {
    const std::lock_guard lock(mutex_);
    ready_ = std::move(ready);
    changed_.notify_all();
  }
  while (auto reply = reader.Receive<RuntimeReply>()) {
    std::unique_lock lock(mutex_);
    file_notes_.insert(file_notes_.end(), reply->file_notes.begin(), reply->file_notes.end());
    if (reply->id == CallId::kNone) {
      constexpr size_t kMostKept = 1024;
      file_notes_.resize(std::min(file_notes_.size(), kMostKept));
      continue;
    }
    reply->file_notes = std::exchange(file_notes_, {});
    replies_[reply->id] = std::move(*reply);
    lock.unlock();
    changed_.notify_all();
  }
  const std::string description = DescribeExit();
  const std::lock_guard lock(mutex_);
  death_ = {hung_, description, LastLines(log_tail_)};
  changed_.notify_all();
}

std::string Worker::DescribeExit() {
  constexpr Seconds kTimeToDie{5};
  std::unique_lock lock(mutex_);
  const bool stopping = stopping_;
  lock.unlock();
  const ExitStatus status = process_->Stop(stopping ? Seconds(0) : kTimeToDie);
  if (stopping) return fmt::format("{} was stopped", ProductName(product_));
  lock.lock();
  changed_.wait_until(lock, After(Seconds(1)), [&] { return log_ended_; });
  const std::string words = LastWords(log_tail_);
  return fmt::format("{} died with {}{}", ProductName(product_), status.ToString(),
                     words.empty() ? "" : ": " + words);
}

void Worker::ReadLog(bool verbose) {
  constexpr size_t kKept = size_t{64} << 10;
  std::array<char, 4096> chunk;
  while (true) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(log_socket_.get(), chunk.data(), chunk.size()));
    if (got <= 0) break;
    const std::string_view text(chunk.data(), got);
    if (verbose) WriteAll(STDERR_FILENO, PrintableLines(text));
    const std::lock_guard lock(mutex_);
    if (log_tail_.size() > 2 * kKept) log_tail_.erase(0, kKept);
    log_tail_ += text;
  }
  const std::lock_guard lock(mutex_);
  log_ended_ = true;
  changed_.notify_all();
}

}  // namespace tfreplay
