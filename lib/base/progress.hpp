#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <thread>

#include "base/types.hpp"

namespace mechgraph {

/// Notes, warnings and progress go to stderr. All ranks but one are silenced, so callers need not ask who they are.
void set_silent(bool silent);
/// Leaves out notes and progress, but no warning or error.
void set_quiet(bool quiet);
void note(std::string_view message);
void warn(std::string_view message);
void tell_error(std::string_view message);

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Names what the program does while this lives, for a `Heartbeat` to say. The latest one counts.
class Activity {
 public:
  explicit Activity(std::string_view label);
  ~Activity();
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;

  const std::string& label() const { return label_; }

 private:
  std::string label_;
};

/// While this lives, a thread says the `Activity` whenever nothing else has been said for a few seconds.
class Heartbeat {
 public:
  /// `label` is the activity while no other is named.
  explicit Heartbeat(std::string_view label);

 private:
  Activity activity_;
  std::jthread thread_;
};

/// On a terminal, a bar with rate and time left. In a log, a plain line every few seconds, and after a job's first ten
/// minutes every minute.
class Progress {
 public:
  /// `done` is work that an earlier attempt finished, and does not count toward the rate.
  Progress(std::string_view label, std::string unit, Index total, Index done = 0);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void set_total(Index total) { total_ = total; }
  void update(Index done, std::string_view detail = {});
  void advance(Index amount, std::string_view detail = {}) { update(done_ + amount, detail); }

 private:
  Activity activity_;
  std::string unit_;
  Index total_;
  Index done_;
  Index resumed_at_;
  Stopwatch stopwatch_;
};

}  // namespace mechgraph
