#include "load/hub/hub_settings.hpp"

#include <pwd.h>
#include <unistd.h>

#include <fstream>
#include <regex>
#include <thread>

#include "base/stop.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

LargeFiles process_large_files = LargeFiles::fetched;

std::string first_set(std::initializer_list<const char*> variables, const std::string& fallback = "") {
  for (const char* variable : variables) {
    if (const std::optional<std::string> value = environment(variable)) return *value;
  }
  return fallback;
}

bool is_true(const std::string& value) {
  const std::string word = lower_case(value);
  return word == "1" || word == "true" || word == "yes" || word == "on";
}

/// As Python's expanduser, and then expandvars.
Path expanded(std::string path) {
  if (path.starts_with('~')) {
    const std::string user = path.substr(1, path.find('/') - 1);
    const passwd* account = user.empty() ? ::getpwuid(::getuid()) : ::getpwnam(user.c_str());
    const std::string home = account == nullptr ? "~" + user : account->pw_dir;
    path.replace(0, user.size() + 1, user.empty() ? first_set({"HOME"}, home) : home);
  }
  static const std::regex variable(R"(\$(?:(\w+)|\{([^}]*)\}))");
  std::string done;
  for (std::smatch match; std::regex_search(path, match, variable); path = match.suffix()) {
    done += match.prefix().str() + first_set({(match.str(1) + match.str(2)).c_str()}, match.str());
  }
  return done + path;
}

}  // namespace

void wait_for(std::chrono::seconds time) {
  for (const auto end = std::chrono::steady_clock::now() + time; std::chrono::steady_clock::now() < end;) {
    if (stop_requested()) throw Stopped();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

void treat_large_files(LargeFiles treatment) {
  process_large_files = treatment;
}

HubSettings HubSettings::from_environment() {
  const Path home = expanded(first_set({"HF_HOME"}, first_set({"XDG_CACHE_HOME"}, "~/.cache") + "/huggingface"));
  HubSettings hub{.endpoint = first_set({"HF_ENDPOINT"}, "https://huggingface.co"),
                  .cache = expanded(first_set({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home / "hub")),
                  .token = std::string(trim(first_set({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}))),
                  .offline = is_true(first_set({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"})),
                  .large_files = process_large_files};
  // A shared HF_HOME often holds someone else's unreadable token, which is no reason to stop.
  if (hub.token.empty()) std::ifstream(expanded(first_set({"HF_TOKEN_PATH"}, home / "token"))) >> hub.token;
  if (is_true(first_set({"HF_HUB_DISABLE_IMPLICIT_TOKEN"}))) hub.token.clear();
  while (hub.endpoint.ends_with('/')) hub.endpoint.pop_back();
  return hub;
}

}  // namespace mechgraph
