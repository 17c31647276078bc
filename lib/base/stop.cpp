#include "base/stop.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>
#include <tuple>

namespace mechgraph {
namespace {

std::atomic<bool> requested = false;

void on_signal(int signal) {
  requested = true;
  constexpr std::string_view hint = "\nstopping at the next safe point; Ctrl-C again stops at once\n";
  if (signal == SIGINT) std::ignore = ::write(STDERR_FILENO, hint.data(), hint.size());
}

void catch_signal(int signal) {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = static_cast<int>(SA_RESTART | (signal == SIGUSR1 ? 0 : SA_RESETHAND));
  ::sigaction(signal, &action, nullptr);
}

}  // namespace

void catch_stop_signals() {
  for (const int signal : {SIGUSR1, SIGINT, SIGTERM}) catch_signal(signal);
}

void start_stoppable_call() {
  catch_signal(SIGUSR1);
  requested = false;
}

bool stop_requested() {
  return requested;
}

}  // namespace mechgraph
