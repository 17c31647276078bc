#include "live/calls/pipe.hpp"

#include <unistd.h>

#include <iostream>
#include <thread>

namespace mechgraph {
namespace {

/// The end of stdin would not do: it goes unseen during a call, and a fork of the parent keeps the pipe open.
void end_with_parent() {
  std::thread([parent = ::getppid()] {
    while (::getppid() == parent) std::this_thread::sleep_for(std::chrono::milliseconds(200));
    std::_Exit(1);
  }).detach();
}

void send_answer(LiveAnswer answer) {
  answer.json["bytes"] = answer.bytes.size();
  if (!(std::cout << format_json_line(answer.json) << '\n' << answer.bytes).flush()) fail("cannot write to stdout");
}

}  // namespace

void answer_on_pipes(LiveCalls& calls) {
  end_with_parent();
  start_stoppable_call();
  send_answer({{{"format", "mechgraph.live"}, {"version", format_version}}});
  for (std::string request; std::getline(std::cin, request);) {
    start_stoppable_call();
    send_answer(calls.answer(request));
  }
}

}  // namespace mechgraph
