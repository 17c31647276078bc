#include "base/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <vector>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

std::atomic<bool> silenced = false;
std::atomic<bool> quieted = false;
Stopwatch since_start;
/// When something was last written, in seconds since the start.
std::atomic<double> last_shown = 0;
std::mutex activities_lock;
std::vector<const Activity*> activities;

bool on_terminal() {
  static const bool answer = ::isatty(STDERR_FILENO) == 1;
  return answer;
}

/// Writes over any bar that is showing. It is one write, since the heartbeat's thread writes too.
void show(std::string_view text) {
  if (silenced) return;
  const std::string all = fmt::format("{}{}", on_terminal() ? "\r\033[K" : "", text);
  std::fwrite(all.data(), 1, all.size(), stderr);
  if (on_terminal() || !text.empty()) last_shown = since_start.seconds();
}

/// A line of a log, or one that the next replaces on a terminal.
void show_passing(std::string_view text) {
  if (quieted) return;
  // Line wrapping is off while it is drawn: a wrapped line could not be erased.
  show(on_terminal() ? fmt::format("\033[?7l{}\033[?7h", text) : fmt::format("{}\n", text));
}

double seconds_silent() {
  return since_start.seconds() - last_shown;
}

/// The seconds between two lines of progress in a log.
double log_interval() {
  return since_start.seconds() < 600 ? 3 : 60;
}

std::string clock_time(double seconds) {
  const Index whole = std::llround(seconds);
  if (whole >= 3600) return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
  return fmt::format("{}:{:02}", whole / 60, whole % 60);
}

void beat(const std::stop_token& stop) {
  std::condition_variable_any never;
  std::unique_lock lock(activities_lock);
  while (!never.wait_for(lock, stop, std::chrono::milliseconds(250), [&] { return stop.stop_requested(); })) {
    // A `Progress`, which has more to say, goes first.
    if (seconds_silent() > (on_terminal() ? 2 : log_interval() + 1))
      show_passing(fmt::format("{}: working, {} since the start", activities.back()->label(),
                               clock_time(since_start.seconds())));
  }
  show("");
}

}  // namespace

void set_silent(bool silent) {
  silenced = silent;
}

void set_quiet(bool quiet) {
  quieted = quiet;
}

void note(std::string_view message) {
  if (!quieted) show(fmt::format("{}\n", without_controls(message)));
}

void warn(std::string_view message) {
  show(fmt::format("warning: {}\n", without_controls(message)));
}

void tell_error(std::string_view message) {
  show(fmt::format("{}\n", without_controls(message)));
}

Activity::Activity(std::string_view label) : label_(without_controls(label)) {
  const std::scoped_lock lock(activities_lock);
  activities.push_back(this);
}

Activity::~Activity() {
  const std::scoped_lock lock(activities_lock);
  std::erase(activities, this);
}

Heartbeat::Heartbeat(std::string_view label) : activity_(label) {
  since_start = Stopwatch();
  last_shown = 0;
  thread_ = std::jthread(beat);
}

Progress::Progress(std::string_view label, std::string unit, Index total, Index done)
    : activity_(label), unit_(std::move(unit)), total_(total), done_(done), resumed_at_(done) {}

Progress::~Progress() {
  show("");
}

void Progress::update(Index done, std::string_view detail) {
  done_ = done;
  const double now = stopwatch_.seconds();
  if (silenced || quieted || now < 0.2 || done_ <= resumed_at_) return;
  if (seconds_silent() < (on_terminal() ? 0.2 : log_interval())) return;

  const double share = std::min(1.0, static_cast<double>(done_) / std::max<Index>(total_, 1));
  const double rate = static_cast<double>(done_ - resumed_at_) / now;
  const std::string status =
      fmt::format("{:3.0f}%  {} {}/s  {} left{}{}", 100 * share,
                  rate < 100 ? fmt::format("{:.2f}", rate) : with_commas(std::llround(rate)), unit_,
                  clock_time(std::max<Index>(total_ - done_, 0) / rate), detail.empty() ? "" : "  ", detail);
  constexpr int width = 20;
  const std::string bar = fmt::format(" [{:<{}}]", std::string(static_cast<int>(share * width), '#'), width);
  show_passing(fmt::format("{}{} {}", activity_.label(), on_terminal() ? bar : ":", status));
}

}  // namespace mechgraph
