#include "job/storage/folder_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <sstream>

#include <fstream>
#include "base/strings.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char* lock_name = ".lock";
constexpr auto heartbeat_interval = 30s;
constexpr auto stale_after = 5min;

struct Owner {
  std::string host;
  Index process = 0;
  std::string job = "none";
  Index attempt = 0;

  static Owner this_process() {
    std::array<char, 256> name{};
    ::gethostname(name.data(), name.size() - 1);
    return {name.data(), ::getpid(), environment("SLURM_JOB_ID").value_or("none"),
            parse_integer(environment("SLURM_RESTART_COUNT").value_or("0")).value_or(0)};
  }
  /// A lock that is still being written, or a file of the user's, gives an owner without a host.
  static Owner parse(const std::string& line) {
    Owner owner;
    std::string label;
    std::istringstream words(line);
    words >> label >> owner.host >> label >> owner.process >> label >> owner.job >> label >> owner.attempt;
    return words && owner.text() == line ? owner : Owner{};
  }
  std::string text() const { return fmt::format("host {} process {} job {} attempt {}", host, process, job, attempt); }
};

std::string first_line(const Path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

/// A killed process stays a zombie until it is reaped, which in a container may be never.
bool has_ended(Index process) {
  if (::kill(static_cast<pid_t>(process), 0) != 0 && errno == ESRCH) return true;
  const std::string status = first_line(fmt::format("/proc/{}/stat", process));
  return status.find(") Z ") != std::string::npos;
}

bool is_stale(const Path& path, const Owner& holder, const Owner& me) {
  const bool process_gone = holder.host == me.host && has_ended(holder.process);
  const bool earlier_attempt = holder.job == me.job && holder.attempt < me.attempt;
  std::error_code released;
  const fs::file_time_type heartbeat = fs::last_write_time(path, released);
  const bool lapsed = fs::file_time_type::clock::now() - heartbeat > stale_after;
  if (!released && lapsed && holder.host.empty()) {
    bad_input("{} is no lock of mechgraph's, and is in the way. Move it, or choose another --out", path.string());
  }
  return process_gone || earlier_attempt || released || lapsed;
}

[[noreturn]] void refuse_busy(const Path& folder, const std::string& holder) {
  throw FolderBusy(
      fmt::format("{} is being written by another job ({}). Wait for it, or choose another --out. If that job is dead, "
                  "its lock lapses within five minutes",
                  folder.string(), holder));
}

bool create_exclusively(const Path& path, const std::string& line) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
  if (descriptor < 0 && errno == EEXIST) return false;
  if (descriptor < 0) cannot_write(path.parent_path(), errno);
  const bool written = ::dprintf(descriptor, "%s\n", line.c_str()) > 0;
  if (::close(descriptor) != 0 || !written) {
    const int cause = errno;
    fs::remove(path);
    cannot_write(path, cause);
  }
  return true;
}

/// Two jobs may find the same stale lock. Renaming succeeds for one, and if what it took is by then the other's fresh
/// lock, that is put back.
void break_lock(const Path& path, const std::string& stale_line, const Owner& me) {
  const Path taken = fmt::format("{}.{}.{}", path.string(), me.host, me.process);
  std::error_code lost_the_race;
  fs::rename(path, taken, lost_the_race);
  if (lost_the_race) return;
  if (first_line(taken) != stale_line) fs::create_hard_link(taken, path, lost_the_race);
  fs::remove(taken);
}

void beat(const std::stop_token& stop, const Path& path, const std::string& owner) {
  std::mutex mutex;
  std::condition_variable_any wakeup;
  std::unique_lock lock(mutex);
  while (!wakeup.wait_for(lock, stop, heartbeat_interval, [&] { return stop.stop_requested(); })) {
    if (first_line(path) == owner) ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  }
}

}  // namespace

FolderLock::FolderLock(const Path& folder, Permissions withheld, std::chrono::seconds patience)
    : path_(folder / lock_name), made_folder_(::access(folder.c_str(), F_OK) != 0) {
  make_folder(folder, withheld);
  const Owner me = Owner::this_process();
  owner_ = me.text();
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (int broken = 0; !create_exclusively(path_, owner_);) {
    const std::string holder = first_line(path_);
    if (broken < 3 && is_stale(path_, Owner::parse(holder), me)) {
      // A lock that has just been released needs no breaking.
      if (!holder.empty()) break_lock(path_, holder, me);
      ++broken;
    } else if (std::chrono::steady_clock::now() < deadline) {
      broken = 0;
      std::this_thread::sleep_for(50ms);
    } else {
      refuse_busy(folder, holder);
    }
  }
  heartbeat_ = std::jthread(beat, path_, owner_);
}

FolderLock::~FolderLock() {
  if (first_line(path_) != owner_) return;
  ::unlink(path_.c_str());
  if (made_folder_) ::rmdir(path_.parent_path().c_str());
}

void FolderLock::require_free(const Path& folder) {
  const std::string holder = first_line(folder / lock_name);
  if (!is_stale(folder / lock_name, Owner::parse(holder), Owner::this_process())) refuse_busy(folder, holder);
}

void FolderLock::require_held(const Path& folder, const std::string& owner) {
  if (first_line(folder / lock_name) == owner) return;
  fail(
      "this job has lost the lock of {}, most likely to a job that started while this one was suspended. It stops, and "
      "leaves the folder as it is",
      folder.string());
}

}  // namespace mechgraph
